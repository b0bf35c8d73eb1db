"""How `words` presents itself."""

import re
import statistics
from collections.abc import Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any, ClassVar

from tailrace.formats.files.proposal import Proposal
from tailrace.kinds.words.scene import SCENE
from tailrace.sdk.guide import Guide, commonest
from tailrace.sdk.scene import Scene

_SPARSE_MILLISECONDS = 90 * 86_400_000
_READ_OF_A_TEXT = 1000
_LONG_WORD = re.compile(r"[^\W\d_]{5,40}")


class WordsGuide(Guide):
    purpose = "Finds emerging stories and changes of meaning"
    pipeline = "news"
    console = Path(__file__).with_name("console")
    findings: ClassVar = {"emerging": {"n": 20, "sort": "score"}, "changes": {"n": 100}}

    def revise(self, proposal: Proposal, times: Sequence[int]) -> None:
        gaps = [later - earlier for earlier, later in pairwise(sorted(set(times)))]
        if gaps and statistics.median(gaps) > _SPARSE_MILLISECONDS:
            proposal.settings["period"] = "year"
            proposal.guesses.append("A period is a year, since the documents' times lie months apart.")

    def examples(self, events: Sequence[Any]) -> Mapping[str, Sequence[str]]:
        texts = (event.text[:_READ_OF_A_TEXT].lower() for event in events)
        return {"words": commonest(word for text in texts for word in _LONG_WORD.findall(text))}

    def scene(self) -> Scene:
        return SCENE
