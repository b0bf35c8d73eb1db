"""How fast records and files are read, and how fast input past a limit is refused under a 1 GiB memory cap.

python -m benchmarks.inputs
"""

import bz2
import gzip
import io
import json
import lzma
import random
import resource
import tempfile
import time
import zipfile
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain, repeat
from pathlib import Path
from typing import Any

from tailrace.core.errors import BadFile, InvalidEvent
from tailrace.core.fields import FieldSpec, Schema
from tailrace.core.inputs import FieldMapping, Input
from tailrace.core.limits import MIB, Limits
from tailrace.core.records import Record
from tailrace.core.times import format_time
from tailrace.formats.files.events import EventFile
from tailrace.formats.wire.records import RecordReader, read_body

ROWS = 300_000
RELATIONS = b"http://schemas.openxmlformats.org/officeDocument/2006/relationships"
CLICKS = Schema({"user": FieldSpec("id", "Who", required=True), "item": FieldSpec("id", "What", required=True)})
FEATURES = Schema({}, others="auto")


def cpu_time() -> float:
    """A workbook is read by a child process, whose time counts once it has ended."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def cpu_seconds(work: Callable[[], object]) -> float:
    start = cpu_time()
    work()
    return cpu_time() - start


def workbook(rows: Iterable[bytes], shared: bytes = b"") -> bytes:
    """Write the least that is a workbook, from the XML of its rows and of its shared strings."""
    relation = b'<Relationships><Relationship Id="r" Type="%s/%s" Target="%s"/></Relationships>'
    parts = {
        "_rels/.rels": relation % (RELATIONS, b"officeDocument", b"xl/workbook.xml"),
        "xl/workbook.xml": b'<workbook xmlns:r="%s"><sheets><sheet name="a" r:id="r"/></sheets></workbook>' % RELATIONS,
        "xl/_rels/workbook.xml.rels": relation % (RELATIONS, b"worksheet", b"worksheets/a.xml"),
        "xl/sharedStrings.xml": b"<sst>%s</sst>" % shared,
    }
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as book:
        for name, content in parts.items():
            book.writestr(name, content)
        with book.open("xl/worksheets/a.xml", "w", force_zip64=True) as sheet:
            for piece in chain([b"<worksheet><sheetData>"], rows, [b"</sheetData></worksheet>"]):
                sheet.write(piece)
    return buffer.getvalue()


def understated(book: bytes) -> bytes:
    """Make a workbook's directory say that its sheet is small."""
    at = book.rindex(b"PK\x01\x02") + 24
    return book[:at] + (1000).to_bytes(4, "little") + book[at + 4 :]


def read_file(path: Path, schema: Schema, **mapping: Any) -> None:
    with EventFile(str(path), FieldMapping(**mapping), schema, Limits()) as file:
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
        "CSV, 3 columns, spelled times": (
            "user,item,time\n"
            + "".join(
                f"{u},{i},{time.strftime('%d %b %Y %H:%M', time.gmtime(when * 60 % 2**30))}\n" for u, i, when in clicks
            ),
            CLICKS,
        ),
        "CSV, 10 numbers": ("a,b,c,d,e,f,g,h,i,j\n" + "\n".join(numbers), FEATURES),
        "JSON Lines": ("\n".join(documents), CLICKS),
        "JSON array": (f"[{','.join(documents)}]", CLICKS),
    }
    (folder / "file").write_text("user,item,time\n1,2,15 Mar 2024\n")
    read_file(folder / "file", CLICKS)  # It imports the libraries.
    for name, (text, schema) in files.items():
        (folder / "file").write_text(text)
        print(f"{name:<44}{ROWS / cpu_seconds(partial(read_file, folder / 'file', schema)):>12,.0f} rows/s")
    names = b"<row>%s</row>" % b"".join(b'<c t="str"><v>%s</v></c>' % name for name in (b"user", b"item", b"time"))
    orders = [json.dumps({"user": u, "time": when, "lines": [{"sku": i}] * 3}) for u, i, when in clicks[::3]]
    shapes: dict[str, tuple[bytes, dict[str, Any]]] = {
        "JSON, rows under a key": (f'{{"data": [{",".join(documents)}]}}'.encode(), {}),
        "JSON Lines, each of 3 items": ("\n".join(orders).encode(), {"each": "lines", "fields": {"item": "lines.sku"}}),
        "Workbook, 3 columns": (
            workbook([names, *(b"<row>%s</row>" % (b"<c><v>%d</v></c>" * 3 % row) for row in clicks)]),
            {},
        ),
        "RIS, 4 tags": (
            b"".join(b"TY  - JOUR\nAU  - %d\nID  - %d\nPY  - %d\nER  - \n" % row for row in clicks),
            {"fields": {"user": "AU.0", "item": "ID"}},
        ),
    }
    for name, (content, mapping) in shapes.items():
        (folder / "file").write_bytes(content)
        print(f"{name:<44}{ROWS / cpu_seconds(partial(read_file, folder / 'file', CLICKS, **mapping)):>12,.0f} rows/s")
    values = [document.encode() for document in documents]
    mapped = Input(topic="t", fields={"user": ["customer.id", "item"], "item": "user"})
    for name, source in {"JSON record": Input(topic="t"), "JSON record, mapped": mapped}.items():
        print(f"{name:<44}{read_records(values, source) / ROWS * 1e6:>12.2f} µs")


