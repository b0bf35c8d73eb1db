"""Approximate policy iteration, from comparisons of simulated outcomes."""

from collections.abc import Callable, Collection, Iterable
from itertools import combinations
from typing import Self

import numpy as np
from numpy.random import Generator
from sklearn.base import BaseEstimator, clone

from tailrace.offline.errors import Unsuitable
from tailrace.offline.policy.comparisons import Floats
from tailrace.offline.policy.rankers import ActionRanker, DyadRanker
from tailrace.offline.policy.simulators import Policy, Simulator

MOST_STEPS = 500_000_000


class PolicyIteration(BaseEstimator):
    """Improves a random policy round by round (API-DR, or with a `PairwiseRanker` API-LR).

    In each of `states` sampled states, `tried` random actions are each followed by the current policy, `rollouts`
    times for at most `length` steps. The actions are ranked by their wins, and `ranker` learns from this round alone.
    It stops early if all actions tie. `scores_` has each round's score on the same `episodes`, the random policy's
    first, and `ranker_` is that of the best round.

    >>> from tailrace.offline.policy import Pendulum
    >>> PolicyIteration(rounds=2, episodes=10, random_state=0).fit(Pendulum()).scores_[-1]
    1000.0

    Schäfer and Hüllermeier, "Preference-Based Reinforcement Learning Using Dyad Ranking", 2018.
    """

    def __init__(
        self,
        ranker: ActionRanker | None = None,
        rounds: int = 10,
        states: int = 100,
        tried: int = 2,
        rollouts: int = 10,
        length: int = 100,
        episodes: int = 100,
        random_state: int | None = None,
    ) -> None:
        self.ranker = ranker
        self.rounds = rounds
        self.states = states
        self.tried = tried
        self.rollouts = rollouts
        self.length = length
        self.episodes = episodes
        self.random_state = random_state

    def fit(self, simulator: Simulator, progress: Callable[[Collection[int]], Iterable[int]] = iter) -> Self:
        tried = min(self.tried, len(simulator.actions))
        compared = self.states * tried * self.rollouts * min(self.length, simulator.horizon)
        if (steps := self.rounds * (compared + self.episodes * simulator.horizon)) > MOST_STEPS:
            raise Unsuitable(f"{steps:,} simulated steps are more than the limit of {MOST_STEPS:,}")
        random = np.random.default_rng(self.random_state)
        scoring_seed = int(random.integers(2**32))
        template = clone(self.ranker or DyadRanker()).set_params(action_columns=simulator.actions.shape[1])
        policy, rankers = simulator.random_policy(random), []
        self.scores_ = [simulator.score(policy, self.episodes, scoring_seed)]
        for _ in progress(range(self.rounds)):
            X, wins = self._compare(simulator, policy, tried, random)
            if not wins.any():
                break
            rankers.append(clone(template).fit(X, wins, np.arange(len(X)) // tried))
            policy = greedy_policy(rankers[-1], simulator.actions)
            self.scores_.append(simulator.score(policy, self.episodes, scoring_seed))
        if not rankers:
            raise Unsuitable("every comparison of actions was a tie; use more states or longer rollouts")
        self.best_round_ = 1 + int((np.argmax if simulator.higher_is_better else np.argmin)(self.scores_[1:]))
        self.ranker_ = rankers[self.best_round_ - 1]
        return self

    def _compare(self, simulator: Simulator, policy: Policy, tried: int, random: Generator) -> tuple[Floats, Floats]:
        """Give a row for each state and tried action, and how many of the other actions it beat less lost to."""
        starts = np.repeat(simulator.sample(self.states, random), tried, axis=0)
        picks = random.random((self.states, len(simulator.actions))).argsort(axis=1)[:, :tried]
        actions = simulator.actions[picks.ravel()]
        begun = simulator.step(np.tile(starts, (self.rollouts, 1)), np.tile(actions, (self.rollouts, 1)), random)
        ends = simulator.run(begun, policy, self.length - 1, random)
        wins = np.zeros((self.states, tried))
        for first, second in combinations(range(tried), 2):
            verdicts = simulator.prefer(ends[first::tried], ends[second::tried]).reshape(self.rollouts, self.states)
            wins[:, [first, second]] += np.outer(np.sign(verdicts.sum(axis=0)), [1, -1])
        return np.hstack([simulator.observe(starts), actions]), wins.ravel()


def greedy_policy(ranker: ActionRanker, actions: Floats) -> Policy:
    return lambda seen: actions[ranker.choose(seen, actions)]
