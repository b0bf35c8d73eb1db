"""Turns an event into what the models see: checks its types, and adds the computed features."""

from tailrace.core.state import State
from tailrace.kinds.predict.derived import Derived
from tailrace.kinds.predict.events import Features, Observation, Sample, Target
from tailrace.kinds.predict.feature_settings import FeatureSettings
from tailrace.kinds.predict.settings import PredictSettings
from tailrace.kinds.predict.spellings import holds_decomposed
from tailrace.kinds.predict.vocabulary import FeatureTypes

_NONE = FeatureSettings(calendar=False)


class Inputs:
    def __init__(self, settings: PredictSettings) -> None:
        self._settings = settings
        self.types = FeatureTypes()
        self.derived = Derived(_NONE, settings.target)
        self.time = 0
        """Of the latest event or label. A query that gives no time is for this one."""
        self.dated = False
        self.configure(settings)

    def configure(self, settings: PredictSettings) -> bool:
        """Say whether events will now look different."""
        before, features = self._settings, settings.features
        self.derived.configure(features or _NONE)
        self._settings = settings
        self.computes = bool(
            features and (features.calendar or features.windows or features.functions or features.text)
        )
        self.leaves_calendar = features is None
        """Without `features`, calendar fields are left to the model that wants them."""
        changed = {name for name, _ in before.types.items() ^ settings.types.items()}
        changed |= set(before.ignore) ^ set(settings.ignore)
        paths = tuple(f"{name}." for name in changed)
        self.types.unpin([name for name in self.types.pinned if name in changed or name.startswith(paths)])
        return bool(changed)

    def sample(self, event: Observation, x: Features, time: int) -> Sample:
        """`x` is the event's features, as `types.check` returned them. Nothing changes."""
        if not self.computes:
            return Sample(x, time, event.dated and self.leaves_calendar)
        return Sample(self.derived.features(x, self._context(event, x), time, event.dated), time)

    def observe(self, event: Observation, x: Features, time: int) -> Features:
        """Note an event that has been predicted. Return the keys that `label` wants back."""
        self.time, self.dated = time, event.dated
        if not self.computes:
            return {}
        context = self._context(event, x)
        self.derived.observe(context, time)
        return {name: value for name, value in context.items() if name in self.derived.needs}

    def label(self, keys: Features, target: Target, time: int) -> None:
        self.time = time
        self.derived.label(keys, target, time)

    def state(self) -> State:
        return {"types": self.types.state(), "derived": self.derived.state(), "latest": [self.time, self.dated]}

    def restore(self, state: State) -> None:
        """Release 0.1.0 had only the types."""
        self.types.restore(state["types"])
        if "composes" not in state["types"]:
            self.types.composes = not holds_decomposed([part for name, part in state.items() if name != "classes"])
        if "derived" in state:
            self.derived.restore(state["derived"])
            self.time, self.dated = state["latest"]

    def _context(self, event: Observation, x: Features) -> Features:
        return self.types.spelled(event.hidden) | x if event.hidden else x
