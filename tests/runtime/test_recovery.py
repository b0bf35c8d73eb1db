import shutil
import sqlite3
from contextlib import closing, suppress
from unittest.mock import Mock

import pytest
from fsspec.implementations.local import LocalFileOpener

from rig.faults.checker import corrupt_newest_snapshot
from tailrace.core.errors import NotFound, SettingsError, Unavailable
from tailrace.core.records import Message
from tailrace.runtime.replica import follower, snapshots
from tailrace.runtime.storage import snapshot_format
from tailrace.runtime.storage.generations import reset, stored_settings
from tailrace.runtime.storage.journal import EntryId, Journal
from tailrace.runtime.storage.store import BadSnapshot
from tests.runtime.tally import Tally
from tests.support import wait_for


@pytest.fixture
def journal(rig):
    return Journal(rig.broker, rig.pipeline.journal_topic, 0)


@pytest.fixture
def trimming(monkeypatch):
    monkeypatch.setattr(snapshots, "JOURNAL_KEPT_SECONDS", -1)


def lose_snapshots(rig):
    shutil.rmtree(rig.folder / ".tailrace" / "snapshots")


def test_a_follower_takes_over_without_reloading(rig, caplog):
    leader, follower = rig.start(), rig.start("follow")
    rig.send(1, 2)
    assert rig.reach(follower, 2) == 3
    rig.stop(leader)
    caplog.set_level("INFO")
    follower.assign("lead")
    rig.send(4)
    assert rig.reach(follower, 3) == 7
    assert "Leading" in caplog.text
    assert "Loaded" not in caplog.text


def test_a_replica_that_only_leads_holds_no_model_until_it_does(rig):
    rig.learn_and_stop(1)
    replica = rig.start("idle")
    with pytest.raises(Unavailable, match="Another node leads it"):
        rig.sum(replica)
    replica.assign("lead")
    assert rig.reach(replica, 1) == 1


def test_a_follower_whose_state_differs_reloads(rig, caplog):
    leader, follower = rig.start(), rig.start("follow")
    rig.send(1)
    rig.reach(follower, 1)
    follower._follower.shard.models.select(None).total += 100
    rig.stop(leader)
    wait_for(lambda: follower.status().digest == leader.status().digest, 20)
    assert rig.reach(follower, 1) == 1
    assert "differs" in caplog.text


def test_the_journal_keeps_an_hour_and_old_snapshots_go(rig, journal):
    for _ in range(5):
        rig.learn_and_stop(1)
    assert len(rig.store.snapshots("p", 0)) == 3
    assert journal.start() == 0


def test_the_journal_is_trimmed_only_behind_two_snapshots(rig, journal, trimming):
    rig.learn_and_stop(1)
    assert journal.start() == 0
    rig.learn_and_stop(2)
    assert journal.start() == rig.store.header("p", rig.store.snapshots("p", 0)[1]).end
    corrupt_newest_snapshot(rig.folder / ".tailrace")
    assert stored_settings(rig.broker, rig.store, rig.pipeline) == rig.pipeline.model_settings
    assert rig.reach(rig.start(), 2) == 3


def test_a_damaged_snapshot_is_not_trimmed_behind(rig, journal, trimming):
    rig.learn_and_stop(1)
    corrupt_newest_snapshot(rig.folder / ".tailrace")
    rig.learn_and_stop(2)
    assert journal.start() == 0


def test_with_the_snapshots_lost_a_whole_journal_is_enough(rig):
    rig.learn_and_stop(1, 2)
    lose_snapshots(rig)
    assert rig.reach(rig.start(), 2) == 3
    assert rig.sums() == [1, 3]


def test_with_the_snapshots_lost_a_trimmed_journal_halts_until_a_reset(rig, trimming):
    rig.learn_and_stop(1)
    rig.learn_and_stop(2)
    lose_snapshots(rig)
    assert "tailrace reset p" in rig.halt_of(replica := rig.start())
    assert reset(rig.broker, rig.store, rig.pipeline, None, []) == 2
    assert rig.reach(replica, 2) == 3


def test_snapshots_without_their_journal_never_start_empty_in_silence(rig):
    rig.learn_and_stop(1)
    for path in (rig.folder / ".tailrace").glob("broker.sqlite*"):
        path.unlink()
    rig.configure()
    assert "is empty, but p has run before" in rig.halt_of(replica := rig.start())
    reset(rig.broker, rig.store, rig.pipeline, "earliest", ["latest"])
    rig.send(2)
    assert rig.reach(replica, 2) == 3


def test_a_gap_in_the_journal_is_never_skipped(rig, journal):
    rig.learn_and_stop(1)
    last = journal.tail().last
    rig.write(*journal.chunks(EntryId(1, last.entry_id.first_offset, last.entry_id.sequence + 2), last.entry))
    assert "has a gap" in rig.halt_of(rig.start())


def test_a_snapshot_that_fails_keeps_the_one_before_and_learning_goes_on(rig, monkeypatch):
    rig.learn_and_stop(1)
    before = rig.store.snapshots("p", 0)

    def full_disk(file, *_):
        file.write(b"half")
        raise OSError("No space left on device")

    monkeypatch.setattr(snapshot_format, "write", full_disk)
    rig.configure({"snapshots": {"every": 0}})
    rig.send(2)
    replica = rig.start()
    wait_for(lambda: "No space left" in (replica.status().problem or ""), 20)
    rig.send(4)
    assert rig.reach(replica, 3) == 7
    assert [path.name for path in rig.folder.glob(".tailrace/snapshots/*/*")] == [f"{before[0]}.snapshot"]


