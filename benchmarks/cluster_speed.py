"""What does Ray cost? `python -m benchmarks.cluster_speed [--quick]`

UC Merced through `fsrs predict`, in one process and on a local Ray, with nothing cached. Then the
rate at which the one process that gathers a cluster's results can write them.
"""

import argparse
import os
import pickle
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

from benchmarks import data
from benchmarks.tables import print_table
from fsrs_core import FewShotClassifier
from fsrs_core.export.parts import Parts
from fsrs_core.inference.predictions import Predictions
from fsrs_core.spreadsheet import write_csv


def seconds_to_predict(folder: Path, query: Path, *flags: str) -> float:
    command = [sys.executable, "-m", "fsrs_core", "predict", folder / "model.fsrs", query]
    with tempfile.TemporaryDirectory() as home:
        start = time.perf_counter()
        command += ["-o", Path(home, "out.parquet"), *flags]
        subprocess.run(command, env=os.environ | {"FSRS_HOME": home}, check=True)
        return time.perf_counter() - start


def rows_written_a_second(block: Predictions, target: Path, blocks: int) -> float:
    sent, start = pickle.dumps(block), time.perf_counter()
    Parts(target, "speed").write(pickle.loads(sent).to_frame() for _ in range(blocks))
    return blocks * len(block) / (time.perf_counter() - start)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    quick = parser.parse_args().quick
    chips = data.sample("ucm", 25 if quick else None)
    support = data.sample("ucm", 1)
    model = FewShotClassifier(backbone="tiny" if quick else None).fit(support)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        model.save(folder / "model.fsrs")
        table = pd.DataFrame([(str(c.path), c.label) for c in chips], columns=["file", "label"])
        write_csv([table], folder / "all.csv")
        runs = {}
        for name, flags in (("One process", ()), ("Local Ray", ("--ray",))):
            start = seconds_to_predict(folder, chips[0].path, *flags)
            whole = seconds_to_predict(folder, folder / "all.csv", *flags)
            runs[name] = {"Seconds for one chip": start, f"For {len(chips):,}": whole}
        print_table("fsrs predict", pd.DataFrame(runs).T)
        block = Predictions.join([model.predict(support)] * 12)
        rates = {
            suffix: rows_written_a_second(block, folder / f"parts{suffix}", 40 if quick else 400)
            for suffix in (".parquet", ".csv")
        }
        print_table("Writing 21 classes", pd.DataFrame({"Rows/s": rates}), 0)


if __name__ == "__main__":
    main()
