"""Opening an image so that it can reach no other file.

GDAL follows references: a `.tif` may be a VRT, and a tag, `.ovr` or `.msk` may name any path or
URL. So pixels come from a handle that has one image driver and sees no neighbours. Sidecars are
read through a second handle, which is never asked for pixels, masks or overviews.
"""

import logging
import os
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
from affine import Affine
from rasterio._err import CPLE_BaseError
from rasterio.control import GroundControlPoint
from rasterio.crs import CRS
from rasterio.env import set_gdal_config
from rasterio.errors import CRSError, NotGeoreferencedWarning, RasterioError
from rasterio.io import DatasetReader
from rasterio.transform import from_gcps

from fsrs_core.errors import ImageryError
from fsrs_core.imagery import limits
from fsrs_core.imagery.sidecars import FORMAT_NAMES, find_sidecars
from fsrs_core.storage import StrPath

_SIGNATURES = {
    "GTiff": (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"),
    "JPEG": (b"\xff\xd8\xff",),
    "PNG": (b"\x89PNG",),
    "JP2OpenJPEG": (b"\0\0\0\x0cjP", b"\xff\x4f\xff\x51"),
    "WEBP": (b"RIFF",),
    "BMP": (b"BM",),
    "GIF": (b"GIF8",),
}
_GDAL_ERRORS = (RasterioError, CPLE_BaseError, UnicodeError)

# A plain photograph is ordinary input, and GDAL's remarks on odd tags are of no use to an analyst.
warnings.filterwarnings("ignore", category=NotGeoreferencedWarning)
logging.getLogger("rasterio").addHandler(logging.NullHandler())
if "GDAL_CACHEMAX" not in os.environ:
    # The default, 5% of RAM, fills up with blocks of a scene that are never needed again.
    set_gdal_config("GDAL_CACHEMAX", 128 * 2**20)


class FileFault(ImageryError):
    """What is wrong with a file, without its name: readings are cached by content alone."""


@contextmanager
def gdal_session() -> Iterator[None]:
    """Settings for opening and decoding. GDAL's errors inside it become a `FileFault`."""
    try:
        with rasterio.Env(
            GDAL_DISABLE_READDIR_ON_OPEN="EMPTY_DIR",
            # The whole-image path pads a cut-off PNG with whatever was in memory.
            GDAL_PNG_WHOLE_IMAGE_OPTIM="NO",
        ):
            yield
    except _GDAL_ERRORS as error:
        raise FileFault("The image is damaged or cut short. Copy or export it again.") from error
    except OSError as error:
        raise FileFault(f"The file can't be opened: {error.strerror}.") from error


class Raster:
    """An open image, for one thread at a time.

    Attributes:
        dataset: the source of pixels. It knows nothing of sidecars.
        header: the source of tags, nodata and scales, sidecars included. Read no pixels from it.
        mask_file: the `.msk` sidecar, if any.
    """

    def __init__(self, path: StrPath, *, overviews: bool = True) -> None:
        self.path = Path(path).absolute()
        self._sidecars = find_sidecars(self.path)
        with ExitStack() as opened:
            self.dataset = opened.enter_context(closing(_open_alone(self.path, overviews)))
            self.width: int = self.dataset.width
            self.height: int = self.dataset.height
            self.header = self.dataset
            self.mask_file: DatasetReader | None = None
            if self._sidecars.metadata or self._sidecars.world:
                self.header = opened.enter_context(closing(self._open_header()))
            if self._sidecars.mask:
                self.mask_file = opened.enter_context(closing(self._open_mask(self._sidecars.mask)))
            self._opened = opened.pop_all()

    def close(self) -> None:
        """Let go of the files."""
        self._opened.close()

    @cached_property
    def crs(self) -> CRS | None:
        """From the file, its control points or a sidecar."""
        if known := self.header.crs or self.header.gcps[1]:
            return known
        if self._sidecars.projection is None:
            return None
        try:
            return CRS.from_wkt(_small(self._sidecars.projection).read_text("utf-8-sig", "replace"))
        except CRSError:
            return None

    @cached_property
    def transform(self) -> Affine | None:
        """Pixel to map coordinates: a best fit where there are only control points."""
        transform = self.header.transform
        if transform.is_identity and len(points := self.header.gcps[0]) >= 3:
            if self.crs and self.crs.is_geographic and all(abs(p.x) > 90 for p in points):
                # They may lie on both sides of the antimeridian.
                points = [GroundControlPoint(p.row, p.col, p.x % 360, p.y) for p in points]
            transform = from_gcps(points)
        usable = np.isfinite(transform[:6]).all() and not transform.is_degenerate
        return transform if usable and not transform.is_identity else None

    @cached_property
    def bits(self) -> int | None:
        """Bits to a value, where they are fewer than its type holds."""
        bits = self.dataset.get_tag_item("NBITS", "IMAGE_STRUCTURE", 1)
        return int(bits) if bits else None

    def _open_header(self) -> DatasetReader:
        if self._sidecars.metadata:
            _small(self._sidecars.metadata)
        with rasterio.Env(GDAL_DISABLE_READDIR_ON_OPEN="TRUE"):
            return _open(self.path)

    def _open_mask(self, path: Path) -> DatasetReader:
        try:
            mask = _open_alone(path, overviews=False)
        except (FileFault, *_GDAL_ERRORS) as error:
            raise FileFault("Its .msk file is not a mask image. Remove or replace it.") from error
        if mask.shape != self.dataset.shape:
            mask.close()
            raise FileFault("Its .msk file is of another size. Remove or replace it.")
        return mask


@contextmanager
def open_raster(path: StrPath) -> Iterator[Raster]:
    """Open an image or a scene. Faults, those of reads inside the block too, name the file."""
    with naming(path), gdal_session(), closing(Raster(path)) as raster:
        yield raster


@contextmanager
def naming(path: StrPath) -> Iterator[None]:
    """Put the file's name before a `FileFault`."""
    try:
        yield
    except FileFault as fault:
        raise ImageryError(f"{Path(path).name}: {fault}") from fault


def _open_alone(path: Path, overviews: bool) -> DatasetReader:
    dataset = _open(path) if overviews else _open(path, OVERVIEW_LEVEL="NONE")
    if overviews and dataset.get_tag_item("OVERVIEW_FILE", "OVERVIEWS"):
        dataset.close()
        dataset = _open(path, OVERVIEW_LEVEL="NONE")
    try:
        _check_layout(dataset)
    except FileFault:
        dataset.close()
        raise
    return dataset


def _open(path: Path, **options: Any) -> DatasetReader:
    driver = _driver_of(path)
    if driver == "JPEG":
        options["APPLY_ORIENTATION"] = "YES"
    try:
        name = os.fsencode(path).decode("utf-8")
    except UnicodeError as error:
        raise FileFault("Its name, or its folder's, is not valid Unicode. Rename it.") from error
    return DatasetReader(name, driver=driver, sharing=False, **options)


def _driver_of(path: Path) -> str:
    if not path.is_file():
        raise FileFault("There is no such file.")
    with path.open("rb", buffering=0) as file:
        start = file.read(64)
    for driver, signatures in _SIGNATURES.items():
        if start.startswith(signatures):
            return driver
    if not start:
        raise FileFault("The file is empty (0 bytes). Copy or export it again.")
    if b"<VRTDataset" in start:
        raise FileFault("It is a VRT, which points to other files. Export it as a GeoTIFF.")
    raise FileFault(f"It is not a {FORMAT_NAMES} image.")


def _check_layout(dataset: DatasetReader) -> None:
    if not 1 <= dataset.count <= limits.MAX_BANDS:
        raise FileFault(
            f"It has {dataset.count:,} bands, where the limit is {limits.MAX_BANDS:,}. "
            "Export the bands that matter."
        )
    if dataset.count == 1 and (pages := len(dataset.subdatasets)) > 2:
        raise FileFault(
            f"It is a stack of {pages:,} pages, not one image with bands. Save it as a GeoTIFF "
            '(with tifffile, set planarconfig="contig" or "separate").'
        )
    rows, columns = dataset.block_shapes[0]
    # complex_int16 is GDAL's alone; it decodes as complex64.
    item_size = np.dtype(dataset.dtypes[0].replace("complex_int16", "complex64")).itemsize
    if rows * columns * dataset.count * item_size > limits.MAX_BLOCK_BYTES:
        raise FileFault(
            f"It is stored in blocks of {columns:,} x {rows:,} px, too large to decode. "
            "Export it as a tiled GeoTIFF."
        )


def _small(sidecar: Path) -> Path:
    if sidecar.stat().st_size > limits.MAX_SIDECAR_BYTES:
        raise FileFault(f"Its {sidecar.suffix} sidecar is too large to be one. Remove it.")
    return sidecar
