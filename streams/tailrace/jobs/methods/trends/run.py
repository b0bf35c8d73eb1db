"""Runs `trends`."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from plotly import graph_objects as go
from sklearn.base import clone

from tailrace.jobs import plots
from tailrace.jobs.context import Context
from tailrace.jobs.data import Data
from tailrace.jobs.errors import JobError, at_most
from tailrace.jobs.methods.trends import Options
from tailrace.jobs.methods.trends.posts import Mention, leads_nowhere, links_in, listed, tag_name, tags_in, whole
from tailrace.jobs.result import Headline, Result
from tailrace.offline.trends import TopicTrends

_UNITS = {"hour": "h", "day": "D", "month": "M", "year": "Y"}
_USUAL_PERIODS, _MOST_PERIODS = 60, 1000
_FEWEST_USERS = 5


def run(context: Context, options: Options) -> Result:
    posts = _read_posts(context.data.complete(options.user), options)
    periods = _periods(posts, options.period) if "time" in posts else None
    settings = options.model_dump(include=set(TopicTrends().get_params()))
    settings["tag"] = tag_name(options.tag) if options.tag else None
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
    return Result(
        summary=_summary(model, len(posts)),
        headline=_forecast(model, posts, periods),
        figures=figures,
        tables={name: table for name, table in tables.items() if len(table)},
        files={"all_users.csv": users, "all_links.csv": model.links_},
        notes=["A score is a share of the topic's reactions and followers. It does not show who persuaded anyone."],
    )


def _summary(model: TopicTrends, posts: int) -> str:
    tags, lines = model.tags_, []
    if model.tag is None:
        title = f"All {posts:,} posts are taken as one topic."
        named = {"Commonest tags": [f"{each.tag} ({each.posts:,})" for each in tags[:10].itertuples()]}
    else:
        title = f"The topic of {model.tag} has {model.in_topic_.sum():,} of {posts:,} posts."
        related = list(tags[1:10].itertuples())
        if model.used_together_:
            named = {
                "Related tags, and their posts with it": [f"{each.tag} ({each.with_the_tag:,})" for each in related]
            }
        else:
            named = {"Tags with the same users or links": [str(each.tag) for each in related]}
        lines = (
            [] if related or not model.related else [f"  No tag with {model.min_posts} or more posts is related to it."]
        )
    named |= {"Leading users": list(model.users_["user"][:5]), "Leading links": list(model.links_["link"][:3])}
    return "\n".join([title, *lines, *(f"  {kind}: {', '.join(names)}" for kind, names in named.items() if names)])


def _read_posts(data: Data, options: Options) -> pd.DataFrame:
    def column(option: str) -> str | None:
        name: str = getattr(options, option)
        return data.resolve(name) if data.has(name) or option in options.model_fields_set else None

    def mentions(
        option: str, name: Callable[[object], str], find: Callable[[str], list[Mention]]
    ) -> list[list[Mention]]:
        if lists := column(option):
            return [listed(each, name) for each in data.lists(lists)]
        return list(map(find, data.texts(texts) if (texts := column("text")) else [""] * len(data)))

    data.require_rows(2)
    tags, cut_tags = whole(mentions("tags", tag_name, tags_in))
    if options.tag and not any(tags):
        raise JobError(f"{data.name} has no tags; name their column with --tags, or one with hashtags with --text")
    links, cut_links = whole(mentions("links", str, links_in), leads_nowhere)
    if cut_tags or cut_links:
        data.warn(f"links and tags that seem cut off are left out: {cut_links:,} links and {cut_tags:,} tags")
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
