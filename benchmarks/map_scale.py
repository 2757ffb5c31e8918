"""Do maps scale? `python -m benchmarks.map_scale [memory] [throughput] [--quick]`

Scenes are mosaics of UC Merced's 256 px chips, as tiled JPEG GeoTIFFs. No feature is cached.
Memory is the peak resident size of a whole `fsrs map` process, on Linux or macOS.
"""

import argparse
import os
import tempfile
import time
from collections.abc import Sequence
from itertools import cycle, product
from pathlib import Path

import numpy as np
import pandas as pd
import rasterio
from affine import Affine
from PIL import Image
from rasterio.windows import Window

from benchmarks import data
from benchmarks.memory import run_module
from benchmarks.tables import print_table
from fsrs_core import FewShotClassifier
from fsrs_core.export.bundle import write_map
from fsrs_core.imagery import Chip
from fsrs_core.mapping.classifying import map_scene
from fsrs_core.mapping.scene import Scene

SIDE = 256
ROUNDS = 3
# The small network leaves the most to be seen of the map's own memory, and is quick on vast scenes.
BACKBONES = {"CLIP ViT-B/32": None, "tiny": "tiny"}


def write_mosaic(path: Path, chips: Sequence[Chip], rows: int, cols: int) -> Path:
    profile = {"tiled": True, "compress": "JPEG", "photometric": "YCBCR", "dtype": "uint8"}
    place = {"crs": "EPSG:32633", "transform": Affine(0.3, 0, 500_000, 0, -0.3, 5_000_000)}
    with rasterio.open(path, "w", "GTiff", cols * SIDE, rows * SIDE, 3, **profile, **place) as out:
        for (row, col), chip in zip(product(range(rows), range(cols)), cycle(chips)):
            pixels = np.array(Image.open(chip.path).resize((SIDE, SIDE)).split())
            out.write(pixels, window=Window(col * SIDE, row * SIDE, SIDE, SIDE))
    return path


def fitted(backbone: str | None) -> FewShotClassifier:
    support = [chip for members in data.by_class("ucm", 2)[:3] for chip in members]
    return FewShotClassifier(backbone=backbone).fit(support)


def peak_megabytes(model: Path, scene: Path) -> float:
    outputs = "-o", model.with_suffix(".tif"), "--polygons", model.with_suffix(".gpkg")
    return 1000 * run_module("fsrs_core", "map", model, scene, *outputs)[1]


def memory(folder: Path, quick: bool) -> None:
    chips = data.sample("ucm", None)
    sizes = {"tiny": 6} if quick else {"CLIP ViT-B/32": 10, "tiny": 24}
    rows = {}
    for name, side in sizes.items():
        fitted(BACKBONES[name]).save(model := folder / "model.fsrs")
        scenes = [
            write_mosaic(folder / "small.tif", chips, side, side),
            write_mosaic(folder / "large.tif", chips, 2 * side, 5 * side),
        ]
        if name == next(iter(sizes)):
            scenes.append(data.root() / "wild" / "sparse_20480px_webp.tiff")
        peaks = [peak_megabytes(model, scene) for scene in scenes]
        for scene, peak in zip(scenes, peaks, strict=True):
            width, height = Scene.open(scene).size
            rows[f"{name}, {scene.name}"] = (width * height / 1e6, peak, 100 * peak / peaks[0])
    columns = ["Megapixels", "Peak MB", "% of small"]
    print_table("Memory", pd.DataFrame.from_dict(rows, "index", columns=columns), 0)


def throughput(folder: Path, quick: bool) -> None:
    """Each round takes other chips, from files to CSV and from a scene to GeoTIFF."""
    model, side = fitted(None), 6 if quick else 16
    chips = [chip for members in data.by_class("ucm", None) for chip in members[2:]]
    spent = {"Chips": np.zeros(2), "Map": np.zeros(2)}
    for turn in range(ROUNDS + 1):
        rows = side if turn else 1  # The first round only warms up.
        batch = chips[turn :: ROUNDS + 1][: rows * side]
        scene = write_mosaic(folder / f"{turn}.tif", batch, rows, side)
        for name, total in spent.items():
            start = clocks()
            if name == "Chips":
                model.predict(batch).to_csv(folder / "chips.csv")
            else:
                write_map(map_scene(model, Scene.open(scene)), folder / "map.tif")
            total += clocks() - start if turn else 0
    rates = ROUNDS * side**2 / pd.DataFrame(spent, ["A second", "A second of CPU"]).T
    rates.loc["Map, % of chips"] = 100 * rates.loc["Map"] / rates.loc["Chips"]
    print_table("Chips or cells", rates)


def clocks() -> np.ndarray:
    return np.array([time.perf_counter(), time.process_time()])


def main() -> None:
    parts = {"memory": memory, "throughput": throughput}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts), metavar="|".join(parts))
    parser.add_argument("--quick", action="store_true")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        os.environ["FSRS_HOME"] = home
        for name in arguments.parts:
            parts[name](Path(home), arguments.quick)


if __name__ == "__main__":
    main()
