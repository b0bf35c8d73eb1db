"""A real sentence model, from the Hugging Face Hub."""

import shutil
from pathlib import Path

import pytest
from huggingface_hub import snapshot_download

from tailrace.core.errors import Unavailable
from tailrace.core.state import digest
from tailrace.learners.experts import ExpertProfiler, Publication
from tailrace.runtime.config.settings_file import read_settings
from tailrace.runtime.replica.reading import committed_models
from tailrace.runtime.storage.store import Store
from tailrace.runtime.topics import open_broker
from tests.experts.papers import fed, named
from tests.support import Project

TITLES = {
    "Ada": ["Heart attacks in the elderly", "Blood pressure and stroke", "Surgery for blocked arteries"],
    "Bo": ["Telescopes that see distant galaxies", "How stars collapse", "Orbits of planets around other suns"],
    "Cy": ["Interest rates and inflation", "Why banks fail", "Stock markets in a recession"],
}
MODEL = "Xenova/all-MiniLM-L6-v2"
WORKS = [
    {"id": title, "authors": name, "title": title, "time": 2020} for name, titles in TITLES.items() for title in titles
]


@pytest.fixture(scope="module")
def sentence_model():
    return Path(snapshot_download(MODEL, allow_patterns=["tokenizer.json", "onnx/model.onnx"]))


def test_people_are_found_by_meaning_where_no_word_matches(sentence_model):
    feed = fed(*WORKS, embeddings=MODEL)
    subjects = ["myocardial infarction", "astrophysics", "monetary policy for the elderly"]
    assert [named(feed, text=subject)[0] for subject in subjects] == list(TITLES)
    submissions = [{"id": subject, "title": subject} for subject in subjects]
    answer = feed.query("assignments", submissions=submissions, per_submission=1)
    assert [each["reviewers"][0]["author"] for each in answer["assignments"]] == list(TITLES)
    for title in TITLES["Ada"]:
        feed.tombstone(title)
    assert "Ada" not in named(feed, text=subjects[0])


def test_an_outsiders_keywords_are_matched_by_meaning(sentence_model):
    works = [{"id": each, "authors": "Ada", "keywords": each} for each in ("automobiles", "geography", "CT scans")]
    answer = fed(*works, embeddings=MODEL).query("profile", keywords=["cars", "computed tomography", "jazz"])
    assert answer["matched"] == {"cars": "automobiles", "computed tomography": "CT scans"}
    assert answer["unknown"] == ["jazz"]


def test_areas_join_what_shares_only_its_meaning(sentence_model):
    works = [work | {"authors": f"author {number}"} for number, work in enumerate(WORKS)]
    plain, embedded = (fed(*works, **more).query("areas", depth=1)["areas"] for more in ({}, {"embeddings": MODEL}))
    assert len(embedded) < len(plain) == len(WORKS)


def test_a_replay_takes_the_journals_vectors_and_needs_no_model(sentence_model, tmp_path):
    shutil.copytree(sentence_model, tmp_path / "model")
    project = Project(tmp_path, {"pipelines": {"p": {"kind": "experts", "embeddings": "./model"}}})
    with project.node() as node:
        node.wait_ready().http.post("/v1/pipelines/p/events", json=WORKS).raise_for_status()
        node.wait_status("p", events=len(WORKS))
        answer = node.http.post("/v1/pipelines/p/experts", json={"text": "astrophysics"}).json()
        assert answer["experts"][0]["author"] == "Bo"
    shutil.rmtree(tmp_path / "model")
    settings = read_settings(project.config)
    replayed = committed_models(open_broker(settings), Store(settings), settings.pipelines["p"], 0)
    assert digest(replayed.select(None).state()) == digest(fed(*WORKS, embeddings=MODEL).models.select(None).state())
    refused = project.cli("check", check=False)
    assert refused.returncode == 1
    assert "there is no folder" in refused.stdout + refused.stderr


@pytest.mark.parametrize(
    ("files", "cause"), [([], "it must have tokenizer.json"), (["tokenizer.json", "model.onnx"], "cannot be loaded")]
)
def test_a_model_that_cannot_be_loaded_is_named_with_the_cause(tmp_path, files, cause):
    for name in files:
        (tmp_path / name).write_text("not a model")
    with pytest.raises(Unavailable, match=cause) as raised:
        fed(embeddings=str(tmp_path))
    assert str(tmp_path) in str(raised.value)


def test_python_takes_any_vectors_of_one_length():
    model = ExpertProfiler()
    model.learn_one(Publication("1", ["Ada"], vector=[1.0, 0.1]))
    model.learn_one(Publication("2", ["Bo"], vector=[0.1, 1.0]))
    assert model.experts(text="unknown", vector=[0.0, 3.0])[0].author == "Bo"
    with pytest.raises(ValueError, match="one length"):
        model.learn_one(Publication("3", ["Cy"], vector=[1.0]))
    assert model.sizes()["publications"] == 2
