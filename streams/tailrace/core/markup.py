"""Text without the markup that exports leave in it."""

import html
import re

_ATTRIBUTES = r"""(?:\s+[\w:.-]+\s*=\s*(?:"[^"<>]*"|'[^'<>]*'|[^\s<>"']+))*+"""
_TAG = re.compile(rf"</?(?:[a-z]+:)?([a-z][\w.-]*+){_ATTRIBUTES}\s*/?>", re.IGNORECASE)
_UNSEEN = re.compile(r"<(script|style)\b[^<>]*+>[^<]*+</\1>|<!--[^<>]*+>|<!doctype[^<>]*+>", re.IGNORECASE)
_INSIDE_WORDS = frozenset({"b", "bold", "em", "i", "inf", "italic", "sc", "span", "strong", "sub", "sup", "u"})
_LATEX = re.compile(r"\\[a-zA-Z]++(?=[{$])")


def without_markup(text: str) -> str:
    r"""Remove HTML, XML and LaTeX's commands.

    >>> without_markup("<jats:p>CO<sub>2</sub> &amp; \\emph{heat}, if p < 0.1 and n > 9</jats:p>").strip()
    'CO2 & {heat}, if p < 0.1 and n > 9'
    """
    seen = _UNSEEN.sub(" ", html.unescape(text))
    return _LATEX.sub("", _TAG.sub(lambda tag: "" if tag[1].lower() in _INSIDE_WORDS else " ", seen))
