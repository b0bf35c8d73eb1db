"""Chooses the settings, and judges their vectors by what the choice did not use."""

from pathlib import Path

import pandas as pd
from gensim.models import KeyedVectors

from tailrace.jobs import plots
from tailrace.jobs.context import Context
from tailrace.jobs.documents import read_documents
from tailrace.jobs.errors import JobError, at_most
from tailrace.jobs.methods.embedding_settings import Options
from tailrace.jobs.options import DocumentOptions
from tailrace.jobs.result import Headline, Result
from tailrace.offline.embeddings import StableWord2Vec, measures
from tailrace.offline.embeddings.search import Settings
from tailrace.offline.text.words import fold, stop_list

_CHOSEN, _DEFAULTS = "the chosen settings", "gensim's defaults"
_FEWEST_FORMS, _FEWEST_PAIRS = 30, 5


def run(context: Context, options: Options) -> Result:
    texts = read_documents(context.data, DocumentOptions(text=options.text)).texts
    pairs = _read_pairs(context, options.pairs) if options.pairs else []
    model = StableWord2Vec(**options.model_dump(exclude={"text", "pairs", "seed"}), random_state=options.seed)
    with context.terminal.progress("Training", None):
        model.fit(texts)
    checks = _checks(context, model, pairs, options.seed)
    headline = checks[0]
    trials = pd.DataFrame(
        trial.settings._asdict()
        | {"stability": trial.stability.mean(), "closeness": trial.closeness.mean()}
        | {"undertrained": model.undertrained(trial), "chosen": trial.settings == model.settings_}
        for trial in model.trials_
    )
    settings = model.settings_._asdict() | {"min_count": options.min_count}
    call = ", ".join(f"{name}={value}" for name, value in settings.items())
    caveat = ", which were undertrained" if trials["undertrained"][0] else ""
    lines = [
        f"Chose {_describe(model.settings_)}: Word2Vec({call}).",
        f"Two samples of the text agree on {trials['stability'][trials['chosen']].item():.0%} of a word's ten nearest"
        f" neighbours, against {trials['stability'][0]:.0%} with {_DEFAULTS}{caveat}.",
        f"vectors.txt has {len(model.vectors_):,} words, trained on {model.words_:,} words of text.",
    ]
    if model.share_ < 1:
        lines[-1] += (
            f" That is a sample of {model.share_:.0%}. More text usually helps more than settings do, so for the best"
            " vectors raise --max-words."
        )
    files = {"vectors.txt": _word2vec_format(model.vectors_)}
    if headline.winner() == _DEFAULTS:
        files["default_vectors.txt"] = _word2vec_format(model.default_vectors_)
        lines.append(f"default_vectors.txt has those of {_DEFAULTS}.")
    stabilities = {
        _describe(trial.settings) + " (undertrained)" * model.undertrained(trial): float(trial.stability.mean())
        for trial in model.trials_
    }
    judged = [(each.metric, each.measured, *each.scores.values(), each.winner()) for each in checks]
    return Result(
        summary="\n".join([*lines, f"Judged on {headline.measured}, which the choice did not use:", headline.advice()]),
        headline=headline,
        figures=[plots.bars("Stability of the settings tried", stabilities, "share of neighbours in common")],
        tables={
            "trials": trials,
            "checks": pd.DataFrame(judged, columns=["measure", "on", "chosen", "defaults", "winner"]),
            "neighbours": _neighbours(model),
        },
        files=files,
        details={"settings": settings, "words": model.words_, "vocabulary": len(model.vectors_)},
        notes=["The settings suit this amount of text. With much more of it, a lower learning rate may do better."],
    )


def _describe(settings: Settings) -> str:
    return (
        f"{'skip-gram' if settings.sg else 'CBOW'}, {settings.vector_size} dimensions, window {settings.window},"
        f" rate {settings.alpha}, {settings.epochs} epoch{'s' * (settings.epochs > 1)}"
    )


def _read_pairs(context: Context, path: Path) -> list[tuple[str, str]]:
    data = context.read(path).complete("word", "related")
    data.require_rows(_FEWEST_PAIRS, "--pairs")
    at_most(len(data), 10_000, "pairs", "take a sample")
    return [(fold(a).strip(), fold(b).strip()) for a, b in zip(data.ids("word"), data.ids("related"), strict=True)]


def _checks(context: Context, model: StableWord2Vec, given: measures.Pairs, seed: int) -> list[Headline]:
    """Compare the two sets of vectors in each way that the input allows, the most telling first."""
    vocabulary = model.vectors_.key_to_index
    known = [(a, b) for a, b in given if a != b and a in vocabulary and b in vocabulary]
    if len(known) < len(given):
        context.warn(f"{len(given) - len(known):,} of {len(given):,} pairs are not two words that have vectors")
    forms, unseen = measures.word_forms(list(vocabulary)), measures.company(model.unseen_, vocabulary, seed)
    ways = [
        ("mean reciprocal rank", measures.reciprocal_ranks, known, _FEWEST_PAIRS, "of your pairs of words"),
        ("mean reciprocal rank", measures.reciprocal_ranks, forms, _FEWEST_FORMS, "pairs of a word and a longer form"),
        ("closeness", measures.closeness, unseen, _FEWEST_PAIRS, "pairs of words from unseen passages"),
    ]
    checks = []
    for metric, measure, pairs, fewest, what in ways:
        if len(pairs) >= fewest:
            each = {_CHOSEN: measure(model.vectors_, pairs), _DEFAULTS: measure(model.default_vectors_, pairs)}
            means = {name: float(scores.mean()) for name, scores in each.items()}
            by_pair = {name: scores.tolist() for name, scores in each.items()}
            checks.append(Headline(metric, means, f"{len(pairs):,} {what}", by_fold=by_pair))
    if not checks:
        raise JobError("too few words recur in the text to judge the vectors; give more text, or lower --min-count")
    return checks


def _neighbours(model: StableWord2Vec) -> pd.DataFrame:
    stop, both = stop_list(None), (model.vectors_, model.default_vectors_)
    common = [word for word in model.vectors_.index_to_key if word not in stop][:100]
    rows = [
        [word, *(" ".join(near for near, _ in each.most_similar(word, topn=6)) for each in both)] for word in common
    ]
    return pd.DataFrame(rows, columns=["word", "with_chosen", "with_defaults"])


def _word2vec_format(vectors: KeyedVectors) -> str:
    line = "%s" + " %.5g" * vectors.vector_size + "\n"
    rows = (line % (word, *row.tolist()) for word, row in zip(vectors.index_to_key, vectors.vectors, strict=True))
    return f"{len(vectors)} {vectors.vector_size}\n" + "".join(rows)