def refusal(name: str, work: Callable[[], object]) -> None:
    start = cpu_time()
    try:
        work()
    except (InvalidEvent, BadFile) as error:
        print(f"{name:<44}{(cpu_time() - start) * 1000:>12.0f} ms   {str(error).rpartition(': ')[2]}")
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
    for name, content in chain(files.items(), large_shapes(events)):
        (folder / "file").write_bytes(content)
        mapping = {"rows": {"rows": "data"}, "each": {"each": "x"}}.get(name.partition(":")[0], {})
        refusal(name, partial(read_file, folder / "file", FEATURES, **mapping))


def large_shapes(events: dict[str, bytes]) -> Iterator[tuple[str, bytes]]:
    for name, event in events.items():
        yield f"rows: {name}", b'{"data": [%s]}' % event
    yield "rows, to be found: 64 MiB event", b'{"data": [{}, {}, %s]}' % events["64 MiB event"]
    yield "each: 400,000 items", b'{"x": [%s1]}' % (b"1," * 400_000)
    yield "each: 9,000 copies of 900 KB", b'{"y": "%s", "x": [%s1]}' % (b"a" * 900_000, b"1," * 9000)
    yield "bzip2: row of 4 GiB", bz2.compress(b"x,y\n1,") + bz2.compress(b"a" * 16 * MIB) * 256
    yield "xz: row of 4 GiB", lzma.compress(b"x,y\n1,") + lzma.compress(b"a" * 16 * MIB, preset=0) * 256
    yield "CSV with ::, 100,000 columns", b"::".join(b"c%d" % column for column in range(100_000))
    for name, start, more in [
        ("RIS", b"TY  - JOUR\nAU  - ", b"AU  - a\n"),
        ("Web of Science", b"PT J\nAU ", b"   a\n"),
    ]:
        yield f"{name}: line of 4 GiB", gzip.compress(start) + gzip.compress(b"a" * 64 * MIB) * 64
        yield f"{name}: record of 64 MiB", start + b"a\n" + more * (64 * MIB // len(more))
    cells = b"<row><c><v>1</v></c></row>" * 40_000
    yield "workbook: unpacks to 2 GB", (large := workbook(repeat(cells, 2000)))
    yield "workbook: 2 GB, said to be 1 KB", understated(large)
    for corner in (b"XFD1048576", b"CA1000000"):
        yield (
            f"workbook: a cell at {corner.decode()}",
            workbook([cells[:26], b'<row><c r="%s"><v>1</v></c></row>' % corner]),
        )
    yield (
        "workbook: 1 MiB text in 100,000 cells",
        workbook([b'<row><c t="s"><v>0</v></c></row>' * 100_000], b"<si><t>%s</t></si>" % (b"a" * MIB)),
    )
    yield "workbook: 16,000 columns", workbook([b"<row>%s</row>" % (b'<c t="str"><v>a</v></c>' * 16_000)])


def main() -> None:
    resource.setrlimit(resource.RLIMIT_AS, (1024 * MIB, 1024 * MIB))
    with tempfile.TemporaryDirectory() as folder:
        measure_reading(Path(folder))
        measure_refusals(Path(folder))


if __name__ == "__main__":
    main()
