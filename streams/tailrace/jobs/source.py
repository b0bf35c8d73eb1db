"""What readers of a job's input need: how to read it, and where to say how that went."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from tailrace.jobs.options import InputOptions


class Terminal:
    """How a job reaches its user. This one shows nothing and cannot ask."""

    interactive = False

    def say(self, message: str) -> None:
        return

    def ask(self, question: str) -> str | None:
        """Return a line of input, or None once there is no more."""
        return None

    def progress(self, description: str, total: float | None) -> AbstractContextManager[Callable[[float], None]]:
        """Give a function that takes how much is done."""
        return nullcontext(lambda _done: None)


class Source:
    """`input` is INPUT as it was typed."""

    def __init__(self, input: str, reading: InputOptions, terminal: Terminal) -> None:
        self.input = input
        self.reading = reading
        self.terminal = terminal
        self.warnings: list[str] = []
        self.sources: list[dict[str, Any]] = []
        """What has been read."""

    def warn(self, message: str) -> None:
        """Tell the user now, and in the result."""
        if message not in self.warnings:
            self.warnings.append(message)
            self.terminal.say(f"Warning: {message}")
