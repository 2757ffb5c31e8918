"""`auto` beside EasyFSL, on the same features and episodes. `--help` lists the tables."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from typing import Annotated, Any

import pandas as pd
import torch
import typer
from torch import Tensor

from benchmarks import data, rivals
from benchmarks.tables import print_table
from fsrs_core.evaluation.datasets import of_classes
from fsrs_core.evaluation.episodes import Episodes, Protocol, draw_episodes
from fsrs_core.evaluation.protocol import FeatureSet, score_episodes, tasks_of
from fsrs_core.inference.head import Head
from fsrs_core.inference.pixels import affordable_views
from fsrs_core.inference.text import class_vectors
from fsrs_core.methods.base import Recipe
from fsrs_core.study import features_of
from fsrs_core.training.checkpoints import Trained, load_recipe, restore
from fsrs_core.training.splits import choose_split
from scripts.measure_features import measured_on

EPISODES = 100
SHOTS = (1, 5)
Measure = Callable[[str, int], float]


@cache
def _weights(name: str) -> Trained:
    """The shipped statistics come from UC Merced, so there EuroSAT's stand in for them."""
    return measured_on(data.drawn("eurosat_rgb")) if name == "ucm" else load_recipe("auto")


def auto(name: str, **settings: Any) -> Recipe:
    weights = _weights(name)
    return restore(weights.record.revised(settings=settings), weights.tensors).recipe


@cache
def features(name: str, classes: tuple[str, ...] = ()) -> FeatureSet:
    chips, trained = data.drawn(name), _weights(name)
    chosen = of_classes(chips, classes) if classes else chips
    return features_of(trained, chosen, trained.recipe.support_views)


def drawn(found: FeatureSet, shots: int, **protocol: Any) -> tuple[FeatureSet, Episodes]:
    """Episodes of all classes unless told otherwise, with the views that a fit would take."""
    protocol = {"ways": None, "episodes": EPISODES} | protocol
    episodes = draw_episodes(found.labels, found.classes, Protocol(shots=shots, **protocol))
    views = affordable_views(found.features.shape[1], episodes.support.shape[1])
    return replace(found, features=found.features[:, :views]), episodes


def table(
    title: str, rows: dict[str, Measure], sets: tuple[str, ...] = data.SETS, digits: int = 1
) -> None:
    """A line for each measure, printed as 1-shot / 5-shot."""
    print(f"\n| {title} | {' | '.join(sets)} | Mean |\n|{'---|' * (len(sets) + 2)}")
    for label, measure in rows.items():
        values = torch.tensor([[measure(name, shots) for shots in SHOTS] for name in sets])
        cells = [f"{one:.{digits}f} / {five:.{digits}f}" for one, five in [*values, values.mean(0)]]
        print(f"| {label} | {' | '.join(cells)} |", flush=True)


def of_auto(
    unlabelled: bool, rename: Callable[[FeatureSet], Tensor] | None = None, **settings: Any
) -> Measure:
    def measure(name: str, shots: int) -> float:
        found = features(name)
        text = None if settings.get("names") is False else rename(found) if rename else found.text
        found, episodes = drawn(replace(found, text=text), shots)
        return score_episodes(auto(name, **settings), found, episodes, unlabelled).accuracy

    return measure


def headline() -> None:
    def of_rival(method: str) -> Measure:
        return lambda name, shots: rivals.accuracy(method, *drawn(features(name), shots))

    rows = {f"EasyFSL `{method}`": of_rival(method) for method in rivals.INDUCTIVE}
    rows["**`auto`**"] = of_auto(False)
    rows["`auto`, no names"] = of_auto(False, names=False)
    rows |= {
        f"EasyFSL `{method}`, transductive": of_rival(method) for method in rivals.TRANSDUCTIVE
    }
    rows["**`auto`, transductive**"] = of_auto(True)
    rows["`auto`, transductive, no names"] = of_auto(True, names=False)
    table("Accuracy, all classes (%)", rows)


def papers() -> None:
    def of(unlabelled: bool) -> Measure:
        def measure(name: str, shots: int) -> float:
            test = choose_split(features(name).classes, name, seed=0).test
            found, episodes = drawn(features(name, tuple(test)), shots, ways=5, episodes=600)
            return score_episodes(load_recipe("auto").recipe, found, episodes, unlabelled).accuracy

        return measure

    rows = {"`auto`": of(False), "`auto`, transductive": of(True)}
    table("5-way, test classes (%)", rows, ("ucm", "whu_rs19"))


