"""`fsrs fit`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from fsrs_core.cli import options
from fsrs_core.cli.terminal import say
from fsrs_core.storage import check_writable

if TYPE_CHECKING:
    from fsrs_core.classifier import FewShotClassifier


def fit(
    support: options.Support,
    output: options.Output,
    unlabelled: Annotated[Path | None, Option(help="Unlabelled chips of the same kind.")] = None,
    method: options.Method = None,
    backbone: options.Backbone = None,
    checkpoint: options.Checkpoint = None,
    finetune: options.Finetune = False,
    bands: options.Bands = None,
    describe: options.Descriptions = None,
    settings: options.Settings = None,
    seed: options.Seed = 0,
    device: options.Device = "auto",
    precision: options.Precision = "auto",
) -> None:
    """Learn the classes, and save the model."""
    check_writable(output, inputs=[support, checkpoint])
    from fsrs_core.classifier import FewShotClassifier

    model = FewShotClassifier(
        method,
        backbone=backbone,
        checkpoint=checkpoint,
        finetune=finetune,
        bands=bands,
        descriptions=options.pairs(describe),
        settings=options.pairs(settings),
        seed=seed,
        device=device,
        precision=precision,
    ).fit(support, unlabelled)
    introduce(model)
    model.save(output)
    say(f"Wrote {output}.")


def introduce(model: "FewShotClassifier") -> None:
    """Say what was fitted, on what, and what the user should know."""
    say(
        f"Fitted {model.recipe.name} on {len(model.support.chips):,} chips of "
        f"{len(model.classes)} classes ({model.device}, {model.embedder.precision})."
    )
    for note in (model.rendering.describe(), *model.notes):
        say(note)
