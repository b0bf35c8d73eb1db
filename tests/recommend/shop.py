import random

from tailrace.learners.recommend import ISGD, Blend, BoostedISGD, Popular

LEARNERS = {
    "popular": Popular,
    "isgd": lambda **parameters: ISGD(factors=16, **parameters),
    "boosted-isgd": lambda **parameters: BoostedISGD(stages=3, factors=8, **parameters),
    "blend": Blend,
}


def shelf_events(count, seed=0, shelves=8, users=300):
    """Each user picks from one shelf of 25 items, favouring its first ones."""
    chance = random.Random(seed)
    chosen = (chance.randrange(users) for _ in range(count))
    return [(f"u{user}", f"s{user % shelves}-{int(25 * chance.random() ** 2)}") for user in chosen]


def taught(model, events):
    for user, item in events:
        model.learn_one(user, item)
    return model


def hit_rates(model, events, cutoff=20):
    """Return the model's hit rate and that of popularity."""
    scored = [places for event in events if (places := model.score_and_learn_one(*event))]
    return tuple(sum(place < cutoff for place in column) / len(scored) for column in zip(*scored, strict=True))
