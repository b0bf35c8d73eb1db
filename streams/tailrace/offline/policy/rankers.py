"""Rank actions in a state, from comparisons."""

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.base import BaseEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from tailrace.offline.errors import Unsuitable
from tailrace.offline.policy.comparisons import Floats, Preferences
from tailrace.offline.saved import Chain, Linear, Softmax

MOST_PAIRWISE_ACTIONS = 30


class ActionRanker(BaseEstimator, ABC):
    """A row of `X` is a state and then an action, which takes the last `action_columns`. `y` is higher for better.

    Only rows with the same value in `comparisons` are compared. Without it, all rows form one ranking.
    """

    action_columns: int

    def fit(self, X: Any, y: Any, comparisons: Any = None) -> Self:
        X, y = validate_data(self, X, y, dtype=np.float64, y_numeric=True, ensure_min_samples=2)
        if not len(preferences := Preferences(y, comparisons)):
            raise Unsuitable("no comparison has two actions with different outcomes")
        states, actions = np.hsplit(X, [-self.action_columns])
        self.centre_, self.spread_ = states.mean(axis=0), np.where(np.ptp(states, axis=0), states.std(axis=0), 1)
        self._learn(self._describe(states), actions, preferences)
        return self

    def predict(self, X: Any) -> Floats:
        """Give the utility of each row's action in its state."""
        check_is_fitted(self)
        states, actions = np.hsplit(validate_data(self, X, reset=False, dtype=np.float64), [-self.action_columns])
        return self._utility(self._describe(states), actions)

    def score(self, X: Any, y: Any, comparisons: Any = None) -> float:
        """Give the share of compared pairs that are put in the right order."""
        return Preferences(np.asarray(y), comparisons).accuracy(self.predict(X))

    def utilities(self, states: Any, actions: Any) -> Floats:
        """Give a row for each state, and a column for each action."""
        return self._utility(self._describe(np.asarray(states, float))[:, None], np.asarray(actions, float)[None])

    def choose(self, states: Any, actions: Any) -> NDArray[np.intp]:
        """Give the position of the best action for each state."""
        return np.asarray(self.utilities(states, actions).argmax(axis=1))

    def _describe(self, states: Floats) -> Floats:
        return np.hstack([np.ones((len(states), 1)), (states - self.centre_) / self.spread_])

    @abstractmethod
    def _learn(self, states: Floats, actions: Floats, preferences: Preferences) -> None: ...

    @abstractmethod
    def _utility(self, states: Floats, actions: Floats) -> Floats:
        """All axes but the last broadcast."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


class DyadRanker(ActionRanker):
    """A Plackett-Luce model of (state, action) pairs, which also scores actions that were never tried.

    The utility is x'Wy (BilinPL), or with `hidden` units a network of x and y (PLNet). x is 1 and the standardised
    state. y holds the action's powers up to `degree`: with 1, only extreme actions can win. `alpha` is an L2 penalty.

    >>> X = [[-1, 0], [-1, 1], [1, 0], [1, 1]]
    >>> ranker = DyadRanker().fit(X, [1, 0, 0, 1], comparisons=["a", "a", "b", "b"])
    >>> ranker.choose([[-2], [2]], actions=[[0], [1]]).tolist()
    [0, 1]

    Schäfer and Hüllermeier, "Preference-Based Reinforcement Learning Using Dyad Ranking", 2018.
    """

    def __init__(
        self,
        action_columns: int = 1,
        degree: int = 2,
        hidden: int = 0,
        alpha: float = 0.1,
        random_state: int | None = None,
    ) -> None:
        self.action_columns = action_columns
        self.degree = degree
        self.hidden = hidden
        self.alpha = alpha
        self.random_state = random_state

    def probabilities(self, states: Any, actions: Any, sharpness: float = 1.0) -> Floats:
        """Give the chance that each action is the best. A lower `sharpness` explores more."""
        return Softmax()(sharpness * self.utilities(states, actions))

    def as_part(self, actions: Any) -> Chain:
        """Give a bilinear model's `probabilities` of these actions, in the form that can be saved."""
        if self.hidden:
            raise ValueError("only the bilinear model can be saved")
        by_action = self.weights_ @ self._powers(np.asarray(actions, float)).T
        slopes = by_action[1:] / self.spread_[:, None]
        return Chain([Linear(slopes, by_action[0] - self.centre_ @ slopes), Softmax()])

    def _learn(self, states: Floats, actions: Floats, preferences: Preferences) -> None:
        reach = np.ptp(actions, axis=0) / 2
        self.middle_, self.reach_ = actions.min(axis=0) + reach, np.where(reach, reach, 1)
        powers = self._powers(actions)
        start = np.zeros((states.shape[1], powers.shape[1]))
        if self.hidden:
            # A row for each input, and a last one for the output.
            start = check_random_state(self.random_state).normal(0, 0.5, (sum(start.shape) + 1, self.hidden))
        objective = _network_loss if self.hidden else _bilinear_loss

        def penalised(flat: Floats) -> tuple[float, Floats]:
            loss, gradient = objective(flat.reshape(start.shape), states, powers, preferences)
            return loss + self.alpha * float(flat @ flat) / 2, gradient.ravel() + self.alpha * flat

        found = minimize(penalised, start.ravel(), jac=True, method="L-BFGS-B", options={"maxiter": 300})
        self.weights_ = found.x.reshape(start.shape)

    def _powers(self, actions: Floats) -> Floats:
        scaled = (actions - self.middle_) / self.reach_
        return np.concatenate([scaled**power for power in range(1, self.degree + 1)], axis=-1)

    def _utility(self, states: Floats, actions: Floats) -> Floats:
        if self.hidden:
            return np.asarray(_hidden_layer(self.weights_, states, self._powers(actions)) @ self.weights_[-1])
        return np.asarray(np.einsum("...i,...i", states @ self.weights_, self._powers(actions)))


