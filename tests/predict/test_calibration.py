import math
import random
from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tailrace.learners.calibration import Calibrator
from tailrace.learners.values import plain_value
from tests.predict.harness import stored


@pytest.mark.parametrize(("power", "shift"), [(1, 0), (3, 0), (0.4, 0), (1, 2)])
def test_distorted_probabilities_are_put_right(power, shift):
    draw, calibrator, gaps = random.Random(0), Calibrator(), []
    for _ in range(6000):
        logit = draw.gauss(0, 1.5)
        truth, said = (1 / (1 + math.exp(-each)) for each in (logit, power * logit + shift))
        gaps.append(abs(calibrator.apply([1 - said, said])[1] - truth))
        calibrator.learn([1 - said, said], int(draw.random() < truth))
    assert sum(gaps[-1000:]) / 1000 < 0.025


@given(st.lists(st.tuples(st.lists(st.floats(0, 1), min_size=1, max_size=4), st.integers(0, 4)), max_size=40))
def test_any_opinions_give_probabilities_and_a_restored_calibrator_agrees(lessons):
    calibrator = Calibrator()
    for said, true_index in lessons:
        calibrator.learn(said, true_index)
        (restored := Calibrator()).restore(stored(calibrator.state()))
        assert sum(calibrator.apply(said)) == pytest.approx(1)
        assert restored.apply(said) == calibrator.apply(said)


def test_the_values_of_pandas_and_numpy_become_plain():
    moment = datetime(2024, 3, 1, 12, tzinfo=UTC).timestamp()
    given = [pd.NA, pd.NaT, pd.Timestamp("2024-03-01 12:00"), pd.Timestamp("2024-03-01 13:00+01:00")]
    given += [np.datetime64("2024-03-01T12:00:00.000000000"), pd.Timedelta("2min"), np.int8(3), np.str_("a")]
    plain = [plain_value(value) for value in given]
    assert plain == [None, None, moment, moment, moment, 120.0, 3, "a"]
    assert {type(value) for value in plain} == {type(None), float, int, str}
