"""The real imagery that benchmarks run on: the folder that `FSRS_TEST_DATA` names."""

import os
import random
import sys
from itertools import groupby, islice
from pathlib import Path

from fsrs_core.imagery import Chip, collect

SETS = ("ucm", "whu_rs19", "aid", "eurosat_rgb")


def root() -> Path:
    return Path(os.environ.get("FSRS_TEST_DATA") or sys.exit("Set FSRS_TEST_DATA first."))


def sample(name: str, per_class: int | None = 30) -> list[Chip]:
    """The first chips of each class, by name."""
    chips = sorted(collect(root() / name, labelled=True).chips, key=lambda c: (c.label, c.name))
    classes = groupby(chips, key=lambda chip: chip.label)
    return [chip for _, members in classes for chip in islice(members, per_class)]


def by_class(name: str, per_class: int | None = 30) -> list[list[Chip]]:
    """The same, with a list for each class."""
    return [list(members) for _, members in groupby(sample(name, per_class), lambda c: c.label)]


def drawn(name: str, per_class: int = 30) -> list[Chip]:
    """A seeded random sample of each class, since neighbours by name often look alike."""
    rng = random.Random(0)
    classes = by_class(name, None)
    return [chip for each in classes for chip in rng.sample(each, min(per_class, len(each)))]
