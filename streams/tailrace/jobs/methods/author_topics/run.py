"""Fits the topics, sets them beside flat ones on held-out texts, and says who writes about what."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from tailrace.jobs import plots
from tailrace.jobs.context import Context
from tailrace.jobs.documents import read_words
from tailrace.jobs.errors import JobError
from tailrace.jobs.methods.author_topics import Options
from tailrace.jobs.methods.author_topics.reading import read_texts
from tailrace.jobs.result import Headline, Result
from tailrace.offline.topics import AuthorTopics
from tailrace.offline.topics.kernels import Floats

_FLAT, _FLOOR = "flat topics", "word frequencies"
_MOST_HELD_OUT, _BATCHES = 2000, 20
_TOPICS_EACH = 3
_LEAST_EXCESS = 1.1


def run(context: Context, options: Options) -> Result:
    texts = read_texts(context.data, options)
    settings = options.model_dump(include={"max_topics", "smoothing", "sweeps", "min_documents"})
    blank = AuthorTopics(**settings, stop_words=read_words(options.stop_words), random_state=options.seed)
    order = np.random.default_rng(options.seed).permutation(len(texts))
    test, train = (texts.iloc[np.sort(rows)] for rows in np.split(order, [min(len(texts) // 5, _MOST_HELD_OUT)]))
    known = " and ".join(
        name for name, column in (("sections", "section"), ("authors", "authors")) if any(texts[column])
    )
    if not known:
        context.warn("there are no sections or authors, so the topics are flat; see --section and --authors")
    rivals = {f"topics with {known}": True} if known else {}
    rivals[_FLAT] = False
    tasks = [(texts, True), *((train, structured) for structured in rivals.values())]
    model, *fitted = context.map(partial(_fit, blank), tasks, "Finding topics")
    # A flat model knows no section or author, and so takes no notice of them.
    scores = {name: each.complete(test["text"], **_places(test)) for name, each in zip(rivals, fitted, strict=True)}
    headline = _headline(scores)
    if (count := len(model.shares_)) >= 0.9 * options.max_topics:
        context.warn(f"{count} of {options.max_topics} topics were kept, so a higher --max-topics may find more")

    mixes = model.transform(texts["text"], **_places(texts))
    # Every share that is reported is a mean over texts, so the topics are numbered by that too.
    by_size = np.argsort(-mixes.mean(axis=0), kind="stable")
    mixes, top_words = mixes[:, by_size], model.top_words()
    shares, words = mixes.mean(axis=0), [top_words[topic] for topic in by_size]
    labels = [f"{number}: {' '.join(each[:4])}" for number, each in enumerate(words, 1)]
    within = _members([" / ".join(path[: end + 1]) for end in range(len(path))] for path in texts["section"])
    written = _members(texts["authors"])
    sections, authors = _profiles("section", within, mixes, labels), _profiles("author", written, mixes, labels)
    topics = pd.DataFrame({"topic": range(1, count + 1), "share": shares, "words": map(" ".join, words)})
    topics["typical_text"] = texts["id"].to_numpy()[mixes.argmax(axis=0)]
    tables = {"topics": topics, "sections": sections, "authors": authors[:600]}
    figures = [plots.bars("The largest topics", dict(zip(labels[:20], shares, strict=False)), "mean share of a text")]
    if within:
        figures.append(_plot_sections(within, mixes, labels))
    own = {" / ".join(path): mix[by_size] for path, mix in model.section_mixes_.items() if path}
    files = {
        "texts.csv": _mix_table("id", texts["id"], mixes),
        "all_authors.csv": authors,
        "section_mixes.csv": _mix_table("section", own, list(own.values())),
        "author_mixes.csv": _mix_table(
            "author", model.author_mixes_, [mix[by_size] for mix in model.author_mixes_.values()]
        ),
    }
    lines = [f"Found {count} topic{'s' * (count > 1)} in {len(texts):,} texts. The largest:"]
    lines += [f"  {' '.join(each[:7])} ({share:.0%})" for each, share in zip(words[:5], shares, strict=False)]
    lines += _examples("sections", sections) + _examples("authors", authors)
    return Result(
        summary="\n".join([*lines, headline.advice()]),
        headline=headline,
        figures=figures,
        tables={name: table for name, table in tables.items() if len(table)},
        files={name: table for name, table in files.items() if len(table)},
        details={"topics": count, "vocabulary": len(model.vocabulary_)},
        notes=[
            "Perplexity is the number of equally likely words that a model's guess amounts to, so lower is better.",
            "Real texts have no true number of topics. A higher --smoothing gives fewer, broader ones.",
        ],
    )


def _places(texts: pd.DataFrame) -> dict[str, Any]:
    return {"sections": texts["section"].tolist(), "authors": texts["authors"].tolist()}


def _fit(blank: AuthorTopics, task: tuple[pd.DataFrame, bool]) -> AuthorTopics:
    texts, structured = task
    model: AuthorTopics = clone(blank).fit(texts["text"], **(_places(texts) if structured else {}))
    return model


def _headline(scores: Mapping[str, Floats]) -> Headline:
    counts, _, by_frequency = scores[_FLAT].T
    if not len(scored := np.flatnonzero(counts)):
        raise JobError("the held-out texts share no word with the others; give more texts, or lower --min-documents")
    likelihoods = {name: each[:, 1] for name, each in scores.items()} | {_FLOOR: by_frequency}
    batches = np.array_split(scored, min(_BATCHES, len(scored)))
    return Headline(
        "perplexity",
        {name: float(np.exp(-each.sum() / counts.sum())) for name, each in likelihoods.items()},
        f"the second halves of {len(scored):,} held-out texts, predicted from their first halves",
        higher_is_better=False,
        by_fold={
            name: [float(np.exp(-each[rows].sum() / counts[rows].sum())) for rows in batches]
            for name, each in likelihoods.items()
        },
        floor=_FLOOR,
    )


def _members(names_by_text: Iterable[Iterable[str]]) -> dict[str, list[int]]:
    """List the texts of each name, the name with the most first."""
    members = defaultdict(list)
    for row, names in enumerate(names_by_text):
        for name in names:
            members[name].append(row)
    return dict(sorted(members.items(), key=lambda item: (-len(item[1]), item[0])))


def _profiles(kind: str, members: Mapping[str, list[int]], mixes: Floats, labels: list[str]) -> pd.DataFrame:
    """Give the topics that set each name apart: both large in its texts, and larger than elsewhere."""
    usual, rows = mixes.mean(axis=0), []
    for name, texts in members.items():
        shares = mixes[texts].mean(axis=0)
        times = shares / usual
        surprise = np.where(times >= _LEAST_EXCESS, shares * np.log(times) - (shares - usual), 0)
        ranked = np.argsort(-surprise, kind="stable")[:_TOPICS_EACH]
        chosen = [topic for topic in ranked if times[topic] >= _LEAST_EXCESS] or [shares.argmax()]
        rows += [(name, len(texts), labels[topic], shares[topic], times[topic]) for topic in chosen]
    return pd.DataFrame(rows, columns=[kind, "texts", "topic", "share", "times_usual"])


def _examples(kind: str, profiles: pd.DataFrame) -> list[str]:
    first = profiles.drop_duplicates(profiles.columns[0])[:4].itertuples(index=False)
    lines = [
        f"  {name}: {topic.partition(': ')[2]} ({share:.0%}, {times:.1f} times the usual)"
        for name, _, topic, share, times in first
    ]
    return [f"What marks out the {kind} with the most texts:", *lines] if lines else []


def _mix_table(kind: str, names: Iterable[str], mixes: Any) -> pd.DataFrame:
    table = pd.DataFrame(np.round(mixes, 4)).rename(columns=lambda topic: f"topic_{topic + 1}")
    return pd.concat([pd.DataFrame({kind: list(names)}), table], axis=1)


def _plot_sections(within: Mapping[str, list[int]], mixes: Floats, labels: list[str]) -> Any:
    names = sorted(list(within)[:30])
    shares = np.array([mixes[within[name]].mean(axis=0) for name in names])
    varied = np.sort(np.argsort(-np.sqrt(shares).std(axis=0), kind="stable")[:20])
    title = "Shares of the topics that differ most between the largest sections"
    plot = plots.heatmap(title, shares[:, varied].T, [labels[topic] for topic in varied], names)
    return plot.update_layout(height=250 + 22 * len(varied))
