"""A model as a job stores it: `model.json` for its structure, and `model.npz` for its arrays."""

import dataclasses
import io
import math
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import msgspec
import numpy as np

from tailrace.core.errors import BadFile
from tailrace.core.state import State
from tailrace.offline.choices import MOST_DEGREE
from tailrace.offline.saved.encoding import Encoding
from tailrace.offline.saved.parts import Part
from tailrace.offline.saved.samples import Sample

FORMAT = 2
ROW = "row"
_STRUCTURE, _ARRAYS = "model.json", "model.npz"


@dataclass(frozen=True)
class SavedModel:
    """`function` maps encoded rows to the probability of each of `classes`, or with no classes to one number."""

    encoding: Encoding
    function: Part
    classes: list[str] | None = None
    kind: str = ROW
    """Only a `row` model suits a pipeline. With `labels`, each of `classes` has a chance of its own, and with `ranking`
    an expected position. Any other kind takes input that its job has to prepare, such as a `bag`."""
    cut: float = 0.5
    """With `labels`, the chance from which a label is predicted."""

    def predict_one(self, values: Mapping[str, Any]) -> float | dict[str, float]:
        output: list[float] = self.function(self.encoding.row(values))[0].tolist()
        return output[0] if self.classes is None else dict(zip(self.classes, output, strict=True))

    def state(self) -> State:
        arrays: dict[str, Any] = {}
        function = _pack(self.function, arrays)
        structure = {"format": 1, "classes": self.classes, "encoding": self.encoding, "function": function}
        if self.kind != ROW:  # A row model stays in format 1, since pipelines know it by its digest.
            structure |= {"format": FORMAT, "kind": self.kind, "cut": self.cut}
        return {"structure": msgspec.json.encode(structure).decode(), "arrays": arrays}

    @classmethod
    def from_state(cls, state: State) -> Self:
        structure = msgspec.json.decode(state["structure"])
        if structure["format"] > FORMAT:
            raise ValueError(f"it has format {structure['format']}, which needs a later release of Tailrace")
        function = _unpack(structure["function"], state["arrays"])
        encoding = msgspec.convert(structure["encoding"], Encoding)
        return cls(encoding, function, structure["classes"], structure.get("kind", ROW), structure.get("cut", 0.5))

    def save(self, folder: Path) -> None:
        state = self.state()
        (folder / _STRUCTURE).write_text(msgspec.json.format(state["structure"]) + "\n", encoding="utf-8")
        np.savez_compressed(folder / _ARRAYS, **state["arrays"])

    @classmethod
    def load(cls, folder: Path) -> Self:
        """Raise `BadFile` unless the folder holds a model that works."""
        return cls._open(*cls.read_files(folder))

    @staticmethod
    def read_files(folder: Path, most_bytes: float = math.inf) -> list[bytes]:
        if not (folder / _STRUCTURE).is_file():
            why = "its job saves no model" if (folder / "result.json").exists() else "no job wrote it"
            raise BadFile(f"it has no {_STRUCTURE}: {why}" if folder.is_dir() else "there is no such folder")
        paths = [folder / _STRUCTURE, folder / _ARRAYS]
        try:
            if sum(path.stat().st_size for path in paths) > most_bytes:
                raise BadFile(f"its model is larger than {most_bytes:,} bytes; train a smaller one")
            return [path.read_bytes() for path in paths]
        except OSError as error:
            raise BadFile(f"its model cannot be read: {error}") from None

    @classmethod
    def from_files(cls, structure: bytes, arrays: bytes) -> Self:
        """Open a model for a pipeline."""
        model = cls._open(structure, arrays)
        if model.kind != ROW:
            raise BadFile(f"its model is of the kind {model.kind!r}, which only `tailrace apply` can use")
        return model

    @classmethod
    def _open(cls, structure: bytes, arrays: bytes) -> Self:
        try:
            loaded = dict(np.load(io.BytesIO(arrays), allow_pickle=False))
            model = cls.from_state({"structure": structure, "arrays": loaded})
            if isinstance(model.function, Sample):
                model.function(model.encoding.row({}).repeat(MOST_DEGREE, axis=0))
            else:
                model.predict_one({})
        except (OSError, EOFError, ValueError, LookupError, TypeError, zipfile.BadZipFile, zlib.error) as error:
            raise BadFile(f"its model cannot be opened: {error}") from None
        return model


def _pack(value: Any, arrays: dict[str, Any]) -> Any:
    if isinstance(value, np.ndarray):
        name = f"a{len(arrays)}"
        arrays[name] = np.ascontiguousarray(value)
        return {"array": name}
    if isinstance(value, Part) and dataclasses.is_dataclass(value):
        fields = {field.name: _pack(getattr(value, field.name), arrays) for field in dataclasses.fields(value)}
        return {"part": type(value).__name__, "fields": fields}
    if isinstance(value, list | tuple):
        return [_pack(item, arrays) for item in value]
    return value.item() if isinstance(value, np.generic) else value


def _unpack(value: Any, arrays: Mapping[str, Any]) -> Any:
    if isinstance(value, list):
        return [_unpack(item, arrays) for item in value]
    if not isinstance(value, dict):
        return value
    if "array" in value:
        return arrays[value["array"]]
    parts: dict[str, Any] = {part.__name__: part for part in Part.__subclasses__()}
    if value["part"] not in parts:
        raise ValueError(f"its part {value['part']!r} needs a later release of Tailrace")
    return parts[value["part"]](**{name: _unpack(item, arrays) for name, item in value["fields"].items()})
