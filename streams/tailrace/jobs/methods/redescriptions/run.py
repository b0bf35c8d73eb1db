"""Searches the views as they are, with one-condition rules, and with each view shuffled."""

import math
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from tailrace.jobs import plots
from tailrace.jobs.context import Context
from tailrace.jobs.data import Data
from tailrace.jobs.errors import JobError, at_most
from tailrace.jobs.methods.redescriptions import Options
from tailrace.jobs.options import FeatureOptions
from tailrace.jobs.result import Headline, Result
from tailrace.jobs.tabular import feature_table
from tailrace.offline.encoder import TableEncoder
from tailrace.offline.redescriptions import Condition, Redescription, RedescriptionMiner
from tailrace.offline.redescriptions.conditions import Floats, Mask
from tailrace.offline.redescriptions.miner import jaccard

MOST_COLUMNS = 2000
MOST_VALUES = 3_000_000
OWN, SIMPLE, SHUFFLED = "best redescription", "one condition in each view", "one view shuffled"
_LEAST_ROWS = 100
_MOST_LEVELS = 50
_TOLD = 3
_PARTS = 10


def run(context: Context, options: Options) -> Result:
    data = context.data
    data.require_rows(_LEAST_ROWS)
    views = _read_views(data, options)
    features = pd.concat(views.values(), axis=1)
    encoder = TableEncoder(fill=False, max_levels=_MOST_LEVELS).fit(features)
    columns = encoder.encoding_.columns()
    at_most(len(columns), MOST_COLUMNS, "columns", "use smaller views")
    at_most(len(data) * len(columns), MOST_VALUES, "values", "use fewer rows or smaller views")
    X = encoder.transform(features)
    numbers = [[at for at, (name, _) in enumerate(columns) if name in view] for view in views.values()]

    settings = options.model_dump(include=set(RedescriptionMiner().get_params()))
    miner = RedescriptionMiner(numbers, **settings, random_state=options.seed)
    tasks = [
        (miner, None),
        (clone(miner).set_params(max_conditions=1), None),
        *((miner, at) for at in range(len(views))),
    ]
    searches = context.map(partial(_search, X), tasks, "Searching")
    names = [OWN, SIMPLE, *(f"{name} shuffled" for name in views)]
    scores = [each.candidates_[0].held_out_jaccard if each.candidates_ else 0.0 for each, _ in searches]
    counts = [len(each.redescriptions_) for each, _ in searches]
    shown = {OWN: 0, SIMPLE: 1, SHUFFLED: 2 + int(np.argmax(scores[2:]))}

    miner = searches[0][0]
    covers = [each.covers(X) for each in miner.redescriptions_]
    rows = [
        _describe(number, each, masks, list(views), columns)
        for number, (each, masks) in enumerate(zip(miner.redescriptions_, covers, strict=True), 1)
    ]
    bars = {f"group {row['group']}": row["held-out Jaccard"] for row in rows[:20]}
    return Result(
        summary=_summary(rows, list(views), sum(counts[2:]), scores[0], options),
        headline=Headline(
            "Jaccard index",
            {name: scores[at] for name, at in shown.items()},
            f"on {len(miner.held_out_):,} held-out rows, for the best of each search",
            by_fold={name: searches[at][1] for name, at in shown.items()},
        ),
        figures=[plots.bars("Jaccard index on held-out rows", bars | {SHUFFLED: scores[shown[SHUFFLED]]})],
        tables={
            "redescriptions": pd.DataFrame(rows, columns=_headings(list(views))),
            "searches": pd.DataFrame({"search": names, "found": counts, "held-out Jaccard of the best": scores}),
        },
        details={"views": {name: list(view.columns) for name, view in views.items()}},
        files={"rows.csv": _row_table(data, features, miner, covers)},
        notes=[
            "The Jaccard index is the rows that meet every view's rule, over those that meet any.",
            "Rules that agree show no cause. The test takes rows to be independent, which repeated rows are not.",
        ],
    )


