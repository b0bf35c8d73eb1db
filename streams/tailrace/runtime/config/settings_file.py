"""Reads `tailrace.yaml`, with errors that name the key."""

import os
import re
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ValidationError

from tailrace.core.errors import SettingsError
from tailrace.core.inputs import REGISTRY_FORMATS, FieldMapping, Input
from tailrace.core.layout import Layout
from tailrace.core.settings import refuse_unknown_keys, suggest
from tailrace.kinds import blaming_kind, kind_names, load_kind
from tailrace.runtime.config.pipeline import CommonSettings, Pipeline
from tailrace.runtime.config.receivers import check_receivers
from tailrace.runtime.config.settings import NodeSettings, Settings
from tailrace.sdk.kind import EVENTS

_Section = TypeVar("_Section", bound=BaseModel)
_VARIABLE = re.compile(r"\$\{(\w+)(?::-([^}]*))?\}")


def read_settings(path: Path) -> Settings:
    """The path `-` is standard input, whose folder is the current one."""
    try:
        document = yaml.load(sys.stdin.buffer.read() if str(path) == "-" else path.read_bytes(), _Loader)
        return parse_settings(document, path.resolve().parent)
    except FileNotFoundError:
        raise SettingsError(f"{path} does not exist. `tailrace init` writes one; -c names another.") from None
    except OSError as error:
        raise SettingsError(f"{path} cannot be read: {error.strerror}") from None
    except yaml.MarkedYAMLError as error:
        # The library's own message quotes the line, which may hold a password.
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise SettingsError(f"{path}, line {line}: {error.problem}") from None
    except yaml.YAMLError:
        raise SettingsError(f"{path} is not UTF-8 text") from None
    except ValueError as error:
        raise SettingsError(f"{path} holds a date or number that cannot be: {error}") from None
    except RecursionError:
        raise SettingsError(f"{path} is nested too deeply, or refers to itself") from None
    except SettingsError as error:
        raise SettingsError(f"{path}: {error}") from None


def parse_settings(document: object, folder: Path) -> Settings:
    if not isinstance(document, dict):
        raise SettingsError("expected a mapping with the key `pipelines`")
    node = _validate(NodeSettings, _expand(document, ""), "", {"folder": folder})
    pipelines = {name: _parse_pipeline(name, section, node, folder) for name, section in node.pipelines.items()}
    check_receivers(node.notify, pipelines)
    return Settings(node, pipelines, folder)


def _parse_pipeline(name: str, section: dict[str, Any], node: NodeSettings, folder: Path) -> Pipeline:
    where = f"pipelines.{name}"
    if section.get("kind") not in kind_names():
        fault = f"{section['kind']!r} is not a kind" if "kind" in section else "is missing"
        raise SettingsError(f"{where}.kind: {fault}; {suggest(section.get('kind'), kind_names())}")
    kind = load_kind(section["kind"])
    try:
        refuse_unknown_keys(section, [*_keys(CommonSettings), *_keys(Input), *_keys(kind.settings_type)])
    except ValueError as error:
        raise SettingsError(f"{where}: {error}") from None

    def part(model: type[_Section]) -> _Section:
        # A kind that has a setting called `rows` or the like keeps it.
        taken = set(_keys(kind.settings_type)) & {*_keys(Layout), "each"} if model in (Input, FieldMapping) else ()
        given = {key: section[key] for key in _keys(model) if key in section and key not in taken}
        return _validate(model, given, where, {"folder": folder, "limits": node.limits})

    common = part(CommonSettings)
    if "topic" in section:
        common = common.model_copy(update={"inputs": [part(Input), *common.inputs]})
    elif stray := [key for key in _keys(Input) if key in section and key not in _keys(FieldMapping)]:
        raise SettingsError(f"{where}.{stray[0]}: goes with `topic`, or inside one of `inputs`")
    with blaming_kind(common.kind, "reading its settings and schemas"):
        pipeline = Pipeline(name, node.prefix, common, part(FieldMapping), kind(part(kind.settings_type)))
        if missing := {EVENTS, *pipeline.kind.side_inputs()} - pipeline.schemas.keys():
            raise SettingsError(f"The kind {common.kind!r} cannot be used: `schemas` lacks the stream {min(missing)!r}")
    _check_sources(pipeline, node, where)
    return pipeline


def _check_sources(pipeline: Pipeline, node: NodeSettings, where: str) -> None:
    for stream, mapping in [(EVENTS, pipeline.file_mapping), *pipeline.sources]:
        schema = pipeline.schemas[stream]
        known = [*schema.fields, "time"]
        if schema.others is None and (unknown := [name for name in mapping.fields if name not in known]):
            raise SettingsError(
                f"{where}: `fields` maps the unknown field {unknown[0]!r}; {suggest(unknown[0], known)}"
            )
    for _, source in pipeline.sources:
        if source.topic.startswith(pipeline.topic("")):
            raise SettingsError(f"{where}: {source.topic} is the pipeline's own topic, and cannot be an input")
        if source.format in REGISTRY_FORMATS and node.schema_registry is None:
            raise SettingsError(f"{where}: `format: {source.format}` needs a `schema_registry` with a `url`")


def _keys(model: type[BaseModel]) -> list[str]:
    return [field.alias or name for name, field in model.model_fields.items()]


def _validate(model: type[_Section], given: object, where: str, context: dict[str, Any]) -> _Section:
    try:
        return model.model_validate(given, context=context)
    except ValidationError as error:
        faults = dict.fromkeys(_describe(fault, given, where) for fault in error.errors())
        raise SettingsError("\n".join(faults)) from None


def _describe(fault: Mapping[str, Any], given: Any, where: str) -> str:
    """Word one fault without its value, which may be a secret."""
    key = where
    for step in fault["loc"]:
        # Steps that are not in the file name a member of a union.
        if isinstance(given, list) and isinstance(step, int):
            key, given = f"{key}[{step}]", given[step]
        elif isinstance(given, dict) and (step in given or fault["type"] == "missing"):
            key, given = f"{key}.{step}", given.get(step)
    message = fault["msg"].removeprefix("Value error, ")
    if fault["type"] == "missing":
        message = "is missing"
    elif fault["type"] == "literal_error" and (choices := re.findall(r"'([^']*)'", fault["ctx"]["expected"])):
        message = f"{fault['input']!r} is not allowed; {suggest(fault['input'], choices)}"
    elif fault["type"] in ("dict_type", "model_type"):
        message = "expected a mapping of keys to values"
    return f"{key.lstrip('.')}: {message}" if key else message


def _expand(value: Any, key: str) -> Any:
    """Fill in `${NAME}` and `${NAME:-default}`. It comes after parsing, so a value cannot add YAML."""
    if isinstance(value, dict):
        return {name: _expand(item, f"{key}.{name}") for name, item in value.items()}
    if isinstance(value, list):
        return [_expand(item, key) for item in value]

    def look_up(match: re.Match[str]) -> str:
        found = os.environ.get(match[1], match[2])
        if found is None:
            raise SettingsError(f"{key.lstrip('.')}: the environment variable {match[1]} is not set")
        return found

    return _VARIABLE.sub(look_up, value) if isinstance(value, str) else value


class _Loader(yaml.SafeLoader):
    """Refuses a repeated key, where PyYAML would keep the last in silence."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(problem=f"the key {key.value!r} is repeated", problem_mark=key.start_mark)
            seen.add(str(key.value))
            if key.value == "on":
                key.tag = "tag:yaml.org,2002:str"  # YAML 1.1 reads it as true, but River has settings of that name.
        return super().construct_mapping(node, deep)