def names() -> None:
    encoder = load_recipe("auto").recipe.text_encoder()

    def called(words: Callable[[int], str]) -> Measure:
        return of_auto(
            False, lambda x: class_vectors(encoder, [*map(words, range(len(x.classes)))])
        )

    rows = {
        "Codes: `c1`, `c2`, ...": called(lambda index: f"c{index + 1}"),
        "Chinese: `类别1`, ...": called(lambda index: f"类别{index + 1}"),
        "Each class has another's name": of_auto(False, lambda found: found.text.roll(1, 0)),
    }
    table("Accuracy with useless names (%)", rows)


def batches() -> None:
    def gain(chips: int | None = None, **protocol: Any) -> Measure:
        def measure(name: str, shots: int) -> float:
            found, episodes = drawn(features(name), shots, episodes=30, **protocol)
            queries, labels = episodes.queries[:, :chips], episodes.query_labels[:, :chips]
            episodes = replace(episodes, queries=queries, query_labels=labels)
            scores = [score_episodes(auto(name), found, episodes, on) for on in (True, False)]
            return scores[0].accuracy - scores[1].accuracy

        return measure

    rows = {
        "Dirichlet shares": gain(mix="dirichlet"),
        "Two classes present": gain(mix="few"),
        "20 chips": gain(20),
        "One chip": gain(1),
    }
    table("Points gained from unlabelled chips", rows)


def bands() -> None:
    rows = {"True colour": of_auto(False, bands=0), "All 13 bands": of_auto(False)}
    table("Accuracy (%)", rows, ("eurosat_ms",))


def uneven() -> None:
    results = {}
    for name in data.SETS:
        found, episodes = drawn(features(name), 20, queries=10, episodes=10)
        labels = episodes.support_labels
        kept = (labels % 2 == 0) | (torch.arange(len(labels)) % 20 < 2)
        episodes = replace(episodes, support=episodes.support[:, kept], support_labels=labels[kept])
        hits = torch.cat([p.argmax(-1) == y for p, y, _ in _judged(auto(name), found, episodes)])
        small = episodes.query_labels % 2 == 1
        results[name] = {
            "2 chips": hits[small].float().mean(),
            "20 chips": hits[~small].float().mean(),
        }
    print_table("Recall (%) where half the classes have", 100 * pd.DataFrame(results))


def _judged(
    recipe: Recipe, found: FeatureSet, episodes: Episodes, unlabelled: bool = False
) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
    """Probabilities, true labels and unfamiliar marks, as a model gives them."""
    for batch, task, queries in tasks_of(found, episodes, unlabelled):
        head = Head.fit(recipe, task)
        yield head.logits(queries).softmax(-1), batch.query_labels, head.unfamiliar(queries)


def calibration_error(
    recipe: Recipe, found: FeatureSet, episodes: Episodes, unlabelled: bool
) -> float:
    """Expected calibration error over 15 bins, of all the episodes' queries together."""
    probabilities, truth, _ = map(
        torch.cat, zip(*_judged(recipe, found, episodes, unlabelled), strict=True)
    )
    confidence, guess = probabilities.flatten(0, 1).max(-1)
    gaps = confidence - (guess == truth.flatten()).float()
    return float((confidence * 15).long().clamp(max=14).bincount(gaps).abs().sum() / len(gaps))


def calibration() -> None:
    def of(unlabelled: bool) -> Measure:
        return lambda name, shots: calibration_error(
            auto(name), *drawn(features(name), shots, episodes=20), unlabelled
        )

    table("Calibration error", {"`auto`": of(False), "`auto`, transductive": of(True)}, digits=3)


def unfamiliar() -> None:
    results = {}
    for name in data.SETS:
        found, episodes = drawn(features(name), 5, ways=10)
        episodes = replace(
            episodes,
            classes=episodes.classes[:, :5],
            support=episodes.support[:, :25],
            support_labels=episodes.support_labels[:25],
        )
        marked = torch.cat([marks for *_, marks in _judged(auto(name), found, episodes)]).float()
        known = episodes.query_labels < 5
        results[name] = {"Other classes": marked[~known].mean(), "Known": marked[known].mean()}
    frame = 100 * pd.DataFrame(results)
    print_table("Marked unfamiliar (%)", frame.assign(Mean=frame.mean(axis=1)))


TABLES = {
    each.__name__: each
    for each in (headline, papers, names, batches, bands, uneven, calibration, unfamiliar)
}


def main(
    tables: Annotated[list[str] | None, typer.Argument(help=f"Of: {', '.join(TABLES)}.")] = None,
) -> None:
    for name in tables or TABLES:
        TABLES[name]()


if __name__ == "__main__":
    typer.run(main)
