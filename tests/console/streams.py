"""The demo's streams, with markup wherever users' text can reach a page."""

from itertools import islice

from playwright.sync_api import expect

from tailrace_services.demo.stage import scenes

MARKUP = "<script>x()</script><b>&amp;"
SCENES = {scene.settings["kind"]: scene for scene in scenes()}
PIPELINES = {kind: dict(scene.settings) for kind, scene in SCENES.items()}
PIPELINES["predict"]["interval"] = 0.9
PIPELINES["stores"] = {"kind": "recommend", "model": "popular", "by": "store", "shards": 2, "repeats": True}
_COUNTS = {"recommend": 600, "predict": 4600, "words": 1700, "experts": 560}
_RENAMED = {"red-kettle": MARKUP, "wind_kmh": MARKUP, "Nadia Rivers": MARKUP, "astronomy": f"{MARKUP} astronomy"}


def events_of(name):
    if name == "stores":
        shelves = [("north", "sledge"), ("north", "skates"), (MARKUP, "parasol")]
        return [{"store": store, "user": "ada", "item": item} for store, item in shelves]
    return [_marked_up(event) for event in islice(SCENES[name].events(), _COUNTS[name])]


def _marked_up(value):
    if isinstance(value, dict):
        return {_marked_up(key): _marked_up(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_marked_up(each) for each in value]
    return _RENAMED.get(value, value)


def card(page, title):
    return page.locator("section.card").filter(has=page.get_by_role("heading", name=title, exact=True))


def drawn(chart):
    """Wait for the chart inside this element, and return its traces by name."""
    expect(chart.locator(".scatterlayer .trace").first).to_be_attached()
    traces = chart.locator(".js-plotly-plot").first.evaluate("plot => plot.data")
    return {trace["name"]: trace for trace in traces}


def readings(chart):
    """Wait for the timeline inside this element, and return what it shows under the pointer, from left to right."""
    expect(chart.locator(".reading").first).to_be_attached()
    texts = [each.splitlines() for each in chart.locator(".reading title").all_text_contents()]
    return [{"time": time, **dict(line.rsplit(": ", 1) for line in lines)} for time, *lines in texts]
