"""`fsrs train`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from fsrs_core.cli import options
from fsrs_core.cli.terminal import say
from fsrs_core.methods import METHODS

Data = Annotated[Path, Argument(help="Class folders, a zip of them, or a table of file, label.")]
Budget = Annotated[
    int | None, Option(min=1, metavar="IMAGES", help="Shorten the stages to so many image views.")
]
TrainedBackbone = Annotated[
    str | None,
    Option(
        "--backbone",
        help="By default the paper's. resnet12:160@42 is narrower and smaller; "
        "a pretrained one gets adapters.",
    ),
]


def train(
    method: Annotated[str, Argument(help=", ".join(METHODS))],
    data: Data,
    output: options.Output,
    backbone: TrainedBackbone = None,
    split: Annotated[
        str | None,
        Option(
            metavar="FILE",
            help="JSON with train, val and test classes; ucm, whu-rs19 or nwpu; or counts such "
            "as 16/7/7. By default a quarter of the classes validate.",
        ),
    ] = None,
    budget: Budget = None,
    per_class: Annotated[int | None, Option(min=2, help="Use at most so many of a class.")] = None,
    resume: Annotated[bool, Option("--resume", help="Go on from where this run stopped.")] = False,
    settings: options.Settings = None,
    bands: options.Bands = None,
    seed: options.Seed = 0,
    device: options.Device = "auto",
) -> None:
    """Run a method's training stages on a base data set, and write a checkpoint."""
    from fsrs_core.imagery import RenderingOptions
    from fsrs_core.training import train as training

    trained = training.train(
        method,
        data,
        output,
        backbone=backbone,
        split=split,
        budget=budget,
        per_class=per_class,
        resume=resume,
        settings=options.pairs(settings),
        rendering=RenderingOptions.of_bands(bands),
        seed=seed,
        device=device,
    )
    for note in trained.notes:
        say(note)
    history = trained.record.history
    accuracy = history["validation_accuracy"]
    scored = "" if accuracy is None else f" Validation accuracy: {accuracy:.1f}%."
    say(f"Wrote {output}, after {history['views']:,} image views.{scored}")
