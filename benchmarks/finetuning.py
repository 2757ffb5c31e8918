"""What `--finetune` gains: all classes, 5-shot, two episodes a data set, on the same queries."""

from collections.abc import Iterator, Sequence

import torch
import typer
from torch import Tensor

from benchmarks.frozen_methods import PAPERS, UNSEEN, classes_of
from benchmarks.lower_blocks import remembered
from benchmarks.tables import header, row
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


def outcomes(method: str, support: list[Chip], queries: list[Chip], finetune: bool) -> Tensor:
    """(right, confidence, unfamiliar; queries) in percent. `fit` strips the queries' labels."""
    found = FewShotClassifier(method, finetune=finetune).fit(support, queries).predict(queries)
    right = [label == chip.label for label, chip in zip(found.labels, queries, strict=True)]
    flagged = [status == "unfamiliar" for status in found.status]
    return 100 * torch.tensor([right, found.confidence.tolist(), flagged]).double()


def change(pair: Tensor) -> str:
    return "{:.1f} → {:.1f}".format(*pair.mean(1))


def main(methods: str = ",".join((*PAPERS, "auto", "protonet"))) -> None:
    # By method and data set, an (outcomes, frozen or tuned, queries) tensor for each episode.
    results = {method: {name: [] for name in UNSEEN} for method in methods.split(",")}
    for name in UNSEEN:
        for support, queries in two_episodes(classes_of(name)):
            with remembered():
                for method, sets in results.items():
                    both = [outcomes(method, support, queries, on) for on in (False, True)]
                    sets[name].append(torch.stack(both, 1))
                    typer.echo(f"{name}, {method}: {[*map(change, sets[name][-1])]}", err=True)
    rows = {
        method: [torch.cat(episodes, -1) for episodes in sets.values()]
        for method, sets in results.items()
    }
    if set(PAPERS) <= set(rows):
        papers = zip(*(rows[method] for method in PAPERS), strict=True)
        rows["mean of the five"] = [torch.stack(sets).mean(0) for sets in papers]
    header("Method", *UNSEEN.values(), "Pooled", "Gain", "Confidence", "Unfamiliar")
    for method, sets in rows.items():
        right, confidence, flagged = torch.cat(sets, -1)
        gain, by_set = right[1] - right[0], [change(each[0]) for each in sets]
        paired = f"{gain.mean():+.1f} ± {interval(gain):.1f}"
        row(method, *by_set, change(right), paired, change(confidence), change(flagged))


if __name__ == "__main__":
    typer.run(main)
