"""Write the dashboards' JSON. Run it from the repository's root: python -m deploy.grafana.build"""

import json
from pathlib import Path

from grafana_foundation_sdk.builders.dashboard import Dashboard
from grafana_foundation_sdk.cog.encoder import JSONEncoder

from deploy.grafana.kinds import experts, predict, recommend, words
from deploy.grafana.overview import overview

FOLDER = Path(__file__).resolve().parent / "dashboards"


def dashboards() -> dict[str, str]:
    """Return each file's name and text."""
    return {f"{make.__name__}.json": _text(make()) for make in (overview, recommend, predict, words, experts)}


def _text(dashboard: Dashboard) -> str:
    document = json.loads(json.dumps(dashboard.build(), cls=JSONEncoder))
    # The SDK always sets this, and it would hide the links and the annotations' switches in a menu.
    for control in (*document["links"], *document["annotations"]["list"]):
        del control["placement"]
    return json.dumps(document, indent=2, sort_keys=True) + "\n"


if __name__ == "__main__":
    for name, text in dashboards().items():
        (FOLDER / name).write_text(text)
