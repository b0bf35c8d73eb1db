"""Challengers, their traffic, and what clicks and conversions say of them."""

import random
from collections import Counter

import pytest

from rig.simulated_shop import run_experiment
from tailrace.core.errors import BadQuery, NotFound, SettingsError
from tailrace.kinds.recommend import arm
from tailrace.kinds.recommend.routes import ExportParams
from tailrace.kinds.recommend.traffic import Traffic
from tailrace.learners.lifts import Rate, lift
from tailrace.learners.recommend import Popular
from tests.recommend.test_pipeline import alerts, send, shop

SIMPLE = {"simple": {"model": "popular", "traffic": 0.5}}
USERS = [f"u{number}" for number in range(400)]
STOCK = [("staff", "tea"), ("staff", "jam")]


def trial(*events, challengers=SIMPLE, **settings):
    return shop(*events or STOCK, model="popular", challengers=challengers, **settings)


def change(feed, challengers, **settings):
    feed.configure({"kind": "recommend", "model": "popular", "challengers": challengers, **settings})


def ask(feed, user, **params):
    return feed.query("recommendations", user=user, **params)


def served_by(feed, model):
    return next(user for user in USERS if ask(feed, user)["model"] == model)


def act(feed, user, action, list_id, **fields):
    feed.send({"user": user, "item": "tea", "action": action, "list_id": list_id, **fields})


def standings(feed):
    return {each["name"]: each for each in feed.query("models")["models"]}


def arms(feed):
    return {each["name"]: each for each in feed.query("experiment")["arms"]}


def tallies(feed):
    keys = ("users", "impressions", "clicks", "conversions")
    return {name: tuple(each[key] for key in keys) for name, each in arms(feed).items()}


def show_everyone(feed, rates, action="click"):
    chance, events = random.Random(0), []
    for user in USERS:
        answer = ask(feed, user)
        shown = {"user": user, "item": "tea", "list_id": answer["list_id"]}
        events.append(shown | {"action": "impression"})
        events += [shown | {"action": action}] * (chance.random() < rates[answer["model"]])
    feed.send(*events)


class Contrary(Popular):
    """Ranks everything last."""

    def score_and_learn_one(self, user, item, weight=1.0):
        places = super().score_and_learn_one(user, item, weight)
        return places and (20, places[1])


class Brittle(Popular):
    def score_and_learn_one(self, user, item, weight=1.0):
        if item == "poison":
            raise ValueError("no such thing")
        return super().score_and_learn_one(user, item, weight)


class Mute(Popular):
    def recommend(self, *arguments, **filters):
        raise ValueError("no list")


@pytest.fixture
def isgd_is(monkeypatch):
    def replace(learner):
        monkeypatch.setattr(arm, "load_plugin", lambda _, name, base: learner if name == "isgd" else Popular)

    return replace


def test_a_user_has_the_same_arm_in_queries_published_lists_and_exports():
    feed = trial(*[(user, "tea") for user in USERS], challengers={"simple": {"model": "popular", "traffic": 0.2}})
    served = {each["user"]: (each["model"], each["list_id"]) for each in feed.predictions}
    assert 60 < Counter(model for model, _ in served.values())["simple"] < 100
    assert served == {user: ((answer := ask(feed, user))["model"], answer["list_id"]) for user in USERS}
    rows = feed.models.select(None).export(ExportParams()).rows
    assert served == {row["user"]: (row["model"], row["list_id"]) for row in rows}
    assert ask(feed, served_by(feed, "main"), model="simple")["model"] == "simple"
    with pytest.raises(NotFound, match="did you mean 'simple'"):
        ask(feed, "u1", model="simpel")


def test_raising_one_share_takes_users_from_the_live_model_alone():
    traffic = Traffic()
    traffic.share_out({"a": 0.1, "b": 0.3})
    before = traffic.holders
    traffic.share_out({"a": 0.25, "b": 0.3})
    assert Counter(pair for pair in zip(before, traffic.holders, strict=True) if pair[0] != pair[1]) == {
        (None, "a"): 150
    }
    traffic.share_out({"a": 0.1, "b": 0.3})
    assert traffic.holders == before


def test_each_arm_is_credited_with_its_own_lists():
    feed = trial()
    ann, bob = served_by(feed, "main"), served_by(feed, "simple")
    ours, theirs = ask(feed, ann)["list_id"], ask(feed, bob)["list_id"]
    act(feed, ann, "impression", ours, item=None, items=["tea", "jam", "fig"])
    act(feed, bob, "impression", theirs)
    assert len(feed.predictions) == len(STOCK)
    assert feed.models.report().sizes.items() >= {"users": 1, "items": 2, "experiment_users": 2}.items()
    act(feed, ann, "click", ours)
    act(feed, ann, None, ours)
    act(feed, ann, "click", None)
    act(feed, bob, "purchase", None)
    act(feed, "stranger", "purchase", None)
    assert tallies(feed) == {"main": (1, 3, 2, 0), "simple": (1, 1, 0, 1)}
    assert arms(feed)["main"]["click_through_rate"] == {"value": pytest.approx(2 / 3), "low": None, "high": None}
    assert feed.metrics()["click_through_rate"] == 0.5


