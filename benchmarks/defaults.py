"""Accuracy of the whole path with 5 chips a class, by default and in int8, over seeded draws."""

import random
import tempfile

import numpy as np
import pandas as pd
import typer

from benchmarks import data
from benchmarks.tables import print_table
from fsrs_core import FewShotClassifier

DRAWS, SHOTS = 20, 5


def accuracy(name: str, precision: str) -> float:
    """Fit with the queries as unlabelled chips, then predict; `A+B` fits in A, predicts in B."""
    chips, hits = data.drawn(name), []
    classes = sorted({chip.label for chip in chips})
    for seed in range(DRAWS):
        rng = random.Random(seed)
        members = ([chip for chip in chips if chip.label == label] for label in classes)
        support = [chip for each in members for chip in rng.sample(each, SHOTS)]
        queries = [chip for chip in chips if chip not in support]
        fitted_in, _, run_in = precision.partition("+")
        with tempfile.TemporaryDirectory() as folder:
            FewShotClassifier(precision=fitted_in).fit(support, queries).save(f"{folder}/model")
            found = FewShotClassifier.load(f"{folder}/model", precision=run_in).predict(queries)
        hits += [label == chip.label for label, chip in zip(found.labels, queries, strict=True)]
    return 100 * float(np.mean(hits))


def main(sets: str = "ucm,eurosat_ms", precisions: str = "auto,int8,auto+int8") -> None:
    table = {
        p: {name: accuracy(name, p) for name in sets.split(",")} for p in precisions.split(",")
    }
    print_table("Accuracy (%), by precision", pd.DataFrame(table), digits=2)


if __name__ == "__main__":
    typer.run(main)
