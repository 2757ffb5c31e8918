"""Do `auto`'s settings hold on data that had no say in them?

For each data set in turn, each setting takes the value that does best on the other three.
"""

from functools import cache
from statistics import fmean

import pandas as pd

from benchmarks import data
from benchmarks.accuracy import SHOTS, auto, drawn, features
from benchmarks.tables import print_table
from fsrs_core.evaluation.protocol import score_episodes
from fsrs_core.methods.auto import AutoSettings

CHOICES = {
    "ridge": (0.15, 0.7),
    "unlabelled_ridge": (0.07, 0.6),
    "sharpness": (8.0, 25.0),
    "smoothing": (0.0, 1.0),
    "evening": (0.6, 1.0),
}
MIXES = ("balanced", "dirichlet", "few")


@cache
def accuracy(name: str, **settings: float) -> float:
    """The mean over 1 and 5 shots and three mixes, with and without unlabelled chips."""
    recipe = auto(name, **settings)
    cases = [{"shots": shots, "mix": mix} for shots in SHOTS for mix in MIXES]
    batches = (drawn(features(name), ways=10, episodes=8, seed=1, **case) for case in cases)
    return fmean(score_episodes(recipe, *x, on).accuracy for x in batches for on in (False, True))


def chosen_without(name: str) -> dict[str, float]:
    others = [other for other in data.SETS if other != name]

    def best(setting: str) -> float:
        trials = {getattr(AutoSettings, setting): {}} | {x: {setting: x} for x in CHOICES[setting]}
        return max(trials, key=lambda x: sum(accuracy(other, **trials[x]) for other in others))

    return {setting: best(setting) for setting in CHOICES}


if __name__ == "__main__":
    table = {}
    for name in data.SETS:
        chosen = chosen_without(name)
        table[name] = chosen | {"With these": accuracy(name, **chosen), "Defaults": accuracy(name)}
    print_table("Left out", pd.DataFrame(table), digits=2)