def _bilinear_loss(weights: Floats, states: Floats, powers: Floats, preferences: Preferences) -> tuple[float, Floats]:
    loss, by_row = preferences.loss((states @ weights * powers).sum(axis=1))
    return loss, states.T @ (powers * by_row[:, None])


def _hidden_layer(weights: Floats, states: Floats, powers: Floats) -> Floats:
    return np.tanh(states @ weights[: states.shape[-1]] + powers @ weights[states.shape[-1] : -1])


def _network_loss(weights: Floats, states: Floats, powers: Floats, preferences: Preferences) -> tuple[float, Floats]:
    hidden = _hidden_layer(weights, states, powers)
    loss, by_row = preferences.loss(hidden @ weights[-1])
    by_unit = np.outer(by_row, weights[-1]) * (1 - hidden**2)
    return loss, np.vstack([states.T @ by_unit, powers.T @ by_unit, by_row @ hidden])


class PairwiseRanker(ActionRanker):
    """The baseline: a logistic regression for each pair of actions, whose votes are added. It knows up to 30 actions.

    >>> ranker = PairwiseRanker().fit([[-1, 0], [-1, 1], [1, 0], [1, 1]], [1, 0, 0, 1], ["a", "a", "b", "b"])
    >>> ranker.choose([[-2], [2]], actions=[[0], [1]]).tolist()
    [0, 1]
    """

    def __init__(self, action_columns: int = 1) -> None:
        self.action_columns = action_columns

    def _learn(self, states: Floats, actions: Floats, preferences: Preferences) -> None:
        self.actions_, number = np.unique(actions, axis=0, return_inverse=True)
        if len(self.actions_) > MOST_PAIRWISE_ACTIONS:
            raise Unsuitable(f"{len(self.actions_):,} actions are more than the limit of {MOST_PAIRWISE_ACTIONS}")
        duels = np.column_stack([number[preferences.better], number[preferences.worse]])
        pairs, pair_of = np.unique(np.sort(duels), axis=0, return_inverse=True)
        # Mirroring each duel gives every regression both classes.
        signed = states[preferences.better] * np.sign(duels[:, 1] - duels[:, 0])[:, None]
        model = LogisticRegression(fit_intercept=False, solver="liblinear", random_state=0)
        weights = [
            model.fit(np.vstack([rows, -rows]), np.repeat([1, 0], len(rows))).coef_[0]
            for rows in (signed[pair_of == pair] for pair in range(len(pairs)))
        ]
        one_hot = np.eye(len(self.actions_))
        self.weights_, self.sides_ = np.transpose(weights), one_hot[pairs[:, 0]] - one_hot[pairs[:, 1]]

    def _utility(self, states: Floats, actions: Floats) -> Floats:
        votes = (expit(states.reshape(-1, len(self.weights_)) @ self.weights_) - 0.5) @ self.sides_
        matches = (actions[..., None, :] == self.actions_).all(axis=-1).astype(float)
        return np.asarray(np.einsum("...i,...i", votes.reshape(*states.shape[:-1], -1), matches))
