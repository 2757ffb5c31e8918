import warnings

import numpy as np
import pytest
import rasterio
from rasterio.enums import ColorInterp

from fsrs_core.imagery import Chip, read_chip, settle_rendering

# Mean counts of a field in Sentinel-2 level 1C, by wavelength: B8A is ninth and B10 eleventh.
FIELD = np.array([1250, 1000, 950, 800, 1100, 2100, 2600, 2500, 2800, 700, 12, 1900, 1100])


def write_image(path, values, *, tags=None, names=None, scale=None, offset=None, **profile):
    path.parent.mkdir(parents=True, exist_ok=True)
    count, height, width = values.shape
    profile = {"driver": "GTiff", "dtype": values.dtype, **profile}
    if tags and profile["driver"] == "GTiff":
        profile.setdefault("photometric", "minisblack")
    with (
        warnings.catch_warnings(action="ignore"),
        rasterio.open(path, "w", width=width, height=height, count=count, **profile) as file,
    ):
        if tags:
            file.colorinterp = [ColorInterp[tag] for tag in tags.split()]
        if names:
            file.descriptions = names.split()
        if scale:
            file.scales, file.offsets = [scale] * count, [offset or 0] * count
        file.write(values)
    return Chip(path, path.name)


@pytest.fixture(scope="session")
def write_to():
    """write_to(path, (bands, height, width) values, **profile) -> Chip."""
    return write_image


@pytest.fixture
def write(tmp_path):
    """`write_to`, by a name in the test's own folder."""
    return lambda name, values, **profile: write_image(tmp_path / name, values, **profile)


@pytest.fixture
def picture():
    """(3, 24, 32) uint8 noise with no pure black or white."""
    return np.random.default_rng(0).integers(20, 236, (3, 24, 32), dtype=np.uint8)


@pytest.fixture(scope="session")
def field():
    """field(seed): (13, 24, 32) uint16 like Sentinel-2."""

    def draw(seed=0):
        texture = np.random.default_rng(seed).uniform(0.6, 1.4, (1, 24, 32))
        return (FIELD[:, None, None] * texture).astype(np.uint16)

    return draw


@pytest.fixture(scope="session")
def read_alone():
    """Read a chip through the rendering that it would settle by itself."""
    return lambda chip, max_side=512: read_chip(chip, settle_rendering([chip]), max_side)
