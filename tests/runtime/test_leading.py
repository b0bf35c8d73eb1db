import shutil
from unittest.mock import Mock

import pytest

from tailrace.brokers.base import CommitFailed, Refused, TopicSpec
from tailrace.brokers.embedded.writer import EmbeddedWriter
from tailrace.core.errors import Unavailable
from tailrace.core.records import Message
from tailrace.runtime.engine.intake import Intake
from tailrace.runtime.redriving import redriven, untried_dead_letters
from tailrace.runtime.replica.replica import Replica
from tailrace.runtime.storage.generations import reset
from tailrace.runtime.storage.journal import Journal
from tests.support import wait_for


@pytest.mark.parametrize("trouble", ["raise", "nan"])
def test_an_event_that_fails_the_learner_is_undone_and_set_aside(rig, trouble):
    rig.send(1, 2, {"add": 100, "trouble": trouble}, 4)
    assert rig.reach(rig.start(), 3) == 7
    assert rig.sums() == [1, 3, 7]
    (letter,) = rig.published(rig.pipeline.dead_letters_topic)
    assert letter["input"]["offset"] == 2
    assert letter["reason"].startswith("the learner failed")


def test_too_many_restores_halt_the_pipeline_loudly(rig):
    rig.configure(halt={"restores": 2})
    rig.send(*[{"add": 1, "trouble": "raise"}] * 3)
    assert "halt.restores" in rig.halt_of(rig.start())
    assert [alert["type"] for alert in rig.published(rig.pipeline.alerts_topic)] == ["halted"]
    assert "half an update" in Journal(rig.broker, rig.pipeline.journal_topic, 0).tail().halted


def test_a_run_of_dead_letters_halts_learning_but_not_queries(rig):
    rig.configure({"batch": {"events": 5}}, halt={"dead_letters": 10})
    rig.send(5, *[{"amount": 1}] * 100)
    replica = rig.start()
    assert "add: is missing" in rig.halt_of(replica)
    assert 10 <= len(rig.published(rig.pipeline.dead_letters_topic)) <= 15
    assert rig.sum(replica) == 5


@pytest.mark.parametrize("went_through", [True, False])
def test_after_a_doubtful_commit_each_event_is_learned_once(rig, monkeypatch, went_through):
    replica = rig.start()
    rig.send(1)
    rig.reach(replica, 1)
    commit, doubts = EmbeddedWriter.commit, []

    def doubtful(writer, messages, meanwhile=None):
        if doubts or messages[0].topic != rig.pipeline.predictions_topic:
            return commit(writer, messages)
        doubts.append(went_through and commit(writer, messages))
        raise CommitFailed("timed out")

    monkeypatch.setattr(EmbeddedWriter, "commit", doubtful)
    rig.send(2, 4)
    assert rig.reach(replica, 3) == 7
    assert doubts
    assert rig.sums() == [1, 3, 7]


def test_two_replicas_that_both_think_they_lead_publish_each_event_once(rig):
    replicas = [rig.start(), rig.start()]
    for number in range(20):
        rig.send(1)
        wait_for(lambda number=number: len(rig.sums()) > number, 20)
    replicas[0].assign("follow")
    assert [rig.reach(replica, 20) for replica in replicas] == [20, 20]
    assert rig.sums() == list(range(1, 21))


def test_a_decoder_that_is_away_is_waited_for_and_makes_no_dead_letter(rig, monkeypatch):
    read, away = Intake.read_all, [True]

    def flaky(intake, record, provenance=None):
        if away and record.offset == 1:
            raise Unavailable("the registry is down")
        return read(intake, record, provenance)

    monkeypatch.setattr(Intake, "read_all", flaky)
    monkeypatch.setattr(Intake, "read_batch", lambda _, records: [None] * len(records))  # As for Avro.
    rig.send(1, 2, 4)
    replica = rig.start()
    assert rig.reach(replica, 1) == 1
    wait_for(lambda: replica.status().problem == "the registry is down", 20)
    away.clear()
    assert rig.reach(replica, 3) == 7
    assert rig.published(rig.pipeline.dead_letters_topic) == []


