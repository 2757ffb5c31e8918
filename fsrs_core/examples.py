"""Imagery to try the product on: a synthetic coast that ships with it, and a sample of EuroSAT."""

import random
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from fsrs_core.errors import DownloadError
from fsrs_core.progress import report
from fsrs_core.storage import bundled_dir, cache_dir

_SUPPORT_CHIPS, _QUERY_CHIPS = 5, 20
_EUROSAT_MEGABYTES = 94
_DOWNLOAD = "import sys, torchvision; torchvision.datasets.EuroSAT(sys.argv[1], download=True)"


@dataclass(frozen=True)
class Example:
    """Where an example's files are.

    Attributes:
        support, query: folders of class folders.
        scene, points: a scene to map and labelled points on it, where the example has them.
    """

    title: str
    credit: str
    support: Path
    query: Path
    scene: Path | None = None
    points: Path | None = None


def synthetic_example() -> Example:
    """The example that needs no download."""
    folder = bundled_dir("assets") / "example"
    return Example(
        "Synthetic coast",
        "Synthetic imagery, drawn by a script. It shows no real place.",
        folder / "support",
        folder / "query",
        folder / "synthetic_coast.tif",
        folder / "synthetic_points.geojson",
    )


def fetch_eurosat() -> Example:
    """A seeded sample of EuroSAT's true-colour chips, downloaded the first time it is asked for."""
    folder = cache_dir() / "examples" / "eurosat"
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            _download(Path(scratch))
            _draw_sample(Path(scratch, "eurosat", "2750"), Path(scratch, "sample"))
            if not folder.exists():
                Path(scratch, "sample").replace(folder)
    credit = "EuroSAT (Helber et al. 2019), MIT licence. Contains Copernicus Sentinel data."
    return Example("EuroSAT sample", credit, folder / "support", folder / "query")


def _download(root: Path) -> None:
    """Run torchvision's downloader as a process: it has no hook for progress or for stopping."""
    archive = root / "eurosat" / "EuroSAT.zip"
    quiet = subprocess.DEVNULL
    process = subprocess.Popen([sys.executable, "-c", _DOWNLOAD, root], stdout=quiet, stderr=quiet)
    try:
        while process.returncode is None:
            megabytes = min(
                archive.stat().st_size // 10**6 if archive.exists() else 0, _EUROSAT_MEGABYTES
            )
            report("Downloading EuroSAT (MB)", megabytes, _EUROSAT_MEGABYTES)
            with suppress(subprocess.TimeoutExpired):
                process.wait(0.25)
    finally:
        process.kill()
        process.wait()
    if process.returncode:
        raise DownloadError(
            f"EuroSAT ({_EUROSAT_MEGABYTES} MB) could not be downloaded. Check the internet "
            "connection and the free disk space, or load the synthetic example instead."
        )


def _draw_sample(source: Path, target: Path) -> None:
    draw = random.Random(0)
    for class_folder in sorted(source.iterdir()):
        chips = draw.sample(sorted(class_folder.glob("*.jpg")), _SUPPORT_CHIPS + _QUERY_CHIPS)
        for position, chip in enumerate(chips):
            folder = (
                target / ("support" if position < _SUPPORT_CHIPS else "query") / class_folder.name
            )
            folder.mkdir(parents=True, exist_ok=True)
            shutil.copy(chip, folder)
