"""`fsrs map`"""

import uuid
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, BadParameter, Option

from fsrs_core.cli import options
from fsrs_core.cli.cluster import Ray
from fsrs_core.cli.terminal import say
from fsrs_core.cluster.connection import connected
from fsrs_core.export.parts import Parts, check_parts
from fsrs_core.storage import check_writable

if TYPE_CHECKING:
    import pandas as pd


def map(
    model: options.Model,
    scene: Annotated[Path, Argument(help="A large image, such as a GeoTIFF.")],
    output: options.Output,
    size: Annotated[
        int | None,
        Option(min=1, help="A window's side in pixels. By default it covers a chip's ground."),
    ] = None,
    metres: Annotated[float | None, Option(min=0, help="Or its side on the ground.")] = None,
    stride: Annotated[
        int | None,
        Option(min=1, help="Pixels between windows: a cell's side. By default the size."),
    ] = None,
    area: Annotated[Path | None, Option(help="Polygons around the part to map.")] = None,
    layer: Annotated[str | None, Option(help="The layer of --area, if it has several.")] = None,
    crs: Annotated[str | None, Option(help="The system of --area, such as EPSG:32633.")] = None,
    polygons: Annotated[
        list[Path] | None, Option(help="Also write merged polygons: a .gpkg or a .geojson.")
    ] = None,
    cells: Annotated[
        Path | None,
        Option(help="Also write a row for each cell: a folder NAME.parquet or NAME.csv of parts."),
    ] = None,
    unfamiliar: Annotated[
        bool, Option(help="Give cells that resemble no class their own value, or their best label.")
    ] = True,
    bands: options.Bands = None,
    backbone: options.ModelBackbone = None,
    device: options.Device = "auto",
    precision: options.ModelPrecision = None,
    ray: Ray = None,
) -> None:
    """Map a scene with a saved model. Run it again to go on after an interruption.

    Beside NAME.tif it writes NAME_confidence.tif and NAME_areas.csv.
    """
    from fsrs_core.export.bundle import companions, write_map
    from fsrs_core.export.tables import area_table, cell_tables
    from fsrs_core.export.vectors import check_vector_format
    from fsrs_core.mapping.classifying import map_scene, reading_note
    from fsrs_core.mapping.grid import Size
    from fsrs_core.mapping.planning import describe_size, lay_grid, matched_size
    from fsrs_core.mapping.scene import Scene
    from fsrs_core.mapping.vector_files import read_features

    if output.suffix.lower() not in (".tif", ".tiff"):
        raise BadParameter(f"The map is a GeoTIFF, so {output} must end in .tif.")
    if size and metres:
        raise BadParameter("Give either --size or --metres, not both.")
    confidence, areas = companions(output)
    opened = Scene.open(scene)
    for path in (output, confidence, areas, *(polygons or [])):
        check_writable(path, inputs=[model, scene, area])
    for path in polygons or []:
        check_vector_format(path, is_on_earth=opened.resolution is not None)
    if cells:
        check_parts(cells)
    side = size or metres
    window = opened.window_size(side, "px" if size else "m") if side else None
    region = read_features(area, layer, crs).area_on(opened) if area else None
    from fsrs_core.classifier import FewShotClassifier
    from fsrs_core.cluster.workers import Workers

    here = "cpu" if ray else device
    loaded = FewShotClassifier.load(model, here, backbone=backbone, precision=precision)
    loaded = loaded.with_bands(bands)
    if window is None:
        window = matched_size(opened, loaded.rendering)
        say(describe_size(opened, loaded.rendering, window))
    grid = lay_grid(opened, window, Size(stride, stride) if stride else None)
    workers = Workers(model.read_bytes(), device, backbone, precision, bands) if ray else None
    with connected(ray) if ray else nullcontext():
        elsewhere = workers.classify_cells if workers else None
        class_map = map_scene(loaded, opened, grid, region, classify=elsewhere)
    if note := reading_note(class_map, loaded.rendering):
        say(f"{opened.name}: {note}")
    if not unfamiliar:
        class_map = class_map.with_best_labels()
    if cells:
        Parts(cells, job=uuid.uuid4().hex).write(cell_tables(class_map))
    write_map(class_map, output, polygons or [])
    _say_areas(area_table(class_map))
    say(f"Wrote {output}, {confidence.name} and {areas.name}.")


def _say_areas(table: "pd.DataFrame") -> None:
    shown = table[["value", "class", "hectares", "percent"]].dropna(axis="columns")
    say(shown.to_string(index=False, float_format="{:,.2f}".format))