def test_changeable_settings_take_effect_at_a_journalled_position(rig):
    rig.learn_and_stop(1, 1)
    follower = rig.start("follow")
    rig.configure(factor=10)
    rig.send(1)
    assert rig.reach(rig.start(), 3) == rig.reach(follower, 3) == 12


def test_a_shaping_setting_may_not_change(rig):
    rig.learn_and_stop(1)
    rig.configure(initial=5)
    assert "`initial` was 0.0 and is now 5.0" in rig.halt_of(rig.start())


def test_settings_that_make_no_model_can_be_mended_without_a_reset(rig):
    rig.configure(initial=-1)
    replica = rig.start()
    assert rig.halt_of(replica) == "initial: makes no model"
    rig.stop(replica)
    rig.configure(initial=1)
    assert rig.reach(rig.start(), 0) == 1


def test_a_topic_that_appears_later_is_read_from_its_start(rig):
    rig.configure(topic="later", start="latest")
    replica = rig.start()
    wait_for(lambda: replica.status().role == "leader", 20)
    rig.broker.create([TopicSpec("later", 1, None, 0)])
    rig.send(3, topic="later")
    assert rig.reach(replica, 1) == 3


def test_an_input_taken_out_and_put_back_is_not_learned_twice(rig):
    rig.broker.create([TopicSpec("theirs", 1, None, 0)])
    for count, section in enumerate([{"topic": "theirs"}, {}, {"topic": "theirs"}], 1):
        rig.configure(**section)
        rig.send(1, topic=section.get("topic"))
        replica = rig.start()
        assert rig.reach(replica, count) == count
        rig.stop(replica)


def test_an_interrupted_redrive_learns_each_dead_letter_once(rig):
    rig.broker.create([TopicSpec("theirs", 1, None, 0)])
    rig.configure(topic="theirs")
    rig.send({"amount": 1}, {"amount": 2}, {"amount": "many"}, {"amount": 4}, 0, topic="theirs")
    rig.reach(replica := rig.start(), 1)
    rig.stop(replica)
    rig.configure(topic="theirs", fields={"add": "amount"})

    def untried():
        return [redriven(rig.pipeline, *each) for each in untried_dead_letters(rig.broker, rig.pipeline)]

    rig.write(*untried()[:2])
    rig.write(*untried())
    assert rig.reach(rig.start(), 4) == 7
    assert [each.value for each in untried()] == [b'{"amount": "many"}']


def test_history_is_learned_without_publishing(rig):
    rig.write(Message(rig.pipeline.input_topic, b'{"add": 5}', headers={"history": b""}))
    rig.send(1)
    assert rig.reach(rig.start(), 2) == 6
    assert rig.sums() == [6]


def test_shards_split_the_values(rig):
    rig.configure(by="shop", shards=2)
    shops = [f"shop-{number}" for number in range(12)]
    rig.send(*({"shop": shop, "add": 1} for shop in shops * 2))
    for shard in range(2):
        own = [shop for shop in shops if rig.pipeline.shard_of(shop) == shard]
        rig.reach(replica := rig.start(shard=shard), 2 * len(own))
        assert own
        assert {rig.sum(replica, shop) for shop in own} == {2}
    assert sorted(each["by"] for each in rig.published(rig.pipeline.predictions_topic)) == sorted(shops * 2)


def test_shards_that_meet_a_record_before_and_after_a_correction_learn_it_once(rig):
    rig.broker.create([TopicSpec("theirs", 1, None, 0)])
    rig.configure(topic="theirs", by="shop", shards=2)
    shops = [f"shop-{number}" for number in range(12)]
    rig.send(*({"shop": shop, "amount": 1} for shop in shops), topic="theirs")
    early = rig.start(shard=1)
    wait_for(lambda: len(rig.published(rig.pipeline.dead_letters_topic)) == len(shops), 20)
    rig.stop(early)
    rig.configure(topic="theirs", by="shop", shards=2, fields={"add": "amount"})
    rig.write(*(redriven(rig.pipeline, *each) for each in untried_dead_letters(rig.broker, rig.pipeline)))
    for shard in range(2):
        replica = rig.start(shard=shard)
        wait_for(lambda replica=replica: replica.status().totals.redriven == len(shops), 20)
    assert sorted(each["by"] for each in rig.published(rig.pipeline.predictions_topic)) == sorted(shops)


