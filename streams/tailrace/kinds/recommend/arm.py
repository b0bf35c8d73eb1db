"""One of a pipeline's recommenders, with its scores and its health."""

from tailrace.core.plugins import load_plugin
from tailrace.core.state import State
from tailrace.kinds.recommend.events import Interaction
from tailrace.kinds.recommend.quality import Places, Scorecard, VisitHits
from tailrace.kinds.recommend.settings import MODEL_KEYS, RECOMMENDERS, Recipe, RecommendSettings
from tailrace.learners.leads import Lead
from tailrace.learners.plain import Plain
from tailrace.learners.recommend import Recommender
from tailrace.learners.recommend.selection import MISS
from tailrace.learners.tuning import Log, Real

MOST_RESTARTS = 3
"""A challenger that fails once more than this stops, since each start costs a copy of the catalog."""
_SHARED_KEYS = ("repeats", "half_life", "max_users", "max_items", "max_history", "seed")


def _build_learner(recipe: Recipe, settings: RecommendSettings) -> Recommender:
    given = {key: getattr(settings, key) for key in _SHARED_KEYS}
    given |= {key: getattr(recipe, key) for key in MODEL_KEYS.get(recipe.model, ())}
    if recipe.tune:
        given["tune"] = {name: (Log if span.log else Real)(span.low, span.high) for name, span in recipe.tune if span}
    learner: type[Recommender] = load_plugin(RECOMMENDERS, recipe.model, Recommender)
    return learner(**{key: value for key, value in given.items() if value is not None})


class Health(Plain):
    def __init__(self) -> None:
        self.warm_up_left = 0
        self.restarts = 0
        self.problem: str | None = None
        self.stopped = False


class Allowance(Plain):
    """How many more events a challenger with `freeze_after` may learn."""

    def __init__(self, left: int) -> None:
        self.left = left


class Arm:
    """`published` is how the live model did on the events that `scores` covers."""

    def __init__(self, recipe: Recipe, settings: RecommendSettings) -> None:
        self.recipe = recipe
        self.health = Health()
        self.start_afresh(settings)

    @property
    def failing(self) -> bool:
        return self.health.stopped

    @property
    def ready(self) -> bool:
        return not (self.health.stopped or self.health.warm_up_left)

    @property
    def description(self) -> str:
        given = {key: value for key, value in self.recipe.recipe.items() if key != "model" and value is not None}
        return ", ".join([self.recipe.model, *("tuned" if key == "tune" else f"{key} {given[key]}" for key in given)])

    def start_afresh(self, settings: RecommendSettings) -> None:
        self.learner = _build_learner(self.recipe, settings)
        self.learner.visit_gap = settings.visit_gap
        most = self.recipe.recipe.get("freeze_after")
        self.allowance = Allowance(most) if most else None
        self.clear_scores(settings.window)

    def take(
        self, event: Interaction, weight: float, places: Places | None, hits: VisitHits | None
    ) -> tuple[Places | None, VisitHits | None]:
        """Score and learn an event. Once frozen, only score the list that it would show, beside the live baselines."""
        if self.allowance is not None:
            if not self.allowance.left:
                items = self.learner.recommend(event.user, MISS).items
                place = items.index(event.item) if event.item in items else MISS
                return places and (place, places[1]), hits and (place < MISS, *hits[1:])
            self.allowance.left -= 1
        return self.learner.score_and_learn_one(event.user, event.item, weight), hits and self.learner.visit_hits

    def clear_scores(self, window: int) -> None:
        self.scores, self.published, self.lead = Scorecard(window), Scorecard(window), Lead()

    def inherit(self, source: Recommender) -> None:
        """Take over what no warm-up would bring back: the listings, and the items that users have refused."""
        known = Recommender.state(source)
        catalog = known["catalog"]
        for item, available, tags in zip(catalog["items"], catalog["available"], catalog["tags"], strict=True):
            self.learner.list_item(item, available=available, tags=tags)
        for user, items in known["refusals"].items():
            for item in items:
                self.learner.score_and_learn_one(user, item, -1.0)

    def state(self) -> State:
        names = ("learner", "health", "scores", "published", "lead", "allowance")
        return {name: part.state() for name in names if (part := getattr(self, name)) is not None}

    def restore(self, state: State) -> None:
        for name, saved in state.items():
            getattr(self, name).restore(saved)
