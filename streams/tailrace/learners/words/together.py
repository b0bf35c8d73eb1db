"""Finding the terms whose change of use is one story, because the same documents show it."""

from collections.abc import Mapping

from tailrace.learners.words.evidence import Explanation
from tailrace.learners.words.quoting import Quoting
from tailrace.learners.words.stories import SHARED

_TELLING_CONTEXTS = 3


def leads(changed: Mapping[int, Explanation], period: int, quoting: Quoting) -> dict[int, int]:
    """Give each changed term, the largest effects first, the term under which its story is told."""
    lead_of: dict[int, int] = {}
    marks: dict[int, set[int]] = {}
    for term, (gained, _) in changed.items():
        words, rows = quoting.words_of(term), quoting.documents(term, period, period, 60)
        documents = [set(quoting.terms(row, words).tolist()) for row in rows]
        telling = set(gained[:_TELLING_CONTEXTS])
        documents = [terms for terms in documents if terms & telling]
        shares = {
            lead: sum(len(terms & marked) >= 2 or lead in terms for terms in documents)
            for lead, marked in marks.items()
        }
        lead = max(shares, key=shares.__getitem__, default=term)
        lead_of[term] = lead if shares.get(lead, 0) > SHARED * len(documents) else term
        marks.setdefault(lead_of[term], {term, *telling}).add(term)
    return lead_of
