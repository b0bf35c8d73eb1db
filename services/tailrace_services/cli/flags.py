"""What `tailrace job` and `tailrace apply` share: flags that derive from pydantic fields, and the terminal."""

import inspect
import sys
import typing
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from tailrace_services.cli import common

if TYPE_CHECKING:
    from pydantic.fields import FieldInfo

    from tailrace.jobs.source import Terminal

_METAVARS = {int: "N", float: "NUMBER", Path: "FILE"}


def add_flags(command: Callable[..., None], fields: Mapping[str, "FieldInfo"], after: int) -> None:
    """Replace a command's `**flags` by a flag for each field, listed `after` so many of its own parameters."""
    *own, _ = (each.replace(kind=each.KEYWORD_ONLY) for each in inspect.signature(command).parameters.values())
    flags = [_parameter(key, field) for key, field in fields.items()]
    command.__signature__ = inspect.Signature([*own[:after], *flags, *own[after:]])  # type: ignore[attr-defined]


def given(flags: Mapping[str, Any], fields: Mapping[str, "FieldInfo"]) -> dict[str, Any]:
    return {key[1:]: _value(value, fields[key[1:]]) for key, value in flags.items() if value not in (None, [])}


@contextmanager
def naming_the_flag() -> Iterator[None]:
    """Report a value that the options refuse as wrong use of its flag."""
    from pydantic import ValidationError

    try:
        yield
    except ValidationError as error:
        first = error.errors()[0]
        flag = f"--{str(first['loc'][0]).replace('_', '-')}" if first["loc"] else None
        raise typer.BadParameter(first["msg"].removeprefix("Value error, "), param_hint=flag) from None


def console() -> "Terminal":
    from tailrace.jobs.source import Terminal

    class Console(Terminal):
        interactive = sys.stdin.isatty()
        say = staticmethod(common.say)
        progress = staticmethod(common.progress_bar)

        def ask(self, question: str) -> str | None:
            print(common.printable(question), end=" ", file=sys.stderr, flush=True)
            line = sys.stdin.readline()
            return line.strip() if line else None

    return Console()


def _leaves(annotation: Any) -> list[Any]:
    """List the plain types and literals within a type, and `list` if it is one."""
    origin, within = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is None or origin is Literal:
        return [annotation]
    inner = [leaf for each in (within[:1] if origin is Annotated else within) for leaf in _leaves(each)]
    return [*inner, list] if origin is list else inner


def _parameter(key: str, field: "FieldInfo") -> inspect.Parameter:
    """Every value arrives as text, for the options to check. The underscore keeps names apart from `run`'s own."""
    flag, leaves = key.replace("_", "-"), _leaves(field.annotation)
    text = " ".join((field.description or "").split()) + (" May be repeated." if list in leaves else "")
    default = None if field.is_required() else field.get_default(call_default_factory=True)
    if default not in (None, []):
        text += f"  [default: {','.join(map(str, default)) if list in leaves else default}]"
    kind: Any = list[str] | None if list in leaves else bool | None if bool in leaves else str | None
    choices = [str(choice) for leaf in leaves for choice in typing.get_args(leaf)]
    metavar = "|".join(choices + [_METAVARS[leaf] for leaf in leaves if leaf in _METAVARS]) or "TEXT"
    metavar = {"since": "TIME", "until": "TIME", "columns": "A,B,C", "cluster": "ADDRESS"}.get(key, metavar)
    names, shown = (f"--{flag}/--no-{flag}", None) if bool in leaves else (f"--{flag}", metavar)
    return inspect.Parameter(
        f"_{key}",
        inspect.Parameter.KEYWORD_ONLY,
        default=inspect.Parameter.empty if field.is_required() else None,
        annotation=Annotated[kind, typer.Option(names, metavar=shown, help=text, show_default=False)],
    )


def _value(value: Any, field: "FieldInfo") -> Any:
    """Split lists of numbers or choices at commas, which text and paths may hold themselves."""
    if isinstance(value, list) and not {str, Path} & set(_leaves(field.annotation)):
        return [item.strip() for each in value for item in each.split(",")]
    return value
