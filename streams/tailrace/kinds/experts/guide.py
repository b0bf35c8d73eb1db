"""How `experts` presents itself."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

from tailrace.formats.mapping import is_initials
from tailrace.kinds.experts.events import Event, Published, Withdrawn
from tailrace.kinds.experts.exports import EXPORTS
from tailrace.kinds.experts.reviewing import Reviewing
from tailrace.kinds.experts.scene import SCENE
from tailrace.sdk.guide import Guide, commonest
from tailrace.sdk.scene import Scene

_AND = re.compile(r"(?:^| )(?:and|&) ")


class ExpertsGuide(Guide):
    purpose = "Finds who knows about what"
    pipeline = "papers"
    console = Path(__file__).with_name("console")
    findings: ClassVar = {"areas": {"depth": 1, "n": 24, "top": 3}}
    assigning = Reviewing()
    known_files = EXPORTS

    def doubts(self, settings: Any, events: Sequence[Event], times: Sequence[int]) -> list[str]:
        authors = [author for event in events if isinstance(event, Published) for author in event.authors]
        doubts = {
            "two people": [author for author in authors if _AND.search(author)],
            "initials without their surname": [author for author in authors if "." in author and is_initials(author)],
        }
        return [
            f"Authors such as {found[0]!r} look like {what}. Set `split: {{authors: names}}`."
            for what, found in doubts.items()
            if len(found) > len(events) // 10
        ]

    def examples(self, events: Sequence[Event]) -> Mapping[str, Sequence[str]]:
        withdrawn = {event.id for event in events if isinstance(event, Withdrawn)}
        kept = [event for event in events if isinstance(event, Published) and event.id not in withdrawn]
        return {
            "authors": commonest(author for event in kept for author in event.authors),
            "keywords": commonest(keyword for event in kept for keyword in event.keywords)
            or [event.title for event in kept[-3:] if event.title],
        }

    def scene(self) -> Scene:
        return SCENE
