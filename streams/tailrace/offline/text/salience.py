"""Scores the short noun phrases of a text by how they are used in it, and in the other texts."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations, pairwise

from tailrace.offline.text.words import clauses, fold, is_content

Run = tuple[str, ...]
_MOST_WORDS = 4


@dataclass(slots=True)
class Use:
    """How one text uses a phrase."""

    first_word: int
    starts_with_verb: bool
    count: int = 0
    starts_run: int = 0
    """How often no noun or adjective comes just before it."""
    ends_run: int = 0


def noun_phrases(text: str, stop_words: frozenset[str]) -> dict[Run, Use]:
    """Find every stretch of nouns, adjectives and participles that ends in a noun, even inside a longer one."""
    # TextBlob takes a second to import, and RAKE does without it.
    from textblob.en import parser

    uses: dict[Run, Use] = {}
    before = 0
    for clause in clauses(text):
        # The tagger would take each word of a title in capitals for a name.
        words = [fold(word) for word in clause]
        tags = [tag if is_content(word, stop_words) else "" for word, tag in parser.find_tags(words)]
        in_run = [tag[:2] in ("NN", "JJ") for tag in [*tags, ""]]
        for last in (place for place, tag in enumerate(tags) if tag[:2] == "NN" or tag == "VBG"):
            for first in range(last, max(last - _MOST_WORDS, -1), -1):
                if not (in_run[first] or tags[first] in ("VBG", "VBN")):
                    break
                use = uses.setdefault(tuple(words[first : last + 1]), Use(before + first, not in_run[first]))
                use.count += 1
                use.starts_run += not in_run[first - 1]
                use.ends_run += not in_run[last + 1]
        before += len(words)
    return {run: use for run, use in uses.items() if len("".join(run)) > 1}


def salience(run: Run, use: Use, texts: int, with_phrase: int, with_word: Mapping[str, int]) -> float:
    """`with_phrase` and `with_word` count texts. The job's page says where the weights come from."""
    rarity = sum(math.log((1 + texts) / (1 + with_word[word])) for word in run) / len(run) / math.log(1 + texts)
    score = 0.9 * math.log(use.count) - 0.5 * math.log(5 + use.first_word) + 2.5 * rarity
    score += (0.8 * use.starts_run + 0.7 * use.ends_run) / use.count - 0.7 * use.starts_with_verb
    if len(run) == 1:
        return math.exp(score - 1.8)
    # A term recurs in other texts, and takes a large share of its first word's uses.
    known = max(1, with_phrase)
    score += 0.3 * math.log(known) + 0.2 * math.log(known / max(1, with_word[run[0]]))
    return math.exp(score - 0.5 * (len(run) == _MOST_WORDS))


def without_parts(scores: dict[Run, float], uses: Mapping[Run, Use]) -> dict[Run, float]:
    """Leave out a phrase that the text uses only inside a better one."""
    parts = {
        run[start:end]
        for run, score in scores.items()
        for start, end in combinations(range(len(run) + 1), 2)
        if scores.get(run[start:end], score) < score and uses[run[start:end]].count == uses[run].count
    }
    return {run: score for run, score in scores.items() if run not in parts}


def bigrams(text: str, stop_words: frozenset[str]) -> Counter[Run]:
    pairs = (pair for clause in clauses(text) for pair in pairwise(map(fold, clause)))
    return Counter(pair for pair in pairs if all(is_content(word, stop_words) for word in pair))
