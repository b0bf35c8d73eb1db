"""Reads series in any of three layouts, and brings them to one length."""

from dataclasses import dataclass

import numpy as np

from tailrace.jobs.data import Data
from tailrace.jobs.errors import JobError
from tailrace.jobs.methods.cluster_series import Options
from tailrace.jobs.sequences import group_rows, numeric_features, numeric_lists, one_each, row_names
from tailrace.offline.sequences import Floats

_LEAST = 3


@dataclass(frozen=True)
class Series:
    names: list[str]
    values: Floats
    labels: list[str | None]


def read_series(data: Data, options: Options) -> Series:
    if options.value:
        groups = group_rows(data, [options.id], options.time)
        names, rows = [name for (name,) in groups], list(groups.values())
        readings = data.numbers(options.value, missing=True)
        raw = [readings[each] for each in rows]
    else:
        names, rows = row_names(data, options.id), list(np.arange(len(data))[:, None])
        if options.values:
            raw = numeric_lists(data, options.values, 1, "a list of numbers")
        else:
            raw = list(numeric_features(data, options, [options.id, options.labels]).to_numpy())
    if len(raw) < _LEAST:
        raise JobError(f"{data.name} has too few series: {len(raw)}, and this job needs at least {_LEAST}")
    for name, each, values in zip(names, rows, raw, strict=True):
        if np.isfinite(values).sum() < _LEAST:
            advice = "" if options.value or options.values else "; with a row per reading, give --id and --value"
            raise data.error(each[0], f"the series {name!r} has fewer than {_LEAST} values{advice}")
    labels: list[str | None] = one_each(data, options.labels, rows, "series") if options.labels else [None] * len(raw)
    return Series(names, _aligned(raw, data), labels)


def stretch(values: Floats, length: int) -> Floats:
    """Interpolate to a length, and across gaps."""
    known = np.flatnonzero(~np.isnan(values))
    return np.asarray(np.interp(np.linspace(0, len(values) - 1, length), known, values[known]))


def _aligned(raw: list[Floats], data: Data) -> Floats:
    length = int(np.median([len(each) for each in raw]))
    if uneven := sum(len(each) != length for each in raw):
        data.warn(f"{uneven:,} series are stretched or squeezed to the median length, {length:,}")
    if gaps := sum(int(np.isnan(each).sum()) for each in raw):
        data.warn(f"{gaps:,} missing values are interpolated")
    return np.array([stretch(each, length) for each in raw])
