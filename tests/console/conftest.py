import pytest
from playwright.sync_api import expect, sync_playwright

from tests.tools import require

OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
PATIENCE_MS = 60_000


# Playwright keeps an event loop running, which must not outlive a file: other tests start their own.
@pytest.fixture(scope="module")
def browser():
    chromium = require("chromium")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=OFFLINE)
        # The tabs share a cache, so that Plotly is compiled once.
        yield browser.new_context()
        browser.close()


@pytest.fixture
def provoked():
    """A test that provokes a complaint from the browser adds a part of its text."""
    return []


@pytest.fixture
def page(browser, provoked):
    """A new tab. The test fails on any other error or warning, on a request to elsewhere, and on injected markup."""
    complaints = []

    def on_message(message):
        if message.type in ("error", "warning"):
            complaints.append(f"{message.text} {message.location['url']}")

    def on_request(request):
        if not request.url.startswith(("http://127.0.0.1:", "file:", "data:")):
            complaints.append(f"It asked for {request.url}")

    page = browser.new_page()
    page.set_default_timeout(PATIENCE_MS)
    page.on("console", on_message)
    page.on("request", on_request)
    page.on("pageerror", lambda error: complaints.append(error.stack))
    yield page
    injected = page.locator("main script, main b").count()
    page.close()
    assert [each for each in complaints if not any(part in each for part in provoked)] == []
    assert injected == 0
