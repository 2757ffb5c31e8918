"""One app server and one Chromium for the whole session; a new project for each test."""

import os

import pytest

from benchmarks.driver import App, Server, chromium, new_window
from fsrs_core.backbones.sources import DEFAULT_BACKBONE, locate

PATIENCE_SECONDS = 120


@pytest.fixture(scope="session")
def browser():
    if not os.environ.get("FSRS_TEST_BROWSER"):
        pytest.skip("set FSRS_TEST_BROWSER=1 to drive the app in Chromium")
    from playwright.sync_api import expect

    expect.set_options(timeout=500 * PATIENCE_SECONDS)
    with chromium() as running:
        yield running


@pytest.fixture(scope="session")
def server(browser, tmp_path_factory):
    """New projects start on the `tiny` backbone."""
    if os.environ.get("FSRS_TEST_DATA"):
        locate(DEFAULT_BACKBONE, download=True)
    with Server(tmp_path_factory.mktemp("home"), "--backbone", "tiny") as running:
        yield running


@pytest.fixture(scope="module")
def window(browser):
    """A module's tests share their first tab, as Gradio's scripts load far faster in a used one."""
    with new_window(browser, PATIENCE_SECONDS) as context:
        context.new_page()
        yield context


@pytest.fixture
def open_app(window, server):
    """Opens tabs. Any script error, alert or request to another host fails the test."""
    faults, unused = [], window.pages[:1]
    local = (server.url, "data:", "blob:")
    listeners = {
        "request": lambda request: request.url.startswith(local) or faults.append(request.url),
        "weberror": lambda error: faults.append(str(error.error)),
        "dialog": lambda dialog: (faults.append(dialog.message), dialog.dismiss()),
        "console": lambda line: "Content Security Policy" in line.text and faults.append(line.text),
    }
    for event, listener in listeners.items():
        window.on(event, listener)
    yield lambda project_id=None: App(
        unused.pop() if unused else window.new_page(), server, project_id or server.new_project()
    )
    for event, listener in listeners.items():
        window.remove_listener(event, listener)
    for page in window.pages[1:]:
        page.close()
    assert not faults


@pytest.fixture
def app(open_app):
    return open_app()
