import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from tailrace.core.errors import InvalidEvent, SettingsError
from tailrace.core.state import digest
from tailrace.kinds.predict.derived import Derived
from tailrace.kinds.predict.feature_settings import FeatureSettings
from tailrace.learners.features.calendar import calendar_fields
from tailrace.learners.features.text import MAX_WORDS, field_of, with_words, words

NOON = 1710504000000
SENTENCE = "The parcel came two days late, and wet"


def build(**settings):
    return Derived(FeatureSettings(**settings), "y")


def features(x, **settings):
    return build(**settings).features(x, x, NOON, False)


def above_usual(fields, time):
    return {"above": fields.pop("amount") - fields["amount.mean_1h"], "hour": time.hour, "unwanted": None}


def doubled(fields, time):
    return {"doubled": np.float32(2 * fields["above"]), "big": np.True_}


def echo(fields, time):
    return fields["result"]


def test_calendar_fields_need_a_time_of_the_events_own():
    assert build().features({"a": 1}, {}, NOON, True) == {"a": 1} | calendar_fields(NOON)
    assert build(calendar="Asia/Tokyo").features({}, {}, NOON, True) == calendar_fields(NOON, "Asia/Tokyo")
    assert build().features({}, {}, NOON, False) == build(calendar=False).features({}, {}, NOON, True) == {}


def test_functions_see_hidden_fields_windows_and_each_other_and_change_nothing():
    functions = [f"{__name__}:above_usual", f"{__name__}:doubled"]
    window = {"of": "amount", "over": "1h", "stats": ["mean"]}
    derived = build(calendar="Asia/Tokyo", windows=[window], functions=functions)
    derived.observe({"amount": 4.0}, NOON - 1)
    x, context, before = {"unwanted": 1}, {"unwanted": 1, "amount": 10.0}, digest(derived.state())
    found = derived.features(x, context, NOON, False)
    assert found == {"amount.mean_1h": 4, "above": 6, "hour": 21, "doubled": 12, "big": True}
    assert set(map(type, found.values())) == {float, bool}
    assert (x, context, digest(derived.state())) == ({"unwanted": 1}, {"unwanted": 1, "amount": 10.0}, before)


@pytest.mark.parametrize("result", [None, [1], {1: 1}, {"a": float("nan")}, {"a": 10**400}, {"a": {"b": 1}}])
def test_a_function_that_returns_no_flat_dict_is_named(result):
    with pytest.raises(InvalidEvent, match=f"the function {__name__}:echo .*return"):
        build(functions=f"{__name__}:echo").features({}, {"result": result}, NOON, True)


def test_a_function_that_fails_is_named():
    with pytest.raises(InvalidEvent, match="echo failed: KeyError: 'result'"):
        features({}, functions=f"{__name__}:echo")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"functions": ["no_such_module:add"]}, "cannot import no_such_module:add: ModuleNotFoundError"),
        ({"functions": ["math:pi"]}, "math:pi is no function"),
        ({"windows": [{"by": "y", "over": 1}]}, "cannot be the target"),
    ],
)
def test_settings_that_cannot_be_built(settings, message):
    with pytest.raises(SettingsError, match=message):
        build(**settings)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"calendar": "America/NewYork"}, "did you mean 'America/New_York'"),
        ({"calendar": ""}, "expected true, false or a name"),
        ({"functions": ["features.add"]}, "package.module:function"),
        ({"text": ["a", "a"]}, "lists 'a' more than once"),
        ({"windows": [{"of": "a", "over": 1, "stats": ["maen"]}]}, "did you mean 'mean'"),
        ({"windows": [{"of": "a", "over": 1, "stats": ["std"]}]}, "did you mean 'deviation'"),
        ({"windows": [{"of": "a", "over": 1, "stats": ["lags"]}]}, "key of their own"),
        ({"windows": [{"of": "a", "over": 1, "stats": []}]}, "needs `stats` or `lags`"),
        ({"windows": [{"of": "a", "over": 1, "lags": [20_000]}]}, "a lag may be at most"),
        ({"windows": [{"over": 1, "stats": ["mean"]}]}, "without `of`"),
        ({"windows": [{"over": 0}]}, "`over` must be between"),
        ({"windows": [{"over": 1, "lateness": 11}]}, "at most 10 times"),
        ({"windows": [{"over": 1, "by": "id"}]}, "cannot use 'id'"),
        ({"windows": [{"over": "1h"}, {"over": "60m"}]}, "more than once"),
        ({"windows": [{"over": seconds} for seconds in range(1, 66)]}, "at most 64"),
    ],
)
def test_mistakes_in_settings_are_explained(settings, message):
    with pytest.raises(ValidationError, match=message):
        FeatureSettings(**settings)


def test_settings_come_back_from_the_journal_as_they_were():
    settings = FeatureSettings(calendar="UTC", text="a", windows=[{"of": "b", "by": "c", "over": "1h", "lags": [2]}])
    assert FeatureSettings.model_validate_json(settings.model_dump_json()) == settings


@pytest.mark.parametrize(
    "value",
    [
        "New York City",
        "John F. Kennedy International Airport Terminal 4",
        "Married, spouse absent",
        "https://example.org/a/b/c/d/e/f/g?h=i",
        "12 34 56 78 90 12 34 56",
        "東京都千代田区",
    ],
)
def test_a_name_or_a_code_stays_a_category(value):
    assert with_words({"a": value}) == {"a": value}


@pytest.mark.parametrize(
    "value",
    [
        SENTENCE,
        "荷物は二日遅れて届き、箱は濡れていました",
        "पार्सल दो दिन देर से आया था",
        "وصل الطرد متأخرا يومين وكان مبللا",
    ],
)
def test_a_sentence_in_any_script_becomes_words(value):
    found = with_words({"a.b": value})
    assert len(found) >= 6
    assert set(map(field_of, found)) == {"a.b"}
    assert found == features({"a.b": value}, text=["a.b"])


def test_a_category_is_never_taken_for_a_sentence():
    assert with_words({"a": SENTENCE}, categories=["a"]) == {"a": SENTENCE}


def test_a_listed_field_is_words_however_short():
    assert features({"a": "LATE!"}, text="a").keys() < features({"a": SENTENCE}, text="a").keys()
    assert features({"a": 5.0}, text="a") == features({"a": "5"}, text="a")
    assert words("पार्सल आया। ok👍") == ["पार्सल", "आया", "ok", "👍"]


def test_a_huge_text_gives_a_bounded_number_of_features():
    assert 200 < len(with_words({"a": " ".join(f"w{index}" for index in range(100_000))})) <= MAX_WORDS


@given(st.text(st.characters()))
def test_any_text_falls_into_the_buckets(text):
    assert features({"a": text}, text="a", text_buckets=4).keys() <= {f"a.#{bucket}" for bucket in range(4)}
