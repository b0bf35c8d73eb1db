"""`tailrace apply`. Its flags for reading derive from those of the jobs, once it is called."""

from pathlib import Path
from typing import Annotated, Any

import typer

from tailrace_services.cli import common
from tailrace_services.cli.flags import add_flags, console, given, naming_the_flag

_FILE = "The new rows: CSV, TSV, JSON, Parquet or a workbook; - for stdin."
_IDS = "The columns to keep, as names or patterns. Otherwise all that are no features, or are named like an id."
_UNUSED = {"since", "until", "offsets", "format", "as_text"}


def apply(
    arguments: Annotated[list[str] | None, typer.Argument(metavar="DIR FILE", show_default=False)] = None,
) -> None:
    """Score a new file with the model that a job saved."""
    from tailrace.jobs.options import InputOptions

    fields = {key: field for key, field in InputOptions.model_fields.items() if key not in _UNUSED}

    def run(
        folder: Annotated[Path, typer.Argument(metavar="DIR", help="The folder that a job wrote.")],
        file: Annotated[str, typer.Argument(metavar="FILE", help=_FILE)],
        out: Annotated[Path | None, typer.Option(metavar="FILE", help="The CSV file to write, or else stdout.")] = None,
        ids: Annotated[list[str] | None, typer.Option("--id", metavar="COLUMN", help=_IDS)] = None,
        **flags: Any,
    ) -> None:
        """Score a new file with the model that a job saved. It writes CSV: the file's ids, and the predictions."""
        from tailrace.jobs.registry import require_extra

        require_extra()
        from tailrace.jobs.applying import apply_model
        from tailrace.jobs.output import RESULT, write_csv

        read = {name: folder / name for name in (RESULT, "model.json", "model.npz")}
        common.check_outputs({"--out": out}, {"the file to score": file, **read})
        with naming_the_flag():
            table = apply_model(folder, file, given(flags, fields), ids or [], console())
        with common.written_whole(out) as opened:
            write_csv(opened, table)

    add_flags(run, fields, after=4)
    app = common.new_app()
    app.command(no_args_is_help=True)(run)
    app(arguments or [], prog_name="tailrace apply")
