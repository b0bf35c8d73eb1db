import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from gensim.models import KeyedVectors
from hypothesis import given, settings
from hypothesis import strategies as st

from tailrace.core.errors import TailraceError
from tailrace.offline.embeddings import StableWord2Vec, measures
from tailrace.offline.embeddings.search import Settings, Trial

FEW = {"rates": [0.1], "windows": [], "dimensions": [], "epochs": [5], "skip_gram": False}
WORDS = [f"w{number}" for number in range(30)]


def texts(themed=True, count=700):
    """Each text keeps to one of 12 themes. A theme has six words, each with a plural."""
    random = np.random.default_rng(0)
    themes = np.array([[f"th{a}{b}{end}" for b in "abcdef" for end in ("", "s")] for a in "abcdefghijkl"])
    return [" ".join(random.choice(random.choice(themes) if themed else themes.ravel(), 20)) for _ in range(count)]


def keyed(rows):
    vectors = KeyedVectors(rows.shape[1])
    vectors.add_vectors(WORDS, rows)
    return vectors


@settings(max_examples=15, deadline=None)
@given(st.integers(0, 2**32 - 1))
def test_measures_ignore_a_rotation_and_ranks_are_gensims(seed):
    random = np.random.default_rng(seed)
    rows = random.normal(size=(30, 5))
    plain, turned = keyed(rows), keyed(rows[:, ::-1] * [2, -2, 2, 2, -2])
    pairs = list(zip(WORDS[:10], WORDS[10:20], strict=True))
    assert measures.stability(plain, turned, WORDS).min() == 1
    assert measures.stability(plain, keyed(random.normal(size=(30, 5))), WORDS).mean() < 0.6
    assert measures.closeness(plain, pairs) == pytest.approx(measures.closeness(turned, pairs))
    assert measures.reciprocal_ranks(plain, pairs) == pytest.approx([1 / plain.rank(*pair) for pair in pairs])


def test_a_stable_model_that_learned_little_loses_and_a_tie_changes_nothing():
    noise = np.tile([-0.01, 0.01], 50)
    model = StableWord2Vec()
    model.trials_ = [
        Trial(Settings(), 0.9 + noise, 0.52 + noise),
        Trial(Settings(alpha=0.1), 0.3 + noise, 0.7 + noise),
        Trial(Settings(window=2), 0.301 - noise, 0.7 + noise),
    ]
    assert model._choose(Settings()) == Settings(window=2)
    assert model._choose(Settings(alpha=0.1)) == Settings(alpha=0.1)


def test_the_job_passes_over_an_untrained_model_and_writes_usable_vectors(run, write, out):
    pairs = pd.DataFrame({"word": [f"Th{a}a" for a in "abcdefz"], "related": [f"th{a}b" for a in "abcdefz"]})
    options = FEW | {"rates": [1e-9, 0.1], "pairs": write(pairs, "pairs.csv")}
    result = run("embedding-settings", [{"text": text} for text in texts()], **options)
    trials = {each["alpha"]: each for each in result["tables"]["trials"]}
    assert (trials[1e-9]["undertrained"], trials[1e-9]["chosen"]) == (True, False)
    assert trials[result["details"]["settings"]["alpha"]]["stability"] > 0.8
    assert result["headline"]["measured"] == "6 of your pairs of words"
    assert "1 of 7 pairs" in result["warnings"][0]
    assert len(result["tables"]["checks"]) == 3
    vectors = KeyedVectors.load_word2vec_format(out / "vectors.txt")
    assert {word[:3] for word, _ in vectors.most_similar("thca")} == {"thc"}


def test_one_long_text_is_sampled_up_to_the_limit():
    model = StableWord2Vec(**FEW, max_words=40_000).fit([" ".join(sorted(texts(count=3000)))])
    assert 37_000 < model.words_ < 40_000
    assert model.share_ == pytest.approx(2 / 3, abs=0.02)


def test_another_process_gives_the_same_vectors(tmp_path):
    code = (
        "import sys, numpy; from tailrace.offline.embeddings import StableWord2Vec;"
        f"numpy.save(sys.argv[1], StableWord2Vec(**{FEW}).fit(sys.stdin).vectors_.vectors)"
    )
    lines = [text + "\n" for text in texts()]
    command, environment = [sys.executable, "-c", code, tmp_path / "v.npy"], os.environ | {"PYTHONHASHSEED": "123"}
    subprocess.run(command, input="".join(lines), text=True, env=environment, check=True)
    assert np.array_equal(np.load(tmp_path / "v.npy"), StableWord2Vec(**FEW).fit(lines).vectors_.vectors)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: texts()[:50] * 20, "1,000 words, without repeats"),
        (lambda: [f"a{number} b{number}" for number in range(6000)], "only 0 words occur 5 times"),
        (lambda: texts(themed=False), "no settings learned"),
    ],
)
def test_unsuitable_texts_are_refused(run, make, message):
    with pytest.raises(TailraceError, match=message):
        run("embedding-settings", [{"text": text} for text in make()], **FEW)
