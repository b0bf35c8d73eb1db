"""The console and the webhooks of two nodes on Apache Kafka, through kills and restarts. The tests run in order."""

import json
import random
import signal

import pytest
from playwright.sync_api import expect

from rig.local_kafka import unique
from tailrace.runtime.config.settings_file import read_settings
from tailrace.runtime.topics import open_broker
from tests.console.streams import card, readings
from tests.feeds.support import Receiver, alert, write
from tests.support import Project, wait_for

MARCH, HOUR = 1_583_020_800, 3600


@pytest.fixture(scope="module")
def receiver():
    with Receiver() as receiver:
        receiver.answer = 503
        yield receiver


@pytest.fixture(scope="module")
def nodes(kafka, receiver, tmp_path_factory):
    shop = {
        "kind": "recommend",
        "model": "popular",
        "repeats": True,
        "window": 1000,
        "topic": kafka.create(unique("clicks")),
    }
    notify = [{"url": receiver.url, "per_minute": 1000}]
    settings = {"pipelines": {"shop": shop | {"halt": {"dead_letters": 100}}}, "notify": notify} | kafka.settings()
    project = Project(tmp_path_factory.mktemp("two"), settings)
    with project.node() as one, project.node() as other:
        for node in (one, other):
            node.wait_ready().wait_status("shop", state="ready")
        yield [one, other]


@pytest.fixture
def produce(kafka, nodes):
    topic = nodes[0].project.settings["pipelines"]["shop"]["topic"]
    return lambda events: kafka.produce({"topic": topic, "value": json.dumps(event)} for event in events)


def raise_alerts(node, names, **more):
    settings = read_settings(node.project.config)
    topic = settings.pipelines["shop"].alerts_topic
    write(open_broker(settings), (alert(name, pipeline="shop", topic=topic, **more) for name in names))


def history(node):
    return node.http.get("/v1/pipelines/shop/history").json()


def reconfigure(nodes, name="shop", **changes):
    project = nodes[0].project
    project.configure(project.settings | {"pipelines": {name: project.settings["pipelines"]["shop"] | changes}})
    for node in nodes:
        node.process.terminate()
    for node in nodes:
        node.process.wait(120)
        node.start()
    for node in nodes:
        node.wait_ready()


def test_a_fall_is_seen_from_the_other_node_and_after_kill_9_and_a_bad_receiver_gets_every_alert(
    page, nodes, produce, receiver
):
    draw = random.Random(1).randrange
    # Everyone buys from five items, until the shop has millions that nobody has bought before.
    for part, items in enumerate((5, 5, 10**9, 10**9)):
        numbers = range(2000 * part, 2000 * (part + 1))
        produce({"user": f"u{n % 200}", "item": f"i{draw(items)}", "time": MARCH + n * HOUR} for n in numbers)
        nodes[0].wait(lambda numbers=numbers: history(nodes[0])["events"][-1:] == [numbers.stop])
    holder = wait_for(
        lambda: next((n for n in nodes if 'outcome="failed",receiver="0"} 0' not in n.http.get("/metrics").text), None)
    )
    (other,) = (node for node in nodes if node is not holder)
    receiver.answer, tried = None, len(receiver.tried)
    raise_alerts(holder, ["while-it-hangs"])
    wait_for(lambda: len(receiver.tried) > tried)
    produce([{"user": "ada", "item": "i1", "time": MARCH + 8000 * HOUR}])
    holder.wait_status("shop", events=8001)
    before = history(holder)
    holder.kill()
    raise_alerts(other, ["during-the-failover"])
    receiver.answer = 200

    def assert_the_fall_is_shown(node):
        page.goto(f"{node.url}/#/pipelines/shop?metric=hit_rate@20&axis=event_time&span=90d")
        shown = readings(card(page, "Quality"))
        assert "100.0%" in [each["Hit rate at 20"] for each in shown if "2020" in each["time"]]
        assert (shown[-1]["Hit rate at 20"], "2021" in shown[-1]["time"]) == ("0.0%", True)
        expect(card(page, "Quality").locator("g.mark").first).to_be_attached()
        expect(page.locator(".verdict")).to_contain_text("No better than its baseline")
        expect(page.locator(".health")).to_have_text("Running")
        assert set(history(node)["times"]) >= set(before["times"])

    assert_the_fall_is_shown(other)
    published = [each["id"] for each in other.http.get("/v1/alerts").json()["alerts"]]
    assert len(published) >= 3
    wait_for(lambda: "during-the-failover" in receiver.ids())
    assert list(dict.fromkeys(receiver.ids())) == published
    holder.start().wait_ready()
    assert_the_fall_is_shown(holder)
    assert "a-secret-path" not in holder.log() + other.log()


