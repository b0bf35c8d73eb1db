"""Runs `trends`."""

import re
from typing import Any

import numpy as np
import pandas as pd
from plotly import graph_objects as go
from sklearn.base import clone

from tailrace.jobs import plots
from tailrace.jobs.context import Context
from tailrace.jobs.data import Data
from tailrace.jobs.errors import JobError, at_most
from tailrace.jobs.methods.trends import Options
from tailrace.jobs.result import Headline, Result
from tailrace.offline.text.words import fold
from tailrace.offline.trends import TopicTrends

_HASHTAG = re.compile(r"(?<![\w/&])#(\w*[^\W\d]\w*)")
_LINK = re.compile(r"https?://\S*[^\s.,;:!?)\]\"']")
_UNITS = {"hour": "h", "day": "D", "month": "M", "year": "Y"}
_USUAL_PERIODS, _MOST_PERIODS = 60, 1000
_FEWEST_USERS = 5


def run(context: Context, options: Options) -> Result:
    posts = _read_posts(context.data.complete(options.user), options)
    periods = _periods(posts, options.period) if "time" in posts else None
    settings = options.model_dump(include=set(TopicTrends().get_params()))
    settings["tag"] = _tag(options.tag) if options.tag else None
    model = TopicTrends(**settings).fit(posts)
    users, tags = model.users_, model.tags_
    tables = {"tags": tags, "users": users[:200], "links": model.links_[:200]}
    figures = [plots.bars("The most influential users", dict(users.to_numpy()[:15, :2].tolist()), "score")]
    if model.tag is not None and len(tags) > 1:
        figures.insert(
            0, plots.bars(f"Tags related to {model.tag}", dict(tags.to_numpy()[1:, :2].tolist()), "similarity")
        )
    if periods is not None and periods.nunique() > 1:
        tables["periods"] = _by_period(context, model, posts, periods)
        figures.append(_plot_periods(tags["tag"].tolist(), posts, periods))
    named = {"tags": tags["tag"][:10], "users": users["user"][:5], "links": model.links_["link"][:3]}
    lines = [f"  {kind}: {', '.join(names)}" for kind, names in named.items() if len(names)]
    return Result(
        summary="\n".join([f"The topic has {model.in_topic_.sum():,} of {len(posts):,} posts.", *lines]),
        headline=_forecast(model, posts, periods),
        figures=figures,
        tables={name: table for name, table in tables.items() if len(table)},
        files={"all_users.csv": users, "all_links.csv": model.links_},
        notes=["A score is a share of the topic's reactions and followers. It does not show who persuaded anyone."],
    )


def _tag(written: object) -> str:
    return fold(str(written)).lstrip("#")


def _read_posts(data: Data, options: Options) -> pd.DataFrame:
    def column(option: str) -> str | None:
        name: str = getattr(options, option)
        return data.resolve(name) if data.has(name) or option in options.model_fields_set else None

    def lists(option: str, pattern: re.Pattern[str]) -> list[list[Any]]:
        if name := column(option):
            return data.lists(name)
        texts = data.texts(name) if (name := column("text")) else [""] * len(data)
        return [pattern.findall(text) for text in texts]

    data.require_rows(2)
    tags = [[tag for tag in map(_tag, each) if tag] for each in lists("tags", _HASHTAG)]
    if options.tag and not any(tags):
        raise JobError(f"{data.name} has no tags; name their column with --tags, or one with hashtags with --text")
    links = [[str(link) for link in each if link is not None] for each in lists("links", _LINK)]
    posts = pd.DataFrame({"user": data.ids(options.user), "tags": tags, "links": links})
    for option in ("likes", "reposts", "followers"):
        counts = np.nan_to_num(data.numbers(name, missing=True)) if (name := column(option)) else np.zeros(len(data))
        if counts.min() < 0:
            raise data.error(int(counts.argmin()), f"{name}: is negative")
        posts[option] = counts
    if not posts[["likes", "reposts", "followers"]].to_numpy().any():
        data.warn("there are no likes, reposts or followers, so users and links are ranked by their posts")
    if name := column("time") or (options.period and options.time):
        posts["time"] = data.times(name)
    return posts


def _periods(posts: pd.DataFrame, period: str | None) -> "pd.Series[str]":
    times = posts["time"].to_numpy().astype("datetime64[ms]")
    for unit in [_UNITS[period]] if period else _UNITS.values():
        starts = times.astype(f"datetime64[{unit}]")
        if (count := len(np.unique(starts))) <= _USUAL_PERIODS:
            break
    at_most(count, _MOST_PERIODS, "periods", "choose a longer --period")
    return pd.Series(starts.astype(str))


def _refit(model: TopicTrends, posts: pd.DataFrame) -> TopicTrends | None:
    """Find the topic afresh in some of the posts, if it is there."""
    if posts.empty or (model.tag is not None and not any(model.tag in tags for tags in posts["tags"])):
        return None
    fitted: TopicTrends = clone(model).fit(posts)
    return fitted


def _by_period(context: Context, model: TopicTrends, posts: pd.DataFrame, periods: "pd.Series[str]") -> pd.DataFrame:
    rows = []
    for period, part in context.steps(list(posts.groupby(periods)), "Periods"):
        if found := _refit(model, part):
            tags, users = ", ".join(found.tags_["tag"][:6]), ", ".join(found.users_["user"][:3])
            rows.append((period, found.in_topic_.sum(), found.in_topic_.mean(), tags, users))
    return pd.DataFrame(rows, columns=["period", "posts", "share_of_posts", "tags", "users"])


def _forecast(model: TopicTrends, posts: pd.DataFrame, periods: "pd.Series[str] | None") -> Headline:
    """Score users on the earlier posts, and see how that orders the reactions that they get later."""
    early, boundary = np.arange(len(posts)) < len(posts) // 2, "the middle row"
    if periods is not None and periods.nunique() > 1:
        before = periods.value_counts().sort_index().cumsum().shift().dropna()
        boundary = str((before - len(posts) / 2).abs().idxmin())
        early = (periods < boundary).to_numpy()
    outcome = ["likes", "reposts"] if posts[["likes", "reposts"]].to_numpy().any() else ["posts"]
    metric = f"Spearman correlation with later {' and '.join(outcome)}"
    rivals = {"topic score": "score", "followers alone": "followers", "number of posts": "posts"}
    first, second = _refit(model, posts[early]), _refit(model, posts[~early])
    if first and second:
        later = second.users_.set_index("user")[outcome].sum(axis=1).rename("later")
        both = first.users_.set_index("user").join(later, how="inner")
        if len(both) >= _FEWEST_USERS:
            correlations = both.corr(method="spearman")["later"]
            scores = {name: float(correlations[column]) for name, column in rivals.items()}
            return Headline(
                metric, scores, f"{len(both):,} users who post on the topic both before and from {boundary}"
            )
    return Headline(metric, dict.fromkeys(rivals, np.nan), "too few users post on the topic both early and late")


def _plot_periods(tags: list[str], posts: pd.DataFrame, periods: "pd.Series[str]") -> go.Figure:
    uses = {tag: [tag in each for each in posts["tags"]] for tag in tags[:8]} or {"all posts": [True] * len(posts)}
    counts = pd.DataFrame(uses).groupby(periods).sum()
    series = {str(tag): (counts.index.tolist(), counts[tag]) for tag in counts}
    return plots.lines("Posts with each tag, in the periods that have any post", series, y="posts").update_xaxes(
        type="category"
    )
