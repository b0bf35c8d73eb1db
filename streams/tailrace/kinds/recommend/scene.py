"""The demo's shop."""

import itertools
import random
from collections.abc import Iterator

from tailrace.core.fields import Fields
from tailrace.sdk.scene import Request, Scene

_AISLES = {
    "kitchen": "kettle teapot whisk skillet colander grater ladle apron",
    "garden": "trowel planter hose rake lantern bench birdhouse sieve",
    "camping": "tent stove flask hammock compass torch rucksack tarp",
    "office": "notebook stapler lamp pencil binder ruler easel tray",
    "cycling": "helmet pump saddle bell pannier mudguard lock jersey",
}
_COLOURS = ("red", "blue", "green", "black", "white", "yellow", "grey", "orange")
_NAMES = ("ada", "ben", "cleo", "dev", "elsa", "femi", "gus", "hana", "ivo", "june")
_WARM_UP = 4000
_PER_SECOND = 150
_FIRST_TURN = _WARM_UP + 15 * _PER_SECOND
_SEASON = 150 * _PER_SECOND


def _events() -> Iterator[Fields]:
    """Users come for a few pages at a time, and the first shoppers are regulars. Each season changes all tastes."""
    chance = random.Random(7)
    shelves = [[f"{colour}-{thing}" for colour in _COLOURS for thing in aisle.split()] for aisle in _AISLES.values()]
    appeal = list(itertools.accumulate(1 / rank for rank in range(1, len(shelves[0]) + 1)))
    shoppers = [*_NAMES, *(f"{name}-{number}" for number in range(2, 21) for name in _NAMES)]
    count, turn, aisles = 0, _FIRST_TURN, [number % len(shelves) for number in range(len(shoppers))]
    while True:
        count += (pages := chance.randint(2, 6))
        if count >= turn:
            turn += _SEASON
            chance.shuffle(aisles)
            for shelf in shelves:
                chance.shuffle(shelf)
        shopper = int(len(shoppers) * chance.random() ** 1.5)
        for item in chance.choices(shelves[aisles[shopper]], cum_weights=appeal, k=pages):
            yield {"user": shoppers[shopper], "item": item, "action": "purchase" if chance.random() < 0.1 else "view"}


SCENE = Scene(
    pipeline="shop",
    settings={
        "kind": "recommend",
        "repeats": True,
        "weights": {"view": 1, "purchase": 3},
        "window": 2000,
        "visit_gap": "2s",
        "drift": {"hit_rate_fall": 0.15},
        "challengers": {"frozen": {"freeze_after": _WARM_UP}},
    },
    about="Shoppers browse a favourite aisle. Then tastes change: the model adapts, and a frozen copy does not.",
    events=_events,
    warm_up=_WARM_UP,
    per_second=_PER_SECOND,
    requests=(
        Request("/recommendations?user=ada&n=5"),
        Request("/recommendations?recent=red-tent,red-stove&n=5"),
        Request("/recommendations?basket=red-kettle&n=5&explain=true"),
        Request("/similar?item=red-kettle&n=5"),
    ),
)
