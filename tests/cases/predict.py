import random

from tests.cases import Case

START = 1_700_000_000
LINEAR = ["preprocessing.StandardScaler", "linear_model.LinearRegression"]
RATES = {
    "LinearRegression.optimizer.lr": {"low": 0.00001, "high": 1, "log": True},
    "LinearRegression.intercept_lr": {"low": 0.001, "high": 0.5, "log": True},
}
ROUTES = [("tuning", {}), ("models", {}), ("promote", {"model": "main"})]


def demand(count, seed=0):
    """Both the inputs and their effect change half-way."""
    draw = random.Random(seed)
    for index in range(count):
        changed = index >= count // 2
        price, heat = draw.uniform(1, 5), draw.gauss(3 * changed, 1)
        sales = 20 + (4 if changed else -3) * price + heat + draw.gauss(0, 1 + 3 * changed)
        yield {"price": round(price, 2), "heat": round(heat, 2), "sales": round(sales, 2), "time": START + index}


def with_late_labels(events, target, seed=0):
    """Most labels are a little late. Some are early, repeated, too late or lost, and they come on either stream."""
    draw, timeline = random.Random(seed), []
    for index, event in enumerate(events):
        label = {"id": index, target: event.pop(target)}
        timeline.append((index, "events", event | {"id": index}))
        for delay in draw.choices([[3], [20], [-2], [2, 5], [70], []], [50, 30, 5, 5, 5, 5])[0]:
            timeline.append((index + delay, draw.choice(["events", "labels"]), label | {"time": START + index + delay}))
    return [(stream, fields) for _, stream, fields in sorted(timeline, key=lambda entry: entry[0])]


def tuned_events():
    events = with_late_labels(demand(1500), "sales")
    events.insert(2000, ("commands", {"promote": "tree", "time": events[2000][1]["time"]}))
    return events


def tickets():
    """Text, booleans, lists and gaps, with a feature and a class that appear late."""
    draw = random.Random(1)
    for index in range(1600):
        late = index >= 800
        product, words = draw.choice(["app", "site", "card"]), draw.randint(5, 200)
        event = {"product": product, "words": words, "paying": draw.random() < 0.4, "time": START + index}
        event["tags"] = [f"tag{draw.randrange(index // 20 + 1)}"]
        if draw.random() < 0.8:
            event["customer"] = {"age": draw.randint(18, 80)}
        if late:
            event["channel"] = draw.choice(["chat", "mail"])
        queue = "billing" if product == "card" else "bugs" if words > 60 else "fraud" if late else "help"
        yield event | {"queue": queue}


def shop_events():
    draw = random.Random(2)
    events = (event | {"shop": f"shop{int(5 * draw.random() ** 3)}"} for event in demand(900))
    return with_late_labels(events, "sales")


CASES = [
    Case(
        name="predict-tuned-late-labels",
        settings={
            "kind": "predict",
            "task": "regression",
            "target": "sales",
            "model": LINEAR,
            "tune": RATES,
            "challengers": {
                "tree": {"model": "tree.HoeffdingTreeRegressor"},
                "auto": {},
                "stale": {"model": "linear", "freeze_after": 60},
            },
            "labels": {"wait": 60, "max_waiting": 16},
        },
        events=tuned_events,
        queries=[("predict", {"price": 2.5, "heat": 1, "unseen": 3}), ("tuning", {"model": "main"}), *ROUTES],
        invalid=[{"price": "high", "sales": 1}, {"price": 1, "sales": "many"}, {"price": 1e40, "id": 1}, {"price": 1}],
        crash=True,
    ),
    Case(
        name="predict-default-classes",
        settings={
            "kind": "predict",
            "task": "classification",
            "target": "queue",
            "max_features": 40,
            "max_classes": 4,
            "watch": ["product"],
        },
        events=lambda: list(tickets()),
        queries=[("predict", {"product": "app", "words": 10, "tags": ["new"]}), *ROUTES],
        invalid=[{"words": 1, "queue": ["bugs"]}, {"words": 1, "queue": " "}, {"words": 1, "id": True}],
    ),
    Case(
        name="predict-by-shop",
        settings={
            "kind": "predict",
            "task": "regression",
            "target": "sales",
            "by": "shop",
            "max_models": 3,
            "max_stored_models": 4,
            "model": LINEAR,
            "labels": {"wait": 60},
        },
        events=shop_events,
        queries=[(handler, params | {"by": "shop0"}) for handler, params in [("predict", {"price": 2}), *ROUTES]],
        invalid=[{"price": 1, "sales": 1}, {"shop": "shop0", "price": "high", "sales": 1}],
    ),
]
