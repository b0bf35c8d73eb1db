"""Runs `keyphrases`."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import pandas as pd
from plotly import graph_objects as go

from tailrace.jobs import plots
from tailrace.jobs.context import Context
from tailrace.jobs.documents import read_documents, read_words
from tailrace.jobs.errors import JobError
from tailrace.jobs.methods.keyphrases import Options
from tailrace.jobs.result import Headline, Result
from tailrace.offline.text.keyphrases import Keyphrase, KeyphraseExtractor
from tailrace.offline.text.words import spans, without_markup, words

_RERANKED = "reranked by tf-idf"
_BIGRAM = "top tf-idf bigram"
_HALVED_DOCUMENTS = 500
Orders = dict[str, list[str]]


def run(context: Context, options: Options) -> Result:
    data = context.data
    data.require_rows(2, "telling rare words from common ones")
    ids, texts = read_documents(data, options)
    texts = list(map(without_markup, texts))
    if options.own_order and options.candidates:
        raise JobError("--own-order is for one --extractor, and cannot be used with --candidates")
    given = {name: [list(map(_normal, each)) for each in data.lists(name)] for name in data.select(options.candidates)}
    gold = [set(map(_normal, each)) - {""} for each in data.lists(options.gold)] if options.gold else None
    if gold is not None and not any(gold):
        raise JobError(f"{data.name} has no phrases in {options.gold!r}")
    stop_words = read_words(options.stop_words)
    with context.terminal.progress("Counting", None):
        model = KeyphraseExtractor(
            _extractors(options), options.top, options.alpha, options.window, stop_words, options.own_order
        )
        # Salience is also set beside the paper's method.
        rivals = ["bigram", "textrank"] if set(model.extractors) == {"salience"} and not given else ["bigram"]
        baseline = KeyphraseExtractor(rivals, options.top, stop_words=stop_words)
        extract = partial(_extract, model.fit(texts), baseline.fit(texts), given)
    found, orders = [], []
    for row in context.steps(range(len(texts)), "Extracting"):
        ranked, order = extract(row, texts[row])
        found.append(ranked)
        orders.append(order)
    if not any(found):
        raise JobError(f"No phrase was found in {data.name}; for a language other than English, use --extractor rake")
    common = _commonest(found)
    figures = [plots.bars("The commonest key phrases", dict(common.to_numpy()[:15, :2].tolist()), "documents")]
    tables = {"phrases": common}
    if gold is None:
        headline = _recurrence(extract, texts, options.seed)
    else:
        tables["quality"] = quality = _quality(orders, gold, options.top)
        headline = _first_phrase(orders, gold)
        figures.append(_plot_precision(quality))
    rows = [(name, rank, *each) for name, ranked in zip(ids, found, strict=True) for rank, each in enumerate(ranked, 1)]
    commonest = [f"{phrase} ({count:,})" for phrase, count, _ in common.to_numpy()[:5]]
    return Result(
        summary=f"Key phrases of {' and '.join(data.select(options.text))}, for {sum(map(bool, found)):,} of"
        f" {len(texts):,} documents. The commonest, with their documents: {', '.join(commonest)}."
        + _advice(headline, model, options),
        headline=headline,
        figures=figures,
        tables=tables,
        files={"keyphrases.csv": pd.DataFrame(rows, columns=["id", "rank", "phrase", "score"])},
        notes=[] if gold else ["With no --gold, the figure only says whether a phrase is on its document's subject."],
    )


def _advice(headline: Headline, model: KeyphraseExtractor, options: Options) -> str:
    """Say which flags give the best order, if this run's is not that."""
    flags = {f"{name}'s own order": f"--extractor {name} --own-order" for name in (*model.extractors, "textrank")}
    flags |= {_RERANKED: "--extractor textrank", _BIGRAM: "--extractor bigram"}
    own, leaders = next(iter(headline.scores)), headline.leaders()
    other = flags.get(leaders[0]) if leaders[0] != own else None
    if options.gold:
        return f"\nAgainst {options.gold}: {headline.advice()}" + (f" To get it, run with {other}." if other else "")
    if own != "salience":
        return ""
    ahead = f" A rough check on these texts favours {other}." if own not in leaders else ""
    return (
        f"\nThe extractor, salience, was fitted on scientific abstracts.{ahead}"
        " To learn which to use, give the right phrases of some documents with --gold."
    )


def _normal(phrase: object) -> str:
    return " ".join(words(str(phrase)))


def _extractors(options: Options) -> Sequence[str]:
    if options.extractor or options.candidates:
        return options.extractor
    return ["salience" if (options.alpha, options.window) == (Options().alpha, Options().window) else "textrank"]


