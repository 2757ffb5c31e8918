"""The real app in Chromium, driven as an analyst would. The browser tests use it too."""

import json
import os
import re
import shutil
import subprocess
import sys
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fsrs_core.project import Project

if TYPE_CHECKING:
    from playwright.sync_api import Browser, BrowserContext, Page

ROOT = Path(__file__).parents[1]
_STATE = "import('/ui/shell/state.js').then((module) => module.state)"


@contextmanager
def chromium() -> Iterator["Browser"]:
    """The system's Chromium, or else the one that `playwright install chromium` fetches."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        environment: dict[str, Any] = os.environ | {"LC_ALL": "C.UTF-8"}
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), env=environment)


def new_window(browser: "Browser", patience_seconds: float, **options: Any) -> "BrowserContext":
    window = browser.new_context(viewport={"width": 1280, "height": 720}, **options)
    window.set_default_timeout(1000 * patience_seconds)
    return window


class Server:
    """`python app.py` on a free loopback port, with its own home. It downloads nothing."""

    def __init__(self, home: Path, *flags: str) -> None:
        self.home, self.flags, self.port = home.resolve(), flags, 0
        self.start()

    def start(self) -> None:
        command = [sys.executable, str(ROOT / "app.py"), "--port", str(self.port), "--no-browser"]
        environment = os.environ | {"FSRS_HOME": str(self.home), "HF_HUB_OFFLINE": "1"}
        self.process = subprocess.Popen(
            [*command, *self.flags], env=environment, stdout=subprocess.PIPE, text=True
        )
        assert self.process.stdout
        address = re.search(r"http://\S+:(\d+)", self.process.stdout.readline())
        assert address, "the app did not start"
        self.url, self.port = address[0], int(address[1])

    def kill(self) -> None:
        self.process.kill()
        self.process.communicate()

    def __enter__(self) -> "Server":
        return self

    def __exit__(self, *error: object) -> None:
        self.kill()

    def restart(self) -> None:
        """As after `kill -9`, at the same address."""
        self.kill()
        self.start()

    def new_project(self, name: str = "Test") -> str:
        body = json.dumps({"name": name}).encode()
        headers = {"Content-Type": "application/json"}
        request = urllib.request.Request(f"{self.url}/api/projects/new", body, headers)
        with urllib.request.urlopen(request) as response:
            return json.load(response)["id"]


class App:
    """A browser tab on one project."""

    def __init__(self, page: "Page", server: Server, project_id: str) -> None:
        self.page, self.server, self.project_id = page, server, project_id
        page.goto(f"{server.url}/?project={project_id}")
        page.locator("#support-zone h2").first.wait_for()

    @property
    def project(self) -> Project:
        """The store behind the page."""
        return Project(self.server.home / "projects" / self.project_id)

    def show(self, view: str) -> None:
        self.page.locator(f"#views [role=tab][data-tab-id={view}]").click()

    def press(self, name: str) -> None:
        self.page.get_by_role("button", name=name, exact=True).click()

    def drop(self, selector: str, *paths: Path | str) -> None:
        """A real drop of files and folders from the desktop."""
        target = self.page.locator(selector).first
        target.scroll_into_view_if_needed()
        box = target.bounding_box()
        assert box
        place = {"x": box["x"] + box["width"] / 2, "y": box["y"] + 12}
        data = {"items": [], "files": [str(path) for path in paths], "dragOperationsMask": 1}
        session = self.page.context.new_cdp_session(self.page)
        for step in ("dragEnter", "dragOver", "drop"):
            session.send("Input.dispatchDragEvent", {"type": step, "data": data, **place})
        session.detach()

    def finish(self, action: Callable[[], object]) -> dict[str, Any]:
        """Do `action`, wait until the job that it starts has ended and is on show; return it."""
        state = self.page.evaluate_handle(_STATE)
        known = state.evaluate("(state) => state.jobs.map((job) => job.id)")
        action()
        ended = "(job) => !known.includes(job.id) && !['waiting', 'running'].includes(job.state)"
        found = self.page.wait_for_function(
            f"([state, known]) => !state.drawing && state.jobs.find({ended})",
            arg=[self.page.evaluate_handle(_STATE), known],
            polling=50,
        )
        return found.json_value()

    def complete(self, action: Callable[[], object]) -> None:
        """`finish`, for a job that must succeed."""
        job = self.finish(action)
        assert job["state"] == "done", job["message"]

    def add_chips(self, support: Path | None = None, query: Path | None = None) -> None:
        self.show("chips")
        if support:
            self.complete(lambda: self.drop("#support-zone", support))
        if query:
            self.complete(lambda: self.drop("#query-zone", query))

    def load_example(self) -> None:
        self.show("chips")
        self.complete(lambda: self.press("Load the example"))

    def classify(self) -> None:
        self.show("classify")
        self.complete(lambda: self.press("Classify"))

    def download(self, name: str) -> Path:
        """Press a button, and return the path of the file that it saves."""
        with self.page.expect_download() as saving:
            self.press(name)
        return saving.value.path()

    def answer(self, text: str, action: str) -> None:
        """Fill in the open dialog, and press one of its buttons."""
        dialog = self.page.locator("dialog")
        dialog.locator("input").fill(text)
        dialog.get_by_role("button", name=action).click()

    def download_csv(self) -> Path:
        self.show("export")
        return self.download("Download CSV")
