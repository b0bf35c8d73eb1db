"""What can be asked of a recommender, and what it answers."""

from typing import Annotated, Literal

from pydantic import ConfigDict, Field

from tailrace.core.fields import MAX_ID_LENGTH
from tailrace.sdk.routes import Answer, Params, Route

MAX_LIST_LENGTH = 1000
MAX_EXCLUDED = 1000
MAX_RECENT = 100

Id = Annotated[str, Field(min_length=1, max_length=MAX_ID_LENGTH, pattern=r"\S")]
IdList = Annotated[str, Field(max_length=64 * MAX_ID_LENGTH)]


class ListParams(Params):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    n: int | None = Field(None, ge=1, le=MAX_LIST_LENGTH)
    """How many items to return. The default is the pipeline's `n`."""
    exclude: list[IdList] = Field(default_factory=list, max_length=MAX_EXCLUDED)
    """Items to leave out. Repeat the parameter, or separate them with commas."""
    tag: list[Id] = Field(default_factory=list, max_length=10)
    """Return only items with this tag in the catalog. If it is repeated, they have every one."""


class RecommendationsParams(ListParams):
    user: Id | None = None
    """Whom the list is for. Leave it out for a visitor."""
    recent: list[IdList] = Field(default_factory=list, max_length=MAX_RECENT)
    """Items just seen and not sent as events, oldest first. Repeat the parameter, or separate them with commas."""


class SimilarParams(ListParams):
    item: Id
    """The item to find others like."""


class EraseParams(Params):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    id: Id
    """The user to erase."""


class TuningParams(Params):
    pass


class Items(Answer):
    items: list[str]
    """Item ids, best first."""
    scores: list[float]
    """One for each item; higher is better. They compare only within one list."""
    source: Literal["model", "recent", "popular"]
    """What answered: the model from what it has learned, the model from `recent` alone, or popularity."""


class UserItems(Items):
    user: str
    """Whose list this is, after the event."""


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
    Route("GET", "/similar", "similar", SimilarParams, Items, "Find items like another"),
    Route("GET", "/tuning", "tuning", TuningParams, IsgdTuning, "Show the search for ISGD's settings"),
    Route("DELETE", "/users/{id}", "erase", EraseParams, None, "Erase a user from the model"),
)
