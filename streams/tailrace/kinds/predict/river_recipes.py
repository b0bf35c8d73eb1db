"""Builds a model of River's classes, and users' own, from its recipe."""

import functools
import importlib
import inspect
import pkgutil
import re
from datetime import timedelta
from typing import Any

import river
from pydantic import TypeAdapter, ValidationError
from river import base, compose, linear_model, neighbors, utils

from tailrace.core.errors import SettingsError
from tailrace.core.settings import Seconds, suggest
from tailrace.kinds.predict.predictors import Predictor
from tailrace.kinds.predict.river_predictors import RiverPredictor, TunedPredictor
from tailrace.kinds.predict.settings import LINEAR, Recipe, Span
from tailrace.learners.tuning import Integer, Log, Range, Real, SelfTuningClassifier, SelfTuningRegressor
from tailrace.learners.tuning.knobs import Knob
from tailrace.learners.tuning.pickles import freeze, thaw

MAX_DEPTH = 40
"""For trees that are given none. River's own limit leaves too little of the stack to work with a tree."""
_RIVER_CLASS = re.compile(r"(?:river\.)?((?:[a-z][a-z_]*\.)+)([A-Z]\w*)")
_OWN_CLASS = re.compile(r"([A-Za-z_][\w.]*):([A-Za-z_]\w*)")
_NOT_MODELS = ("datasets", "stream", "checks", "compat", "evaluate")
_TYPES: dict[str, list[type]] = {"text": [str], "number": [int, float], "boolean": [bool]}


def river_predictor(recipe: Recipe, classify: bool, seed: int, prefix: str) -> Predictor:
    written = recipe.model_dump_json(include=set(Recipe.model_fields))
    timed = f"utils.{utils.TimeRolling.__name__}" in written
    if timed and recipe.tune:
        raise SettingsError(f"{prefix}tune: a model with TimeRolling cannot be tuned; use `features.windows` instead")
    return (TunedPredictor if recipe.tune else RiverPredictor)(
        _untrained(written, classify, seed, prefix), classify, timed
    )


@functools.lru_cache(maxsize=64)
def _untrained(recipe_json: str, classify: bool, seed: int, prefix: str) -> bytes:
    """Build and check a model once, since with `by` a pipeline needs many."""
    recipe = Recipe.model_validate_json(recipe_json)
    try:
        model = _chain(recipe.model, seed)
        _require_task(model, classify)
        thaw(freeze(model).data)
    except Exception as error:
        raise SettingsError(f"{prefix}model: {error}") from error
    if isinstance(recipe.tune, dict) and recipe.tune:
        try:
            ranges = {path: _range(span, Knob(model, path).initial) for path, span in recipe.tune.items()}
            ranges = dict(sorted((_intercept_rate(model, recipe_json, list(ranges)) | ranges).items()))
            model = (SelfTuningClassifier if classify else SelfTuningRegressor)(model, ranges)
        except ValueError as error:
            raise SettingsError(f"{prefix}tune: {error}") from error
    return freeze(model).data


def _intercept_rate(model: Any, recipe_json: str, tuned: list[str]) -> dict[str, Range]:
    """A linear model's optimiser leaves out the intercept, so its rate is tuned too unless the recipe names it."""
    last = model[-1] if isinstance(model, compose.Pipeline) else model
    linear = type(last) in (linear_model.LinearRegression, linear_model.LogisticRegression)
    if not linear or "intercept_lr" in recipe_json:
        return {}
    owners = [path.removesuffix("optimizer.lr") for path in tuned if path.endswith("optimizer.lr")]
    # At 0.5 the intercept takes up the whole of the last error.
    return {f"{owner}intercept_lr": Log(0.001, 0.5) for owner in owners if owner in ("", f"{type(last).__name__}.")}


def _range(span: Span, initial: float) -> Range:
    whole = type(initial) is int and span.low.is_integer() and span.high.is_integer() and span.low != 0
    if whole if span.integer is None else span.integer:
        if not (span.low.is_integer() and span.high.is_integer()):
            raise ValueError(f"an integer range needs whole numbers, not {span.low} and {span.high}")
        return Integer(int(span.low), int(span.high), span.log)
    return (Log if span.log else Real)(span.low, span.high)


def _chain(steps: object, seed: int) -> Any:
    made = [_instance(step, seed) for step in (steps if isinstance(steps, list) else [steps])]
    for step in made[:-1]:
        if not hasattr(step, "transform_one"):
            raise ValueError(f"{type(step).__name__} is no transformer, so it can only be the last step")
    for step in made if len(made) > 1 else ():
        if not hasattr(step, "_supervised"):
            raise ValueError(
                f"{type(step).__name__} is a step in a chain, so it must derive from a class of river.base"
            )
    return made[0] if len(made) == 1 else compose.Pipeline(*made)


def _require_task(model: Any, classify: bool) -> None:
    last = model[-1] if isinstance(model, compose.Pipeline) else model
    wanted, other = (base.Classifier, base.Regressor) if classify else (base.Regressor, base.Classifier)
    quacks = hasattr(last, "learn_one") and hasattr(last, "predict_one")
    if not isinstance(last, wanted) and (isinstance(last, other | base.Clusterer) or not quacks):
        raise ValueError(f"{type(last).__name__} is not a {wanted.__name__.lower()}, which `task` calls for")


