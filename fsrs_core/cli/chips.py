"""`fsrs chips`"""

from collections import Counter
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

from fsrs_core.cli import options
from fsrs_core.cli.terminal import say

_REMARKS_SHOWN = 20


def chips(
    scene: Annotated[Path, Argument(help="A large image, such as a GeoTIFF.")],
    labels: Annotated[
        Path,
        Argument(
            help="Points or polygons: GeoJSON, GeoPackage, Shapefile, or CSV with coordinates."
        ),
    ],
    output: options.Output,
    size: Annotated[int | None, Option(min=1, help="A chip's side in pixels.")] = None,
    metres: Annotated[float | None, Option(min=0, help="Or its side on the ground.")] = None,
    field: Annotated[str | None, Option(help="The field that holds the class.")] = None,
    layer: Annotated[str | None, Option(help="The layer, where the file has several.")] = None,
    crs: Annotated[str | None, Option(help="The labels' system, such as EPSG:32633.")] = None,
    per_shape: Annotated[int, Option(min=1, help="Most chips from one polygon or line.")] = 10,
) -> None:
    """Cut class folders of chips from a scene, at labelled points or polygons."""
    from fsrs_core.export.folders import folder_name, write_class_folders
    from fsrs_core.mapping.labelling import chips_from_features
    from fsrs_core.mapping.scene import Scene
    from fsrs_core.mapping.vector_files import read_features

    if bool(size) == bool(metres):
        raise BadParameter("Give the chips' size, with either --size in pixels or --metres.")
    opened = Scene.open(scene)
    window = opened.window_size(size or metres or 0, "px" if size else "m")
    features = read_features(labels, layer, crs)
    intake = chips_from_features(opened, features, window, field, per_shape)
    write_class_folders(intake.chips, output)
    for remark in intake.remarks[:_REMARKS_SHOWN]:
        say(str(remark))
    if len(intake.remarks) > _REMARKS_SHOWN:
        for reason, count in Counter(each.reason for each in intake.remarks).items():
            say(f"{count:,} features skipped in all: {reason}")
    counts = Counter(folder_name(str(chip.label)) for chip in intake.chips)
    summary = ", ".join(f"{count:,} {name}" for name, count in sorted(counts.items()))
    say(f"Wrote {len(intake.chips):,} chips of {window} to {output}: {summary}.")