def _extract(
    model: KeyphraseExtractor, baseline: KeyphraseExtractor, given: dict[str, list[list[str]]], row: int, text: str
) -> tuple[list[Keyphrase], Orders]:
    """Give the best phrases, and the first of every order that is compared."""
    others = baseline.propose(text)
    bigrams = others.pop("bigram")
    if model.reranks or given:
        proposals = _named(model.propose(text)) | {f"the order of {name}": lists[row] for name, lists in given.items()}
        ranked = model.rank(text, proposals.values())
        orders = {_RERANKED: [each.phrase for each in ranked]} | proposals
    else:
        [ranked], name = model.transform([text]), model.extractors[0]
        orders = {} if name in ("salience", "bigram") else _named({name: [each.phrase for each in ranked]})
        if others:
            reranked = baseline.rank(text, others.values())
            orders = {"salience": [each.phrase for each in ranked], _RERANKED: [each.phrase for each in reranked]}
    orders |= _named(others) | {_BIGRAM: bigrams}
    return ranked, {name: list(dict.fromkeys(each))[: model.top] for name, each in orders.items()}


def _named(proposals: Orders) -> Orders:
    return {f"{name}'s own order": each for name, each in proposals.items()}


def _first_phrase(orders: list[Orders], gold: list[set[str]]) -> Headline:
    scored = [(order, right) for order, right in zip(orders, gold, strict=True) if right]
    hits = {name: [float(bool(right & {*order[name][:1]})) for order, right in scored] for name in orders[0]}
    return _mean_of("precision of the first phrase", hits, f"exact matches in {len(scored):,} documents")


def _mean_of(metric: str, by_document: dict[str, list[float]], measured: str) -> Headline:
    scores = {name: float(np.mean(each)) for name, each in by_document.items()}
    return Headline(metric, scores, measured, by_fold=by_document)


def _commonest(found: list[list[Keyphrase]]) -> pd.DataFrame:
    counts = Counter(each.phrase for ranked in found for each in ranked)
    firsts = Counter(ranked[0].phrase for ranked in found if ranked)
    rows = [(phrase, count, firsts[phrase]) for phrase, count in counts.most_common(200)]
    return pd.DataFrame(rows, columns=["phrase", "documents", "first_in"])


def _quality(orders: list[Orders], gold: list[set[str]], top: int) -> pd.DataFrame:
    """Average precision, recall and F1 over documents, for each length of list."""
    scored = [(order, right) for order, right in zip(orders, gold, strict=True) if right]
    wanted = np.array([[len(right)] for _, right in scored])
    lengths = np.arange(1, top + 1)
    tables = []
    for name in orders[0]:
        hits = np.zeros((len(scored), top))
        for row, (order, right) in enumerate(scored):
            hits[row, : len(order[name])] = [phrase in right for phrase in order[name]]
        hits = hits.cumsum(axis=1)
        shown = np.clip([[len(order[name])] for order, _ in scored], 1, lengths)
        measures = {"precision": hits / shown, "recall": hits / wanted, "f1": 2 * hits / (shown + wanted)}
        means = {measure: values.mean(axis=0) for measure, values in measures.items()}
        tables.append(pd.DataFrame({"method": name, "phrases": lengths, **means}))
    return pd.concat(tables)


def _recurrence(extract: Callable[[int, str], tuple[list[Keyphrase], Orders]], texts: list[str], seed: int) -> Headline:
    """Extract from the first half of a document, and look for the first phrase's words in the second."""
    rows = np.random.default_rng(seed).permutation([row for row, text in enumerate(texts) if words(text)])
    shares: dict[str, list[float]] = {}
    for row in rows[:_HALVED_DOCUMENTS]:
        places = spans(texts[row])
        middle = places[len(places) // 2][0]
        later = set(words(texts[row][middle:]))
        _, orders = extract(row, texts[row][:middle])
        for name, phrases in orders.items():
            first = words(phrases[0]) if phrases else []
            shares.setdefault(name, []).append(sum(word in later for word in first) / max(1, len(first)))
    measured = f"extracting from the first half of {min(len(rows), _HALVED_DOCUMENTS):,} documents"
    return _mean_of("share of the first phrase's words that recur in the second half", shares, measured)


def _plot_precision(quality: pd.DataFrame) -> go.Figure:
    series = {str(name): (each["phrases"], each["precision"]) for name, each in quality.groupby("method", sort=False)}
    figure = plots.lines("Precision by the length of the list", series, "phrases", "precision")
    return figure.update_traces(mode="lines+markers").update_yaxes(rangemode="tozero")
