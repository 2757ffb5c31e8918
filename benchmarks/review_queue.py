"""Is the review queue worth following? `python -m benchmarks.review_queue`

Each draw splits a set three ways: a few support chips, a pool to label from, and test chips that
neither way of choosing can see. Thirty pool chips then get their true labels, from the queue in the
app's batches or at random. It also counts the wrong labels that review points out.
"""

import argparse
from dataclasses import replace
from itertools import groupby

import numpy as np
import pandas as pd

from benchmarks import data
from benchmarks.tables import print_table
from fsrs_core import FewShotClassifier
from fsrs_core.explain import Overview, suspect_labels
from fsrs_core.explain.review import BATCH
from fsrs_core.imagery import Chip

BUDGET, TEST_CHIPS = 30, 10


def accuracy(model: FewShotClassifier, chips: list[Chip]) -> float:
    labels = model.predict(chips).labels
    return 100 * np.mean([chip.label == label for chip, label in zip(chips, labels, strict=True)])


def labelled(
    model: FewShotClassifier, pool: list[Chip], rows: list[int]
) -> tuple[FewShotClassifier, list[Chip]]:
    """The model once it has learnt these rows of the pool, and what is left of the pool."""
    rest = [chip for row, chip in enumerate(pool) if row not in rows]
    return model.refit([*model.support.chips, *(pool[row] for row in rows)], rest), rest


def labelling(classes: list[list[Chip]], shots: int, rng: np.random.Generator) -> dict[str, float]:
    support, test, pool = (
        [chip for members in classes for chip in members[part]]
        for part in (slice(shots), slice(-TEST_CHIPS, None), slice(shots, -TEST_CHIPS))
    )
    start = FewShotClassifier().fit(support, pool)
    at_random, _ = labelled(start, pool, rng.choice(len(pool), BUDGET, replace=False).tolist())
    queued = start
    for done in range(0, BUDGET, BATCH):
        rows = Overview.of(queued, queued.predict(pool)).queue(min(BATCH, BUDGET - done))
        queued, pool = labelled(queued, pool, rows)
    before, random, queue = (accuracy(model, test) for model in (start, at_random, queued))
    return {"before": before, "random": random, "queue": queue, "gain": queue - random}


def spotting(classes: list[list[Chip]], rng: np.random.Generator) -> dict[str, float]:
    """Five chips a class, two of them given another class's label."""
    support = [chip for members in classes for chip in members[:5]]
    wrong = set(rng.choice(len(support), 2, replace=False).tolist())
    for row in wrong:
        others = [members[0].label for members in classes if members[0].label != support[row].label]
        support[row] = replace(support[row], label=str(rng.choice(others)))
    learnt = FewShotClassifier().fit(support).support
    found = {each.chip for each in suspect_labels(learnt.held_out.numpy(), learnt.labels.numpy())}
    return {
        "wrong labels found": 100 * len(found & wrong) / len(wrong),
        "right labels doubted": 100 * len(found - wrong) / (len(support) - len(wrong)),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", nargs="+", default=data.SETS)
    parser.add_argument("--draws", type=int, default=10)
    parser.add_argument("--shots", type=int, default=3)
    options = parser.parse_args()
    draws = {}
    for name in options.sets:
        rng = np.random.default_rng(1)
        classes = [
            list(members) for _, members in groupby(data.drawn(name), lambda chip: chip.label)
        ]
        for draw in range(options.draws):
            for members in classes:
                rng.shuffle(members)
            draws[name, draw] = labelling(classes, options.shots, rng) | spotting(classes, rng)
    trials = pd.DataFrame(draws).T
    table = trials.groupby(level=0, sort=False).mean()
    table.loc["all"] = trials.mean()
    table.loc["± 95%"] = 1.96 * (trials - trials.groupby(level=0).transform("mean")).sem()
    print_table(f"Percent, over {len(trials)} draws", table)


if __name__ == "__main__":
    main()
