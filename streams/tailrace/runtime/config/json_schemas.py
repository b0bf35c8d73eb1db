"""JSON Schemas of the settings file, events and outputs, made from the code that reads and writes them."""

from typing import Any

import msgspec
from pydantic import BaseModel, create_model

from tailrace.core.fields import MAX_ID_LENGTH, FieldType, Schema
from tailrace.core.inputs import Input
from tailrace.kinds import usable_kinds
from tailrace.runtime.config.pipeline import CommonSettings, Pipeline
from tailrace.runtime.config.settings import NodeSettings
from tailrace.runtime.envelopes import AlertRecord, DeadLetter, RecordAddress

JsonSchema = dict[str, Any]

_DIALECT = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
_ID = {"type": ["string", "integer"], "maxLength": MAX_ID_LENGTH}
_TYPES: dict[FieldType, JsonSchema] = {
    "id": _ID,
    "text": {"type": ["string", "number", "boolean", "array"]},
    "number": {"type": "number"},
    "boolean": {"type": "boolean"},
    "list": {"type": ["array", "string"], "items": _ID},
    "auto": {},
}
_TIME = {"type": ["string", "number", "null"], "description": "ISO 8601, Unix seconds or milliseconds, or a year."}


def shared_schemas() -> dict[str, JsonSchema]:
    outputs = {"alert": AlertRecord, "dead-letter": DeadLetter}
    return {"settings": _settings()} | {name: _DIALECT | msgspec.json.schema(each) for name, each in outputs.items()}


def pipeline_schemas(pipeline: Pipeline) -> dict[str, JsonSchema]:
    """What a pipeline reads depends on its settings, such as `target` and `by`."""
    schemas = {stream: _event(schema) for stream, schema in pipeline.schemas.items()}
    return {
        f"{pipeline.name}.{name}": each for name, each in (schemas | {"predictions": _prediction(pipeline)}).items()
    }


def _combined(name: str, bases: tuple[type[BaseModel], ...]) -> type[BaseModel]:
    return create_model(name, __base__=bases)


def _settings() -> JsonSchema:
    schema = NodeSettings.model_json_schema()
    variants = []
    for name, kind in usable_kinds().items():
        bases: tuple[type[BaseModel], ...] = (kind.settings_type, CommonSettings, Input)
        # Two kinds may each have a section of the same name.
        variant = _combined(name, bases).model_json_schema(ref_template=f"#/$defs/{name}.{{model}}")
        schema["$defs"] |= {f"{name}.{model}": each for model, each in variant.pop("$defs").items()}
        variant["properties"]["kind"] = {"const": name}
        variant["required"].remove("topic")
        variants.append(variant)
    pipelines = schema["properties"]["pipelines"]
    pipelines["patternProperties"] = {pattern: {"oneOf": variants} for pattern in pipelines["patternProperties"]}
    return _DIALECT | schema


def _event(schema: Schema) -> JsonSchema:
    properties = {
        name: {"description": spec.description}
        | (_TYPES[spec.type] if spec.required else {"anyOf": [_TYPES[spec.type], {"type": "null"}]})
        for name, spec in schema.fields.items()
    }
    required = [name for name, spec in schema.fields.items() if spec.required]
    return _DIALECT | {"type": "object", "properties": properties | {"time": _TIME}, "required": required}


def _prediction(pipeline: Pipeline) -> JsonSchema:
    schema = pipeline.kind.prediction_type.model_json_schema(mode="serialization")
    envelope = {
        "pipeline": {"const": pipeline.name},
        "time": {"type": "string", "format": "date-time"},
        "input": msgspec.json.schema(RecordAddress)["$defs"]["RecordAddress"],
        "output_id": {"type": "string", "description": "The same if this output is ever made again."},
    } | ({"by": {"type": "string"}} if pipeline.common.by else {})
    schema["properties"] |= envelope
    schema["required"] = [*schema.get("required", ()), *envelope]
    return _DIALECT | schema
