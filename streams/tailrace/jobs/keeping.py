"""Chooses the model that a run saves."""

from dataclasses import replace

from tailrace.jobs.options import JobOptions, KeepOptions
from tailrace.jobs.result import Result
from tailrace.jobs.source import Terminal


def keep_model(result: Result, options: JobOptions, terminal: Terminal) -> tuple[Result, str | None]:
    """Give the result with the model that `--keep` asks for, and the name of that model's method."""
    headline = result.headline
    own = None if result.model is None else result.model_of or next(iter(headline.scores), None)
    if not isinstance(options, KeepOptions):
        return result, own
    ranked = headline.ranked()
    best = next((name for name in ranked if name == own or name in result.rivals), own)
    if best is None:
        return result, None
    if options.keep == "own":
        if best == own or best not in headline.leaders() or headline.floor in headline.leaders():
            return result, own
        saved = "No model is saved" if own is None else f"The saved model is {own}"
        return replace(result, summary=f"{result.summary}\n{saved}; --keep best saves {best}."), own
    with terminal.progress("Training", None):
        model = result.model if best == own else result.rivals[best]()
    why = f", since {ranked[0]} cannot be saved" if ranked and best != ranked[0] else ""
    return replace(result, model=model, summary=f"{result.summary}\nThe saved model is {best}{why}."), best
