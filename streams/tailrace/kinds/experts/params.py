"""What an `experts` pipeline is asked."""

from collections import Counter
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, ConfigDict, Field, PrivateAttr, model_validator

from tailrace.core.fields import MAX_ID_LENGTH
from tailrace.core.settings import in_words
from tailrace.kinds.experts.events import MAX_ABSTRACT_LENGTH, MAX_TITLE_LENGTH
from tailrace.kinds.experts.settings import MAX_LEVELS
from tailrace.sdk.routes import Params

MAX_SUBMISSIONS = 1000


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str | int) else value


Name = Annotated[str, Field(min_length=1, max_length=MAX_ID_LENGTH)]
Names = Annotated[list[Name], Field(max_length=100), BeforeValidator(_as_list)]
ManyNames = Annotated[list[Name], Field(max_length=1000), BeforeValidator(_as_list)]
AreaName = Annotated[
    str,
    Field(pattern=r"^[0-9]{1,18}(-[0-9]{1,18}){0,7}$"),
    in_words("expected an area's id, such as 12, or its path, such as 5-12"),
]
Years = Annotated[float, Field(gt=0, le=1000)]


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
    _vectors: dict[str, bytes] = PrivateAttr(default_factory=dict)

    @model_validator(mode="after")
    def _names_someone(self) -> Self:
        if not self.author and not self.keywords:
            raise ValueError("give an `author` or `keywords`")
        return self


class ExpertsParams(_Params):
    keywords: Names = Field(default_factory=list)
    """What the work is about."""
    text: str = Field("", max_length=MAX_ABSTRACT_LENGTH)
    """Free text, such as a title and abstract. It may come with `keywords`."""
    area: AreaName | None = None
    """An area's id or path, in place of `keywords` and `text`."""
    n: int = Field(10, ge=1, le=500)
    """How many people to name."""
    exclude: Names = Field(default_factory=list)
    """People not to name."""
    exclude_coauthors_of: Names = Field(default_factory=list)
    """People not to name, nor anyone who shares a publication with them."""
    exclude_colleagues_of: Names = Field(default_factory=list)
    """People not to name, nor anyone who shares an institution with them."""
    exclude_affiliations: Names = Field(default_factory=list)
    """Institutions whose people not to name."""
    conflict_years: Years | None = None
    """How many years back a shared publication or an affiliation counts. By default they all do."""
    evidence: int = Field(3, ge=0, le=20)
    """How many supporting publications to give with each name."""
    _vector: bytes = PrivateAttr(b"")

    @model_validator(mode="after")
    def _asks_one_way(self) -> Self:
        if bool(self.keywords or self.text.strip()) == (self.area is not None):
            raise ValueError("give `keywords`, `text` or both, or else an `area`")
        return self


class Submission(_Params):
    id: Name
    title: str = Field("", max_length=MAX_TITLE_LENGTH)
    abstract: str = Field("", max_length=MAX_ABSTRACT_LENGTH)
    text: str = Field("", max_length=MAX_ABSTRACT_LENGTH)
    """As in `POST /experts`, in place of a title and an abstract."""
    keywords: Names = Field(default_factory=list)
    authors: ManyNames = Field(default_factory=list)
    """Neither they nor their co-authors may review it."""
    affiliations: ManyNames = Field(default_factory=list)
    """Institutions whose people may not review it."""
    exclude: Names = Field(default_factory=list)
    """Others who may not review it."""
    _vector: bytes = PrivateAttr(b"")

    @property
    def prose(self) -> str:
        return f"{self.abstract}\n{self.text}".strip()

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if not (self.keywords or self.title.strip() or self.prose):
            raise ValueError("a submission needs a `title`, an `abstract`, `text` or `keywords`")
        return self


class AssignmentsParams(_Params):
    submissions: list[Submission] = Field(min_length=1, max_length=MAX_SUBMISSIONS)
    per_submission: int = Field(3, ge=1, le=10)
    """How many reviewers each submission needs."""
    max_load: int = Field(5, ge=1, le=MAX_SUBMISSIONS)
    """The most submissions that one person may be given."""
    reviewers: list[Name] | None = Field(None, max_length=10_000)
    """The ids of the people to choose from, such as a committee. By default anyone may be chosen."""
    exclude: Names = Field(default_factory=list)
    """People who may review nothing."""
    exclude_colleagues: bool = True
    """Whether sharing an institution with one of a submission's authors is a conflict."""
    conflict_years: Years | None = None
    """How many years back a shared publication or an affiliation counts. By default they all do."""
    evidence: int = Field(1, ge=0, le=5)
    """How many supporting publications to give with each name."""

    @model_validator(mode="after")
    def _ids_differ(self) -> Self:
        ((id, count),) = Counter(submission.id for submission in self.submissions).most_common(1)
        if count > 1:
            raise ValueError(f"{count} submissions have the id {id!r}")
        return self


class AuthorsParams(_Params):
    q: Name
    """An id, a name, or the beginnings of its words. Case, accents and the order of the words do not matter."""
    n: int = Field(10, ge=1, le=100)
    """How many people to give."""


class PublicationsParams(_Params):
    author: Name
    """A person's id, or one of their aliases."""
    n: int = Field(50, ge=1, le=1000)
    """How many publications to give."""
    offset: int = Field(0, ge=0, le=10_000_000)
    """How many to skip."""


class UnmergeParams(_Params):
    aliases: Annotated[Names, Field(min_length=1)]
    """Ids, as they are in events."""


class MergeParams(UnmergeParams):
    author: Name
    """The id that the person is to go by."""
