"""Policy iteration in one of the paper's simulators."""

from functools import partial

import numpy as np
import pandas as pd
from plotly import graph_objects as go

from tailrace.jobs import plots
from tailrace.jobs.context import Context
from tailrace.jobs.errors import JobError
from tailrace.jobs.methods.preference_policy import Options
from tailrace.jobs.methods.preference_policy.logged import dyad_ranker
from tailrace.jobs.result import Headline, Result, figure
from tailrace.offline.policy import PairwiseRanker, Pendulum, PolicyIteration, Simulator, Therapy
from tailrace.offline.policy.comparisons import Floats
from tailrace.offline.policy.iteration import greedy_policy
from tailrace.offline.policy.simulators import Policy
from tailrace.offline.saved import Encoding, Feature, SavedModel

PREFIX = "simulator:"
_BATCHES = 5
_SIMULATORS: dict[str, tuple[Simulator, int, int]] = {
    f"{PREFIX}pendulum": (Pendulum(), 100, 100),
    f"{PREFIX}therapy": (Therapy(), 1000, 20_000),
}
"""With the states of a round, and the episodes that score a policy."""


def learn_in_simulator(context: Context, options: Options) -> Result:
    if context.input not in _SIMULATORS:
        raise JobError(f"there is no {context.input}; use {' or '.join(_SIMULATORS)}")
    simulator, states, episodes = _SIMULATORS[context.input]
    actions, learned = simulator.actions, {}
    settings = options.model_dump(include={"rounds", "tried", "rollouts"}) | {"states": options.states or states}
    for name, ranker in {"dyad ranking": dyad_ranker(options, 1), "a model per pair": PairwiseRanker()}.items():
        iteration = PolicyIteration(ranker, **settings, episodes=episodes, random_state=options.seed)
        learned[name] = iteration.fit(simulator, partial(context.steps, description=f"Iterating with {name}"))

    # The best round was chosen on other episodes than these.
    policies = {name: greedy_policy(each.ranker_, actions) for name, each in learned.items()}
    seeds = range(options.seed + 1, options.seed + 1 + _BATCHES)
    score = partial(
        _batch_scores, simulator, episodes // _BATCHES, [*policies.values(), *map(_constant_policy, actions)]
    )
    *found, at_random = np.transpose(context.map(score, seeds, "Scoring"))
    by_batch, by_action = dict(zip(policies, found, strict=False)), found[len(policies) :]
    constants = np.mean(by_action, axis=1)
    by_batch["best constant action"] = by_action[(np.argmax if simulator.higher_is_better else np.argmin)(constants)]
    by_batch["random actions"] = at_random
    scores = {name: float(np.mean(each)) for name, each in by_batch.items()}
    measured = f"on {episodes:,} new episodes"
    headline = Headline(
        simulator.metric, scores, measured, simulator.higher_is_better, by_batch, floor="random actions"
    )

    ours = learned["dyad ranking"]
    curves = {name: (list(range(len(each.scores_))), each.scores_) for name, each in learned.items()}
    encoding = Encoding([Feature(name, fill=0.0) for name in simulator.observed])
    names = [f"{action:g}" for action in actions[:, 0]]
    return Result(
        summary=f"In the {context.input.removeprefix(PREFIX)} simulator, the policy of round {ours.best_round_} scores"
        f" {figure(scores['dyad ranking'])} ({simulator.metric}), where random actions score"
        f" {figure(scores['random actions'])}.\n{headline.advice()}",
        headline=headline,
        figures=[
            plots.lines("The policy after each round", curves, x="round", y=simulator.metric),
            _policy_figure(simulator, greedy_policy(ours.ranker_, actions)),
        ],
        tables={"constant_actions": pd.DataFrame({"action": actions[:, 0], simulator.metric: constants})},
        details={"best_round": ours.best_round_, "rounds": {name: each.scores_ for name, each in learned.items()}},
        model=None if options.hidden else SavedModel(encoding, ours.ranker_.as_part(actions), names),
    )


def _batch_scores(simulator: Simulator, episodes: int, policies: list[Policy], seed: int) -> list[float]:
    """Score the policies, and then random actions, on the same episodes."""
    at_random = simulator.random_policy(np.random.default_rng([seed, 1]))
    return [simulator.score(policy, episodes, seed) for policy in (*policies, at_random)]


def _constant_policy(action: Floats) -> Policy:
    return lambda seen: np.tile(action, (len(seen), 1))


def _policy_figure(simulator: Simulator, policy: Policy) -> go.Figure:
    seen = simulator.observe(simulator.sample(500, np.random.default_rng(0)))
    across, up = np.linspace(seen.min(axis=0), seen.max(axis=0), 60).T
    chosen = policy(np.dstack(np.meshgrid(across, up)).reshape(-1, 2)).reshape(len(up), len(across))
    trace = go.Heatmap(x=across, y=up, z=chosen, colorscale="RdBu")
    return plots.figure("The action that the policy takes", trace, x=simulator.observed[0], y=simulator.observed[1])
