"""Finds the tags and links of posts, without those that a limit on length has cut off."""

import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

from tailrace.offline.text.words import fold

_HASHTAG = re.compile(r"(?<![\w/&])#(\w*[^\W\d]\w*)")
_LINK = re.compile(r"https?://[^\s<>\"\u201c\u201d\u2026]*[^\s<>\"\u201c\u201d\u2026\u2019.,;:!?)\]']", re.IGNORECASE)
# Dots after a space mark a cut only at the end of the text.
_ELLIPSIS = re.compile(r"\.?\u2026|\.\.\.|\.? (\u2026|\.\.\.)\s*\Z")
_LAST_ELLIPSIS = re.compile(r" ?(\u2026|\.\.\.)\s*\Z")
_SHORTENERS = r"(t\.co|bit\.ly|buff\.ly|dlvr\.it|fb\.me|goo\.gl|ift\.tt|lnkd\.in|ow\.ly|tinyurl\.com|youtu\.be)"
_NO_PAGE = re.compile(rf"https?:/?/?([\w-]*\.?|www\.[\w-]+\.?|[\w.-]*\.[a-z]?|{_SHORTENERS}/?)", re.IGNORECASE)


class Mention(NamedTuple):
    name: str
    trails_off: bool


def tag_name(written: object) -> str:
    return fold(str(written)).strip().lstrip("#")


def tags_in(text: str) -> list[Mention]:
    return [Mention(tag_name(tag[1]), bool(_LAST_ELLIPSIS.match(text, tag.end()))) for tag in _HASHTAG.finditer(text)]


def links_in(text: str) -> list[Mention]:
    return [Mention(link[0], bool(_ELLIPSIS.match(text, link.end()))) for link in _LINK.finditer(text)]


def listed(items: Iterable[object], name: Callable[[object], str]) -> list[Mention]:
    """Read the items of a column of lists."""
    written = (str(item).strip() for item in items if item is not None)
    cut = (_LAST_ELLIPSIS.subn("", each) for each in written)
    return [Mention(name(rest), bool(ellipses)) for rest, ellipses in cut if name(rest)]


def leads_nowhere(link: str) -> bool:
    """Whether a link stops within its host, or is only the host of a link shortener.

    >>> [leads_nowhere(link) for link in ("http://t", "http://t.c", "https://t.co/", "https://t.co/a1", "http://x.org")]
    [True, True, True, False, False]
    """
    return bool(_NO_PAGE.fullmatch(link))


def whole(posts: list[list[Mention]], is_stump: Callable[[str], bool] = lambda _: False) -> tuple[list[list[str]], int]:
    """Keep a name that trails off only if some post has it in full. Also count the mentions that are left out."""
    known = {each.name for post in posts for each in post if not (each.trails_off or is_stump(each.name))}
    kept = [[each.name for each in post if each.name in known] for post in posts]
    return kept, sum(map(len, posts)) - sum(map(len, kept))
