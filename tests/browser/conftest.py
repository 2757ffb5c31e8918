"""One app server and one Chromium for the whole session; a new project and page for each test."""

import json
import os
import re
import shutil
import subprocess
import sys
import urllib.request
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PATIENCE_MS = 120_000


class Server:
    """`python app.py` on a free loopback port, with its own home."""

    def __init__(self, home, *flags):
        self.home, self.flags, self.port = home, flags, 0
        self.start()

    def start(self):
        command = [sys.executable, ROOT / "app.py", "--port", str(self.port), "--no-browser"]
        environment = os.environ | {"FSRS_HOME": str(self.home)}
        self.process = subprocess.Popen(
            [*command, *self.flags], env=environment, stdout=subprocess.PIPE, text=True
        )
        self.url, port = re.search(r"(http://\S+:(\d+))", self.process.stdout.readline()).groups()
        self.port = int(port)

    def kill(self):
        self.process.kill()
        self.process.communicate()

    def restart(self):
        """As after `kill -9`, at the same address."""
        self.kill()
        self.start()

    def new_project(self, name="Test"):
        body = json.dumps({"name": name}).encode()
        headers = {"Content-Type": "application/json"}
        request = urllib.request.Request(f"{self.url}/api/projects/new", body, headers)
        with urllib.request.urlopen(request) as response:
            return json.load(response)["id"]


class App:
    """A browser tab on one project, driven as an analyst would."""

    def __init__(self, page, server, project_id):
        self.page, self.server, self.project_id = page, server, project_id
        page.goto(f"{server.url}/?project={project_id}")
        page.locator("#chips-view > *").first.wait_for()

    @property
    def project(self):
        """The store behind the page."""
        from fsrs_core.project import Project

        return Project(self.server.home / "projects" / self.project_id)

    def show(self, view):
        self.page.locator(f"#views [role=tab][data-tab-id={view}]").click()

    def press(self, name):
        self.page.get_by_role("button", name=name, exact=True).click()

    def drop(self, selector, *paths):
        """A real drop of files and folders from the desktop."""
        target = self.page.locator(selector).first
        target.scroll_into_view_if_needed()
        box = target.bounding_box()
        place = {"x": box["x"] + box["width"] / 2, "y": box["y"] + 12}
        data = {"items": [], "files": [str(path) for path in paths], "dragOperationsMask": 1}
        session = self.page.context.new_cdp_session(self.page)
        for step in ("dragEnter", "dragOver", "drop"):
            session.send("Input.dispatchDragEvent", {"type": step, "data": data, **place})
        session.detach()

    def finish(self, action):
        """Do `action`, wait until the job that it starts has ended and is on show; return it."""
        known = [job["id"] for job in self._evaluate("state.jobs")]
        action()
        ended = "(job) => !known.includes(job.id) && !['waiting', 'running'].includes(job.state)"
        found = self.page.wait_for_function(
            f"([state, known]) => !state.drawing && state.jobs.find({ended})",
            arg=[self.page.evaluate_handle(f"{_STATE}.then((m) => m.state)"), known],
            polling=50,
        )
        return found.json_value()

    def add_chips(self, support=None, query=None):
        self.show("chips")
        for zone, path in (("#support-zone", support), ("#query-zone", query)):
            if path:
                job = self.finish(lambda zone=zone, path=path: self.drop(zone, path))
                assert job["state"] == "done", job["message"]

    def load_example(self):
        self.show("chips")
        job = self.finish(lambda: self.press("Load the example"))
        assert job["state"] == "done", job["message"]

    def classify(self):
        self.show("classify")
        job = self.finish(lambda: self.press("Classify"))
        assert job["state"] == "done", job["message"]

    def download(self, name):
        """Press a button, and return the path of the file that it saves."""
        with self.page.expect_download() as saving:
            self.press(name)
        return saving.value.path()

    def _evaluate(self, expression):
        return self.page.evaluate(f"{_STATE}.then(({{state}}) => {expression})")


_STATE = "import('/ui/shell/state.js')"


@pytest.fixture(scope="session")
def browser():
    if not os.environ.get("FSRS_TEST_BROWSER"):
        pytest.skip("set FSRS_TEST_BROWSER=1 to drive the app in Chromium")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=PATIENCE_MS / 4)
    with sync_playwright() as playwright:
        environment = os.environ | {"LC_ALL": "C.UTF-8"}
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), env=environment)


@pytest.fixture(scope="session")
def server(browser, tmp_path_factory):
    """New projects start on the `tiny` backbone."""
    running = Server(tmp_path_factory.mktemp("home").resolve(), "--backbone", "tiny")
    yield running
    running.kill()


@pytest.fixture
def open_app(browser, server):
    """Opens tabs. Any script error, alert or request to another host fails the test."""
    context = browser.new_context(viewport={"width": 1280, "height": 720})
    context.set_default_timeout(PATIENCE_MS)
    faults = []
    local = (server.url, "data:", "blob:")
    context.on("request", lambda r: r.url.startswith(local) or faults.append(r.url))
    context.on("weberror", lambda error: faults.append(str(error.error)))
    context.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    context.on("console", lambda m: "Content Security Policy" in m.text and faults.append(m.text))
    yield lambda project_id=None: App(
        context.new_page(), server, project_id or server.new_project()
    )
    context.close()
    assert not faults


@pytest.fixture
def app(open_app):
    return open_app()
