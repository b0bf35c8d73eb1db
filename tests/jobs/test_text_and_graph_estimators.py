"""scikit-learn's own checks feed matrices of numbers, so these estimators are checked on their own input."""

import pickle

import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.utils import estimator_checks

from tailrace.offline.graphs.pairs import PairSubgroups
from tailrace.offline.text.aspects import AspectTagger
from tailrace.offline.text.copies import CopyClassifier, CopyFinder
from tailrace.offline.text.keyphrases import KeyphraseExtractor
from tailrace.offline.trends import TopicTrends

TEXTS = ["a thin pizza", "a slow waiter"]
POSTS = pd.DataFrame([{"user": "a", "tags": ["r"], "links": [], "likes": 1, "reposts": 0, "followers": 2}])


@pytest.mark.parametrize(
    ("estimator", "arguments"),
    [
        (KeyphraseExtractor(), {"X": TEXTS}),
        (AspectTagger({"food": ["pizza"], "service": ["waiter"]}), {"X": TEXTS}),
        (CopyFinder(), {"X": TEXTS}),
        (CopyClassifier(), {"X": [TEXTS, TEXTS[:1] * 2], "y": [0, 1]}),
        (TopicTrends("r"), {"X": POSTS}),
        (PairSubgroups(permutations=1), {"X": [(0, 1, 1)], "attributes": pd.DataFrame({"team": [1, 1, 2]})}),
    ],
    ids=lambda value: type(value).__name__,
)
def test_fit_returns_self_and_leaves_the_parameters_alone(estimator, arguments):
    estimator_checks.check_no_attributes_set_in_init("", estimator)
    estimator_checks.check_parameters_default_constructible("", estimator)
    fitted = clone(estimator)
    assert fitted.fit(**arguments) is fitted
    assert pickle.loads(pickle.dumps(fitted)).get_params() == estimator.get_params()
