"""The base data set that a project's Train view works on. It is never exported."""

import shutil
from pathlib import Path
from typing import Any

from fsrs_core.imagery import collect
from fsrs_core.progress import report
from fsrs_core.project.database import ProjectError
from fsrs_core.project.intake import unpacked
from fsrs_core.project.store import Project
from fsrs_core.project.trained import TrainedCheckpoint

_KEY = "local.base_data"
_UPLOADED = ".base-data"


def summary(project: Project) -> dict[str, Any] | None:
    """Its `name`, and how many `classes` and `chips` it has."""
    return project.state(_KEY)


def location(project: Project) -> Path:
    if (chosen := summary(project)) is None:
        raise ProjectError("There is no base data set yet. Drop one, or give its path.")
    return Path(chosen["path"])


def use(project: Project, source: Path, within: Path | None = None) -> None:
    """Train on a folder, zip or table where it lies."""
    project.set_state(_KEY, _describe(source, source.name, within))
    shutil.rmtree(project.folder / _UPLOADED, ignore_errors=True)


def take(project: Project, upload: Path) -> None:
    """Train on a drop."""
    name = ", ".join(entry.name for entry in sorted(upload.iterdir())[:3])
    kept = project.folder / _UPLOADED
    with unpacked(upload):
        described = _describe(upload, name, upload)
        shutil.rmtree(kept, ignore_errors=True)
        upload.rename(kept)
    project.set_state(_KEY, described | {"path": str(kept)})


def train_on(
    project: Project, data: Path, within: Path | None, checkpoint: TrainedCheckpoint, **options: Any
) -> None:
    """`fsrs train`, with the project's seed and device."""
    checkpoint.check_free()
    report("Loading the network", 0, 0)
    from fsrs_core.training.train import train

    settings = project.settings
    chips = collect(data, labelled=True, within=within).chips
    train(
        checkpoint.method,
        chips,
        checkpoint.path,
        seed=settings.seed,
        device=settings.device,
        **options,
    )


def _describe(source: Path, name: str, within: Path | None) -> dict[str, Any]:
    chips = collect(source, labelled=True, within=within).chips
    classes = len({chip.label for chip in chips})
    return {"path": str(source), "name": name, "classes": classes, "chips": len(chips)}
