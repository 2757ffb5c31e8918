import json
from types import SimpleNamespace

import numpy as np
import pytest
import rasterio
from affine import Affine
from PIL import Image

UTM = Affine(10, 0, 500_000, 0, -10, 5_000_000)
# One letter to a 32 px chip: forest, sand, water.
LAYOUT = ("ffsww", "fssww", "ssfsw")


@pytest.fixture(scope="session")
def write_scene():
    def write(path, pixels, transform=UTM, crs="EPSG:32633", **profile):
        count, height, width = pixels.shape
        shape = {"width": width, "height": height, "count": count, "dtype": pixels.dtype}
        with rasterio.open(
            path, "w", "GTiff", crs=crs, transform=transform, **shape, **profile
        ) as f:
            f.write(pixels)
        return path

    return write


@pytest.fixture(scope="session")
def mosaic(query_dir):
    """(3, 96, 160) pixels of the synthetic query chips, and the class of each chip."""
    folders = {folder.name[0]: folder for folder in query_dir.iterdir()}
    unused = {letter: iter(sorted(folder.iterdir())) for letter, folder in folders.items()}
    tiles = [[np.array(Image.open(next(unused[c])).split()) for c in row] for row in LAYOUT]
    truth = np.array([[folders[letter].name for letter in row] for row in LAYOUT])
    return SimpleNamespace(pixels=np.block(tiles), truth=truth)


@pytest.fixture
def scene(write_scene, mosaic, tmp_path):
    from fsrs_core.mapping.scene import Scene

    return Scene.open(write_scene(tmp_path / "scene.tif", mosaic.pixels))


@pytest.fixture(scope="session")
def write_geojson():
    def write(path, labelled_shapes, **members):
        features = [
            {"type": "Feature", "properties": {"class": label}, "geometry": shape.__geo_interface__}
            for label, shape in labelled_shapes
        ]
        collection = {"type": "FeatureCollection", "features": features, **members}
        path.write_text(json.dumps(collection), encoding="utf-8")
        return path

    return write


@pytest.fixture(scope="session")
def painted_map():
    """painted_map(labels, ...): a finished map with no model or file behind it."""
    from pathlib import Path

    from pyproj import CRS

    from fsrs_core.mapping.classmap import ClassMap
    from fsrs_core.mapping.grid import Grid, Size
    from fsrs_core.mapping.scene import Scene

    def paint(labels, transform=UTM, crs="EPSG:32633", stride=10, cut=0, classes="abc"):
        labels = np.array(labels, np.uint16)
        size = Size(labels.shape[1] * stride - cut, labels.shape[0] * stride - cut)
        scene = Scene(Path("s.tif"), "s.tif", size, transform, crs and CRS(crs), crs and (10, 10))
        grid = Grid(size, Size(stride, stride), Size(stride, stride))
        across, down = grid.edges()
        pixels = np.outer(np.diff(down), np.diff(across)) * (labels > 0)
        confidence = np.where(labels > 0, 0.75, np.nan).astype(np.float32)
        none = np.zeros(labels.shape, bool)
        return ClassMap(scene, grid, list(classes), pixels, none, labels, none.copy(), confidence)

    return paint
