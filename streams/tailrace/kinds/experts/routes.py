"""What an `experts` pipeline is asked, and what it answers."""

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, ConfigDict, Field, model_validator

from tailrace.core.fields import MAX_ID_LENGTH
from tailrace.kinds.experts.settings import MAX_LEVELS
from tailrace.sdk.routes import Answer, Params, Route


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str | int) else value


Names = Annotated[
    list[Annotated[str, Field(min_length=1, max_length=MAX_ID_LENGTH)]],
    Field(max_length=100),
    BeforeValidator(_as_list),
]
AreaName = Annotated[str, Field(pattern=r"^[0-9]{1,18}(-[0-9]{1,18}){0,7}$")]


class _Params(Params):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _null_is_absent(cls, given: Any) -> Any:
        return {key: value for key, value in given.items() if value is not None} if isinstance(given, dict) else given


class AreasParams(_Params):
    parent: AreaName | None = None
    """The id or path of the area to look inside. Leave it out for the top."""
    depth: int = Field(2, ge=1, le=MAX_LEVELS)
    """How many levels to go down."""
    n: int = Field(60, ge=1, le=2000)
    """How many areas to give. The largest are chosen."""
    top: int = Field(5, ge=0, le=10)
    """How many authors, keywords and subjects to give for each."""


class ProfileParams(_Params):
    author: Names = Field(default_factory=list)
    """An author. Repeat it for a group."""
    keywords: Names = Field(default_factory=list)
    """An outsider's keyword. Repeat it for each time that they used one."""
    n: int = Field(100, ge=1, le=2000)
    """How many areas to give on each level."""

    @model_validator(mode="after")
    def _names_someone(self) -> Self:
        if not self.author and not self.keywords:
            raise ValueError("give an `author` or `keywords`")
        return self


class ExpertsParams(_Params):
    keywords: Names = Field(default_factory=list)
    """What the work is about."""
    text: str = Field("", max_length=20_000)
    """Free text, such as a title and abstract. It may come with `keywords`."""
    area: AreaName | None = None
    """An area's id or path, in place of `keywords` and `text`."""
    n: int = Field(10, ge=1, le=500)
    """How many people to name."""
    exclude: Names = Field(default_factory=list)
    """People not to name."""
    exclude_coauthors_of: Names = Field(default_factory=list)
    """People not to name, nor anyone who shares a publication with them."""
    evidence: int = Field(3, ge=0, le=20)
    """How many supporting publications to give with each name."""

    @model_validator(mode="after")
    def _asks_one_way(self) -> Self:
        if bool(self.keywords or self.text.strip()) == (self.area is not None):
            raise ValueError("give `keywords`, `text` or both, or else an `area`")
        return self


class Placement(Answer):
    """Where a publication was put on arrival. A refinement may move it later."""

    id: str
    area: str
    """The path of its area on the lowest level, as in `5-12-40-97`."""
    name: str
    """That area's name."""


class AreaSummary(Answer):
    id: int
    path: str
    """The ids from the top level down to this area, as in `5-12`."""
    level: int
    """1 at the top."""
    name: str
    publications: int


class Ranked(Answer):
    name: str
    score: float
    """Its PageRank in the area."""


class RankedArea(AreaSummary):
    authors: list[Ranked]
    keywords: list[Ranked]
    subjects: list[Ranked]


class Areas(Answer):
    areas: list[RankedArea]
    """Largest first, each followed by those inside it."""
    more: bool
    """Whether `n` left some out."""


class Share(AreaSummary):
    share: float


class Level(Answer):
    level: int
    areas: list[Share]
    """Largest share first."""
    rest: float
    """The share of the areas that `n` left out. With it, the shares sum to 1."""


class Profile(Answer):
    levels: list[Level]
    matched: dict[str, str]
    """The known keyword that stood for each one given."""
    unknown: list[str]
    """The authors and keywords that were left out."""


class Evidence(Answer):
    id: str
    title: str
    time: str
    """In ISO 8601."""


class Expert(Answer):
    author: str
    score: float
    """Comparable within one answer."""
    publications: int
    """How many they have in all."""
    evidence: list[Evidence]
    """Their publications that match best."""


class Experts(Answer):
    experts: list[Expert]
    """Best first. Only people with a matching publication are named."""
    matched: list[str]
    """The known keywords and words that were searched for, weightiest first."""
    unknown: list[str]
    """The people to exclude who have no publication here. Check their spelling."""


ROUTES = (
    Route("GET", "/areas", "areas", AreasParams, Areas, "The areas, with their leading authors and keywords"),
    Route("GET", "/profile", "profile", ProfileParams, Profile, "How a person's or group's work is spread over areas"),
    Route("POST", "/experts", "experts", ExpertsParams, Experts, "Who knows most about keywords, a text or an area"),
)
