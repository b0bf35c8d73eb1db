"""How a kind presents itself in `init`, `export`, the console, the report of `evaluate` and the demo."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

from tailrace.core.fields import Fields, Schema
from tailrace.formats.files.exports import Export
from tailrace.formats.files.proposal import Proposal, propose_mapping
from tailrace.formats.files.tables import Table
from tailrace.sdk.scene import Scene

MOST_EXAMPLES = 8

SchemaFor = Callable[[Mapping[str, Any]], Schema]
"""Gives the schema of a kind's events under these settings."""


class Assigning(ABC):
    """Turns a file into the arguments of a kind's handler `assignments`, and its answer into a table."""

    submissions: ClassVar[Schema]
    with_commas: ClassVar[Sequence[str]]
    """The lists whose items have commas of their own, as names and addresses do."""

    @abstractmethod
    def submission(self, fields: Fields, line: int) -> Fields:
        """Return one item of the argument `submissions`, or raise `InvalidEvent`."""

    @abstractmethod
    def rows(self, asked: Fields, answer: Fields) -> Iterator[Mapping[str, Any]]: ...

    @abstractmethod
    def warnings(self, asked: Fields, answer: Fields) -> Iterator[str]: ...


class Guide:
    """Every part is optional, and none affects what is learned."""

    purpose: ClassVar[str | None] = None
    """What a pipeline does, for the console's heading, as in "Recommends items to users"."""
    pipeline: ClassVar[str | None] = None
    """What `init` calls a new pipeline."""
    takes_target: ClassVar[bool] = False
    """Whether `propose` has a use for `init --target`."""
    console: ClassVar[Path | None] = None
    """A folder of JavaScript modules, in which `page.js` is the console's page and `report.js` shows `findings`."""
    findings: ClassVar[Mapping[str, Mapping[str, Any]]] = {}
    """The handlers whose answers the report of `evaluate` shows, each with its arguments."""
    exports: ClassVar[str | None] = None
    """What the rows of `export` are, as in "lists". With None, `tailrace export` refuses the kind."""
    assigning: ClassVar[Assigning | None] = None
    """For `tailrace assign`. It is not part of the public interface."""
    known_files: ClassVar[Sequence[Export]] = ()
    """The exports that `init` recognises. They are not part of the public interface."""

    def propose(self, table: Table, target: str | None, schema_for: SchemaFor) -> Proposal:
        """Guess settings from a file's first rows, for `init --from`."""
        return propose_mapping(table, schema_for({}), known=self.known_files)

    def revise(self, proposal: Proposal, times: Sequence[int]) -> None:
        """Change the proposal in view of the times of the rows that it accepts."""

    def doubts(self, settings: Any, events: Sequence[Any], times: Sequence[int]) -> list[str]:
        """Warn of what looks wrong in a file's first events, a sentence or two each, for `init` and `evaluate`."""
        return []

    def examples(self, events: Sequence[Any]) -> Mapping[str, Sequence[Any]]:
        """Pick things to ask about from the latest events, oldest first, as JSON values."""
        return {}

    def export(self, model: Any, n: int | None) -> Iterator[Mapping[str, Any]]:
        """Yield rows of JSON values with the same keys, from a model that is not learning. `n` is the option `--n`."""
        return iter(())

    def scene(self) -> Scene | None:
        """Return a pipeline for `tailrace demo` to play."""
        return None


def commonest(values: Iterable[str], most: int = MOST_EXAMPLES) -> list[str]:
    return [value for value, _ in Counter(values).most_common(most)]
