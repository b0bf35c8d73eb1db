"""A workbook's sheet as lines of CSV.

calamine holds a sheet whole, and ends the process if memory runs out, as it does for a tiny file with one cell in the
far corner. So it runs in a process of its own, under a cap.
"""

import json
import re
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Collection
from pathlib import Path

from tailrace.core.limits import Limits
from tailrace.formats.files.sources import Lines, Source

MAGIC = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_LEAST_MEMORY = 256 << 20


def read_sheet(source: Source, limits: Limits, sheet: str | None, expected: Collection[str], mark: str) -> Lines:
    """Yield each row that is not empty, with its number. `mark` is the decimal mark to write numbers with."""
    file, most = source.seekable(limits.workbook_bytes), limits.workbook_bytes
    size = file.seek(0, 2)
    if size <= most and zipfile.is_zipfile(file):
        try:
            size = sum(part.file_size for part in zipfile.ZipFile(file).infolist() if "/media/" not in part.filename)
        except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
            raise source.error(_unreadable(error)) from None
    if size > most:
        raise source.error(f"the workbook unpacks to more than {most:,} bytes (limits.workbook_bytes)")
    file.seek(0)
    memory = max(2 * (most + size), _LEAST_MEMORY)
    # -P keeps this folder, whose `numbers` is not Python's, off the path.
    command = [sys.executable, "-P", str(Path(__file__).with_name("sheet_reader.py"))]
    with tempfile.TemporaryFile() as errors:
        asked = json.dumps([sheet, list(expected), mark, memory, limits.event_bytes])
        reader = subprocess.Popen([*command, asked], stdin=file, stdout=subprocess.PIPE, stderr=errors)
        source.opened.enter_context(reader)
        source.opened.callback(reader.kill)
        for message in reader.stdout or ():
            if not message.endswith(b"\n"):
                break
            number, text = json.loads(message)
            if number == "refusal":
                raise source.error(text)
            if number == "warning":
                source.warnings.append(f"{source.name}: {text}")
            else:
                yield number, text
        if reader.wait():
            errors.seek(0)
            said = errors.read(1 << 16).decode(errors="replace").strip()
            if re.search("(?i)memory|capacity overflow|cell limit", said):
                advice = "delete the empty rows and columns around the table, or save it as CSV"
                raise source.error(
                    f"the sheet needs more than {memory:,} bytes of memory (limits.workbook_bytes); {advice}"
                )
            raise source.error(_unreadable(said.rpartition("\n")[2].rpartition("Error: ")[2]))


def _unreadable(cause: object) -> str:
    return (
        f"this is a zip archive or a workbook that cannot be read ({cause!s:.200}); unpack it, or save the sheet as CSV"
    )
