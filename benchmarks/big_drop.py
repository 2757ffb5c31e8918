"""Drop 10,000 chips, 100 of them broken, in a browser. Is each in the CSV, and is the page alive?

python -m benchmarks.big_drop [--quick] [--backbone NAME]

The chips are EuroSAT's, turned and mirrored so that no two are the same. A stall is the longest
time for which the page ran no timer. An answer is the server's to the page's request for progress.
"""

import argparse
import csv
import sys
import tempfile
import time
from collections import Counter
from itertools import islice, product
from pathlib import Path

import numpy as np
import psutil
from PIL import Image

from benchmarks.data import by_class
from benchmarks.driver import App, Server, chromium, new_window
from fsrs_core.backbones.sources import DEFAULT_BACKBONE
from fsrs_core.imagery import copy_chip

SHOTS = 5
ONE_BROKEN_IN = 100
_WATCH = """() => {
  window.watched = { stalls: [0], answers: [] };
  let last = performance.now();
  setInterval(() => {
    watched.stalls.push(performance.now() - last);
    last = performance.now();
  }, 20);
  new PerformanceObserver((entries) => {
    const polls = entries.getEntries().filter(({ name }) => name.includes("/api/status"));
    watched.answers.push(...polls.map(({ duration }) => duration));
  }).observe({ type: "resource" });
}"""
_COLLECT = "[watched.stalls.splice(0), watched.answers.splice(0)]"


def write_chips(support: Path, query: Path, count: int) -> set[str]:
    """Returns the names of the broken ones: empty, cut short, or no image at all."""
    classes = by_class("eurosat_rgb", None)
    for chip in (chip for chips in classes for chip in chips[:SHOTS]):
        copy_chip(chip, support / str(chip.label))
    query.mkdir()
    others = [chip for chips in classes for chip in chips[SHOTS:]]
    broken: set[str] = set()
    for index, (turn, chip) in enumerate(islice(product(Image.Transpose, others), count)):
        file = query / f"{index:05}.jpg"
        Image.open(chip.path).transpose(turn).save(file, quality=90)
        if index % ONE_BROKEN_IN == 0:
            file.write_bytes([b"", file.read_bytes()[:300], b"<html>Not found"][len(broken) % 3])
            broken.add(file.name)
    return broken


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--backbone", default=DEFAULT_BACKBONE)
    options = parser.parse_args()
    count = 200 if options.quick else 10_000
    with (
        tempfile.TemporaryDirectory() as scratch,
        chromium() as browser,
        Server(Path(scratch, "home"), "--backbone", options.backbone) as server,
    ):
        support, query = Path(scratch, "support"), Path(scratch, "query")
        broken = write_chips(support, query, count)
        app = App(new_window(browser, 3600).new_page(), server, server.new_project())
        app.add_chips(support)
        app.page.evaluate(_WATCH)
        steps = {
            f"Drop {count:,} chips": lambda: app.add_chips(query=query),
            "Classify": app.classify,
            "Download the CSV": lambda: app.download_csv().replace(Path(scratch, "out.csv")),
        }
        print("| Step | Seconds | Longest stall, s | Answers: median, longest, s | Server, GB |")
        print("|---|---|---|---|---|")
        for name, step in steps.items():
            start = time.perf_counter()
            step()
            seconds = time.perf_counter() - start
            stalls, answers = (
                np.array(each or [np.nan]) / 1000 for each in app.page.evaluate(_COLLECT)
            )
            memory = psutil.Process(server.process.pid).memory_info().rss / 1e9
            waits = f"{np.median(answers):.2f}, {answers.max():.2f}"
            print(f"| {name} | {seconds:.1f} | {stalls.max():.2f} | {waits} | {memory:.2f} |")
        with Path(scratch, "out.csv").open(encoding="utf-8-sig", newline="") as table:
            rows = list(csv.DictReader(table))
    print(f"\n{len(rows):,} rows: {dict(Counter(row['status'] for row in rows))}")
    if len(rows) != count or {row["file"] for row in rows if not row["label"]} != broken:
        sys.exit("Expected a row for each chip, and a label for all but the broken ones.")


if __name__ == "__main__":
    main()