def test_a_halt_is_found_behind_hundreds_of_alerts(page, nodes, produce, receiver):
    delivered, receiver.answer = len(receiver.taken), 200
    produce([{"user": "ben", "sku": f"s{n}"} for n in range(97)] + [{"who": "cy", "sku": f"t{n}"} for n in range(3)])
    nodes[0].wait(lambda: nodes[0].http.get("/v1/alerts?type=halted").json()["alerts"])
    raise_alerts(nodes[0], map(str, range(320)), type="promoted")
    page.goto(f"{nodes[1].url}/#/alerts")
    expect(page.get_by_role("link", name="Promoted · 320")).to_be_visible()
    page.get_by_role("link", name="Older").click()
    expect(page.get_by_role("link", name="Newest")).to_be_visible()
    page.get_by_role("link", name="Halted ·").click()
    expect(page.locator(".feed li").first).to_contain_text("100 records in a row")
    wait_for(lambda: "319" in receiver.ids())
    since = receiver.ids()[delivered:]
    assert len(since) - len(set(since)) <= 2, "Only one node delivers, though the other has just joined"


def test_dead_letters_are_grouped_searched_and_redriven_until_none_is_open(page, nodes, provoked):
    provoked += ["ERR_CONNECTION", "status of 503", "ERR_EMPTY_RESPONSE"]
    page.on("dialog", lambda dialog: dialog.accept())
    page.goto(f"{nodes[0].url}/#/pipelines/shop/dead-letters")
    letters, reasons = page.locator(".letters li"), page.locator(".causes li")
    expect(reasons).to_contain_text(["97", "3"])
    expect(letters).to_have_count(50)
    page.get_by_role("link", name="Older").click()
    expect(letters.last).to_contain_text('"s0"')
    page.get_by_label("Text in the reason").fill('"T2"')
    page.keyboard.press("Enter")
    expect(letters).to_have_count(1)
    first_position, learned = letters.locator(".note").inner_text().split(" · ")[1], nodes[0].status("shop")["events"]

    reconfigure(nodes, fields={"item": "sku"})
    assert "97 learned, 3 failed again." in nodes[0].project.cli("redrive", "shop", "--wait").stdout
    for node in nodes:
        node.wait_status("shop", rejected=103, open_dead_letters=3)
    assert json.loads(nodes[0].project.cli("status", "--json").stdout)["pipelines"][0]["open_dead_letters"] == 3
    expect(letters).to_contain_text(f"{first_position} · rejected 2 times")

    reconfigure(nodes, fields={"item": "sku", "user": "who"})
    page.goto(f"{nodes[1].url}/#/pipelines/shop/dead-letters")
    page.get_by_role("button", name="Redrive").click()
    expect(page.get_by_text("Sent 3 records again")).to_be_visible()
    expect(page.get_by_text("No open dead letters")).to_be_visible()
    nodes[0].wait_status("shop", events=learned + 100, open_dead_letters=0)
    page.get_by_role("link", name="Resolved").click()
    expect(card(page, "Records")).to_contain_text("100 in all")


def test_a_reset_closes_dead_letters(page, nodes, produce):
    produce([{"nothing": "of use"}])
    nodes[0].wait_status("shop", open_dead_letters=1)
    nodes[0].project.cli("reset", "shop", "--from", "latest", "--yes")
    page.goto(f"{nodes[0].url}/#/pipelines/shop/dead-letters?state=resolved")
    expect(page.locator(".letters li").first).to_contain_text("Closed by a reset")
    assert nodes[0].http.get("/v1/pipelines/shop/dead-letters").json()["dead_letters"] == []


def test_a_restoring_pipeline_shows_no_zeros(page, nodes):
    def restoring(route):
        (status,) = route.fetch().json()["pipelines"]
        shards = [status["shards"][0] | {"state": "restoring", "sequence": None}]
        route.fulfill(json={"pipelines": [status | {"state": "restoring", "events": 0, "shards": shards}]})

    # A real restore is over too soon to look at.
    page.route("**/v1/pipelines", restoring)
    page.goto(f"{nodes[0].url}/#/pipelines/shop")
    expect(page.locator(".health")).to_have_text("Restoring")
    expect(page.locator(".tile .value").first).to_be_visible()
    assert not any(letter.isdigit() for letter in page.locator(".tiles").inner_text().replace("at 20", ""))
    page.unroute_all(behavior="ignoreErrors")


def test_a_frozen_node_is_noticed_wherever_the_page_is_scrolled_and_a_renamed_pipeline_is_named(page, nodes, provoked):
    provoked += ["ERR_CONNECTION", "ERR_EMPTY_RESPONSE", "status of 404", "status of 503"]
    page.set_viewport_size({"width": 900, "height": 400})
    page.goto(f"{nodes[0].url}/#/pipelines/shop")
    card(page, "Shards").scroll_into_view_if_needed()
    nodes[0].signal_all(signal.SIGSTOP)
    expect(page.get_by_text("The node does not answer.")).to_be_in_viewport(timeout=15_000)
    expect(page.locator(".health")).to_have_text("Unknown")
    nodes[0].signal_all(signal.SIGCONT)
    expect(page.locator(".health")).not_to_have_text("Unknown")
    nodes[1].kill()
    reconfigure(nodes[:1], "store")
    expect(page.get_by_text("This node has no pipeline called shop")).to_be_visible()
