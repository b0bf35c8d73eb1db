"""The stateless half of `recommend`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from tailrace.core.errors import InvalidEvent
from tailrace.core.fields import Fields, Schema, to_id
from tailrace.core.inputs import Input
from tailrace.kinds.recommend.events import (
    CATALOG,
    INTERACTION_SCHEMA,
    LISTING_SCHEMA,
    Erasure,
    Event,
    Impression,
    Interaction,
    Listing,
    Promotion,
    Removal,
    parse_interaction,
    parse_interactions,
    parse_listing,
)
from tailrace.kinds.recommend.experiment_routes import EXPERIMENT_ROUTES
from tailrace.kinds.recommend.guide import RecommendGuide
from tailrace.kinds.recommend.routes import ROUTES, UserItems
from tailrace.kinds.recommend.settings import RecommendSettings
from tailrace.sdk.kind import EVENTS, Kind
from tailrace.sdk.model import Model

_TEMPLATE = """\
model: blend        # or isgd, boosted-isgd, popular
repeats: false      # true where people come back for the same item, as with groceries or music
n: 20               # the length of a list
# publish: visits                          # one list as each visit ends; false answers queries only
# weights: {view: 1, cart: 2, purchase: 4} # how much each action counts; -1 for a dislike
# tune: true                               # search for ISGD's rate and regularisation
# catalog: products                        # a topic of item, available and tags
# challengers:                             # these learn beside the live model; compare them at GET /models
#   simple: {model: popular, traffic: 0.1}
"""


class RecommendKind(Kind[RecommendSettings, Event]):
    settings_type = RecommendSettings
    event_type = Event
    prediction_type = UserItems
    routes = (*ROUTES, *EXPERIMENT_ROUTES)
    alert_types = ("performance_drift", "feature_drift", "unlisted_action", "promoted", "diverged")
    template = _TEMPLATE
    guide = RecommendGuide()

    def schemas(self) -> Mapping[str, Schema]:
        shown = "action", tuple(self.settings.experiment.impressions)
        return {EVENTS: replace(INTERACTION_SCHEMA, spread="item", spread_unless=shown), CATALOG: LISTING_SCHEMA}

    def side_inputs(self) -> Mapping[str, Input]:
        return {} if self.settings.catalog is None else {CATALOG: self.settings.catalog}

    def parse(self, fields: Fields, stream: str) -> Event:
        if stream == EVENTS:
            return parse_interaction(fields, self.settings.experiment.impressions)
        if stream == CATALOG:
            return parse_listing(fields)
        if "promote" not in fields:
            return Erasure(to_id(fields.get("erase"), "erase"))
        name = to_id(fields["promote"], "promote")
        if name not in self.settings.recipes:
            raise InvalidEvent("promote", f"there is no model called {name!r}")
        return Promotion(name)

    def parse_batch(self, rows: list[Fields], stream: str) -> Sequence[Event | None]:
        if stream != EVENTS:
            return super().parse_batch(rows, stream)
        return parse_interactions(rows, self.settings.experiment.impressions)

    def parse_tombstone(self, key: str, stream: str) -> Event | None:
        return Removal(to_id(key, "key")) if stream == CATALOG else None

    def opens(self, event: Event) -> str | None:
        return event.item if isinstance(event, Listing) else None

    def follows(self, event: Event) -> str | None:
        return event.item if isinstance(event, Removal) else None

    def erases(self, event: Event) -> str | None:
        return event.user if isinstance(event, Erasure) else None

    def concerns(self, event: Event) -> str | None:
        return event.user if isinstance(event, Interaction | Impression) else None

    def build(self) -> Model[RecommendSettings, Event]:
        from tailrace.kinds.recommend.batches import BatchModel

        return BatchModel(self.settings)
