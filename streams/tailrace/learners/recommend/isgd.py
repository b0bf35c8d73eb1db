"""Incremental matrix factorisation for positive-only events, alone and boosted."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from tailrace.core.state import State
from tailrace.learners.arrays import Array
from tailrace.learners.recommend.factors import Chain, Factors, Variant
from tailrace.learners.recommend.histories import ROW_MASK, History
from tailrace.learners.recommend.lister import Asker
from tailrace.learners.recommend.runs import RunLearner
from tailrace.learners.recommend.selection import Ranked, best_allowed
from tailrace.learners.recommend.tuner import Tuner
from tailrace.learners.tuning import Range


class BoostedISGD(RunLearner, takes_runs=True):
    """A chain of ISGD models, each taught what those before it left unexplained.

    The score is the sum of the stages' dot products times a boosting rate, and items are ranked by how close it is
    to 1. Every item is scored, so a list costs time in proportion to the catalogue.

    Parameters
    ----------
    stages
        The length of the chain: the paper's M.
    variant
        `b2` is plain gradient boosting, `b1` adds a learned shrinkage per stage, and `h` hands each stage's own error
        on to the next.
    factors, iterations, learning_rate, regularization, tune, seed
        As for `ISGD`, in each stage.
    shared
        The parameters of `Recommender`.

    Examples
    --------
    >>> model = BoostedISGD(stages=4, factors=16, seed=1)
    >>> for user in range(60):
    ...     for item in ["tea", "jam", "bun"] if user % 2 else ["saw", "nail", "glue"]:
    ...         model.learn_one(f"user-{user}", item)
    >>> sorted(model.recommend(recent=["saw"], n=2).items)
    ['glue', 'nail']

    References
    ----------
    J. Vinagre, A. M. Jorge and J. Gama. Online Gradient Boosting for Incremental Recommender Systems. 2018.
    """

    _variants: ClassVar[tuple[Variant, ...]] = ("b1", "b2", "h")

    def __init__(
        self,
        *,
        stages: int = 8,
        variant: Variant = "b1",
        factors: int = 160,
        iterations: int = 8,
        learning_rate: float = 0.1,
        regularization: float = 0.4,
        tune: Mapping[str, Range] | None = None,
        seed: int = 0,
        **shared: Any,
    ) -> None:
        if variant not in self._variants:
            raise ValueError(f"variant must be one of {', '.join(self._variants)}, not {variant!r}")
        super().__init__(seed=seed, **shared)
        self.stages = stages
        self.variant = variant
        self.factors = factors
        self.iterations = iterations
        self.learning_rate = learning_rate
        self.regularization = regularization
        self.tune = tune
        self._factors = Factors(factors, stages, variant, iterations, learning_rate, regularization, seed)
        self._tuner = Tuner(self._factors, tune, self.repeats) if tune else None

    def tuning(self) -> dict[str, Any] | None:
        """Return the best `settings` so far, whether the search has `converged`, and its `history`."""
        return self._tuner.report() if self._tuner else None

    @property
    def retunes(self) -> bool:
        return self._tuner is not None

    def retune(self) -> None:
        """Search again from the best values so far, because the stream has changed."""
        if self._tuner:
            self._tuner.restart()

    def state(self) -> State:
        return super().state() | {
            "factors": self._factors.state(len(self._users.names), len(self._items.names)),
            "tuner": self._tuner.state() if self._tuner else None,
        }

    def restore(self, state: State) -> None:
        super().restore(state)
        self._factors.restore(state["factors"], self._tuner is not None)
        if self._tuner:
            self._tuner.restore(state["tuner"])

    def end_of_run(self, users: Sequence[str], items: Sequence[str], start: int, end: int) -> int:
        if self._tuner:
            end = min(end, start + self._tuner.calm_events(self._tick))
        return super().end_of_run(users, items, start, end)

    def _begin_run(self, users: list[int], items: list[int], weights: list[float]) -> Chain:
        if self._tuner:
            # It saves a vector only before its first event of the round, so it can be shown the whole run at once.
            for tick, event in enumerate(zip(users, items, weights, strict=True), self._tick + 1):
                self._tuner.watch(*event, tick)
        return self._factors.chain(len(self._items.names))

    def _reset_user(self, user: int) -> None:
        self._factors.reset_user(user)
        if self._tuner:
            self._tuner.erase_user(user)

    def _clear_user(self, user: int) -> None:
        self._factors.users[user] = 0
        if self._tuner:
            self._tuner.erase_user(user)

    def _reset_item(self, item: int) -> None:
        self._factors.reset_item(item)
        if self._tuner:
            self._tuner.items.release(item)

    def _place(self, asker: Asker, item: int, popular_place: int) -> int:
        return self._factors.place(asker.user, item, len(self._items.names), self._marks, self._stamp)

    def _learn(self, user: int, history: History, item: int, weight: float, link: int) -> None:
        if self._tuner:
            self._tuner.watch(user, item, weight, self._tick)
        self._factors.learn(user, item, weight, self._tick)

    def _best(self, asker: Asker, marks: Array, n: int) -> Ranked | None:
        scores = self._factors.closeness(self._taste(asker), len(self._items.names))
        return best_allowed(scores, marks, self._stamp, n)

    def _alike(self, item: int, marks: Array, n: int) -> Ranked | None:
        return best_allowed(self._factors.cosines(item, len(self._items.names)), marks, self._stamp, n)

    def _taste(self, asker: Asker) -> Array:
        items = [entry & ROW_MASK for entry in asker.history[-asker.visited :]] if asker.visited else []
        return self._factors.taste(asker.user, items, self._tick + 1)


class ISGD(BoostedISGD, takes_runs=True):
    """Incremental stochastic gradient descent on user and item vectors.

    For each event, `iterations` times: e = 1 - p.q, p += rate (e q - regularization p), and the same for q.

    Parameters
    ----------
    factors
        The length of a vector.
    iterations
        The number of steps taken on each event.
    learning_rate, regularization
        The paper's eta and lambda.
    tune
        Ranges for `learning_rate`, `regularization` or both, in which to search for better values while learning.
    seed
        Seeds the vectors of new users and items.
    shared
        The parameters of `Recommender`.

    Examples
    --------
    >>> model = ISGD(factors=16, seed=1)
    >>> for user in range(60):
    ...     for item in ["tea", "jam", "bun"] if user % 2 else ["saw", "nail", "glue"]:
    ...         model.learn_one(f"user-{user}", item)
    >>> model.learn_one("ann", "tea")
    >>> sorted(model.recommend("ann", n=2).items)
    ['bun', 'jam']

    References
    ----------
    J. Vinagre, A. M. Jorge and J. Gama. Online Gradient Boosting for Incremental Recommender Systems. 2018.
    """

    def __init__(self, **parameters: Any) -> None:
        super().__init__(stages=1, variant="b2", **parameters)
