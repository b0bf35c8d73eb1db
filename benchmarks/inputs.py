"""How fast records and files are read, and how fast input past a limit is refused under a 1 GiB memory cap.

python -m benchmarks.inputs
"""

import gzip
import json
import random
import resource
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from tailrace.core.errors import BadFile, InvalidEvent
from tailrace.core.fields import FieldSpec, Schema
from tailrace.core.inputs import FieldMapping, Input
from tailrace.core.limits import MIB, Limits
from tailrace.core.records import Record
from tailrace.core.times import format_time
from tailrace.formats.files.events import EventFile
from tailrace.formats.wire.records import RecordReader, read_body

ROWS = 300_000
CLICKS = Schema({"user": FieldSpec("id", "Who", required=True), "item": FieldSpec("id", "What", required=True)})
FEATURES = Schema({}, others="auto")


def cpu_seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def read_file(path: Path, schema: Schema) -> None:
    with EventFile(str(path), FieldMapping(), schema, Limits()) as file:
        for row in file:
            if isinstance(row.event, InvalidEvent):
                raise row.event


def read_records(values: list[bytes], source: Input) -> float:
    records = [Record("t", 0, 0, 0, None, value) for value in values]
    read = RecordReader(source, CLICKS, Limits()).read
    return cpu_seconds(lambda: all(map(read, records)))


def measure_reading(folder: Path) -> None:
    draw = random.Random(0)
    clicks = [(draw.randrange(10**5), draw.randrange(10**4), 1_700_000_000 + row) for row in range(ROWS)]
    documents = [json.dumps({"user": user, "item": item, "time": when}) for user, item, when in clicks]
    numbers = (",".join(f"{draw.random():.4f}" for _ in range(10)) for _ in range(ROWS))
    files = {
        "CSV, 3 columns, Unix times": (
            "user,item,time\n" + "".join("{},{},{}\n".format(*row) for row in clicks),
            CLICKS,
        ),
        "CSV, 3 quoted columns, ISO times": (
            "user,item,time\n" + "".join(f'"{u}","{i}","{format_time(when * 1000)}"\n' for u, i, when in clicks),
            CLICKS,
        ),
        "CSV, 10 numbers": ("a,b,c,d,e,f,g,h,i,j\n" + "\n".join(numbers), FEATURES),
        "JSON Lines": ("\n".join(documents), CLICKS),
        "JSON array": (f"[{','.join(documents)}]", CLICKS),
    }
    for name, (text, schema) in files.items():
        (folder / "file").write_text(text)
        print(f"{name:<44}{ROWS / cpu_seconds(partial(read_file, folder / 'file', schema)):>12,.0f} rows/s")
    values = [document.encode() for document in documents]
    mapped = Input(topic="t", fields={"user": ["customer.id", "item"], "item": "user"})
    for name, source in {"JSON record": Input(topic="t"), "JSON record, mapped": mapped}.items():
        print(f"{name:<44}{read_records(values, source) / ROWS * 1e6:>12.2f} µs")


def refusal(name: str, work: Callable[[], object]) -> None:
    start = time.process_time()
    try:
        work()
    except (InvalidEvent, BadFile) as error:
        print(f"{name:<44}{(time.process_time() - start) * 1000:>12.0f} ms   {str(error).rpartition(': ')[2]}")
    else:
        raise SystemExit(f"{name} was accepted")


def measure_refusals(folder: Path) -> None:
    events = {
        "64 MiB event": b'{"x":"%s"}' % (b"a" * 64 * MIB),
        "event nested 400,000 deep": b'{"x":%s%s}' % (b"[" * 400_000, b"]" * 400_000),
        "event with 90,000 fields": b"{%s}" % b",".join(b'"%d":1' % field for field in range(90_000)),
    }
    read = RecordReader(Input(topic="t"), FEATURES, Limits()).read
    for name, event in events.items():
        refusal(f"record: {name}", partial(read, Record("t", 0, 0, 0, None, event)))
    refusal("request: 64 MiB", partial(read_body, events["64 MiB event"], Limits()))
    refusal("request: 8 million empty objects", partial(read_body, b"{}" * 8_000_000, Limits()))
    refusal("request: 8 million numbers", partial(read_body, b"[{}" + b",1" * 8_000_000 + b"]", Limits()))
    refusal("request: nested 15 million deep", partial(read_body, b'{"x":' + b"[" * 15_000_000, Limits()))
    endless = gzip.compress(b"a" * 64 * MIB) * 64
    files = {f"JSON Lines: {name}": event for name, event in events.items()}
    files |= {f"JSON array: {name}": b"[%s]" % event for name, event in events.items()}
    files["CSV: 100,000 columns"] = b",".join(b"c%d" % column for column in range(100_000))
    files["CSV: 64 MiB cell"] = b"x,y\n1," + b"a" * 64 * MIB
    files["CSV: quote open for 64 MiB"] = b'x,y\n1,"' + b"1,2\n" * 16 * MIB
    files["gzip: header of 4 GiB"] = endless
    files["gzip: row of 4 GiB"] = gzip.compress(b"x,y\n1,") + endless
    for name, content in files.items():
        (folder / "file").write_bytes(content)
        refusal(name, partial(read_file, folder / "file", FEATURES))


def main() -> None:
    resource.setrlimit(resource.RLIMIT_AS, (1024 * MIB, 1024 * MIB))
    with tempfile.TemporaryDirectory() as folder:
        measure_reading(Path(folder))
        measure_refusals(Path(folder))


if __name__ == "__main__":
    main()
