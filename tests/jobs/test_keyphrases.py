import json
from contextlib import closing

import pandas as pd
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer

from tailrace.brokers.base import TopicSpec
from tailrace.core.errors import TailraceError
from tailrace.core.records import Message
from tailrace.offline.text.keyphrases import KeyphraseExtractor
from tailrace.offline.text.words import spans, words
from tailrace.runtime.config.settings_file import parse_settings
from tailrace.runtime.topics import open_broker, prepare_topics

TEXTS = [
    "The Kalman filter is an estimator. We tune the Kalman filter on a small noisy test case.",
    "A water pump is in the cellar. The water pump is loud.",
    "We tune a piano.",
]


def test_a_score_is_the_sum_of_tf_idf_values_less_a_penalty_for_length():
    vectorizer = TfidfVectorizer(analyzer=words)
    weights = dict(
        zip(vectorizer.fit(TEXTS).get_feature_names_out(), vectorizer.transform(TEXTS).toarray()[0], strict=True)
    )
    ranked = (
        KeyphraseExtractor().fit(TEXTS).rank(TEXTS[0], [["tune " * 11, "Kalman Filter"], ["kalman filter", "we " * 10]])
    )
    assert ranked[0] == ("kalman filter", pytest.approx(0.8 * (weights["kalman"] + weights["filter"])))
    assert [each.score for each in ranked[1:]] == pytest.approx([0, -1.1 * weights["tune"]])


def test_reranking_lifts_a_repeated_phrase_over_the_long_one_that_rake_prefers():
    model = KeyphraseExtractor(["rake"]).fit(TEXTS)
    assert model.propose(TEXTS[0])["rake"][0] == "small noisy test case"
    assert model.transform(TEXTS[:1])[0][0].phrase == "kalman filter"


@pytest.mark.parametrize("extractor", ["salience", "textrank", "tfidf", "rake"])
def test_a_text_with_few_words_or_none_does_no_harm(extractor):
    found = KeyphraseExtractor([extractor]).fit(TEXTS).transform(["", "?!", "the of", "Harpsichord"])
    assert [[each.phrase for each in ranked] for ranked in found] == [[], [], [], ["harpsichord"]]


def test_the_default_finds_a_term_inside_longer_phrases_beside_the_top_bigram(run):
    rows = [
        {
            "text": f"{term.upper()} FOR ALL. We give a fast new {term} method. Older {term} tools are slow."
            " Results vary, results vary, results vary, results vary.",
            "right": [term],
        }
        for term in ("volume rendering", "graph layout", "color perception")
    ]
    scores = run("keyphrases", rows, gold="right")["headline"]["scores"]
    assert (next(iter(scores)), scores["salience"]) == ("salience", 1)
    assert scores["textrank's own order"] < 1
    assert run("keyphrases", rows, gold="right", extractor=["bigram"])["headline"]["scores"] == {"top tf-idf bigram": 1}
    assert next(iter(run("keyphrases", rows, alpha=0.3)["headline"]["scores"])) == "reranked by tf-idf"


def test_the_flags_that_the_summary_advises_give_the_best_score(run):
    dishes = ["crisp thin roast duck pancake", "hot sour green papaya salad", "warm dark rich chocolate cake"]
    rows = [{"text": f"{'The waiter! ' * 9}We had a {dish}.", "right": [dish]} for dish in dishes]
    assert "fitted on scientific abstracts" in run("keyphrases", rows)["summary"]
    result = run("keyphrases", rows, gold="right")
    assert result["summary"].endswith("To get it, run with --extractor textrank --own-order.")
    advised = run("keyphrases", rows, gold="right", extractor=["textrank"], own_order=True)
    assert {each["phrase"] for each in advised["tables"]["phrases"] if each["first_in"]} == set(dishes)
    assert "To get it" not in advised["summary"]


