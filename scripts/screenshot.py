"""Photograph the app on the synthetic example, for the README: `python -m scripts.screenshot`."""

import tempfile
from pathlib import Path

from benchmarks.driver import ROOT, App, Server, chromium, new_window
from fsrs_core.backbones.sources import DEFAULT_BACKBONE, locate
from fsrs_core.project.library import UNTITLED

TARGET = ROOT / "assets" / "screenshot.png"


def main() -> None:
    locate(DEFAULT_BACKBONE, download=True)
    with tempfile.TemporaryDirectory() as home, Server(Path(home)) as server, chromium() as browser:
        page = new_window(browser, patience_seconds=600).new_page()
        app = App(page, server, server.new_project(UNTITLED))
        app.load_example()
        app.classify()
        app.show("inspect")
        with page.expect_response(lambda response: "/cam?" in response.url):
            page.locator("#inspect-view .tile").first.click()
        page.wait_for_timeout(3000)
        page.screenshot(path=TARGET)


if __name__ == "__main__":
    main()