def test_a_lead_that_is_lost_and_regained_in_the_middle_of_a_replay_begins_again(rig, monkeypatch):
    rig.learn_and_stop(1, 2)
    shutil.rmtree(rig.folder / ".tailrace" / "snapshots")
    replay_to, cut = Replica._replay_to, []

    def cut_short(replica, offset):
        if cut:
            return replay_to(replica, offset)
        while replica._follower.shard is None:
            replica._follow()
        cut.append(offset)
        return False

    monkeypatch.setattr(Replica, "_replay_to", cut_short)
    rig.send(4)
    assert rig.reach(rig.start(), 3) == 7
    assert rig.sums() == [1, 3, 7]


def test_commits_that_keep_failing_stall_the_shard_until_one_succeeds(rig, monkeypatch):
    commit, refusing = EmbeddedWriter.commit, [True]

    def choosy(writer, messages, meanwhile=None):
        if refusing and messages[0].topic == rig.pipeline.predictions_topic:
            raise CommitFailed("not that topic")
        return commit(writer, messages)

    monkeypatch.setattr(EmbeddedWriter, "commit", choosy)
    rig.send(1)
    replica = rig.start()
    status = wait_for(lambda: (now := replica.status()).state == "stalled" and now, 20)
    assert (status.problem, status.fit) == ("not that topic", False)
    refusing.clear()
    assert rig.reach(replica, 1) == 1


def test_a_leader_that_may_keep_its_place_does_not_take_it_back(rig):
    old = rig.start()
    rig.send(1)
    rig.reach(old, 1)
    old.assign("keep")
    rig.send(2)
    assert (rig.reach(old, 2), old.status().role) == (3, "leader")
    new = rig.start()
    wait_for(lambda: new.status().role == "leader", 20)
    rig.send(4)
    assert (rig.reach(old, 3), old.status().role) == (7, "follower")


def test_a_follower_whose_settings_do_not_fit_the_model_is_not_fit_to_lead(rig):
    rig.learn_and_stop(1)
    suited = rig.start("follow")
    rig.configure(initial=5)
    unsuited = rig.start("follow")
    assert [(rig.reach(each, 1), each.status().fit) for each in (suited, unsuited)] == [(1, True), (1, False)]


def test_a_replica_that_gets_no_writer_stays_unfit_although_it_follows_well(rig, monkeypatch):
    rig.learn_and_stop(1)
    replica = rig.start("follow")
    rig.reach(replica, 1)
    with monkeypatch.context() as refusing:
        refusing.setattr(rig.broker, "writer", Mock(side_effect=Refused("no writer for you")))
        replica.assign("lead")
        wait_for(lambda: not replica.status().fit, 20)
        replica.assign("follow")
    rig.learn_and_stop(2)
    status = wait_for(lambda: (now := replica.status()).totals.counts["events"] == 2 and now, 20)
    assert (status.state, status.problem, status.fit) == ("stalled", "no writer for you", False)
    replica.assign("lead")
    assert (rig.reach(replica, 2), replica.status().fit) == (3, True)


def test_a_shard_that_a_reset_does_away_with_halts_and_is_cleared_out(rig):
    rig.configure(by="shop", shards=2)
    rig.send(*({"shop": f"shop-{number}", "add": 1} for number in range(12)))
    removed = rig.start(shard=1)
    wait_for(lambda: removed.status().totals.counts, 20)
    rig.stop(removed)
    removed = rig.start(shard=1)
    rig.configure(by="shop")
    reset(rig.broker, rig.store, rig.pipeline, "latest", [])
    assert "`shards` was 1 and is now 2" in rig.halt_of(removed)
    rig.stop(removed)
    for _ in range(2):
        assert rig.store.snapshots("p", 1)
        rig.learn_and_stop({"shop": "a", "add": 1})
    journal = Journal(rig.broker, rig.pipeline.journal_topic, 1)
    assert (rig.store.snapshots("p", 1), journal.start()) == ([], journal.end())
