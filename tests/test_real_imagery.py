"""Floors well under the benchmarks' figures, on samples small enough for every run."""

import numpy as np
import pytest

from benchmarks.data import by_class
from fsrs_core import FewShotClassifier

pytestmark = pytest.mark.real_data


def split(name, classes):
    members = by_class(name, 24)[classes]
    return [c for each in members for c in each[:2]], [c for each in members for c in each[12:18]]


@pytest.mark.parametrize("name, floor", [("whu_rs19", 0.9), ("eurosat_ms", 0.75)])
def test_the_defaults_classify_real_chips(name, floor):
    support, queries = split(name, slice(0, 10, 2))
    found = FewShotClassifier().fit(support, queries).predict(queries)
    right = np.mean(
        [label == chip.label for label, chip in zip(found.labels, queries, strict=True)]
    )
    assert right >= floor
    assert abs(found.confidence.mean() - right) < 0.2


def test_int8_gives_nearly_the_same_scores():
    support, queries = split("whu_rs19", slice(0, 6, 2))
    plain, fast = (
        FewShotClassifier(precision=precision).fit(support).predict(queries).probabilities
        for precision in ("auto", "int8")
    )
    assert np.abs(plain - fast).mean() < 0.03
