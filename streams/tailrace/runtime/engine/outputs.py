"""Turns the outputs of a batch of events into messages, encoding them together."""

import io
import math
from collections.abc import Iterable, Sequence
from itertools import repeat
from operator import countOf
from typing import Any

import msgspec
import numpy as np

from tailrace.core.limits import Limits
from tailrace.core.records import Message, Record
from tailrace.core.times import format_time
from tailrace.runtime.config.pipeline import Pipeline
from tailrace.runtime.engine.models import Learned
from tailrace.runtime.envelopes import AlertRecord, Part, RecordAddress
from tailrace.runtime.topics import largest_output
from tailrace.sdk.outputs import Prediction

Source = RecordAddress | Record
"""The input that an event came from."""

_NULL = np.frombuffer(b"null", np.uint32)


def _plain(value: object) -> object:
    """The encoder calls this only for a type that it does not know."""
    if not isinstance(value, np.generic | np.ndarray):
        raise TypeError(f"an output may not hold a {type(value).__name__}")
    # A long double's `tolist` gives a long double.
    return float(value) if isinstance(value, np.floating) else value.tolist()


_encode_lines = msgspec.json.Encoder(enc_hook=_plain).encode_lines


class Encoded(msgspec.Struct):
    predictions: list[Message]
    alerts: list[Message]
    alert_types: list[str]


class OutputEncoder:
    def __init__(self, pipeline: Pipeline, limits: Limits, id_prefix: str) -> None:
        self._pipeline = pipeline
        self._id_prefix = id_prefix
        self._largest = largest_output(limits)

    def encode(self, learned: Sequence[Learned], times: Iterable[int], sources: Iterable[Source]) -> Encoded:
        """Raise an exception if any output cannot be published."""
        name, prefix = self._pipeline.name, self._id_prefix
        predictions: list[dict[str, Any]] = []
        keys: list[bytes | None] = []
        alerts: list[AlertRecord] = []
        for (by, outputs), moment, source in zip(learned, map(format_time, times), sources, strict=False):
            number, part = 0, f"{source.part}." if type(source) is Part else ""
            for output in outputs:
                address = RecordAddress(source.topic, source.partition, source.offset)
                identity = f"{prefix}{source.topic}:{source.partition}:{source.offset}:{part}{number}"
                number += 1  # noqa: SIM113  `enumerate` costs more than the usual single output does.
                if isinstance(output, Prediction):
                    fields, key = output.fields, output.key
                    fields["pipeline"] = name
                    fields["time"] = moment
                    fields["input"] = address
                    fields["output_id"] = identity
                    if by is not None:
                        fields["by"] = by
                    predictions.append(fields)
                    keys.append(None if key is None else key.encode())
                else:
                    owner = msgspec.UNSET if by is None else by
                    finding = msgspec.structs.asdict(output)
                    alerts.append(AlertRecord(identity, name, time=moment, input=address, by=owner, **finding))
        return Encoded(self._predictions(predictions, keys), self._alerts(alerts), [each.type for each in alerts])

    def _predictions(self, predictions: list[dict[str, Any]], keys: list[bytes | None]) -> list[Message]:
        lines = _encode_lines(predictions)
        # JSON has no NaN, and the encoder writes null for it.
        nulls = _nulls(lines)
        if nulls and nulls > _nones(predictions):
            _require_finite(predictions)
        return list(map(Message, repeat(self._pipeline.predictions_topic), self._split(lines), keys))

    def _alerts(self, alerts: list[AlertRecord]) -> list[Message]:
        topic, key = self._pipeline.alerts_topic, self._pipeline.name.encode()
        return [Message(topic, value, key, partition=0) for value in self._split(_encode_lines(alerts))]

    def _split(self, lines: bytes) -> list[bytes]:
        values = [line[:-1] for line in io.BytesIO(lines)]  # Twice as quick as `split`.
        if len(lines) > self._largest and max(map(len, values)) > self._largest:
            raise ValueError(f"its output is larger than {self._largest:,} bytes")
        return values


def _nulls(lines: bytes) -> int:
    """On a long text, comparing four bytes at a time is several times as quick as `count`."""
    if len(lines) < 20_000:
        return lines.count(b"null")
    words = (np.frombuffer(lines, _NULL.dtype, (len(lines) - start) // 4, start) for start in range(4))
    return sum(int(np.count_nonzero(each == _NULL)) for each in words)


def _nones(predictions: list[dict[str, Any]]) -> int:
    try:
        return sum(map(countOf, map(dict.values, predictions), repeat(None)))
    except ValueError:  # An array compares element by element.
        return 0


def _require_finite(values: Iterable[object]) -> None:
    for value in values:
        if value is None or type(value) is str:
            continue
        if isinstance(value, float):
            if not math.isfinite(value):
                raise ArithmeticError("its result is not finite")
        elif isinstance(value, dict):
            _require_finite(value.values())
        elif isinstance(value, list | tuple):
            _require_finite(value)
        elif isinstance(value, np.generic | np.ndarray):
            _require_finite([_plain(value)])
