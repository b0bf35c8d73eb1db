"""`tailrace schema`."""

import json
from typing import Annotated

import typer

from tailrace_services.cli.common import DEFAULT_CONFIG, Config, load


def schema(
    name: Annotated[str | None, typer.Argument(help="Such as settings, alert or PIPELINE.events.")] = None,
    config: Config = DEFAULT_CONFIG,
) -> None:
    """Print the JSON Schema of the settings, an event or an output. With no name, list them."""
    from tailrace.core.settings import suggest
    from tailrace.runtime.config.json_schemas import pipeline_schemas, shared_schemas

    schemas = shared_schemas()
    if name not in schemas and (name is not None or config.exists()):
        for pipeline in load(config).pipelines.values():
            schemas |= pipeline_schemas(pipeline)
    if name is not None and name not in schemas:
        raise typer.BadParameter(suggest(name, schemas), param_hint="NAME")
    print("\n".join(schemas) if name is None else json.dumps(schemas[name], indent=2))
