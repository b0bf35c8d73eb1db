"""The other process of the contract suite. For each snapshot in a folder it learns the rest of that case."""

import json
import sys
from pathlib import Path

from tests.cases import all_cases
from tests.support import Feed


def outcome(feed, events):
    feed.predictions.clear()
    feed.alerts.clear()
    feed.send(*events)
    return {"digest": feed.digest(), "metrics": feed.metrics(), "outputs": feed.predictions + feed.alerts}


def main(action, folder, *names):
    for case in (case for case in all_cases() if case.name in names):
        events, feed, snapshot = case.streams(), Feed(case.settings), Path(folder, f"{case.name}.snapshot")
        cut = len(events) * 4 // 9
        if action == "unbroken":
            feed.send(*events[:cut])
            snapshot.write_bytes(feed.snapshot())
        else:
            feed.restore(snapshot.read_bytes())
        Path(folder, f"{case.name}.{action}").write_text(json.dumps(outcome(feed, events[cut:])))


if __name__ == "__main__":
    main(*sys.argv[1:])
