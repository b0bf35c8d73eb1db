"""Generated papers by small teams, one of whose members keeps changing field."""

import itertools
import random
from collections.abc import Iterator

from tailrace.core.fields import Fields
from tailrace.sdk.scene import Request, Scene

_FIELDS = {
    "machine learning": {
        "computer vision": "object detection, image segmentation, pose estimation, depth perception",
        "language models": "machine translation, question answering, summarisation, tokenisation",
    },
    "databases": {
        "stream processing": "watermarks, event time, exactly-once delivery, windowed joins",
        "query optimisation": "join ordering, cost models, cardinality estimation, index selection",
    },
    "ecology": {
        "coral reefs": "bleaching, reef fish, ocean warming, marine reserves",
        "pollinators": "wild bees, pesticides, flower strips, colony collapse",
    },
    "astronomy": {
        "exoplanets": "transits, habitable zones, radial velocity, hot Jupiters",
        "black holes": "accretion discs, gravitational waves, event horizons, relativistic jets",
    },
}
_TOPICS = [(field, topic) for field, topics in _FIELDS.items() for topic in topics]
_GIVEN_NAMES = ("Amara", "Bruno", "Chen", "Dalia", "Emil", "Farah", "Goran", "Hana")
_FAMILY_NAMES = ("Abara", "Berg", "Costa", "Dahl", "Endo", "Faro", "Gill", "Holm")
_TITLES = ("A study of {} and {}", "From {} to {}", "Rethinking {} with {}", "What {} can tell us about {}")
_MOVER = "Nadia Rivers"
_HER_TURN = 8
_WARM_UP = 400
_BETWEEN_MOVES = 400
_START = 1_262_304_000  # 2010-01-01
_HOUR = 3600
_LAST_HOUR = 120_000  # Some hours into the demo; it keeps every paper in the past.


def _papers() -> Iterator[Fields]:
    rng = random.Random(6)
    for number in itertools.count():
        hers = number % _HER_TURN == 0
        # She moves 100 papers after the warm-up, and then again and again.
        index = max(0, number - 100) // _BETWEEN_MOVES * 3 % len(_TOPICS) if hers else rng.randrange(len(_TOPICS))
        field, topic = _TOPICS[index]
        team = [f"{_GIVEN_NAMES[(index + seat) % 8]} {_FAMILY_NAMES[(index + 2 * seat) % 8]}" for seat in range(6)]
        keywords = rng.sample(_FIELDS[field][topic].split(", "), 2)
        yield {
            "id": f"paper-{number}",
            "title": rng.choice(_TITLES).format(*keywords),
            "authors": [_MOVER] * hers + rng.sample(team, rng.randint(1, 3)),
            "keywords": [topic, *keywords, field],
            "subjects": [field],
            "time": _START + min(number, _LAST_HOUR) * _HOUR,
        }


SCENE = Scene(
    pipeline="papers",
    settings={"kind": "experts", "levels": 3, "half_life": "30d", "max_publications": 5000},
    about=f"Papers in four fields. {_MOVER} leaves computer vision for query optimisation, and later moves on again.",
    events=_papers,
    warm_up=_WARM_UP,
    per_second=6,
    requests=[
        Request("/areas?depth=1&top=3"),
        Request("/profile?author=Nadia%20Rivers&n=3"),
        Request("/experts", {"text": "Does ocean warming drive coral bleaching?", "n": 3}),
    ],
)
