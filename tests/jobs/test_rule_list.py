import numpy as np
import pandas as pd

from tailrace.offline.rule_list import RuleListClassifier
from tailrace.offline.saved import SavedModel
from tests.jobs.checks import passes_estimator_checks


def test_follows_the_conventions_of_scikit_learn():
    passes_estimator_checks(RuleListClassifier())


def test_job_names_a_planted_segment_and_saves_a_model(run, out):
    random = np.random.default_rng(0)
    table = pd.DataFrame({"shop": random.choice(list("abc"), 600), "age": random.normal(40, 9, 600)})
    table["left"] = random.random(600) < np.where(table.shop == "b", 0.8, 0.05)
    result = run("rule-list", table, target="left")
    assert result["tables"]["rules"][0]["rule"] == "if shop = b"
    assert SavedModel.load(out).predict_one({"shop": "b"})["True"] > 0.7
