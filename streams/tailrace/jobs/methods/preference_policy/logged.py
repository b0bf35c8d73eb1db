"""A policy from a log of comparisons."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import clone, is_regressor
from sklearn.utils import gen_batches

from tailrace.jobs import plots
from tailrace.jobs.context import Context
from tailrace.jobs.data import Data
from tailrace.jobs.errors import JobError, at_most
from tailrace.jobs.methods.preference_policy import Options
from tailrace.jobs.result import Headline, Result
from tailrace.jobs.rivals import ordinary_regressor
from tailrace.jobs.tabular import feature_table
from tailrace.jobs.validation import Fold, make_folds, overlap
from tailrace.offline.encoder import TableEncoder
from tailrace.offline.policy import DyadRanker, PairwiseRanker
from tailrace.offline.policy.comparisons import Floats, Preferences
from tailrace.offline.policy.rankers import MOST_PAIRWISE_ACTIONS
from tailrace.offline.saved import SavedModel
from tailrace.offline.saved.encoding import level
from tailrace.offline.saved.parts import Chain, Offers, Part, Softmax

MOST_CANDIDATES = 1000
_LEAST_PAIRS = 20
_CONSTANT, _COIN = "one ranking for all", "a coin"


@dataclass(frozen=True)
class _Log:
    """A row for each action that was tried."""

    states: pd.DataFrame
    actions: pd.DataFrame
    outcomes: Floats
    comparisons: NDArray[Any]


def learn_from_log(context: Context, options: Options) -> Result:
    log = _read(context.data, options)
    preferences = Preferences(log.outcomes, log.comparisons)
    if len(preferences) < _LEAST_PAIRS:
        raise JobError(
            f"only {len(preferences)} pairs of compared actions differ in outcome; {_LEAST_PAIRS} are needed"
        )
    candidates = _candidates(context, options, log.actions)
    state_encoder, action_encoder = TableEncoder().fit(log.states), TableEncoder().fit(log.actions)
    states, actions = state_encoder.transform(log.states), action_encoder.transform(log.actions)
    ranker = dyad_ranker(options, actions.shape[1])
    X, standings = np.hstack([states, actions]), _standings(log)
    ((ordinary, (_, trees)),) = ordinary_regressor(standings, options.seed).items()
    rivals = {"dyad ranking": (ranker, X), _CONSTANT: (ranker, actions)}
    if len(np.unique(actions, axis=0)) <= MOST_PAIRWISE_ACTIONS:
        rivals["a model per pair"] = PairwiseRanker(actions.shape[1]), X
    headline = _compare(context, options, rivals | {ordinary: (trees, X)}, log, preferences)

    ranker.fit(X, log.outcomes, log.comparisons)
    offered = action_encoder.transform(candidates)
    names = [", ".join(map(str, map(level, row))) for row in candidates.itertuples(index=False)]
    first = np.sort(np.unique(log.comparisons, return_index=True)[1])
    policy = _policy_table(ranker, states[first], offered, names, log.comparisons[first])
    shares = policy["best action"].value_counts(normalize=True).rename("share of states")
    goal = f"{'lowest' if options.lower_is_better else 'highest'} {options.outcome}" if options.outcome else "most wins"

    def saved(part: Part) -> SavedModel:
        return SavedModel(state_encoder.encoding_, part, names)

    return Result(
        summary=f"For the {goal}, the best {', '.join(log.actions.columns)} is {shares.index[0]} in"
        f" {shares.iloc[0]:.0%} of {len(first):,} logged states. The policy uses {len(shares):,} of {len(names):,}"
        f" actions.\n{headline.advice()}",
        headline=headline,
        figures=[plots.bars("How often each action is the best", dict(zip(shares.index[:20], shares, strict=False)))],
        tables={"actions": shares.reset_index()},
        details={"comparisons": len(first), "pairs": len(preferences)},
        files={"policy.csv": policy},
        notes=["The score is agreement with the log. What the policy would gain in use is not measured."],
        model=None if options.hidden else saved(ranker.as_part(offered)),
        rivals={ordinary: lambda: saved(Chain([Offers(offered, trees.fit(X, standings).as_part()), Softmax()]))},
    )


def dyad_ranker(options: Options, action_columns: int) -> DyadRanker:
    return DyadRanker(action_columns, options.degree, options.hidden, options.penalty, options.seed)


def _read(data: Data, options: Options) -> _Log:
    ranked = options.comparison, options.action, options.outcome
    if options.winner and options.loser and not any(ranked):
        return _read_duels(data, options)
    if not (options.comparison and options.action and options.outcome) or options.winner or options.loser:
        raise JobError("give either --winner and --loser, or --comparison, --action and --outcome")
    columns = data.select(options.action)
    data = data.complete(options.comparison, options.outcome, *columns)
    data.require_rows(_LEAST_PAIRS)
    states = feature_table(data, options, used=[options.comparison, options.outcome, *columns])
    outcomes = data.numbers(options.outcome) * (-1 if options.lower_is_better else 1)
    return _Log(states, data.table(columns), outcomes, data.ids(options.comparison))


def _read_duels(data: Data, options: Options) -> _Log:
    winner, loser = data.select(options.winner), data.select(options.loser)
    if len(winner) != len(loser):
        raise JobError(f"--winner names {len(winner)} columns and --loser {len(loser)}; they must pair up")
    data = data.complete(*winner, *loser)
    data.require_rows(_LEAST_PAIRS)
    states = feature_table(data, options, used=[*winner, *loser])
    actions = pd.concat([data.table(winner), data.table(loser).set_axis(winner, axis=1)])
    rows = np.tile(np.arange(len(data)), 2)
    return _Log(states.iloc[rows], actions, np.repeat([1.0, 0.0], len(data)), rows + 1)


def _candidates(context: Context, options: Options, tried: pd.DataFrame) -> pd.DataFrame:
    columns = list(tried.columns)
    if options.candidates is None:
        if len(distinct := tried.drop_duplicates()) > MOST_CANDIDATES:
            context.warn(f"the policy chooses among {MOST_CANDIDATES:,} of the logged actions; see --candidates")
        return distinct.sample(min(len(distinct), MOST_CANDIDATES), random_state=options.seed)
    data = context.read(options.candidates).complete(*columns)
    data.require_rows(2, "a choice")
    at_most(len(data), MOST_CANDIDATES, "candidate actions", "list fewer")
    numeric = {name: data.numbers(name) for name in columns if tried[name].dtype != object}
    return data.table(columns).set_axis(columns, axis=1).assign(**numeric).drop_duplicates()


def _standings(log: _Log) -> Floats:
    """Give each action its place within its comparison, from -1 for the worst to 1 for the best."""
    by_comparison = pd.Series(log.outcomes).groupby(log.comparisons)
    size = by_comparison.transform("size")
    return ((2 * by_comparison.rank() - size - 1) / (size - 1).clip(lower=1)).to_numpy()


def _compare(
    context: Context, options: Options, rivals: Mapping[str, tuple[Any, Floats]], log: _Log, preferences: Preferences
) -> Headline:
    folds = make_folds(log.outcomes, options.folds, options.seed, groups=log.comparisons)
    found = np.zeros((len(log.outcomes), len(rivals)))
    tasks = context.map(partial(_utilities, list(rivals.values()), log), folds, "Cross-validating")
    by_fold = []
    for (_, test), utilities in zip(folds, tasks, strict=True):
        found[test] = utilities
        if len(pairs := Preferences(log.outcomes[test], log.comparisons[test])):
            by_fold.append([*map(pairs.accuracy, utilities.T), 0.5])
    names = [*rivals, _COIN]
    return Headline(
        "pairs in the right order",
        dict(zip(names, [*map(preferences.accuracy, found.T), 0.5], strict=True)),
        f"{options.folds}-fold cross-validation by comparison",
        by_fold=dict(zip(names, np.transpose(by_fold).tolist(), strict=True)),
        overlap=overlap(folds),
        floor=_COIN,
    )


def _utilities(rivals: list[tuple[Any, Floats]], log: _Log, fold: Fold) -> Floats:
    train, test = fold
    compared, placed = (log.outcomes[train], log.comparisons[train]), (_standings(log)[train],)
    fitted = (clone(model).fit(rows[train], *(placed if is_regressor(model) else compared)) for model, rows in rivals)
    return np.column_stack([model.predict(rows[test]) for model, (_, rows) in zip(fitted, rivals, strict=True)])


def _policy_table(
    ranker: DyadRanker, states: Floats, offered: Floats, names: list[str], comparisons: NDArray[Any]
) -> pd.DataFrame:
    best, chance = np.zeros(len(states), int), np.zeros(len(states))
    for batch in gen_batches(len(states), 200):
        chances = ranker.probabilities(states[batch], offered)
        best[batch], chance[batch] = chances.argmax(axis=1), chances.max(axis=1)
    return pd.DataFrame({"comparison": comparisons, "best action": np.array(names)[best], "probability": chance})
