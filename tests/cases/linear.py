"""`model: linear`, whose kernel takes whole batches."""

from tests.cases import Case
from tests.cases.predict import ROUTES, demand, tickets, with_late_labels

SALES = {"kind": "predict", "task": "regression", "target": "sales", "model": "linear"}
QUEUES = {"kind": "predict", "task": "classification", "target": "queue", "model": "linear", "max_features": 40}


def sales(name, events, **settings):
    queries = [("predict", {"price": 2.5, "heat": 1, "unseen": 3}), *ROUTES]
    invalid = [{"price": "high", "sales": 1}, {"price": 1, "sales": "many"}, {"price": 1e40, "sales": 1}]
    return Case(f"predict-linear-{name}", SALES | settings, events, queries, invalid)


def queues(name, **settings):
    queries = [("predict", {"product": "app", "words": 10, "tags": ["new"]}), *ROUTES]
    invalid = [{"words": 1, "queue": ["bugs"]}, {"words": "many", "queue": "bugs"}]
    return Case(f"predict-linear-{name}", QUEUES | settings, lambda: list(tickets()), queries, invalid)


CASES = [
    sales("plain", lambda: list(demand(1500))),
    sales("tuned", lambda: list(demand(3000)), tune=True),
    sales("late-labels", lambda: with_late_labels(demand(900), "sales"), tune=True, labels={"wait": 60}),
    queues("classes"),
    queues("tuned-classes", tune=True),
]
