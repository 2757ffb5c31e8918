"""`fsrs explain`"""

from pathlib import Path
from typing import Annotated

from typer import Option

from fsrs_core.cli import options
from fsrs_core.cli.predict import list_queries
from fsrs_core.cli.terminal import say
from fsrs_core.errors import FsrsError, ImageryError
from fsrs_core.explain.kinds import CAM_KINDS, DEFAULT_KIND, OPACITY
from fsrs_core.storage import check_writable

Folder = Annotated[Path, Option("--output", "-o", help="The folder to write the pictures to.")]
Kinds = Annotated[
    list[str] | None,
    Option("--cam", help=f"{', '.join(CAM_KINDS)}; repeat for several. By default {DEFAULT_KIND}."),
]
Classes = Annotated[
    list[str] | None, Option("--class", help="A class to explain, instead of the likeliest two.")
]
Layers = Annotated[
    list[int] | None, Option("--layer", help="Add this layer's feature maps; 1 is the shallowest.")
]
Opacity = Annotated[float, Option(min=0, max=1, help="Of the heat over the chip.")]
Report = Annotated[bool, Option("--report", help="Also write report.html.")]


def explain(
    model: options.Model,
    query: options.Query,
    output: Folder,
    cam: Kinds = None,
    classes: Classes = None,
    layer: Layers = None,
    opacity: Opacity = OPACITY,
    report: Report = False,
    bands: options.Bands = None,
    backbone: options.ModelBackbone = None,
    device: options.Device = "auto",
) -> None:
    """Draw, for each chip, where a saved model sees its likeliest classes."""
    if output.resolve().is_relative_to(query.resolve()):
        raise FsrsError(f"Pictures in {output} would be taken for chips. Name a folder elsewhere.")
    check_writable(output / "report.html")
    chips = list_queries(query)
    from fsrs_core.classifier import FewShotClassifier
    from fsrs_core.explain.sheets import SheetOptions, write_sheets
    from fsrs_core.export.report import write_report

    loaded = FewShotClassifier.load(model, device, backbone=backbone).with_bands(bands)
    wanted = SheetOptions(cam or [DEFAULT_KIND], classes or (), layer or (), opacity)
    wanted.check(loaded)
    predictions = loaded.predict(chips)
    written = write_sheets(loaded, predictions, output, wanted)
    rows = enumerate(zip(chips, predictions.notes, strict=True))
    skipped = [f"{chip.name}: {note}" for row, (chip, note) in rows if row not in written]
    if not written:
        raise ImageryError(f"No chip could be explained. {skipped[0]}")
    for line in skipped:
        say(f"Skipped {line}")
    if report:
        write_report(output / "report.html", loaded, predictions)
    say(f"Wrote {len(written):,} of {len(chips):,} pictures to {output}.")