def test_a_conversion_without_a_list_goes_to_the_arm_shown_last_whatever_the_actions_are_called():
    feed = trial(experiment={"impressions": ["seen"], "conversions": ["paid"]})
    for model in ("simple", "main", "simple"):
        act(feed, "ann", "seen", ask(feed, "ann", model=model)["list_id"])
        act(feed, "ann", "paid", None)
    assert tallies(feed) == {"main": (1, 1, 0, 1), "simple": (1, 2, 0, 2)}


def test_lists_for_visitors_and_unknown_lists_count_for_no_arm():
    feed = trial()
    for list_id in (ask(feed, None)["list_id"], feed.query("similar", item="tea")["list_id"], "nobody:1"):
        act(feed, "ann", "impression", list_id)
    assert feed.models.report().counts["uncounted_feedback"] == 3
    assert tallies(feed)["main"] == (0, 0, 0, 0)


def test_an_outside_system_is_an_arm():
    feed = trial(challengers={"legacy": {"outside": True, "traffic": 0.5}})
    user = served_by(feed, "legacy")
    assert ask(feed, user)["items"] == feed.query("rank", user=user, items=["tea"])["items"] == []
    for list_id in (ask(feed, user)["list_id"], "legacy", "legacy:its own id"):
        act(feed, user, "impression", list_id)
    assert tallies(feed)["legacy"] == (1, 3, 0, 0)
    assert standings(feed)["legacy"]["role"] == "outside"
    with pytest.raises(BadQuery, match="does not run here"):
        feed.query("promote", model="legacy")


@pytest.mark.parametrize(
    ("rates", "winner"),
    [
        ({"main": 0.3, "simple": 0.7}, "simple"),
        ({"main": 0.6, "simple": 0}, "main"),
        ({"main": 0.5, "simple": 0.5}, None),
    ],
)
def test_the_winner_is_an_arm_whose_lift_cannot_be_chance(rates, winner):
    show_everyone(feed := trial(), rates)
    assert feed.query("experiment")["winner"] == winner
    found = arms(feed)["simple"]["click_lift"]
    assert found["low"] <= rates["simple"] / rates["main"] - 1 <= found["high"]


def test_a_promotion_starts_the_experiment_again_and_keeps_its_result():
    show_everyone(feed := trial(), {"main": 0.3, "simple": 0.7})
    old = ask(feed, "u1")["list_id"]
    feed.command("promote", model="simple")
    act(feed, "u1", "impression", old)
    act(feed, "u1", "click", "simple")
    assert set(tallies(feed).values()) == {(0, 0, 0, 0)}
    assert feed.query("experiment")["previous"]["winner"] == "simple"
    assert {ask(feed, user)["model"] for user in USERS} == {"simple"}
    change(feed, {})
    assert feed.query("models")["live"] == ask(feed, "u1")["model"] == "main"


@pytest.mark.parametrize(
    ("challengers", "kept"),
    [
        (SIMPLE | {"shadow": "popular"}, True),
        ({"simple": {"model": "popular", "traffic": 0.6}}, False),
        ({"simple": {"outside": True, "traffic": 0.5}}, False),
    ],
)
def test_only_a_change_that_touches_users_starts_the_experiment_again(challengers, kept):
    act(feed := trial(), "ann", "impression", "main")
    change(feed, challengers)
    assert (arms(feed)["main"]["users"], feed.query("experiment")["number"]) == ((1, 1) if kept else (0, 2))


@pytest.mark.parametrize(("goal", "action"), [("clicks", "click"), ("conversions", "purchase")])
def test_the_winner_of_the_experiment_goes_live_by_itself(goal, action):
    feed = trial(auto_promote=True, experiment={"goal": goal})
    show_everyone(feed, {"main": 0.2, "simple": 0.8}, action)
    (alert,) = alerts(feed, "promoted")
    assert (alert["subject"], alert["details"], feed.query("models")["live"]) == ("simple", {"from": "main"}, "simple")
    assert alert["after"] > 2 * alert["before"]


def test_hit_rates_promote_a_challenger_only_where_no_lists_are_shown(isgd_is):
    isgd_is(Contrary)
    events = [(f"u{number % 9}", f"i{number % 7}") for number in range(1200)]
    settings = {"model": "isgd", "repeats": True, "challengers": {"simple": "popular"}, "auto_promote": True}
    act(shown := shop(**settings), "ann", "impression", "main")
    send(shown, events)
    assert shown.alerts == []
    feed = shop(*events[:500], **settings)
    main, simple = standings(feed).values()
    assert simple["metrics"]["hit_rate@20"] == 1
    assert simple["published"]["hit_rate@20"] == main["metrics"]["hit_rate@20"] == 0
    send(feed, events[500:])
    assert [alert["subject"] for alert in alerts(feed, "promoted")] == ["simple"]
    assert feed.predictions[-1]["model"] == "simple"


