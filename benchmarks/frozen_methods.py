"""The five methods with their shipped checkpoints, on data sets that they have never seen.

All classes at once, 5-shot. The second table keeps only two classes among the queries.
"""

from dataclasses import replace
from itertools import groupby
from statistics import mean

import typer

from benchmarks.data import drawn
from benchmarks.lower_blocks import remembered
from fsrs_core.evaluation.episodes import Protocol, draw_episodes
from fsrs_core.evaluation.protocol import FeatureSet, Score, score_episodes
from fsrs_core.imagery import Chip
from fsrs_core.study import features_of
from fsrs_core.training.checkpoints import Trained, load_recipe

PAPERS = ("ssmr", "rs-sskd", "cs2tfsl", "dcn", "cltp-ml")
UNSEEN = {"whu_rs19": "WHU-RS19", "aid": "AID", "eurosat_rgb": "EuroSAT"}
PER_CLASS = 20


def classes_of(name: str) -> list[list[Chip]]:
    return [list(chips)[:PER_CLASS] for _, chips in groupby(drawn(name), lambda chip: chip.label)]


def scored(
    trained: Trained, data: FeatureSet, protocol: Protocol, transductive: bool = True
) -> Score:
    episodes = draw_episodes(data.labels, data.classes, protocol)
    return score_episodes(trained.recipe, data, episodes, transductive)


def main(episodes: int = 30) -> None:
    balanced = Protocol(ways=None, shots=5, episodes=episodes)
    two = replace(balanced, mix="few", episodes=4 * episodes)
    models = {name: load_recipe(name) for name in ("protonet", *PAPERS, "auto")}
    unguarded = load_recipe("cs2tfsl", settings={"guard": False})
    whole: dict[str, list[Score]] = {}
    few: dict[str, list[Score]] = {}
    for name in UNSEEN:
        chips = [chip for members in classes_of(name) for chip in members]
        with remembered():
            features = {method: features_of(trained, chips) for method, trained in models.items()}
        rows = [(method, trained, features[method]) for method, trained in models.items()]
        for title, trained, data in [*rows, ("cs2tfsl, guard off", unguarded, features["cs2tfsl"])]:
            if title != "auto":
                whole.setdefault(title, []).append(scored(trained, data, balanced))
            if trained.recipe.transductive:
                few.setdefault(title, []).append(scored(trained, data, two))
                few.setdefault(f"{title}, inductive", []).append(scored(trained, data, two, False))
    for title, table in (("Balanced queries", whole), ("Two classes among the queries", few)):
        print(f"\n| {title} | {' | '.join(UNSEEN.values())} | Mean |\n|---|---|---|---|---|")
        for method, scores in table.items():
            cells = " | ".join(f"{score.accuracy:.1f} ± {score.ci95:.1f}" for score in scores)
            print(f"| {method} | {cells} | {mean(score.accuracy for score in scores):.1f} |")


if __name__ == "__main__":
    typer.run(main)
