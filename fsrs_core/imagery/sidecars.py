"""Which files are images, which belong to an image, and which are an operating system's litter."""

import os
from pathlib import Path, PurePosixPath
from typing import NamedTuple

FORMAT_NAMES = "TIFF, JPEG, PNG, JPEG 2000, WebP, BMP or GIF"
IMAGE_SUFFIXES = frozenset(
    ".tif .tiff .gtif .gtiff .geotiff .jpg .jpeg .jfif .png .jp2 .j2k .webp .bmp .gif".split()  # noqa: SIM905
)


def _world_suffixes(suffix: str) -> tuple[str, ...]:
    """ESRI's spellings: `.tif` has `.tfw`, `.tifw` or `.wld`."""
    return (f"{suffix[:2]}{suffix[-1:]}w", f"{suffix}w", ".wld")


_SIDECAR_SUFFIXES = (
    *(".aux.xml", ".msk", ".prj", ".ovr", ".aux", ".rrd"),
    *(f"{suffix}.xml" for suffix in IMAGE_SUFFIXES),
    *(world for suffix in IMAGE_SUFFIXES for world in _world_suffixes(suffix)),
)
_LITTER = frozenset({"__macosx", "thumbs.db", "desktop.ini", "$recycle.bin", "@eadir", "icon\r"})


class Sidecars(NamedTuple):
    """The files beside an image that alter its pixels or its place."""

    metadata: Path | None
    world: Path | None
    projection: Path | None
    mask: Path | None


def find_sidecars(image: Path) -> Sidecars:
    """Ask for each by name: listing a folder of thousands of chips costs more than a decode."""
    whole = str(image)
    stem = whole.removesuffix(image.suffix)
    return Sidecars(
        metadata=_beside(whole, ".aux.xml"),
        world=_beside(stem, *_world_suffixes(image.suffix.lower())),
        projection=_beside(stem, ".prj"),
        mask=_beside(whole, ".msk"),
    )


def _beside(base: str, *suffixes: str) -> Path | None:
    for suffix in suffixes:
        for name in (base + suffix, base + suffix.upper()):
            if os.access(name, os.R_OK) and Path(name).is_file():
                return Path(name)
    return None


def is_image(name: str) -> bool:
    """Whether the name is that of a format that is read."""
    return PurePosixPath(name).suffix.lower() in IMAGE_SUFFIXES


def is_sidecar(name: str) -> bool:
    """Whether the name is that of a file that GIS software keeps beside an image."""
    return name.lower().endswith(_SIDECAR_SUFFIXES)


def is_litter(name: str) -> bool:
    """Whether a relative name is, or lies in, something that its owner never sees."""
    return any(
        part.lower() in _LITTER or part.startswith("~$") or (part[:1] == "." and part.strip("."))
        for part in name.split("/")
    )