def _read_views(data: Data, options: Options) -> dict[str, pd.DataFrame]:
    views: dict[str, pd.DataFrame] = {}
    for given in options.view:
        name, patterns = given.split("=", 1) if "=" in given and not data.has(given) else ("", given)
        if (name := name.strip() or patterns.replace(",", "+")) in views:
            raise JobError(f"two views are called {name!r}")
        if not set(data.select([patterns])) - set(data.select(options.ignore)):
            raise JobError(f"--ignore leaves no column in the view {name!r}")
        view = feature_table(data, FeatureOptions(features=[patterns], ignore=options.ignore))
        for other, taken in views.items():
            if shared := [column for column in view if column in taken]:
                raise JobError(
                    f"the column {shared[0]!r} is in the views {other!r} and {name!r}, and may be in only one"
                )
        if all(column.nunique(dropna=False) < 2 for _, column in view.items()):
            raise JobError(f"the view {name!r} is the same in every row")
        views[name] = view
    return views


def _search(X: Floats, task: tuple[RedescriptionMiner, int | None]) -> tuple[RedescriptionMiner, list[float]]:
    """Search, with the rows of one view shuffled if it is given. Score the best candidate on parts of held-out rows."""
    miner, view = task
    if view is not None:
        X, columns = X.copy(), list(miner.views[view])
        X[:, columns] = np.random.default_rng([miner.random_state or 0, view]).permutation(X[:, columns])
    miner = clone(miner).fit(X)
    if not miner.candidates_:
        return miner, [0.0] * _PARTS
    parts = np.array_split(miner.candidates_[0].covers(X[miner.held_out_]), _PARTS, axis=1)
    return miner, [jaccard(part) if part.any() else math.nan for part in parts]


def _condition(condition: Condition, name: str, level: str | None) -> str:
    if level is not None:
        return f"{name} {'=' if condition.test == '>' else '!='} {level}"
    value = repr(condition.value).removesuffix(".0")
    return f"{name} is missing" if condition.test == "missing" else f"{name} {condition.test} {value}"


def _headings(views: list[str]) -> list[str]:
    rules = [f"rule in {view}" for view in views]
    return ["group", *rules, "rows", "rows that meet any rule", "searched Jaccard", "held-out Jaccard", "p"]


def _describe(
    number: int, found: Redescription, covers: Mask, views: list[str], columns: list[tuple[str, str | None]]
) -> dict[str, Any]:
    rules = [" and ".join(_condition(each, *columns[each.column]) for each in rule) for rule in found.rules]
    sizes = int(covers.all(axis=0).sum()), int(covers.any(axis=0).sum())
    values = [number, *rules, *sizes, found.jaccard, found.held_out_jaccard, found.p_value]
    return dict(zip(_headings(views), values, strict=True))


def _row_table(data: Data, features: pd.DataFrame, miner: RedescriptionMiner, covers: list[Mask]) -> pd.DataFrame:
    ids = {name: cells for name, cells in data.raw.items() if name not in features}
    found = {"place": data.places, "held out": np.isin(np.arange(len(data)), miner.held_out_)}
    met = {f"rules met of group {number}": each.sum(axis=0) for number, each in enumerate(covers, 1)}
    return pd.concat([pd.DataFrame(ids, dtype=object), pd.DataFrame(found | met)], axis=1)


def _summary(rows: list[dict[str, Any]], views: list[str], by_chance: int, best: float, options: Options) -> str:
    named = f"{', '.join(views[:-1])} and {views[-1]}"
    if not rows:
        weak = 0 < best < options.min_jaccard
        return (
            f"No group of rows was found that each of the views {named} describes."
            + (f" The best rules agree on {best:.0%} of the held-out rows that meet any of them." if weak else "")
            + f" Try fewer views{', or a lower --min-jaccard' if weak else ''}."
        )
    groups = "1 group" if len(rows) == 1 else f"{len(rows)} groups"
    lines = [
        f"The views {named} each describe {groups} of rows. With a view shuffled, {by_chance or 'none'} turned up."
    ]
    for row in rows[:_TOLD]:
        agree = f"agree on {row['held-out Jaccard']:.0%} of the held-out rows that meet any"
        lines.append(f"Group {row['group']} has {row['rows']:,} rows. Its rules {agree}:")
        lines += [f"  {view}: {row[f'rule in {view}']}" for view in views]
    return "\n".join(lines)