def test_a_reset_reaches_running_replicas(rig):
    leader, follower = rig.start(), rig.start("follow")
    rig.send(1, 2)
    rig.reach(follower, 2)
    reset(rig.broker, rig.store, rig.pipeline, "latest", [])
    rig.send(10)
    assert rig.reach(leader, 1) == rig.reach(follower, 1) == 10
    assert rig.sums() == [1, 3, 10]


def test_a_rollback_passes_over_bad_data(rig):
    rig.learn_and_stop(1, 2)
    good = str(rig.store.snapshots("p", 0)[0])
    rig.learn_and_stop(1000)
    reset(rig.broker, rig.store, rig.pipeline, "latest", [good])
    rig.send(4)
    assert rig.reach(rig.start(), 3) == 7


def test_a_rollback_never_learns_again_what_the_snapshot_holds(rig):
    rig.learn_and_stop(1, 2)
    rig.send(4)
    reset(rig.broker, rig.store, rig.pipeline, "earliest", ["latest"])
    assert rig.reach(rig.start(), 3) == 7


def test_a_rollback_needs_a_snapshot_that_exists_and_fits(rig):
    rig.learn_and_stop(1)
    with pytest.raises(NotFound, match="There are: 0-1-"):
        reset(rig.broker, rig.store, rig.pipeline, None, ["0-9-9"])
    rig.configure(initial=3)
    with pytest.raises(SettingsError, match="`initial`"):
        reset(rig.broker, rig.store, rig.pipeline, None, ["latest"])


def test_a_journal_that_ends_before_a_snapshot_halts_until_a_reset(rig, monkeypatch):
    monkeypatch.setattr(follower, "COMMIT_SHOWS_SECONDS", 0.1)
    rig.learn_and_stop(1)
    with closing(sqlite3.connect(rig.folder / ".tailrace/broker.sqlite")) as live, closing(sqlite3.connect("")) as copy:
        live.backup(copy)
        rig.learn_and_stop(2)
        copy.backup(live)
    assert "ends before snapshot" in rig.halt_of(replica := rig.start())
    reset(rig.broker, rig.store, rig.pipeline, "earliest", ["latest"])
    rig.send(4)
    assert rig.reach(replica, 3) == 7


def test_a_shard_that_learns_nothing_still_writes_snapshots(rig):
    rig.learn_and_stop(1)
    rig.send({"add": "many"})
    replica = rig.start()
    wait_for(lambda: replica.status().totals.counts.get("rejected"), 20)
    rig.stop(replica)
    assert len(rig.store.snapshots("p", 0)) == 2


@pytest.mark.parametrize(("every", "oldest_stays"), [("1h", True), (0, False)])
def test_frequent_snapshots_do_not_push_out_the_one_to_roll_back_to(rig, every, oldest_stays):
    rig.configure({"snapshots": {"every": every}})
    rig.learn_and_stop(1)
    oldest = rig.store.snapshots("p", 0)[-1]
    for _ in range(4):
        rig.learn_and_stop(1)
    assert (oldest in rig.store.snapshots("p", 0)) == oldest_stays


def test_a_rollback_to_the_latest_snapshot_passes_over_a_damaged_one(rig):
    rig.learn_and_stop(1)
    rig.learn_and_stop(2)
    corrupt_newest_snapshot(rig.folder / ".tailrace")
    reset(rig.broker, rig.store, rig.pipeline, None, ["latest"])
    assert rig.reach(rig.start(), 2) == 3


def test_a_connection_that_breaks_is_not_taken_for_damage(rig, monkeypatch):
    rig.learn_and_stop(1)
    monkeypatch.setattr(rig.store, "_local", False)
    monkeypatch.setattr(LocalFileOpener, "read", Mock(side_effect=ConnectionError("reset by peer")))
    with pytest.raises(Unavailable, match="reset by peer"):
        rig.store.state("p", rig.store.snapshots("p", 0)[0])


def test_after_an_erasure_an_idle_leader_replaces_every_snapshot_and_trims_the_journal(
    rig, journal, trimming, monkeypatch
):
    monkeypatch.setattr(snapshots, "_TRIM_EVERY_SECONDS", 0.05)
    monkeypatch.setattr(Tally, "erases", lambda _kind, event: event.trouble)
    rig.configure({"snapshots": {"every": 0.05}})
    rig.learn_and_stop(1)
    rig.write(Message(rig.pipeline.input_topic, b'{"add": 0, "trouble": "ann"}', headers={"stream": b"commands"}))
    rig.start()

    def stored():
        with suppress(BadSnapshot):
            return [rig.store.header("p", each).totals.erased > 0 for each in rig.store.snapshots("p", 0)]

    wait_for(lambda: stored() == [True] * 3, 20)
    wait_for(lambda: not any(each.entry.steps for each in journal.read(journal.start(), journal.end())), 20)
    assert journal.start() > 0
