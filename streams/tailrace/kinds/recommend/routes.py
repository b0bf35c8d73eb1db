"""What can be asked of a recommender, and what it answers."""

from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field

from tailrace.core.fields import MAX_ID_LENGTH
from tailrace.kinds.recommend.lever_settings import MAX_LIST_LENGTH as MAX_LIST_LENGTH
from tailrace.kinds.recommend.lever_settings import MAX_RULES, MAX_TAG_RULES, Id
from tailrace.sdk.promotion import ModelName
from tailrace.sdk.routes import Answer, Params, Route

MAX_EXCLUDED = 1000
MAX_RECENT = 100
MAX_TAG_CHOICES = 50

IdList = Annotated[str, Field(max_length=64 * MAX_ID_LENGTH)]
Visit = Literal["new", "current"]
Why = Literal["again", "goes_with", "tag", "taste", "popular", "similar", "pinned", "boosted", "new", "unknown"]


class LeverParams(Params):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    boost: list[Id] = Field(default_factory=list, max_length=MAX_RULES)
    """An item and what to divide its place by, from 0.01 to 100, as in `tent:2`. It may be repeated."""
    boost_tag: list[Id] = Field(default_factory=list, max_length=MAX_TAG_RULES)
    """The same for every item with a tag, as in `sale:2`."""
    pin: list[Id] = Field(default_factory=list, max_length=MAX_RULES)
    """An item to put first, or in a given place, as in `tent@3`. It may be repeated."""
    pin_tag: list[Id] = Field(default_factory=list, max_length=MAX_TAG_RULES)
    """The same for the best item with a tag, as in `sale@3`."""
    max_per_tag: int | None = Field(None, ge=1, le=MAX_LIST_LENGTH)
    """The most items that may share a tag."""
    explain: bool = False
    """Whether to give a reason for each item."""
    model: ModelName | None = None
    """The model that is to answer. By default it is the one that serves this user."""


class ListParams(LeverParams):
    n: int | None = Field(None, ge=1, le=MAX_LIST_LENGTH)
    """How many items to return. The default is the pipeline's `n`."""
    offset: int = Field(0, ge=0, le=MAX_LIST_LENGTH)
    """How many items to skip, for a later page."""
    exclude: list[IdList] = Field(default_factory=list, max_length=MAX_EXCLUDED)
    """Items to leave out. Repeat the parameter, or separate them with commas."""
    tag: list[Id] = Field(default_factory=list, max_length=10)
    """Return only items with this tag in the catalog. If it is repeated, they have every one."""
    any_tag: list[Id] = Field(default_factory=list, max_length=MAX_TAG_CHOICES)
    """Return only items with at least one of these tags. Repeat the parameter for each."""
    no_tag: list[Id] = Field(default_factory=list, max_length=MAX_TAG_CHOICES)
    """Return only items with none of these tags. Repeat the parameter for each."""


class RecommendationsParams(ListParams):
    user: Id | None = None
    """Whom the list is for. Leave it out for a visitor."""
    recent: list[IdList] = Field(default_factory=list, max_length=MAX_RECENT)
    """Items just seen and not sent as events, oldest first. Repeat the parameter, or separate them with commas."""
    basket: list[IdList] = Field(default_factory=list, max_length=MAX_RECENT)
    """Items for the list to go with, which it never offers. Repeat the parameter, or separate them with commas."""
    visit: Visit | None = None
    """Whether the list starts a new visit or continues the current one. By default the stream's clock decides."""
    explore: float | None = Field(None, ge=0, le=1)
    """The share of places that go to new items. The default is the pipeline's, and at least 0.1 in a list by tag."""


class RankParams(LeverParams):
    user: Id | None = None
    """Whom the order is for. Leave it out for a visitor."""
    items: list[Id] = Field(max_length=MAX_LIST_LENGTH)
    """The candidates."""
    recent: list[Id] = Field(default_factory=list, max_length=MAX_RECENT)
    """Items just seen and not sent as events, oldest first."""
    visit: Visit | None = None
    """Whether the list starts a new visit or continues the current one. By default the stream's clock decides."""


class ExportParams(Params):
    n: int | None = Field(None, ge=1, le=MAX_LIST_LENGTH)
    """The length of each list. The default is the pipeline's `n`."""
    offset: int = Field(0, ge=0)
    """How many users to skip."""
    limit: int = Field(1000, ge=1, le=100_000)
    """The most users to list."""


class SimilarParams(ListParams):
    item: Id
    """The item to find others like."""


class EraseParams(Params):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    id: Id
    """The user to erase."""


class TuningParams(Params):
    pass


def _is_none(value: object) -> bool:
    return value is None


class Reason(Answer):
    why: Why
    item: str | None = Field(None, exclude_if=_is_none)
    """With `goes_with` and `similar`: the other item."""
    tag: str | None = Field(None, exclude_if=_is_none)
    """With `tag`: the tag that the user favours."""


class ScoredItems(Answer):
    items: list[str]
    """Item ids, best first."""
    scores: list[float]
    """One for each item; higher is better. They compare only within one list."""
    source: Literal["model", "recent", "popular"]
    """What answered: the model from what it has learned, the model from `recent` alone, or popularity."""
    list_id: str = ""
    """Send it back with the impressions and clicks of this list."""
    model: str = ""
    """The name of the model that made the list."""


class Items(ScoredItems):
    reasons: list[Reason] | None = Field(None, exclude_if=_is_none)
    """With `explain`: one for each item."""


class SimilarItems(Items):
    known: bool
    """Whether the live model has met the item. If not, `items` are merely popular ones."""


class RankedItems(Items):
    unknown: list[str]
    """The candidates that the model has never met. They end `items`, in the order given."""
    withheld: list[str]
    """The candidates left out of `items`, because they are unavailable or the user dislikes them."""


class UserItems(ScoredItems):
    user: str
    """Whose list this is, after the event."""


class ExportedLists(Answer):
    """What the model's `export` gives to `tailrace export`. It has no route, since it needs a model at rest."""

    rows: list[dict[str, Any]]
    """Each user's list for the next visit. There are fewer than `limit` on the last page."""


class TuningRound(Answer):
    events: int
    """How many events had been learned when the round ended."""
    loss: float
    """One minus the mean reciprocal rank that the best values reached on the round's events."""
    settings: dict[str, float]


class IsgdTuning(Answer):
    tuned: bool
    """Whether the pipeline has `tune`. If not, there is nothing else to report."""
    settings: dict[str, float] = Field(default_factory=dict)
    """The values in use."""
    converged: bool = False
    history: list[TuningRound] = Field(default_factory=list)
    """The last 100 rounds."""


ROUTES = (
    Route("GET", "/recommendations", "recommendations", RecommendationsParams, Items, "Rank items for a user"),
    Route("GET", "/similar", "similar", SimilarParams, SimilarItems, "Find items like another"),
    Route("POST", "/rank", "rank", RankParams, RankedItems, "Put given items in a user's order"),
    Route("GET", "/tuning", "tuning", TuningParams, IsgdTuning, "Show the search for ISGD's settings"),
    Route("DELETE", "/users/{id}", "erase", EraseParams, None, "Erase a user from the model", erases=True),
)
