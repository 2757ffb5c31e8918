"""`fsrs reproduce`"""

from typing import Annotated

from typer import Argument, echo

from fsrs_core.cli import options
from fsrs_core.cli.terminal import say
from fsrs_core.cli.train import Budget, Data, TrainedBackbone
from fsrs_core.training.presets import DATA_SETS, PAPERS, preset


def reproduce(
    methods: Annotated[str, Argument(help=f"One or more, with commas, of {', '.join(PAPERS)}.")],
    data_set: Annotated[str, Argument(help=f"What DATA is: {', '.join(DATA_SETS)}.")],
    data: Data,
    output: options.Output,
    backbone: TrainedBackbone = None,
    budget: Budget = None,
    seed: options.Seed = 0,
    device: options.Device = "auto",
) -> None:
    """Train and score as a paper does, keeping checkpoints in a folder. Run again, it resumes."""
    names = [name.strip() for name in methods.split(",")]
    for name in names:
        preset(name, data_set)  # a mistyped name must not wait for the one before it to train
    from fsrs_core import reproduction

    for name in names:
        for row in reproduction.reproduce(
            name, data_set, data, output, backbone=backbone, budget=budget, seed=seed, device=device
        ):
            published = "not published" if row.published is None else f"published {row.published}"
            echo(
                f"{row.method}, 5-way {row.shots}-shot, {row.views:,} training views: "
                f"{row.accuracy:.2f} +/- {row.ci95:.2f} ({published})"
            )
    say("The papers don't list their class splits, so these may differ from theirs.")