@pytest.mark.parametrize("extractor", ["salience", "rake"])
def test_links_user_names_and_marks_of_reposts_are_no_phrases(run, extractor):
    posts = [
        "RT @dr_who: Q7: flu &amp; fever pic.example.org/q7Zx",
        "Flu! MT @nurse:@ward www.example.org a@example.org",
    ]
    result = run("keyphrases", [{"text": text} for text in posts], extractor=[extractor])
    assert {each["phrase"] for each in result["tables"]["phrases"]} == {"flu", "fever"}


def test_bigrams_are_weighed_by_their_rarity_and_span_no_stop_word_or_mark():
    found = KeyphraseExtractor(["bigram"]).fit_transform(["Red wine, white rice and beans", "Red wine"])[0]
    assert found == [("white rice", pytest.approx(1.405, abs=1e-3)), ("red wine", 1)]


def test_words_keep_their_marks_and_their_places():
    text = "हिन्दी, 中文 STRASSE"
    assert words(text) == ["हिन्दी", "中", "文", "strasse"]
    assert [text[start:end] for start, end in spans(text)] == ["हिन्दी", "中", "文", "STRASSE"]


def test_candidates_of_ones_own_are_reranked_and_scored(run, out):
    rows = [
        {"id": "k", "body": TEXTS[0], "mine": ["estimator", "Kalman filter"], "right": ["kalman filter", "control"]},
        {"id": "w", "body": TEXTS[1], "mine": ["cellar", "water pump"], "right": ["Water pump"]},
        {"id": "p", "body": TEXTS[2]},
    ]
    result = run("keyphrases", rows, text=["body"], candidates=["mine"], gold="right")
    assert list(result["headline"]["scores"].values()) == [1, 0, 1]
    assert result["tables"]["quality"][0]["recall"] == 0.75
    assert pd.read_csv(out / "keyphrases.csv")["phrase"].tolist() == [
        "kalman filter",
        "estimator",
        "water pump",
        "cellar",
    ]


def test_the_job_runs_on_a_time_range_of_a_words_pipeline(run, out, tmp_path):
    pipeline = {"kind": "words", "topic": "posts", "fields": {"text": "body", "time": "at"}}
    settings = parse_settings({"pipelines": {"news": pipeline}}, tmp_path)
    subjects = {2019: "steam engine", 2020: "solar panel", 2021: "water pump"}
    posts = [
        {"body": f"The {subject} is here. We like the {subject}.", "at": f"{year}-0{month}-01"}
        for year, subject in subjects.items()
        for month in (1, 5, 9)
    ]
    with closing(open_broker(settings)) as broker:
        prepare_topics(broker, settings, settings.pipelines.values())
        broker.create([TopicSpec("posts", 1, None, 1 << 20)])
        with closing(broker.writer("test")) as writer:
            writer.commit([Message("posts", json.dumps(post).encode(), partition=0) for post in posts])
        result = run("keyphrases", "news", settings=settings, since="2020-01-01", until="2021-01-01")
    assert result["tables"]["phrases"] == [{"phrase": "solar panel", "documents": 3, "first_in": 3}]
    assert pd.read_csv(out / "keyphrases.csv")["id"].tolist() == ["posts:0:3", "posts:0:4", "posts:0:5"]


@pytest.mark.parametrize(
    ("texts", "options", "message"),
    [
        (TEXTS[:1], {}, "too few rows"),
        (["", ""], {}, "has no text"),
        (["of the", "in a"], {}, "No phrase was found"),
        (TEXTS, {"extractor": ["rake", "tfidf"], "own_order": True}, "only one extractor"),
        (TEXTS, {"text": ["txet"]}, "no column 'txet'"),
        (TEXTS, {"stop_words": "absent.txt"}, "Cannot read absent.txt"),
    ],
)
def test_unsuitable_input_is_refused(run, texts, options, message):
    with pytest.raises(TailraceError, match=message):
        run("keyphrases", [{"text": text} for text in texts], **options)
