"""Draw the synthetic example in assets/example: `python -m scripts.draw_example`.

The scene and its label points come from one landscape and the chips from a second, so that a
model fitted on the chips has seen nothing of the scene.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import rasterio
from affine import Affine
from numpy.typing import NDArray
from pyproj import Transformer

from scripts.landscape import CLASSES, Landscape

FOLDER = Path(__file__).parent.parent / "assets" / "example"
CHIP = 128
SUPPORT_CHIPS, QUERY_CHIPS, POINTS = 5, 10, 5
# Open Atlantic, so that nobody takes the drawing for a real place.
CRS = "EPSG:32626"
SCENE_PLACE = Affine(1, 0, 420_000, 0, -1, 4_900_000)
CHIPS_PLACE = Affine.translation(4_000, 0) @ SCENE_PLACE


def write_image(path: Path, rgb: NDArray[np.uint8], place: Affine, **options: object) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    height, width, _ = rgb.shape
    profile = {"count": 3, "dtype": "uint8", "crs": CRS, "transform": place, "compress": "JPEG"}
    with rasterio.open(path, "w", width=width, height=height, **profile, **options) as image:
        image.update_tags(TIFFTAG_IMAGEDESCRIPTION="Synthetic imagery drawn by FSRS Workbench")
        image.write(rgb.transpose(2, 0, 1))


def typical_corners(land: Landscape, label: str, count: int) -> list[tuple[int, int]]:
    """Upper left corners of chips that don't overlap and show little but one class."""
    height, width = land.truth.shape
    corners: list[tuple[int, int]] = []
    for _ in range(20_000):
        col, row = land.random.integers((width - CHIP, height - CHIP)).tolist()
        share = np.mean(land.truth[row : row + CHIP, col : col + CHIP] == CLASSES.index(label))
        if share > 0.85 and all(max(abs(col - c), abs(row - r)) >= CHIP for c, r in corners):
            corners.append((col, row))
        if len(corners) == count:
            return corners
    raise ValueError(f"This landscape has too little {label} for {count} chips.")


def write_scene(land: Landscape) -> None:
    write_image(FOLDER / "synthetic_coast.tif", land.draw(), SCENE_PLACE, driver="COG", quality=78)
    to_lonlat = Transformer.from_crs(CRS, "EPSG:4326", always_xy=True)
    features = []
    for label in CLASSES:
        for col, row in typical_corners(land, label, POINTS):
            centre = to_lonlat.transform(*SCENE_PLACE @ (col + CHIP / 2, row + CHIP / 2))
            point = {"type": "Point", "coordinates": np.round(centre, 7).tolist()}
            features.append({"type": "Feature", "properties": {"class": label}, "geometry": point})
    collection = json.dumps({"type": "FeatureCollection", "features": features})
    (FOLDER / "synthetic_points.geojson").write_text(collection + "\n", encoding="utf-8")


def write_chips(land: Landscape) -> None:
    rgb = land.draw()
    numbers = iter(land.random.permutation(len(CLASSES) * (SUPPORT_CHIPS + QUERY_CHIPS)))
    for label in CLASSES:
        corners = typical_corners(land, label, SUPPORT_CHIPS + QUERY_CHIPS)
        for position, (col, row) in enumerate(corners):
            role = "support" if position < SUPPORT_CHIPS else "query"
            write_image(
                FOLDER / role / label / f"synthetic_{next(numbers):02}.tif",
                rgb[row : row + CHIP, col : col + CHIP],
                CHIPS_PLACE @ Affine.translation(col, row),
                driver="GTiff",
                photometric="YCBCR",
                jpeg_quality=85,
            )


if __name__ == "__main__":
    for role in ("support", "query"):
        shutil.rmtree(FOLDER / role, ignore_errors=True)
    write_scene(Landscape(seed=1))
    write_chips(Landscape(seed=2))
