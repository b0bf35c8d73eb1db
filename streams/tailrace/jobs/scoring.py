"""Reads new rows as a saved model's training read them, and sets out its predictions."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tailrace.jobs.data import Data
from tailrace.jobs.errors import JobError
from tailrace.jobs.label_sets import listed
from tailrace.jobs.output import to_json
from tailrace.jobs.tabular import ID_NAME
from tailrace.offline.saved import Encoding, Feature, Sample, SavedModel
from tailrace.offline.saved.encoding import level
from tailrace.offline.saved.parts import Floats

__all__ = ["encode", "in_batches", "prediction_table", "require_features", "score_rows", "score_samples"]

_BATCH = 256
_MISSING_SHOWN = 10

_TRUTHS = dict.fromkeys(["true", "yes", "y", "t", "1"], "true") | dict.fromkeys(["false", "no", "n", "f", "0"], "false")


def score_rows(data: Data, model: SavedModel, ids: Sequence[str]) -> pd.DataFrame:
    """Keep the columns `ids`, or else those that are no features or may be an id."""
    require_features(data, model.encoding)
    features = {data.resolve(feature.name) for feature in model.encoding.features if not _may_be_id(data, feature)}
    names = data.select(ids) or [name for name in data.columns if name not in features]
    found = prediction_table(model, in_batches(model.function, encode(data, model.encoding)))
    kept: dict[str, list[str | None]] = {}
    for name in names:
        cells = data.raw[name] if name in data.raw else data.column(name, missing=True)
        while name in found or name in kept:
            name = f"input_{name}"
        kept[name] = [cell if cell is None or isinstance(cell, str) else to_json(cell).decode() for cell in cells]
    return pd.DataFrame(kept, index=found.index, dtype=object).join(found)


def _may_be_id(data: Data, feature: Feature) -> bool:
    if ID_NAME.search(data.resolve(feature.name)):
        return True
    if feature.levels is not None:
        return False
    numbers = data.numbers(feature.name, missing=True)
    numbers = numbers[~np.isnan(numbers)]
    return 1 < len(numbers) == len(np.unique(numbers)) and not (numbers % 1).any()


def score_samples(model: SavedModel, samples: Sequence[Floats]) -> pd.DataFrame:
    """Give a row of predictions for each matrix of encoded rows."""
    assert isinstance(model.function, Sample)
    described = np.vstack([model.function.describe(rows) for rows in samples])
    return prediction_table(model, in_batches(model.function.decide, described))


def in_batches(function: Callable[[Floats], Floats], rows: Floats) -> Floats:
    """A kernel or a forest takes memory for each row times its own size."""
    return np.vstack([function(rows[start : start + _BATCH]) for start in range(0, len(rows), _BATCH)])


def prediction_table(model: SavedModel, outputs: Floats) -> pd.DataFrame:
    if model.classes is None:
        return pd.DataFrame({"prediction": outputs[:, 0]})
    classes = np.array(model.classes, dtype=object)
    predictions: Any
    if model.kind == "ranking":
        predictions = [classes[np.argsort(row, kind="stable")].tolist() for row in outputs]
    elif model.kind == "labels":
        predictions = [classes[row >= model.cut].tolist() for row in outputs]
    else:
        predictions = classes[outputs.argmax(axis=1)]
    prefix = "position" if model.kind == "ranking" else "probability"
    columns = {f"{prefix}_{name}": values for name, values in zip(classes, outputs.T.round(6), strict=True)}
    return pd.DataFrame({"prediction": predictions, **columns})


def require_features(data: Data, encoding: Encoding) -> None:
    if missing := [feature.name for feature in encoding.features if not data.has(feature.name)]:
        raise JobError(
            f"{data.name} lacks {len(missing):,} of the model's {len(encoding.features):,} feature columns:"
            f" {listed(list(map(repr, missing)), _MISSING_SHOWN)}. Rename or add them; a column may be empty"
        )


def encode(data: Data, encoding: Encoding) -> Floats:
    """The model says which columns are numbers, since a few new rows may look unlike the training rows."""
    require_features(data, encoding)
    columns, empty = [], []
    for feature in encoding.features:
        values, gaps = _values(data, feature)
        columns.append(feature.encode(values))
        if 2 * gaps > len(data):
            empty.append(f"{feature.name!r} ({gaps:,} of {len(data):,} rows)")
    if empty:
        data.warn(
            f"the model uses columns that are wholly or mostly empty in {data.name}: {listed(empty, _MISSING_SHOWN)}."
            " Unless they were as empty in training, the predictions may be far off"
        )
    return np.hstack(columns)


def _values(data: Data, feature: Feature) -> tuple[NDArray[np.float64] | list[str | None], int]:
    """Also count the empty cells."""
    if feature.levels is None:
        numbers = data.numbers(feature.name, missing=True)
        return numbers, int(np.isnan(numbers).sum())
    known = set(map(level, feature.levels))
    cells = list(map(level, data.column(feature.name, "text" if data.values.typed_here else "auto", missing=True)))
    spelled = {cell: _known_spelling(cell, known) for cell in set(cells) if cell}
    if unseen := Counter(cell for cell in cells if cell and spelled[cell] is None):
        data.warn(
            f"{unseen.total():,} of {len(cells):,} rows have a {feature.name!r} that the model does not know, such as"
            f" {unseen.most_common(1)[0][0][:40]!r}; they are scored as if they had none"
        )
    return [spelled[cell] if cell else None for cell in cells], sum(not cell for cell in cells)


def _known_spelling(cell: str, known: set[str | None]) -> str | None:
    """Training reads TRUE as true in a column of truths, and the code 42.0 as 42. In CSV, it drops outer spaces."""
    bare = cell.strip()
    truth = _TRUTHS.get(bare.lower()) if known <= {"true", "false"} else None
    return next((each for each in (cell, bare, truth, re.sub(r"^(-?\d+)\.0$", r"\1", bare)) if each in known), None)
