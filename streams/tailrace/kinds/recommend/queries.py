"""The parts of a `recommend` model, and all that is asked of them. Nothing here changes them."""

from collections.abc import Callable, Mapping

from tailrace.core.errors import BadQuery
from tailrace.core.fields import Fields
from tailrace.kinds.recommend import routes
from tailrace.kinds.recommend.events import Event
from tailrace.kinds.recommend.experiment import NO_EXPERIMENT, list_id
from tailrace.kinds.recommend.experiment_routes import (
    Entrant,
    ExperimentResults,
    NoParams,
    Recommenders,
    RecommenderStanding,
)
from tailrace.kinds.recommend.lineup import Lineup
from tailrace.kinds.recommend.lists import Lists
from tailrace.kinds.recommend.quality import Coverage, Scorecard
from tailrace.kinds.recommend.settings import RecommendSettings
from tailrace.learners.recommend import BoostedISGD, Recommender
from tailrace.sdk.model import Model
from tailrace.sdk.outputs import Mean
from tailrace.sdk.promotion import PromoteParams, as_frozen_baseline


class Queries(Model[RecommendSettings, Event]):
    def __init__(self, settings: RecommendSettings) -> None:
        super().__init__(settings)
        self._lineup = Lineup(settings)
        self._lists = Lists(settings)
        self._scores = Scorecard(settings.window)
        self._coverage = Coverage()

    def recommendations(self, params: routes.RecommendationsParams) -> routes.Items:
        fields = self._serve(params.user, params.model, lambda learner: self._lists.recommendations(learner, params))
        return routes.Items(**fields)

    def similar(self, params: routes.SimilarParams) -> routes.SimilarItems:
        fields = self._serve(None, params.model, lambda learner: self._lists.similar(learner, params))
        return routes.SimilarItems(**fields, known=self._lineup.learner.knows_item(params.item))

    def rank(self, params: routes.RankParams) -> routes.RankedItems:
        fields = self._serve(params.user, params.model, lambda learner: self._lists.rank(learner, params))
        return routes.RankedItems(**{"unknown": [], "withheld": [], **fields})

    def export(self, params: routes.ExportParams) -> routes.ExportedLists:
        lineup = self._lineup

        def learner_of(user: str | None) -> tuple[str, Recommender]:
            name = lineup.live if user is None else lineup.serving(user)
            return name, lineup.contenders[name].learner if name in lineup.contenders else lineup.learner

        rows = self._lists.export(learner_of, params)["rows"]
        for row in rows:
            if row["model"] not in lineup.contenders:
                row |= _no_list()
            row["list_id"] = list_id(row["model"], lineup.experiment.number, row["items"])
        return routes.ExportedLists(rows=rows)

    def _serve(self, user: str | None, wanted: str | None, make: Callable[[Recommender], Fields]) -> Fields:
        """Make a list with the model that is `wanted`, or else with the user's, and say whose it is."""
        lineup, number = self._lineup, self._lineup.experiment.number
        if wanted is not None:
            name = wanted if wanted in self.settings.challengers else lineup.known(wanted)
        elif user is not None:
            name = lineup.serving(user)
        else:
            name = lineup.live
            if lineup.traffic.holders:  # Visitors differ from users, and no other arm is given any.
                number = NO_EXPERIMENT
        try:
            fields = make(lineup.contenders[name].learner) if name in lineup.contenders else _no_list()
        except Exception as error:
            if name == lineup.live or isinstance(error, BadQuery):
                raise
            if wanted is not None:
                raise BadQuery(f"The model {name} cannot make this list: {type(error).__name__}: {error}") from error
            # A follower makes no lists, so this failure must leave no trace in the state.
            name, number, fields = lineup.live, NO_EXPERIMENT, make(lineup.learner)
        fields["list_id"], fields["model"] = list_id(name, number, fields["items"]), name
        return fields

    def tuning(self, params: routes.TuningParams) -> routes.IsgdTuning:
        learner = self._lineup.learner
        report = learner.tuning() if isinstance(learner, BoostedISGD) else None
        return routes.IsgdTuning(tuned=report is not None, **report or {})

    def erase(self, params: routes.EraseParams) -> Fields:
        return {"erase": params.id}

    def models(self, params: NoParams) -> Recommenders:
        lineup = self._lineup
        standings = [self._standing(entrant) for entrant in lineup.entrants()]
        return Recommenders(live=lineup.live, models=standings, promotions=lineup.promotions)

    def _standing(self, entrant: Entrant) -> RecommenderStanding:
        arms = self._lineup.contenders
        if (arm := arms.get(entrant.name)) is None:
            return RecommenderStanding(**dict(entrant), description="an outside system")
        scores, published = (arm.scores, arm.published) if len(arms) > 1 else (self._scores, self._scores)
        return RecommenderStanding(
            **dict(entrant),
            description=arm.description + " (stopped)" * arm.failing,
            scored=scores.events.scored,
            metrics=_values(scores.overall()),
            published=_values(published.overall()),
            window_metrics=_values(scores.lately()),
            warm_up_left=0 if arm.failing else arm.health.warm_up_left,
            restarts=arm.health.restarts,
            problem=arm.health.problem,
            freeze_after=arm.recipe.recipe.get("freeze_after"),
        )

    def experiment(self, params: NoParams) -> ExperimentResults:
        return ExperimentResults.model_validate({**dict(self._lineup.results()), "previous": self._lineup.previous})

    def promote(self, params: PromoteParams) -> Fields:
        name = params.model if params.model in self.settings.challengers else self._lineup.known(params.model)
        if why := self._obstacle(name):
            raise BadQuery(f"The model {name} cannot go live, because {why}")
        warning = self._warning(name)
        return {"promote": name} | ({"warning": warning} if warning else {})

    def _obstacle(self, name: str) -> str | None:
        if (arm := self._lineup.contenders.get(name)) is None:
            return "it does not run here; give an outside system `traffic: 1` instead"
        if arm.allowance:
            return "it has `freeze_after`, and a live recommender must go on learning"
        return arm.health.problem if arm.failing else None

    def _warning(self, name: str) -> str | None:
        return self._lineup.warning(name, self._lineup.contenders[name].scores.events.scored, "event")

    def sizes(self) -> Mapping[str, int]:
        return {**self._lineup.learner.sizes(), "experiment_users": self._lineup.experiment.users()}

    def metrics(self) -> Mapping[str, Mean]:
        experiment = self._lineup.experiment
        means = self._quality(Scorecard.overall)
        means["click_through_rate"] = Mean(experiment.counts["clicks"], experiment.counts["impressions"])
        for name, tally in experiment.tallies.items() if self.settings.challengers else ():
            means[f"click_through_rate({name})"] = Mean(tally.clicks.successes, tally.clicks.trials)
            means[f"conversions_per_user({name})"] = Mean(tally.conversions.successes, tally.users)
        return means

    def window_metrics(self) -> Mapping[str, Mean]:
        coverage = self._coverage.share_of(self._lineup.learner.available_items())
        return self._quality(Scorecard.lately) | {"coverage": coverage}

    def _quality(self, measure: Callable[[Scorecard], dict[str, Mean]]) -> dict[str, Mean]:
        means = measure(self._scores)
        for arm in self._lineup.contenders.values():
            if arm.allowance:
                own = {name: mean for name, mean in measure(arm.scores).items() if name.startswith(("hit", "visit"))}
                return as_frozen_baseline(own) | means
        return means

    def tuned(self) -> Mapping[str, float]:
        return self.tuning(routes.TuningParams()).settings


def _no_list() -> Fields:
    """What is said for an outside system. The caller sees its name in `model`, and asks it."""
    return {"items": [], "scores": [], "source": "model"}


def _values(means: Mapping[str, Mean]) -> dict[str, float | None]:
    return {name: mean.value for name, mean in means.items()}
