import random

from tests.cases import Case

START = 1_700_000_000


def shop_events(count=2400, seed=3):
    """Users keep to one of four shelves. Two thirds in, they turn to other items and pick those at random."""
    chance = random.Random(seed)
    events = []
    for number in range(count):
        user = number // 40 + chance.randrange(24)
        if number < count * 2 // 3:
            item = f"item-{user % 4}-{int(30 * chance.random() ** 3)}"
        else:
            item = "offer" if chance.random() < 0.15 else f"new-{chance.randrange(400)}"
        action = chance.choices(["view", "purchase", "hover"], [16, 3, 1])[0]
        events.append({"user": f"user-{user}", "item": item, "action": action, "time": START + number})
    return events


def shop_events_with_upkeep():
    chance = random.Random(4)
    events = []
    for number, event in enumerate(shop_events()):
        events.append(event)
        if number % 12 == 0:
            shelf = chance.randrange(4)
            listing = {"item": f"item-{shelf}-{chance.randrange(40)}", "available": chance.random() < 0.85}
            events.append(("catalog", {**listing, "tags": [f"shelf-{shelf}"], "time": event["time"]}))
        if number % 300 == 150:
            events.append(("commands", {"erase": event["user"], "time": event["time"]}))
    return events


def shop_events_with_feedback():
    """Lists are shown and clicked. A promotion midway starts the experiment again."""
    chance, events = random.Random(5), []
    for number, event in enumerate(shop_events_with_upkeep()):
        if number == 1200:
            events.append(("commands", {"promote": "small", "time": START + number}))
        if isinstance(event, dict) and chance.random() < 0.4:
            shown = {"list_id": chance.choice(["main~1:0", "small~1:0", "small~2:0", "main", "legacy:7"])}
            events.append(event | shown | {"action": "impression", "items": [event["item"], "offer"]})
            event = event | shown | {"action": chance.choice(["click", "click", "dislike"])}
        events.append(event)
    return events


def case(name, events=shop_events_with_upkeep, crash=False, **settings):
    shared = {"window": 600, "visit_gap": 60, "max_users": 50, "max_items": 150, "max_history": 25}
    return Case(
        name=f"recommend-{name}",
        settings={"kind": "recommend", "weights": {"purchase": 3, "hover": 0, "dislike": -1}, **shared, **settings},
        events=events,
        queries=[
            ("recommendations", {"user": "user-40"}),
            ("recommendations", {"user": "user-70", "n": 5, "exclude": ["item-2-0,offer"], "tag": ["shelf-2"]}),
            ("recommendations", {"recent": ["item-1-0", "item-1-1"]}),
            ("recommendations", {"user": "stranger"}),
            ("similar", {"item": "item-0-0", "n": 8}),
            ("rank", {"user": "user-70", "items": ["offer", "item-2-1", "unheard-of"], "explain": True}),
            ("tuning", {}),
            ("models", {}),
            ("experiment", {}),
            ("promote", {"model": "main"}),
            ("erase", {"id": "user-40"}),
        ],
        invalid=[
            {"user": "user-1"},
            {"user": ["user-1"], "item": "item-0-0"},
            {"user": "user-1", "item": ""},
            ("catalog", {"item": "item-0-0", "available": "perhaps"}),
            {"user": "user-1", "action": "impression", "items": [None]},
            ("commands", {"promote": "legacy"}),
        ],
        crash=crash,
    )


CASES = [
    case("blend", crash=True, tune=True),
    case("blend-repeats", repeats=True),
    case("popular", model="popular"),
    case(
        "experiment",
        shop_events_with_feedback,
        model="popular",
        publish="visits",
        visit_gap=20,
        auto_promote=True,
        challengers={
            "small": {"model": "isgd", "factors": 4, "traffic": 0.4},
            "stale": {"model": "blend", "freeze_after": 150},
            "legacy": {"outside": True, "traffic": 0.2},
        },
    ),
    # With no upkeep between them, events reach the batch kernels in long runs.
    case("popular-runs", shop_events, model="popular"),
    case("boosted-isgd-runs", shop_events, model="boosted-isgd", factors=8, stages=3),
    case("isgd-runs", shop_events, model="isgd", factors=8),
    case("isgd", shop_events, model="isgd", factors=16, repeats=True, tune=True),
    case("boosted-isgd", model="boosted-isgd", factors=8, stages=3, variant="b1"),
]
