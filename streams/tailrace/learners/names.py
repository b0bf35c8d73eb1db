"""Arguments that list names."""

from collections.abc import Iterable


def as_names(names: Iterable[str]) -> list[str]:
    """Take a lone text for one name, and not for a list of its letters.

    >>> as_names("Ada"), as_names(("Ada", "Bo")), as_names("")
    (['Ada'], ['Ada', 'Bo'], [])
    """
    return [names] if isinstance(names, str) and names else list(names)
