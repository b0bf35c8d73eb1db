"""Generated posts in which, every few weeks, a story breaks and one word moves to another subject."""

import itertools
import random
from collections.abc import Iterator

from tailrace.core.fields import Fields
from tailrace.sdk.scene import Request, Scene

_SUBJECTS = {
    "outdoors": "rain forest river hill meadow trail owl moss valley dawn breeze pine heron stone fog pebble",
    "computing": "server login upload laptop screen software storage network backup cursor code patch app file deploy",
    "cooking": "oven butter recipe flour garlic simmer dinner spice pan sauce dough lemon roast salt bowl supper",
    "football": "goal striker league keeper penalty coach pitch derby fans season tackle referee corner winger cup",
}
_WANDERERS = {
    "cloud": ("outdoors", "computing"),
    "cookie": ("cooking", "computing"),
    "stream": ("outdoors", "football"),
    "mouse": ("outdoors", "computing"),
    "bench": ("outdoors", "football"),
}
_STORIES = ["solar eclipse", "rail strike", "volcanic ash", "royal wedding", "power cut", "heat wave", "moon landing"]
_FILLERS = "the a of and in with on for my this"
_FIRST_MONDAY = 946_857_600  # 2000-01-03
_WEEK = 604_800
_POSTS_A_WEEK = 400
_WEEKS_BETWEEN_MOVES = 3
_WEEKS_BETWEEN_STORIES = 10
# At the demo's pace this is reached after some hours, and keeps every post in the past.
_LAST_WEEK = 1300


def _subject_of(word: str, week: int) -> str:
    """The words take turns to move, the first of them in week 3, and later they move back."""
    moves = (week // _WEEKS_BETWEEN_MOVES + len(_WANDERERS) - 1 - list(_WANDERERS).index(word)) // len(_WANDERERS)
    return _WANDERERS[word][moves % 2]


def _posts() -> Iterator[Fields]:
    rng = random.Random(5)
    for number in itertools.count():
        week, within = divmod(number, _POSTS_A_WEEK)
        week = min(week, _LAST_WEEK)
        subject = rng.choice(list(_SUBJECTS))
        words = rng.sample(_SUBJECTS[subject].split(), 7) + rng.sample(_FILLERS.split(), 3)
        words += [word for word in _WANDERERS if _subject_of(word, week) == subject and rng.random() < 0.3]
        rng.shuffle(words)
        if week % _WEEKS_BETWEEN_STORIES == 2 and within % 14 == 0:
            words.insert(within % len(words), _STORIES[week // _WEEKS_BETWEEN_STORIES % len(_STORIES)])
        yield {
            "id": f"post-{number}",
            "text": " ".join(words),
            "time": _FIRST_MONDAY + week * _WEEK + within * _WEEK // _POSTS_A_WEEK,
        }


SCENE = Scene(
    pipeline="posts",
    settings={"kind": "words", "period": "week"},
    about='Short posts, a week of them every ten seconds. An eclipse makes news, and "cloud" moves to computing.',
    events=_posts,
    warm_up=2 * _POSTS_A_WEEK + 100,
    per_second=40,
    requests=[Request("/emerging?n=1"), Request("/changes?n=3"), Request("/neighbours?word=cloud&n=5")],
)
