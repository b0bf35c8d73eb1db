"""Generated posts on a few subjects, in which chosen words belong to a subject that the test sets."""

import datetime
import random

SUBJECTS = {name: [f"{name}{number}" for number in range(14)] for name in ("farm", "desk", "food", "game")}
FILLERS = ["the", "a", "of", "and", "in", "with"]


def post(rng, homes, rate=0.4, repeats=1):
    subject = rng.choice(list(SUBJECTS))
    words = rng.sample(SUBJECTS[subject], 7) + rng.sample(FILLERS, 2)
    words += [word for word, home in homes.items() if home == subject and rng.random() < rate] * repeats
    rng.shuffle(words)
    return " ".join(words)


def year_of_posts(year, home="farm", count=400, seed=0, **options):
    """Return (text, date) pairs in which "mouse" belongs to `home`."""
    rng = random.Random(f"{year} {home} {seed}")
    first = datetime.date(year, 1, 2)
    return [
        (post(rng, {"mouse": home}, **options), first + datetime.timedelta(360 * number // count))
        for number in range(count)
    ]


def moving_mouse(first_year=1990):
    """Four years, in the third of which "mouse" moves from the farm to the desk."""
    homes = ["farm", "farm", "desk", "desk"]
    return [document for year, home in enumerate(homes, first_year) for document in year_of_posts(year, home)]


def learn(tracker, documents, finish=True):
    reports = [report for text, time in documents for report in tracker.learn_one(text, time)]
    return reports + tracker.finish() if finish else reports


def alerts(reports):
    return [(report.period, change.word) for report in reports for change in report.changes if change.alert]
