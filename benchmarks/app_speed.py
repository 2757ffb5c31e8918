"""How long the app takes to start, and to get from dropped chips to a CSV.

python -m benchmarks.app_speed [--quick] [--backbone NAME]

Start-up runs from `python app.py` to a drawn Chips view, in a browser that is running but has
nothing cached. Its baseline is a process that only imports Gradio. Classifying starts from a new
server and an empty cache, and its baseline is `fsrs classify` on the same UC Merced chips.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from playwright.sync_api import Browser

from benchmarks.data import by_class
from benchmarks.driver import App, Server, chromium, new_window
from benchmarks.timing import seconds
from fsrs_core.backbones.sources import DEFAULT_BACKBONE
from fsrs_core.imagery import copy_chip

PATIENCE_SECONDS = 1800


def run_python(*arguments: str | Path, home: Path) -> None:
    environment = os.environ | {"FSRS_HOME": str(home)}
    subprocess.run([sys.executable, *arguments], env=environment, check=True, capture_output=True)


def start_up(browser: Browser, home: Path) -> tuple[float, float]:
    """Seconds to a usable page, and to import Gradio."""
    baseline = seconds(lambda: run_python("-c", "import gradio", home=home))
    with new_window(browser, PATIENCE_SECONDS) as window:
        page = window.new_page()
        start = time.perf_counter()
        with Server(home) as server:
            App(page, server, server.new_project())
            return time.perf_counter() - start, baseline


def classifying(
    browser: Browser, folder: Path, backbone: str, shots: int, queries: int
) -> list[tuple[str, float, str, float]]:
    support, query, classes = folder / "support", folder / "query", by_class("ucm", shots + queries)
    for chips in classes:
        for place, chip in enumerate(chips):
            copy_chip(chip, (support if place < shots else query) / str(chip.label))
    command = ["-m", "fsrs_core", "classify", "--backbone", backbone, "-o", str(folder / "out.csv")]
    baseline = seconds(lambda: run_python(*command, support, query, home=folder / "command"))
    with Server(folder / "app", "--backbone", backbone) as server:
        app = App(new_window(browser, PATIENCE_SECONDS).new_page(), server, server.new_project())
        dropping = seconds(lambda: app.add_chips(support, query))
        first = seconds(app.classify)
        again = seconds(app.classify)
        whole = dropping + first + seconds(app.download_csv)
    return [
        (
            f"Drop {queries * len(classes):,} chips, classify, save",
            whole,
            "`fsrs classify`",
            baseline,
        ),
        ("Classify the same chips again", again, "the first time", first),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--backbone", default=DEFAULT_BACKBONE)
    options = parser.parse_args()
    starts, shots, queries = (1, 1, 2) if options.quick else (5, 5, 48)
    with tempfile.TemporaryDirectory() as scratch, chromium() as browser:
        ours, gradio = zip(*(start_up(browser, Path(scratch)) for _ in range(starts)), strict=True)
        rows = [
            ("`python app.py` to a usable page", median(ours), "`import gradio`", median(gradio))
        ]
        rows += classifying(browser, Path(scratch), options.backbone, shots, queries)
    print("| Through the app | Seconds | Baseline | Seconds | Ratio |\n|---|---|---|---|---|")
    for work, taken, baseline, its_seconds in rows:
        ratio = taken / its_seconds
        print(f"| {work} | {taken:.1f} | {baseline} | {its_seconds:.1f} | {ratio:.2f} |")


if __name__ == "__main__":
    main()
