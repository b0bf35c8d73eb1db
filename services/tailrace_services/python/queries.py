"""A method for each route of Tailrace's own kinds. An argument that is left out takes the node's default."""

from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Any, Literal, TypedDict, TypeVar, Unpack, overload
from urllib.parse import quote

from msgspec import Raw
from pydantic import BaseModel

from tailrace.core.fields import to_id
from tailrace.kinds.experts.answers import Areas, Assignments, Authors, Experts, Profile, Publications
from tailrace.kinds.predict.answers import Asked, Comparison, Tuning
from tailrace.kinds.recommend.experiment_routes import ExperimentResults, Recommenders
from tailrace.kinds.recommend.routes import IsgdTuning, Items, RankedItems, Visit
from tailrace.kinds.words.api import Changes, Contexts, Emerging, Neighbours, Series
from tailrace_services.python.nodes import Nodes
from tailrace_services.python.rows import Rows, encode, is_series, lines_of

Id = str | int
Ids = Sequence[Id]
_Answer = TypeVar("_Answer", bound=BaseModel)
_SLOW_SECONDS = 35
_PREDICTED_AT_ONCE = 1000


class Levers(TypedDict, total=False):
    boost: Sequence[str]
    boost_tag: Sequence[str]
    pin: Sequence[str]
    pin_tag: Sequence[str]
    max_per_tag: int
    explain: bool
    model: str


class ListOptions(Levers, total=False):
    offset: int
    exclude: Ids
    tag: Sequence[str]
    any_tag: Sequence[str]
    no_tag: Sequence[str]


class RecommendationOptions(ListOptions, total=False):
    recent: Ids
    basket: Ids
    visit: Visit
    explore: float


class RankOptions(Levers, total=False):
    recent: Ids
    visit: Visit


class Conflicts(TypedDict, total=False):
    exclude: Ids
    conflict_years: float
    evidence: int


class ExpertsOptions(Conflicts, total=False):
    keywords: Sequence[str]
    area: str
    exclude_coauthors_of: Ids
    exclude_colleagues_of: Ids
    exclude_affiliations: Sequence[str]


class AssignmentOptions(Conflicts, total=False):
    per_submission: int
    max_load: int
    reviewers: Ids
    exclude_colleagues: bool


