"""The names of the languages whose function words are known."""

import stop_words


def language_named(name: str, setting: str) -> str:
    """Return a language's English name, given that or its two-letter code."""
    language: str = stop_words.LANGUAGE_MAPPING.get(name, name)
    if language not in stop_words.AVAILABLE_LANGUAGES:
        known = ", ".join(sorted(stop_words.AVAILABLE_LANGUAGES))
        raise ValueError(f"{setting} must be one of the languages {known}, not {name!r}")
    return language
