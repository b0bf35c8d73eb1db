"""Changing a setting of a River model that has already learned, and proving that the change does something."""

import inspect
import math
import random
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from river import base, compose, optim

from tailrace.core.settings import suggest
from tailrace.learners.tuning.pickles import Frozen, freeze, thaw_with_parts
from tailrace.learners.tuning.ranges import Integer, Range

_PROBE_BEFORE, _PROBE_AFTER = 300, 4000


class Knob:
    """A number among a model's arguments, at a path such as `LinearRegression.optimizer.lr`.

    A path may lead through a model that is a template, such as a tree's `leaf_model`. Then the setting changes in
    every model of that class, and so in the copies that are learning.
    """

    def __init__(self, model: Any, path: str) -> None:
        self.path = path
        self.names = path.split(".")
        if not isinstance(model, compose.Pipeline) and self.names[0] == type(model).__name__:
            self.names = self.names[1:]
        self.template: type | None = None
        owner, part, start = None, model, 0
        for depth, name in enumerate(self.names):
            if name not in (known := _arguments(part)):
                raise ValueError(f"{path}: {type(part).__name__} has no {name!r}; {suggest(name, known)}")
            if isinstance(part, base.Estimator) and not (owner is None or isinstance(owner, compose.Pipeline)):
                self.template, start = type(part), depth
            owner, part = part, _child(part, name)
        self.names = self.names[start:]
        self.initial = part.learning_rate if isinstance(part, optim.schedulers.Constant) else part
        if type(self.initial) not in (int, float):
            raise ValueError(f"{path} is not a number, but {type(part).__name__}")
        self.declared_mutable = self.names[-1] in getattr(owner, "_mutable_attributes", ())

    def turn(self, model: Any, parts: Sequence[Any], value: float) -> None:
        for owner in [model] if self.template is None else [part for part in parts if type(part) is self.template]:
            *through, name = self.names
            for step in through:
                owner = _child(owner, step)
            scheduled = isinstance(getattr(owner, name), optim.schedulers.Constant)
            setattr(owner, name, optim.schedulers.Constant(value) if scheduled else value)


class Knobs:
    """Makes copies of a model that differ in their settings."""

    def __init__(self, model: Any, paths: Sequence[str]) -> None:
        self.knobs = [Knob(model, path) for path in paths]

    def freeze(self, model: Any) -> Frozen:
        return freeze(model, tuple(knob.template for knob in self.knobs if knob.template))

    def copy(self, frozen: Frozen, settings: Mapping[str, float]) -> Any:
        model, parts = thaw_with_parts(frozen.data)
        for knob in self.knobs:
            knob.turn(model, parts, settings[knob.path])
        return model


def prove_effect(model: Any, path: str, span: Range, classify: bool) -> None:
    """Raise ValueError unless the two ends of the range make a trained model predict differently.

    River accepts some changes and ignores them, so this tries both ends on generated events. If the model needs
    particular features, and learns nothing from those events, River's own list of changeable settings decides.
    """
    knobs, events = Knobs(model, [path]), _probe_events(classify)
    knob, trained = knobs.knobs[0], model.clone()
    try:
        opinions = {repr(_step(trained, next(events), classify)) for _ in range(_PROBE_BEFORE)}
    except Exception:
        opinions = set()
    if len(opinions) > 1:
        frozen = knobs.freeze(trained)
        try:
            low, high = (knobs.copy(frozen, {path: span.value(end)}) for end in (0.0, 1.0))
            if any(repr(_step(low, event, classify)) != repr(_step(high, event, classify)) for event in events):
                return
        except OverflowError:
            return
        except Exception as error:
            hint = "" if isinstance(span, Integer) or type(knob.initial) is float else "; does it need whole numbers?"
            raise ValueError(f"{path} cannot be changed in a model that has learned ({error}){hint}") from error
    elif knob.declared_mutable:
        return
    raise ValueError(f"{path} has no effect between {span.low} and {span.high} on a model that has learned")


def _step(model: Any, event: tuple[dict[str, float], Any], classify: bool) -> object:
    opinion = model.predict_proba_one(event[0]) if classify else model.predict_one(event[0])
    model.learn_one(*event)
    return opinion


def _probe_events(classify: bool) -> Iterator[tuple[dict[str, float], Any]]:
    """Close rivals for a split, noise, and a change of concept: something for each kind of setting to act on."""
    generator = random.Random(0)
    for index in range(_PROBE_BEFORE + _PROBE_AFTER):
        a, b, c = (round(generator.random(), 2) for _ in range(3))
        y = (a - 0.5) + 0.8 * (b - 0.5) + 0.2 * math.sin(9 * c) + generator.gauss(0, 0.1)
        y *= 1 if index < _PROBE_AFTER * 0.7 else -1
        yield {"a": a, "b": b, "c": c}, y > 0 if classify else 10 * y


def _arguments(part: Any) -> list[str]:
    if isinstance(part, compose.Pipeline):
        return list(part.steps)
    if not isinstance(part, base.Base):
        return []
    return [name for name in inspect.signature(type(part)).parameters if hasattr(part, name)]


def _child(part: Any, name: str) -> Any:
    return part.steps[name] if isinstance(part, compose.Pipeline) else getattr(part, name)
