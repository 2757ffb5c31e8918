"""How quick is Inspect? `python -m benchmarks.inspect_speed [--quick]`

Starts the app with an empty cache, classifies UC Merced, and then makes the requests that the page
makes for a CAM, a label and each pane. The first run is the baseline of the refit.
"""

import argparse
import json
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path
from typing import Any
from urllib.parse import urlencode
from urllib.request import Request, urlopen

import pandas as pd

from benchmarks import data
from benchmarks.driver import Server
from benchmarks.tables import print_table
from benchmarks.timing import seconds
from fsrs_core.project import create_project
from fsrs_core.project.intake import add_files
from fsrs_core.spreadsheet import write_csv

REPEATS = 5


class Client:
    def __init__(self, address: str, project: str) -> None:
        self.address, self.project = address, project

    def ask(self, path: str, body: Any = None, **parameters: Any) -> Any:
        address = f"{self.address}/api/{path}?{urlencode({'project': self.project, **parameters})}"
        sent = None if body is None else json.dumps(body).encode()
        with urlopen(Request(address, sent, {"Content-Type": "application/json"})) as response:
            return json.load(response)

    def job(self, path: str, **body: Any) -> None:
        started = self.ask(path, body)["job"]
        while (job := self.ask(f"jobs/{started}"))["state"] in ("waiting", "running"):
            time.sleep(0.1)
        if job["state"] != "done":
            sys.exit(job["message"])

    def relabel(self, chip: int, label: str) -> None:
        """From the key press to having every chip's new label."""
        self.ask("inspect/label", {"labels": {chip: label}})
        self.ask("status")
        self.job("inspect/refit")
        self.ask("status")
        self.ask("inspect/chips")


def filled_project(home: Path, queries: int, classes: int, shots: int) -> str:
    groups = data.by_class("ucm", None)[:classes]
    support = [chip for members in groups for chip in members[:shots]]
    rest = [members[place] for place in range(shots, 100) for members in groups]
    project = create_project("Speed")
    for role, chips in (("support", support), ("query", rest[:queries])):
        rows = [{"file": str(chip.path), "label": chip.label} for chip in chips]
        write_csv([pd.DataFrame(rows)], home / f"{role}.csv")
        add_files(project, home / f"{role}.csv", role)
    return project.id


def measure(app: Client) -> None:
    app.ask("warm-up", {})
    first = seconds(app.job, "classify/start")
    queries = [row for row in app.ask("inspect/chips") if row[2] != "support"]
    chips = [(chip, label) for chip, _, _, label, *_ in queries[: REPEATS + 1]]
    cams = [seconds(app.ask, f"inspect/chips/{chip}/cam", label=label) for chip, label in chips]
    refit = statistics.median(seconds(app.relabel, *chip) for chip in chips[:REPEATS])
    times = {
        "First run": first,
        "A label and its refit": refit,
        "The first CAM": cams[0],
        "Each later CAM": statistics.median(cams[1:]),
        "Review queue": seconds(app.job, "inspect/review"),
        "Accuracy": seconds(app.job, "inspect/accuracy"),
        "Projection by PCA": seconds(app.job, "inspect/projection", layout="pca"),
        "Projection by t-SNE": seconds(app.job, "inspect/projection", layout="tsne"),
    }
    print_table(f"{len(queries):,} query chips", pd.DataFrame({"Seconds": times}), digits=2)
    print(f"\nA refit is {first / refit:.0f} times as fast as the first run.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    size = (100, 4, 2) if parser.parse_args().quick else (2000, 21, 4)
    with tempfile.TemporaryDirectory() as home:
        os.environ["FSRS_HOME"] = home
        project = filled_project(Path(home), *size)
        with Server(Path(home)) as server:
            measure(Client(server.url, project))


if __name__ == "__main__":
    main()
