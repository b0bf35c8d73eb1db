"""Warns of what the first events cast doubt on: leaks, numbers as text, misspelled names, and unfit challengers."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from tailrace.core.errors import InvalidEvent
from tailrace.core.settings import suggest
from tailrace.core.times import parse_time
from tailrace.formats.files.numbers import is_number
from tailrace.kinds.predict.events import Event, Observation, Sample, category
from tailrace.kinds.predict.feature_settings import FeatureSettings
from tailrace.kinds.predict.leaks import find_leaks
from tailrace.kinds.predict.outcomes import join
from tailrace.kinds.predict.resolve import build_predictor
from tailrace.kinds.predict.settings import PredictSettings
from tailrace.kinds.predict.vocabulary import Classes

_MOST_COLUMNS = 200
_MOST_WARNINGS = 10
_TELLING_ROWS = 20
_YEAR = 365 * 86_400_000
_NUMBER = re.compile(r"\s*[-+]?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?\s*", re.ASCII)
"""A leading zero marks a code, such as a postcode."""


def doubts(settings: PredictSettings, events: Sequence[Event], times: Sequence[int]) -> list[str]:
    observed = {str(place): event for place, event in enumerate(events) if isinstance(event, Observation)}
    placed = ((str(place), None, event) for place, event in enumerate(events) if hasattr(event, "target"))
    outcomes = list(join(placed, {place: event.id for place, event in observed.items()}))
    names = Counter(name for outcome in outcomes for name in outcome.features).most_common(_MOST_COLUMNS)
    columns = {name: [outcome.features.get(name) for outcome in outcomes] for name, _ in names}
    moments = [times[int(outcome.place)] for outcome in outcomes]
    found = list(_later_times(columns, moments))
    labelled = [row for row, outcome in enumerate(outcomes) if outcome.target is not None]
    targets = [category(outcomes[row].target) if settings.classify else outcomes[row].target for row in labelled]
    for leaky, how in find_leaks(targets, {name: [each[row] for row in labelled] for name, each in columns.items()}):
        verb, them = ("looks", "it") if len(leaky) == 1 else ("look", "one of them")
        found.append(
            f"{' and '.join(leaky)} {verb} like a leak: {how}. "
            f"If {them} is not known when the prediction is made, list it in `ignore`."
        )
    firsts = list(observed.values())
    read = {name for event in firsts for name in event.numeric}
    others = _numbers_as_text(columns, settings, read), _unseen(settings, firsts, targets), _unfit(settings, firsts)
    return [warning for each in (found, *others) for warning in islice(each, _MOST_WARNINGS)]


def _unseen(settings: PredictSettings, events: list[Observation], targets: list[Any]) -> Iterator[str]:
    if len(events) < _TELLING_ROWS:
        return
    seen = {name for event in events for name in (*event.features, *(event.hidden or ()))} | {settings.target}
    features = settings.features or FeatureSettings()
    windows = [name for window in features.windows for name in (window.of, *window.by) if name]
    for key, names in {"types": settings.types, "features.text": features.text, "features.windows": windows}.items():
        for name in dict.fromkeys(names):
            if name not in (*seen, *settings.ignore) and not any(each.startswith(f"{name}.") for each in seen):
                yield f"`{key}` names {name}, which none of the first {len(events):,} events has; {suggest(name, seen)}"
    classes, positive = set(targets), category(settings.positive)
    if settings.positive is not None and len(classes) > 1 and positive not in classes:
        yield f"`positive` is {positive}, which none of the first labels is; {suggest(positive, classes)}"


def _unfit(settings: PredictSettings, events: list[Observation]) -> Iterator[str]:
    hashed = settings.features.text if settings.features else ()
    x = {name: value for event in events[:1] for name, value in event.features.items() if name not in hashed}
    numbers = {name: value for name, value in x.items() if not isinstance(value, str)}
    for name in settings.challengers if x != numbers else ():
        model = build_predictor(name, settings, Classes(), ())
        if model.takes(Sample(numbers)) and not model.takes(Sample(x)):
            text = next(each for each in x if each not in numbers)
            yield f"The challenger {name} learns nothing, as it cannot take text such as {text}; {model.text_advice}."


def _later_times(columns: dict[str, list[Any]], moments: list[int]) -> Iterator[str]:
    for name, values in columns.items():
        # Before 1973 the events' times are more likely counters, which any number could exceed.
        pairs = [(value, at) for value, at in zip(values, moments, strict=True) if value is not None and at > 1e11]
        lags = []
        for value, at in pairs[:200]:
            try:
                lags.append(parse_time(value) - at)
            except InvalidEvent:
                break
        later = [lag for lag in lags if 0 < lag < _YEAR]
        # A time that is always as much later, such as the end of the hour, can be known in advance.
        if len(later) >= max(_TELLING_ROWS, 0.9 * len(lags)) and len(set(later)) > 3:
            yield (
                f"{name} looks like a leak: it holds times after the event's own. If it is known only afterwards, "
                f"list it in `ignore`. If it says when the label arrives, evaluate with --label-time {name}."
            )


def _numbers_as_text(columns: dict[str, list[Any]], settings: PredictSettings, read: set[str]) -> Iterator[str]:
    """`read` names those that are read as numbers."""
    for name, values in columns.items():
        present = [value for value in values if value is not None]
        numeric = all(isinstance(value, str) and _NUMBER.fullmatch(value) for value in present)
        if numeric and len(present) >= _TELLING_ROWS and len(set(present)) > 2 and name not in settings.types:
            taken = "it is read as one" if name in read else "by its name or length each value is a category of its own"
            yield (
                f'{name} is text that always looks like a number, such as "{present[0][:40]}", and {taken}. '
                f"Say which is meant: `types: {{{name}: number}}`, or `category`."
            )
        elif name not in settings.types and (example := _dressed_number(present)):
            yield (
                f'{name} holds numbers such as "{example[:40]}", each of which is a category of its own. Send plain '
                f"numbers, or a CSV file, in which they are read; or set `types: {{{name}: category}}`."
            )


def _dressed_number(values: list[Any]) -> str | None:
    """Return one with a comma or a currency sign, if the values are many texts and nearly all numbers."""
    texts = [value for value in dict.fromkeys(values) if isinstance(value, str)][:200]
    numbers = list(filter(is_number, texts))
    dressed = (text for text in numbers if not text.isdecimal() and not _NUMBER.fullmatch(text))
    return next(dressed, None) if len(numbers) >= max(_TELLING_ROWS, 0.9 * len(texts)) else None
