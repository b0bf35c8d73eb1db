"""Delivery times, known only once the courier arrives, and storms that slow everyone down."""

import itertools
import random
from collections import deque
from collections.abc import Iterator

from tailrace.core.fields import Fields
from tailrace.sdk.scene import Request, Scene

_MINUTES_PER_KM = {"bicycle": 4.0, "scooter": 2.5, "van": 3.0}
_ON_THE_ROAD = 20
_STORM_SLOWS = {"bicycle": 1.8, "scooter": 1.5, "van": 1.1}
_ORDERS_A_SECOND = 80
_WARM_UP_ORDERS = 1200
_CALM_ORDERS, _STORM_ORDERS = _WARM_UP_ORDERS + 10 * _ORDERS_A_SECOND, 120 * _ORDERS_A_SECOND


def _orders() -> Iterator[Fields]:
    draw = random.Random(7)
    arrivals: deque[Fields] = deque()
    for number in itertools.count():
        storm = number % (_CALM_ORDERS + _STORM_ORDERS) >= _CALM_ORDERS
        vehicle, distance = draw.choice(list(_MINUTES_PER_KM)), round(draw.uniform(0.5, 8), 1)
        items, rush_hour = draw.randint(1, 6), draw.random() < 0.3
        wind = round(abs(draw.gauss(55 if storm else 12, 6)))
        pace = _MINUTES_PER_KM[vehicle] * (1.4 if rush_hour else 1.0) * (_STORM_SLOWS[vehicle] if storm else 1.0)
        minutes = 6 + items + distance * pace + draw.gauss(0, 1)
        order = f"order-{number}"
        yield {
            "id": order,
            "vehicle": vehicle,
            "distance_km": distance,
            "items": items,
            "rush_hour": rush_hour,
            "wind_kmh": wind,
        }
        arrivals.append({"id": order, "minutes": round(minutes, 1)})
        if len(arrivals) > _ON_THE_ROAD:
            yield arrivals.popleft()


SCENE = Scene(
    pipeline="deliveries",
    settings={
        "kind": "predict",
        "task": "regression",
        "target": "minutes",
        "interval": 0.9,
        "watch": ["distance_km", "vehicle", "wind_kmh"],
        "challengers": {
            "frozen": {"freeze_after": _WARM_UP_ORDERS},
            "tree": {"model": {"tree.HoeffdingTreeRegressor": {"leaf_prediction": "mean"}}},
        },
    },
    about="Delivery times follow their orders. A storm slows couriers: the model adapts, and a frozen copy does not.",
    events=_orders,
    warm_up=2 * _WARM_UP_ORDERS,
    per_second=2 * _ORDERS_A_SECOND,
    requests=[
        Request("/predict", {"vehicle": "bicycle", "distance_km": 3.5, "items": 2, "rush_hour": True, "wind_kmh": 10}),
        Request("/models"),
        Request("/tuning"),
    ],
)
