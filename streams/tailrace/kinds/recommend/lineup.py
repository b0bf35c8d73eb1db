"""The live recommender and its challengers: who learns, who serves whom, and who is promoted."""

from collections.abc import Callable

from tailrace.core.state import State
from tailrace.kinds.recommend.arm import MOST_RESTARTS, Arm
from tailrace.kinds.recommend.events import Interaction
from tailrace.kinds.recommend.experiment import Experiment
from tailrace.kinds.recommend.experiment_routes import Entrant, Results, Role
from tailrace.kinds.recommend.quality import Places, VisitHits
from tailrace.kinds.recommend.settings import RecommendSettings
from tailrace.kinds.recommend.traffic import Traffic
from tailrace.kinds.recommend.verdict import MEASURES, ahead, judge
from tailrace.learners.recommend import Recommender
from tailrace.learners.recommend.selection import MISS
from tailrace.sdk.outputs import Alert, Output
from tailrace.sdk.promotion import MAIN, Rivals, promoted


class Lineup(Rivals[Arm]):
    """An outside system is no contender, since it learns nothing here. It has only traffic and a tally."""

    def __init__(self, settings: RecommendSettings) -> None:
        super().__init__()
        self._settings = settings
        self._contenders = {name: Arm(recipe, settings) for name, recipe in settings.recipes.items()}
        self.traffic = Traffic()
        self.experiment = Experiment(settings.max_users)
        self.previous: State | None = None
        self.experiment.arrange([MAIN, *settings.challengers])
        self.traffic.share_out(self._shares())

    @property
    def learner(self) -> Recommender:
        return self._contenders[self.live].learner

    def serving(self, user: str) -> str:
        return self.traffic.holder(user) or self.live

    def entrants(self) -> list[Entrant]:
        def entrant(name: str) -> Entrant:
            role: Role = "live" if name == self.live else "challenger" if name in self._contenders else "outside"
            return Entrant(name=name, role=role, traffic=self.traffic.share(None if role == "live" else name))

        return [entrant(name) for name in self.experiment.tallies]

    def results(self) -> Results:
        return judge(self.experiment, self.entrants(), self._settings.experiment)

    def configure(self, settings: RecommendSettings, learned: int) -> None:
        """Keep each model whose recipe is as it was. If the live one is not among those, `main` is live again."""
        before, ending, former = self._settings, self.results(), self.learner
        old, arms, alone = self._contenders, {}, len(self._contenders) == 1
        for name, recipe in settings.recipes.items():
            if name in old and old[name].recipe.recipe == recipe.recipe:
                arm = arms[name] = old[name]
                arm.learner.visit_gap = settings.visit_gap
                arm.health.warm_up_left = min(arm.health.warm_up_left, settings.warm_up)
            else:
                arm = arms[name] = Arm(recipe, settings)
                arm.inherit(former)
                arm.health.warm_up_left = min(settings.warm_up, learned)
        self._settings, self._contenders = settings, arms
        names = [MAIN, *settings.challengers]
        changed = {name for name in self.experiment.tallies if name not in names or arms.get(name) is not old.get(name)}
        if alone:  # A model with no challengers keeps no scores of its own.
            arms[MAIN].clear_scores(settings.window)
        if self.live in changed:
            self._reinstate_main(former)
        in_use = any(arm.name in changed and (arm.traffic or arm.users) for arm in ending.arms)
        self.experiment.arrange(names)
        self._share_out(ending, in_use or before.experiment != settings.experiment)

    def promote(self, name: str, time: int) -> None:
        ending = self.results()
        super().promote(name, time)
        self._contenders[name].health.warm_up_left = 0
        self._share_out(ending, name != ending.live)

    def tell_all(self, tell: Callable[[Arm], object], outputs: list[Output]) -> None:
        tell(self._contenders[self.live])
        self.tell_challengers(tell, outputs)

    def tell_challengers(self, tell: Callable[[Arm], object], outputs: list[Output]) -> None:
        """Whatever changes a challenger goes through here, so that its failure holds nothing up."""
        for name, arm in self._contenders.items():
            if name != self.live and not arm.health.stopped:
                try:
                    tell(arm)
                except MemoryError:  # Another replica would not meet it, and their states would part.
                    raise
                except Exception as error:
                    outputs.append(self._fail(name, error))

    def announce(self, event: Interaction, time: int, outputs: list[Output]) -> None:
        self.tell_challengers(lambda arm: arm.learner.arrive(event.user, time / 1000, not event.dated), outputs)

    def refuse(self, event: Interaction, weight: float, outputs: list[Output]) -> None:
        self.tell_all(lambda arm: arm.learner.score_and_learn_one(event.user, event.item, weight), outputs)

    def teach_challengers(
        self, event: Interaction, weight: float, places: Places | None, hits: VisitHits | None, outputs: list[Output]
    ) -> None:
        """`places` and `hits` are the live model's. A challenger is scored only where both could be."""

        def teach(arm: Arm) -> None:
            own_places, own_hits = arm.take(event, weight, places, hits)
            arm.scores.add(places and own_places, own_hits)
            arm.published.add(own_places and places, own_hits and hits)
            if arm.health.warm_up_left:
                warming.append(arm)
            elif self._settings.auto_promote and not arm.allowance:
                if hits and own_hits:
                    arm.lead.note(own_hits[0], hits[0], self._least_gain())
                elif places and own_places and not hits:
                    arm.lead.note(own_places[0] < MISS, places[0] < MISS, self._least_gain())

        warming: list[Arm] = []
        self._contenders[self.live].scores.add(places, hits)
        self._contenders[self.live].published.add(places, hits)
        self.tell_challengers(teach, outputs)
        for arm in warming:
            arm.health.warm_up_left -= 1
            if arm.ready:
                self._share_out(self.results())

    def promote_a_leader(self, time: int) -> Alert | None:
        """Once lists are shown, hit rates have no say: they would undo a promotion that users' clicks had earned."""
        return self._promote_winner(time) if self.experiment.counts["impressions"] else self._promote_by_hits(time)

    def _promote_winner(self, time: int) -> Alert | None:
        former, goal, tallies = self.live, self._settings.experiment.goal, self.experiment.tallies
        ready = {name for name, arm in self._contenders.items() if arm.ready and not arm.allowance}
        lifts = ahead([arm for arm in self.results().arms if arm.name in ready], goal)
        best = max(lifts, key=lifts.__getitem__, default=None)
        if best is None or lifts[best] <= self._settings.promotion_lead:
            return None
        why = f"its {MEASURES[goal]} was {lifts[best]:.1%} higher over {tallies[best].users:,} users"
        before, after = (getattr(tallies[name], goal).value for name in (former, best))
        self.promote(best, time)
        return promoted(best, former, why, before, after)

    def _promote_by_hits(self, time: int) -> Alert | None:
        former, leader = self.live, self.significant_leader(self._least_gain())
        if leader is None:
            return None
        lead = self._contenders[leader].lead
        after, before = (hits / lead.labels for hits in lead.totals)
        why = f"its hit rate at 20 was {after:.3f} against {before:.3f} over {lead.labels:,} events"
        self.promote(leader, time)
        return promoted(leader, former, why, before, after)

    def _least_gain(self) -> float:
        """`Lead` compares losses, so it is given the challenger's hits as the live model's loss, and the reverse."""
        return self._settings.promotion_lead / (1 + self._settings.promotion_lead)

    def _shares(self) -> dict[str, float]:
        arms = self._contenders
        return {
            name: challenger.traffic
            for name, challenger in self._settings.challengers.items()
            if name != self.live and (challenger.outside or arms[name].ready)
        }

    def _share_out(self, ending: Results, changed: bool = False) -> None:
        """Begin another experiment if users move or an arm has `changed`. `ending` is this one before the change."""
        if self.traffic.share_out(self._shares()) or changed:
            if ending.since is not None:
                self.previous = ending.model_dump()
            self.experiment.start_again()

    def _fail(self, name: str, error: Exception) -> Alert:
        arm, ending = self._contenders[name], self.results()
        health = arm.health
        health.restarts += 1
        health.problem = f"it raised {type(error).__name__}: {error}"[:300]
        health.stopped, health.warm_up_left = health.restarts > MOST_RESTARTS, self._settings.warm_up
        arm.start_afresh(self._settings)
        try:
            if not health.stopped:
                arm.inherit(self.learner)
        except MemoryError:
            raise
        except Exception:
            health.stopped = True
            arm.start_afresh(self._settings)
        self._share_out(ending, self.experiment.tallies[name].users > 0)
        fate = "stopped" if health.stopped else "started afresh"
        return Alert("diverged", name, f"The model {name} has {fate}, because {health.problem}.")

    def _reinstate_main(self, former: Recommender) -> None:
        main, self.live = self._contenders[MAIN], MAIN
        if main.health.stopped:
            main.inherit(former)
        main.health.stopped, main.health.warm_up_left = False, 0
        self.forget_leads()

    def state(self) -> State:
        return super().state() | {"arms": {name: arm.state() for name, arm in self._contenders.items()}}

    def restore(self, state: State) -> None:
        for name, saved in state["arms"].items():
            self._contenders[name].restore(saved)
        super().restore({key: value for key, value in state.items() if key != "arms"})
