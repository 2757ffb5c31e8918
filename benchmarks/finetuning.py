"""What `--finetune` gains: all classes, 5-shot, two episodes a data set, on the same queries."""

from collections.abc import Iterator, Sequence

import torch
import typer
from torch import Tensor

from benchmarks.frozen_methods import PAPERS, UNSEEN, classes_of
from benchmarks.lower_blocks import remembered
from fsrs_core import FewShotClassifier
from fsrs_core.evaluation.protocol import interval
from fsrs_core.imagery import Chip

SHOTS = 5


def two_episodes(classes: Sequence[Sequence[Chip]]) -> Iterator[tuple[list[Chip], list[Chip]]]:
    """Each half of a class is the queries once, and gives the other episode its support."""
    halves = [(members[: len(members) // 2], members[len(members) // 2 :]) for members in classes]
    for side in (0, 1):
        support = [chip for pair in halves for chip in pair[side][:SHOTS]]
        yield support, [chip for pair in halves for chip in pair[1 - side]]


def hits(method: str, support: list[Chip], queries: list[Chip], finetune: bool) -> Tensor:
    """100 for each query that is right. `fit` strips the queries of their labels."""
    labels = FewShotClassifier(method, finetune=finetune).fit(support, queries).predict(queries)
    right = [label == chip.label for label, chip in zip(labels.labels, queries, strict=True)]
    return 100 * torch.tensor(right).double()


def main(methods: str = ",".join((*PAPERS, "auto", "protonet"))) -> None:
    # By method and data set, a (frozen or tuned, queries) tensor for each episode.
    results = {method: {name: [] for name in UNSEEN} for method in methods.split(",")}
    for name in UNSEEN:
        for support, queries in two_episodes(classes_of(name)):
            with remembered():
                for method, sets in results.items():
                    pair = torch.stack([hits(method, support, queries, on) for on in (False, True)])
                    sets[name].append(pair)
                    typer.echo(f"{name}, {method}: {pair.mean(1).tolist()}", err=True)
    rows = {
        method: [torch.cat(episodes, 1) for episodes in sets.values()]
        for method, sets in results.items()
    }
    if set(PAPERS) <= set(rows):
        papers = zip(*(rows[method] for method in PAPERS), strict=True)
        rows["mean of the five"] = [torch.stack(sets).mean(0) for sets in papers]
    print(f"| Method | {' | '.join(UNSEEN.values())} | Pooled | Gain |\n|---|---|---|---|---|---|")
    for method, pairs in rows.items():
        pooled = torch.cat(pairs, 1)
        cells = " | ".join("{:.1f} → {:.1f}".format(*pair.mean(1)) for pair in [*pairs, pooled])
        gain = pooled[1] - pooled[0]
        print(f"| {method} | {cells} | {gain.mean():+.1f} ± {interval(gain):.1f} |")


if __name__ == "__main__":
    typer.run(main)
