"""Do the 8-bit, 16-bit and float versions of one set of chips get the same labels?

python -m benchmarks.bit_depths [--quick]
"""

import argparse
import random
import tempfile
from collections.abc import Callable, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
from numpy.typing import NDArray

from benchmarks.data import sample
from fsrs_core import FewShotClassifier
from fsrs_core.imagery import Chip

Conversion = Callable[[NDArray[Any]], NDArray[Any]]
# The 8-bit version is stretched as EuroSAT's own JPEGs are, not as the workbench would.
VERSIONS: dict[str, Conversion] = {
    "8-bit": lambda counts: (np.clip(counts / 2750, 0, 1) * 255).round().astype(np.uint8),
    "16-bit": lambda counts: counts,
    "float": lambda counts: (counts / 10_000).astype(np.float32),
}


def converted(chips: Sequence[Chip], convert: Conversion, folder: Path) -> list[Chip]:
    """Copies of the true-colour bands of Sentinel-2 chips."""
    folder.mkdir()
    copies = []
    for chip in chips:
        with rasterio.open(chip.path) as source:
            values = convert(source.read([4, 3, 2]))
            profile = source.meta | {"count": 3, "dtype": values.dtype}
        with rasterio.open(folder / chip.path.name, "w", **profile) as copy:
            copy.write(values)
        copies.append(Chip(folder / chip.path.name, chip.name, chip.label))
    return copies


def labels(chips: Sequence[Chip], shots: int, seed: int) -> tuple[NDArray[Any], NDArray[Any]]:
    """Predicted and true labels of the chips that one seeded draw leaves as queries."""
    rng = random.Random(seed)
    classes = groupby(chips, key=lambda chip: chip.label)
    support = [chip for _, members in classes for chip in rng.sample(list(members), shots)]
    queries = [chip for chip in chips if chip not in support]
    predicted = FewShotClassifier().fit(support, queries).predict(queries).labels
    return np.array(predicted), np.array([chip.label for chip in queries])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    per_class, shots, draws = (4, 1, 1) if parser.parse_args().quick else (None, 5, 2)
    chips = sample("eurosat_ms", per_class)
    predicted = {}
    with tempfile.TemporaryDirectory() as scratch:
        for name, convert in VERSIONS.items():
            copies = converted(chips, convert, Path(scratch, name))
            predicted[name], truth = np.hstack([labels(copies, shots, s) for s in range(draws)])
    columns = {"the truth": truth, **predicted}
    print(f"| Agreement over {len(truth)} labels | {' | '.join(columns)} |")
    print("|---" * (len(columns) + 1) + "|")
    for name, own in predicted.items():
        print(f"| {name} | {' | '.join(f'{np.mean(own == x):.1%}' for x in columns.values())} |")


if __name__ == "__main__":
    main()
