"""The snapshot store: a folder or an fsspec URL."""

import contextlib
import hashlib
import os
import re
import uuid
from collections.abc import Callable, Iterator
from typing import IO, Any, NamedTuple, TypeVar

import fsspec

from tailrace.core.errors import SettingsError, TailraceError, Unavailable
from tailrace.core.state import State
from tailrace.runtime.config.settings import Settings
from tailrace.runtime.storage import snapshot_format
from tailrace.runtime.storage.snapshot_format import Header

_Result = TypeVar("_Result")


class BadSnapshot(TailraceError):
    """This snapshot is gone or damaged. An earlier one may do."""


class SnapshotId(NamedTuple):
    shard: int
    generation: int
    sequence: int

    def __str__(self) -> str:
        return f"{self.shard}-{self.generation}-{self.sequence}"

    @classmethod
    def parse(cls, text: str) -> "SnapshotId | None":
        match = re.fullmatch(r"(\d+)-(\d+)-(\d+)", text)
        return cls(*map(int, match.groups())) if match else None


def _binding(journal_id: str) -> str:
    return f"journal-{hashlib.sha256(journal_id.encode()).hexdigest()[:16]}"


class Store:
    """Holds `snapshots/PREFIX.PIPELINE/ID.snapshot`, `notes/`, and in `nodes/` a file for each node that reaches it."""

    def __init__(self, settings: Settings) -> None:
        self.location = settings.state
        self._prefix = settings.node.prefix
        options = {"use_listings_cache": False, **settings.node.state_options}
        try:
            self._files, self._root = fsspec.core.url_to_fs(self.location, **options)
        except (ImportError, ValueError, TypeError) as error:
            raise SettingsError(f"state: {error} (S3 needs the extra `tailrace[s3]`)") from None
        self._local = "file" in self._files.protocol

    def snapshots(self, pipeline: str, shard: int) -> list[SnapshotId]:
        """List a shard's snapshots, newest first."""
        names = (name.removesuffix(".snapshot") for name in self._names(self._folder(pipeline)))
        return sorted((each for each in map(SnapshotId.parse, names) if each and each.shard == shard), reverse=True)

    def save(self, pipeline: str, snapshot: SnapshotId, header: Header, state: State) -> None:
        """Write a snapshot that appears whole or not at all, and read it back."""
        path = self._path(pipeline, snapshot)
        with self._reaching():
            if self._local:
                self._save_locally(path, header, state)
            else:
                # An object store shows an upload only once it is committed.
                with self._files.transaction, self._files.open(path, "wb") as file:
                    snapshot_format.write(file, header, state)
        try:
            self.verify(pipeline, snapshot)
        except BadSnapshot:
            self.delete(pipeline, snapshot)
            raise

    def _save_locally(self, path: str, header: Header, state: State) -> None:
        folder, name = path.rsplit("/", 1)
        self._files.makedirs(folder, exist_ok=True)
        prefix = f"partial-{name.partition('-')[0]}-"
        for left_over in self._names(folder):
            if left_over.startswith(prefix):
                self._remove(f"{folder}/{left_over}")
        partial = f"{folder}/{prefix}{uuid.uuid4().hex}"
        try:
            with self._files.open(partial, "wb") as file:
                snapshot_format.write(file, header, state)
                file.flush()
                os.fsync(file.fileno())
            self._files.mv(partial, path)
        finally:
            self._remove(partial)
        # The journal may be trimmed behind this snapshot, so its name must outlast a power cut too.
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)

    def header(self, pipeline: str, snapshot: SnapshotId) -> Header:
        return self._read(pipeline, snapshot, snapshot_format.read_header)

    def state(self, pipeline: str, snapshot: SnapshotId) -> State:
        return self._read(pipeline, snapshot, snapshot_format.read_state)

    def verify(self, pipeline: str, snapshot: SnapshotId) -> None:
        self._read(pipeline, snapshot, snapshot_format.verify)

    def size(self, pipeline: str, snapshot: SnapshotId) -> int:
        return self._read(pipeline, snapshot, lambda file: file.seek(0, os.SEEK_END))

    def delete(self, pipeline: str, snapshot: SnapshotId) -> None:
        with self._reaching():
            self._remove(self._path(pipeline, snapshot))

    def announce(self, node: str) -> None:
        self._touch(f"{self._root}/nodes", node)

    def bind(self, pipeline: str, journal_id: str) -> None:
        """Mark this as the store that belongs with a journal."""
        self._touch(self._folder(pipeline), _binding(journal_id))

    def is_bound(self, pipeline: str, journal_id: str) -> bool:
        return _binding(journal_id) in self._names(self._folder(pipeline))

    def _touch(self, folder: str, name: str) -> None:
        with self._reaching():
            if self._local:
                self._files.makedirs(folder, exist_ok=True)
            self._files.pipe_file(f"{folder}/{name}", b"")

    def note(self, name: str) -> bytes | None:
        with self._reaching(), contextlib.suppress(FileNotFoundError):
            return bytes(self._files.cat_file(f"{self._root}/notes/{self._prefix}.{name}"))
        return None

    def write_note(self, name: str, content: bytes) -> None:
        """Leave a few bytes for every node to read, whole or not at all."""
        path = f"{self._root}/notes/{self._prefix}.{name}"
        with self._reaching():
            if self._local:
                self._files.makedirs(f"{self._root}/notes", exist_ok=True)
                self._files.pipe_file(partial := f"{path}.{uuid.uuid4().hex}", content)
                self._files.mv(partial, path)
            else:
                self._files.pipe_file(path, content)

    def withdraw(self, node: str) -> None:
        with self._reaching():
            self._remove(f"{self._root}/nodes/{node}")

    def nodes(self) -> set[str]:
        return set(self._names(f"{self._root}/nodes"))

    def _folder(self, pipeline: str) -> str:
        return f"{self._root}/snapshots/{self._prefix}.{pipeline}"

    def _path(self, pipeline: str, snapshot: SnapshotId) -> str:
        return f"{self._folder(pipeline)}/{snapshot}.snapshot"

    def _names(self, folder: str) -> list[str]:
        with self._reaching(), contextlib.suppress(FileNotFoundError):
            return [path.rpartition("/")[2] for path in self._files.ls(folder, detail=False)]
        return []

    def _remove(self, path: str) -> None:
        with contextlib.suppress(FileNotFoundError):
            self._files.rm_file(path)

    def _read(self, pipeline: str, snapshot: SnapshotId, read: Callable[[IO[bytes]], _Result]) -> _Result:
        with self._reaching():
            try:
                file: Any = self._files.open(self._path(pipeline, snapshot), "rb")
            except FileNotFoundError:
                raise BadSnapshot(f"Snapshot {snapshot} of {pipeline} is not in {self.location}") from None
        if not self._local:
            file.read = self._reaching()(file.read)  # A connection that breaks is no damage to the snapshot.
        with file:
            try:
                return read(file)
            except Unavailable:
                raise
            except Exception as error:  # Damaged bytes can fail in the archive, the decoder or NumPy, in any way.
                raise BadSnapshot(f"Snapshot {snapshot} of {pipeline} cannot be read: {error}") from None

    @contextlib.contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except TailraceError:
            raise
        except Exception as error:  # Each fsspec back end has exceptions of its own.
            raise Unavailable(f"Cannot use the snapshot store at {self.location}: {error}") from None
