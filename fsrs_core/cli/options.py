"""Arguments and options that several verbs share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

from fsrs_core.methods import METHODS

Support = Annotated[
    Path, Argument(help="Labelled chips: class folders, a zip of them, or a table of file, label.")
]
Query = Annotated[Path, Argument(help="Chips to classify: a folder, a zip or one file.")]
Model = Annotated[Path, Argument(help="A model saved by `fsrs fit`.")]
Output = Annotated[Path, Option("--output", "-o", help="Where to write the result.")]

Method = Annotated[
    str | None, Option(help=f"{', '.join(METHODS)}. By default the checkpoint's, else auto.")
]
Backbone = Annotated[
    str | None,
    Option(
        help="An open_clip or timm model, or a weights file. By default CLIP ViT-B/32. "
        "`offline` needs no download, but is less accurate."
    ),
]
ModelBackbone = Annotated[
    str | None, Option("--backbone", help="The model's pretrained weights, if they are elsewhere.")
]
Checkpoint = Annotated[Path | None, Option(help="Weights written by `fsrs train`.")]
Finetune = Annotated[bool, Option("--finetune", help="Also train on the labelled chips.")]
Bands = Annotated[
    str | None, Option(help="Bands to show the network, such as 4,3,2, or a preset's name.")
]
Settings = Annotated[
    list[str] | None, Option("--set", metavar="NAME=VALUE", help="A setting of the method.")
]
Descriptions = Annotated[
    list[str] | None,
    Option("--describe", metavar="CLASS=WORDS", help="Words to use instead of a class's name."),
]
Seed = Annotated[int, Option(min=0, help="Makes sampling and training repeatable.")]
Device = Annotated[str, Option(help="auto, cpu, cuda, cuda:N or mps.")]
Precision = Annotated[str, Option(help="auto, fp32, bf16, or int8 for bulk work on a CPU.")]
ModelPrecision = Annotated[
    str | None, Option("--precision", help="auto, fp32, bf16 or int8. By default the model's.")
]


def pairs(texts: list[str] | None) -> dict[str, str]:
    """Repeated `NAME=VALUE` options as a mapping."""
    if bad := next((text for text in texts or [] if "=" not in text), None):
        raise BadParameter(f"{bad} is not of the form NAME=VALUE.")
    return dict(text.split("=", 1) for text in texts or [])
