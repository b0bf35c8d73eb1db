"""How `words` presents itself."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

from tailrace.formats.files.delimited import fold
from tailrace.formats.files.proposal import Proposal, propose_mapping
from tailrace.formats.files.tables import Table
from tailrace.kinds.words.scene import SCENE
from tailrace.sdk.guide import Guide, SchemaFor, commonest
from tailrace.sdk.scene import Scene

TITLES = ("title", "headline")
BODIES = ("text", "body", "content", "message", "abstract", "full_text", "tweet", "comment", "review")
_MONTH, _FEWEST_IN_A_MONTH = 30 * 86_400_000, 10
_UNSPACED = re.compile("[\u3041-\u30ff\u4e00-\u9fff]{4}")
_READ_OF_A_TEXT = 1000
_LONG_WORD = re.compile(r"[^\W\d_]{6,40}")


class WordsGuide(Guide):
    purpose = "Finds emerging stories and changes of meaning"
    pipeline = "news"
    console = Path(__file__).with_name("console")
    findings: ClassVar = {"emerging": {"n": 20, "sort": "score"}, "changes": {"n": 100}}

    def propose(self, table: Table, target: str | None, schema_for: SchemaFor) -> Proposal:
        columns = {fold(column): column for column in table.columns}
        parts = [
            next((columns[name] for name in map(fold, names) if name in columns), None) for names in (TITLES, BODIES)
        ]
        if None in parts or "text" in table.mapping.fields:
            return super().propose(table, target, schema_for)
        proposal = propose_mapping(table, schema_for({"text": parts}))
        proposal.settings["text"] = parts
        proposal.guesses.insert(0, f"A document is its {parts[0]} and its {parts[1]} together.")
        return proposal

    def revise(self, proposal: Proposal, times: Sequence[int]) -> None:
        months = (max(times, default=0) - min(times, default=0)) / _MONTH
        if months > 12 and len(times) < _FEWEST_IN_A_MONTH * months:
            proposal.settings["period"] = "year"
            proposal.guesses.append("A period is a year, since a month has too few documents.")

    def doubts(self, settings: Any, events: Sequence[Any], times: Sequence[int]) -> list[str]:
        unspaced = sum(_UNSPACED.search(event.text) is not None for event in events)
        if 4 * unspaced > len(events) and not settings.language and not isinstance(settings.stop_words, str):
            return ["The text looks Chinese or Japanese, and is cut into words only with `language: zh` or `ja`."]
        return []

    def examples(self, events: Sequence[Any]) -> Mapping[str, Sequence[str]]:
        texts = (event.text[:_READ_OF_A_TEXT].lower() for event in events)
        return {"words": commonest(word for text in texts for word in _LONG_WORD.findall(text))}

    def scene(self) -> Scene:
        return SCENE