def _instance(step: object, seed: int) -> Any:
    if isinstance(step, dict) and len(step) == 1:
        [(name, arguments)] = step.items()
    elif isinstance(step, str):
        name, arguments = step, None
    else:
        raise ValueError("write each step as a class, or as `class: {argument: value}`; several steps are a list")
    if name == LINEAR:
        raise ValueError("`linear` has its own scaler and encoder, and cannot be a step in a chain")
    found = _find_class(name)
    if found is compose.SelectType:
        return found(*_types(arguments))
    if found is compose.FuncTransformer:
        return found(_function(arguments))
    if found in (utils.Rolling, utils.TimeRolling):
        return _rolling(found, arguments, seed)
    if isinstance(arguments, list):
        return found(*(_positional(argument, seed) for argument in arguments))
    if not isinstance(arguments, dict | None):
        return found(_argument(arguments, seed))
    return found(**_keywords(found, arguments or {}, seed))


def _function(arguments: object) -> Any:
    name = next(iter(arguments.values()), None) if isinstance(arguments, dict) else arguments
    name = name[0] if isinstance(name, list) and name else name
    if not isinstance(name, str) or not _OWN_CLASS.fullmatch(name) or not callable(found := pkgutil.resolve_name(name)):
        raise ValueError("FuncTransformer takes a function of your own, written as package.module:function")
    return found


def _rolling(found: type, arguments: object, seed: int) -> Any:
    """These take a statistic's class, which no other argument does, and a length."""
    length = "period" if found is utils.TimeRolling else "window_size"
    given = dict(zip(("cls", length), arguments, strict=False)) if isinstance(arguments, list) else arguments
    if not isinstance(given, dict) or length not in given or not _names_class(given.get("cls", given.get("obj"))):
        raise ValueError(f"write {found.__name__} with `cls`, a statistic such as stats.Mean, and `{length}`")
    keywords = dict(given)
    statistic = keywords.pop("cls", None) or keywords.pop("obj")
    name, own = next(iter(statistic.items())) if isinstance(statistic, dict) else (statistic, None)
    if found is utils.TimeRolling:
        try:
            keywords[length] = timedelta(seconds=TypeAdapter(Seconds).validate_python(keywords[length]))
        except ValidationError:
            raise ValueError("TimeRolling's `period` is a duration, such as 1h") from None
    return found(_find_class(name), **keywords, **_keywords(_find_class(name), own or {}, seed))


def _keywords(found: type, arguments: dict[str, Any], seed: int) -> dict[str, Any]:
    parameters = inspect.signature(found).parameters
    if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
        for key in arguments.keys() - parameters.keys():
            raise ValueError(f"{found.__name__} has no argument {key!r}; {suggest(key, parameters)}")
    keywords = {key: _argument(value, seed) for key, value in arguments.items()}
    for key, value in (("seed", seed), ("max_depth", MAX_DEPTH)):
        if key in parameters and keywords.get(key, parameters[key].default) is None:
            keywords[key] = value
    if found in (neighbors.KNNClassifier, neighbors.KNNRegressor) and keywords.get("engine") is None:
        keywords["engine"] = neighbors.LazySearch(window_size=1000)
    return keywords


def _positional(argument: object, seed: int) -> Any:
    """A list here is a chain, as in each branch of a `compose.TransformerUnion`."""
    return _chain(argument, seed) if isinstance(argument, list) else _argument(argument, seed)


def _argument(value: object, seed: int) -> Any:
    if isinstance(value, list):
        return [_positional(item, seed) if _is_chain(item) else _argument(item, seed) for item in value]
    return _instance(value, seed) if _names_class(value) else value


def _is_chain(value: object) -> bool:
    return isinstance(value, list) and bool(value) and all(map(_names_class, value))


def _names_class(value: object) -> bool:
    name = next(iter(value)) if isinstance(value, dict) and len(value) == 1 else value
    if not isinstance(name, str):
        return False
    if match := _RIVER_CLASS.fullmatch(name):
        return match[1].partition(".")[0] in _river_packages()
    return "." in name and bool(_OWN_CLASS.fullmatch(name))


def _types(arguments: object) -> list[type]:
    names = list(map(str, arguments if isinstance(arguments, list) else [arguments]))
    for name in names:
        if name not in _TYPES:
            raise ValueError(f"SelectType has no type {name!r}; {suggest(name, _TYPES)}")
    return [kind for name in names for kind in _TYPES[name]]


def _find_class(name: str) -> type:
    if own := _OWN_CLASS.fullmatch(name):
        found = getattr(importlib.import_module(own[1]), own[2], None)
        if not isinstance(found, type):
            raise ValueError(f"the module {own[1]} has no class {own[2]}")
        return found
    match = _RIVER_CLASS.fullmatch(name)
    if not match or (package := match[1].partition(".")[0]) not in _river_packages():
        raise ValueError(
            f"{name!r} is not a River class such as linear_model.LinearRegression, nor `linear`; "
            "write a class of your own as package.module:Class"
        )
    module = importlib.import_module(f"river.{package}")
    for step in match[1].split(".")[1:-1]:
        module = getattr(module, step)
    classes = {key: value for key, value in vars(module).items() if _is_river_class(value)}
    if match[2] not in classes:
        raise ValueError(f"River has no class {name}; {suggest(match[2], classes)}")
    if classes[match[2]] is neighbors.SWINN:
        raise ValueError("SWINN keeps state that no snapshot can hold; use neighbors.LazySearch")
    return classes[match[2]]  # type: ignore[no-any-return]


def _is_river_class(value: object) -> bool:
    if not isinstance(value, type):
        return False
    root, _, rest = value.__module__.partition(".")
    return root == "river" and not rest.startswith(_NOT_MODELS)


@functools.cache
def _river_packages() -> frozenset[str]:
    return frozenset(module.name for module in pkgutil.iter_modules(river.__path__)).difference(_NOT_MODELS)
