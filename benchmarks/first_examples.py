"""How good is Find before there are labels? `python -m benchmarks.first_examples`

For each class: how many of the first ten matches belong to it, searching by its folder's name and
by its first chip. And how many chips the first pass from folder names gets right.
"""

import numpy as np
import pandas as pd

from benchmarks import data
from benchmarks.tables import print_table
from fsrs_core.explain import ChipSearch
from fsrs_core.explain.search import Match


def share_of_first_ten(matches: list[Match], label: str) -> float:
    return 100 * np.mean([match.chip.label == label for match in matches[:10]])


def measure(name: str) -> dict[str, float]:
    chips = data.drawn(name)
    examples = {chip.label: chip for chip in reversed(chips)}
    search = ChipSearch([chip for chip in chips if chip != examples[chip.label]])
    guesses = zip(search.chips, search.zero_shot(list(examples)).labels, strict=True)
    return {
        "by words": np.mean([share_of_first_ten(search.by_text(c), c) for c in examples]),
        "by one example": np.mean(
            [share_of_first_ten(search.like([chip]), c) for c, chip in examples.items()]
        ),
        "first pass": 100 * np.mean([chip.label == label for chip, label in guesses]),
    }


if __name__ == "__main__":
    table = pd.DataFrame({name: measure(name) for name in data.SETS}).T
    table.loc["mean"] = table.mean()
    print_table("Percent right", table)
