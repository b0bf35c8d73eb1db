"""Says which features make a prediction. A model with no way of its own is asked again without each of them."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress

from tailrace.kinds.predict.events import Sample
from tailrace.kinds.predict.predictors import Predictor
from tailrace.learners.features.text import field_of

MOST_FIELDS = 200
MOST_PREDICTIONS = 1000
"""For `importance`, since a query holds up learning."""


def contributions(predictor: Predictor, sample: Sample, classes: int, output: int) -> dict[str, float]:
    """Give each field's part in the number, or in one class's probability. The largest comes first."""
    parts = predictor.explain(sample, output)
    return _by_field(_left_out(predictor, sample, classes, output) if parts is None else parts)


def importance(predictor: Predictor, samples: Sequence[Sample], classes: int) -> dict[str, float]:
    """Give each field's share of all that the fields contribute, on as many of the latest samples as time allows."""
    sizes: Mapping[str, float] | None = predictor.importance(rough=False)
    if sizes is None:
        sizes, spent = Counter(), 0
        for sample in reversed(samples):
            sizes.update({name: abs(part) for name, part in _left_out(predictor, sample, classes, None).items()})
            if (spent := spent + 1 + len(sample.features)) > MOST_PREDICTIONS:
                break
    total = sum(sizes.values())
    return {name: size / total for name, size in _by_field(sizes).items()} if total else {}


def rough_importance(predictor: Predictor) -> dict[str, float]:
    """Do as `importance`, quickly enough for every report. It is empty for a model with no way of its own."""
    return _by_field(predictor.importance(rough=True) or {})


def _left_out(predictor: Predictor, sample: Sample, classes: int, output: int | None) -> dict[str, float]:
    """With no `output`, it is the likeliest class. A field that the model cannot do without gets no part."""
    fields = {name: field_of(name) for name in sample.features}
    parts = {}
    with suppress(Exception):
        whole = predictor.predict(sample, classes)[0]
        chosen = whole.index(max(whole)) if classes and output is None else output
        for field in _first(fields.values()):
            rest = {name: value for name, value in sample.features.items() if fields[name] != field}
            with suppress(Exception):
                without = predictor.predict(Sample(rest, sample.time, sample.calendar), classes)[0]
                parts[field] = float(whole[chosen] - without[chosen] if classes else whole - without)
    return {field: part for field, part in parts.items() if abs(part) < 1e300}


def _first(fields: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(fields))[:MOST_FIELDS]


def _by_field(parts: Mapping[str, float]) -> dict[str, float]:
    totals: dict[str, float] = {}
    for name, part in parts.items():
        totals[field_of(name)] = totals.get(field_of(name), 0.0) + part
    return dict(sorted(totals.items(), key=lambda item: -abs(item[1]))[:MOST_FIELDS])
