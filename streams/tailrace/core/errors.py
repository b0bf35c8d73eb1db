"""Errors, grouped by what the caller should do next."""


class TailraceError(Exception):
    """A failure whose message is written for the user, and shown without a traceback."""


class SettingsError(TailraceError):
    """The settings are wrong. The message names the key."""


class InvalidEvent(TailraceError):
    """This event cannot be used. Nothing has changed: set it aside and go on."""

    def __init__(self, field: str | None, reason: str) -> None:
        super().__init__(field, reason)
        self.field = field
        self.reason = reason

    def __str__(self) -> str:
        return self.reason if self.field is None else f"{self.field}: {self.reason}"


class BadFile(TailraceError):
    """A file cannot be read, or can be read in more than one way. Stop, and show the message."""


class NotFound(TailraceError):
    """A query names something that is not there (HTTP 404). The message says why."""


class BadQuery(TailraceError):
    """A query cannot be answered as it was asked (HTTP 422)."""


class Unavailable(TailraceError):
    """Something that is needed does not answer now (HTTP 503). Try again later."""


class Halt(TailraceError):
    """Going on would lose or repeat events. Stop this pipeline; the message says what to do."""