def test_a_late_challenger_gets_listings_and_refusals_and_warms_up_before_it_serves():
    settings = {"weights": {"dislike": -1}, "warm_up": 3}
    feed = trial(*STOCK, ("staff", "fig"), ("ann", "jam", "dislike"), challengers={}, **settings)
    feed.send({"item": "tea", "available": False}, stream="catalog")
    change(feed, SIMPLE, **settings)
    assert "scored on no events" in feed.query("promote", model="simple")["warning"]
    send(feed, STOCK)
    assert (standings(feed)["simple"]["warm_up_left"], standings(feed)["simple"]["traffic"]) == (1, 0)
    send(feed, [("staff", "fig")])
    assert standings(feed)["simple"]["traffic"] == 0.5
    assert ask(feed, "ann", model="simple")["items"] == ["fig"]


def test_a_challenger_that_raises_starts_afresh_and_in_the_end_stops(isgd_is):
    isgd_is(Brittle)
    feed = trial(*STOCK, ("ann", "poison"), challengers={"weak": {"model": "isgd", "traffic": 1}}, warm_up=1)
    assert [each["model"] for each in feed.predictions] == ["weak", "weak", "main"]
    assert send(feed, STOCK)[-1]["model"] == "weak"
    assert send(feed, [("ann", "poison")] * 9 + STOCK)[-1]["model"] == "main"
    assert feed.dead_letters == []
    assert ["stopped" in alert["message"] for alert in alerts(feed, "diverged")] == [False] * 3 + [True]
    with pytest.raises(BadQuery, match="ValueError: no such thing"):
        feed.query("promote", model="weak")


def test_the_live_model_stands_in_for_a_challenger_that_cannot_make_a_list(isgd_is):
    isgd_is(Mute)
    challengers = {"weak": {"model": "isgd", "traffic": 1}}
    feed = trial(challengers=challengers)
    assert feed.predictions[-1]["model"] == ask(feed, "ann")["model"] == "main"
    assert feed.digest() == trial(challengers=challengers, publish=False).digest()
    with pytest.raises(BadQuery, match="weak cannot make this list"):
        ask(feed, "ann", model="weak")


def test_erasures_and_listings_reach_every_arm():
    feed = trial(("ann", "tea"), ("bob", "jam"))
    for user in ("ann", "bob"):
        act(feed, user, "impression", "simple")
    act(feed, "ann", "click", "simple")
    feed.command("erase", id="ann")
    feed.send({"item": "jam", "available": False}, stream="catalog")
    assert tallies(feed)["simple"] == (1, 1, 0, 0)
    assert ask(feed, "ann", model="simple")["items"] == ["tea"]


def test_a_full_experiment_takes_no_new_users():
    feed = trial(max_users=2)
    for user in ("ann", "bob", "cat", "ann"):
        act(feed, user, "impression", "main")
    assert tallies(feed)["main"] == (2, 3, 0, 0)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"challengers": {"main": "popular"}}, "'main' is taken"),
        ({"challengers": {"a": "populr"}}, "did you mean 'popular'"),
        ({"challengers": {"a": {"model": "popular", "factors": 8}}}, "'factors' has no effect"),
        ({"challengers": {"a": {"traffic": 0.6}, "b": {"traffic": 0.6}}}, "adds up to 1.2"),
        ({"challengers": {"a": {"traffic": 0.0001}}}, "at least 0.001"),
        ({"challengers": {"a": {"outside": True, "model": "popular"}}}, "takes only `traffic`"),
        ({"experiment": {"impressions": ["click"]}}, "'click' is in `impressions`"),
    ],
)
def test_wrong_settings_name_the_cause(settings, message):
    with pytest.raises(SettingsError, match=message):
        shop(**settings)


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"action": "impression"}, "item: is missing"),
        ({"action": "impression", "items": "tea"}, "items: expected a list"),
        ({"action": "impression", "items": ["tea"] * 1001}, "items: has more than 1,000"),
        ({"action": "impresion", "items": ["tea"]}, "only if `action` is 'impression'"),
        ({"item": "tea", "list_id": []}, "list_id: expected text"),
    ],
)
def test_bad_feedback_is_a_dead_letter_that_names_the_cause(fields, reason):
    (feed := trial()).send({"user": "ann", **fields})
    assert reason in feed.dead_letters[0]["reason"]


def test_one_eager_user_does_not_make_a_winner():
    old, new = Rate(), Rate()
    for user in range(1000):
        old.add(10, user % 2)
        new.add(10, user % 2)
    new.add(1000, 1000)
    found = lift(new, old, risk=0.05)
    assert found.low < 0 < 1 < found.value


def test_the_simulated_shop_finds_a_lift_and_none_between_identical_arms():
    assert run_experiment(0, lift=0.5, users=1500).winner == "new"
    outcomes = [run_experiment(seed, lift=0, users=500) for seed in range(10)]
    assert not any(outcome.winner for outcome in outcomes)
    assert any(outcome.naive_winner for outcome in outcomes)