def _as_sent(value: Any) -> Any:
    """A column of ids with a gap holds floats, and an event's 17850.0 is the id 17850."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, list | tuple | set):
        return [_as_sent(each) for each in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _given(arguments: Mapping[str, Any]) -> dict[str, Any]:
    return {name: _as_sent(value) for name, value in arguments.items() if value is not None}


def segment(value: Id, name: str = "id") -> str:
    """An id may hold any character, and `..` would climb the path."""
    return quote(to_id(_as_sent(value), name), safe="").replace(".", "%2E")


class Queries:
    """A command returns the node's warning, if it has one."""

    def __init__(self, nodes: Nodes, name: str, by: Id | None) -> None:
        self.name = name
        self._nodes = nodes
        self._path = f"pipelines/{segment(name)}"
        self._by = by
        self._kind: str | None = None

    def request(self, method: str, path: str, body: Any = None, /, **query: Any) -> Any:
        """Call any route of the pipeline, such as one of your own kind's, and return its JSON."""
        content = None if body is None else encode(body)
        slow = _SLOW_SECONDS if path == "assignments" else 0
        address, query = f"{self._path}/{path.lstrip('/')}", _given({"by": self._by, **query})
        return self._nodes.request(method, address, query, content, at_least=slow).json()

    def _get(self, answer: type[_Answer], path: str, /, **query: Any) -> _Answer:
        return answer.model_validate(self.request("GET", path, **query))

    def _post(self, answer: type[_Answer], path: str, /, **body: Any) -> _Answer:
        return answer.model_validate(self.request("POST", path, _given(body)))

    def _command(self, method: str, path: str, body: Any = None) -> str | None:
        warning: str | None = self.request(method, path, body and _given(body)).get("warning")
        return warning

    def _is(self, kind: str) -> bool:
        self._kind = self._kind or self._nodes.request("GET", self._path, {}).json()["kind"]
        return self._kind == kind

    def recommendations(
        self, user: Id | None = None, n: int | None = None, **options: Unpack[RecommendationOptions]
    ) -> Items:
        return self._get(Items, "recommendations", user=user, n=n, **options)

    def similar(self, item: Id, n: int | None = None, **options: Unpack[ListOptions]) -> Items:
        return self._get(Items, "similar", item=item, n=n, **options)

    def rank(self, items: Ids, user: Id | None = None, **options: Unpack[RankOptions]) -> RankedItems:
        return self._post(RankedItems, "rank", items=items, user=user, **options)

    def experiment(self) -> ExperimentResults:
        return self._get(ExperimentResults, "experiment")

    def erase(self, id: Id) -> str | None:
        """Erase a user from a recommender, or a document from a pipeline of words."""
        return self._command("DELETE", f"{'documents' if self._is('words') else 'users'}/{segment(id)}")

    @overload
    def predict(self, features: Mapping[str, Any], model: str | None = None, explain: bool = False) -> Asked: ...

    @overload
    def predict(self, features: Rows, model: str | None = None, explain: bool = False) -> list[Asked]: ...

    def predict(self, features: Rows, model: str | None = None, explain: bool = False) -> Asked | list[Asked]:
        """Predict for one event, or for each of many rows."""
        if isinstance(features, Mapping) or is_series(features):
            return self.predict([features], model, explain)[0]
        rows, answers = map(Raw, lines_of(features)), []
        while some := [*islice(rows, _PREDICTED_AT_ONCE)]:
            answers += self.request("POST", "predict", some, model=model, explain=explain)
        return [Asked.model_validate(each) for each in answers]

    def models(self, importance: bool | None = None) -> Comparison | Recommenders:
        found = self.request("GET", "models", importance=importance)
        return Comparison.model_validate(found) if self._is("predict") else Recommenders.model_validate(found)

    def tuning(self, model: str | None = None) -> Tuning | IsgdTuning:
        found = self.request("GET", "tuning", model=model)
        return Tuning.model_validate(found) if self._is("predict") else IsgdTuning.model_validate(found)

    def promote(self, model: str) -> str | None:
        return self._command("POST", f"models/{segment(model, 'model')}/promote")

    def emerging(
        self, period: str | None = None, n: int | None = None, sort: Literal["time", "score"] | None = None
    ) -> Emerging:
        return self._get(Emerging, "emerging", period=period, n=n, sort=sort)

    def changes(self, period: str | None = None, n: int | None = None) -> Changes:
        return self._get(Changes, "changes", period=period, n=n)

    def neighbours(
        self, word: str, period: str | None = None, n: int | None = None, since: str | None = None
    ) -> Neighbours:
        return self._get(Neighbours, "neighbours", word=word, period=period, n=n, since=since)

    def series(self, word: str) -> Series:
        return self._get(Series, "series", word=word)

    def contexts(self, word: str, period: str | None = None) -> Contexts:
        return self._get(Contexts, "contexts", word=word, period=period)

    def experts(self, text: str | None = None, n: int | None = None, **options: Unpack[ExpertsOptions]) -> Experts:
        return self._post(Experts, "experts", text=text, n=n, **options)

    def assignments(self, submissions: Rows, **options: Unpack[AssignmentOptions]) -> Assignments:
        return self._post(Assignments, "assignments", submissions=[*map(Raw, lines_of(submissions))], **options)

    def areas(
        self, parent: str | None = None, depth: int | None = None, n: int | None = None, top: int | None = None
    ) -> Areas:
        return self._get(Areas, "areas", parent=parent, depth=depth, n=n, top=top)

    def profile(
        self, author: Id | Ids | None = None, keywords: Sequence[str] | None = None, n: int | None = None
    ) -> Profile:
        return self._get(Profile, "profile", author=author, keywords=keywords, n=n)

    def authors(self, q: str, n: int | None = None) -> Authors:
        return self._get(Authors, "authors", q=q, n=n)

    def publications(self, author: Id, n: int | None = None, offset: int | None = None) -> Publications:
        return self._get(Publications, "publications", author=author, n=n, offset=offset)

    def merge(self, aliases: Ids, author: Id) -> str | None:
        return self._command("POST", "authors/merge", {"aliases": aliases, "author": author})

    def unmerge(self, aliases: Ids) -> str | None:
        return self._command("POST", "authors/unmerge", {"aliases": aliases})
