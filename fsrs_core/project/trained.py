"""The checkpoints that were trained in the app. They belong to no one project."""

import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from fsrs_core.errors import ModelError
from fsrs_core.methods import METHODS, method_info
from fsrs_core.project.database import ProjectError
from fsrs_core.project.library import list_projects, open_project
from fsrs_core.storage import atomic_path, data_dir

_SUFFIX = ".safetensors"
_NAME = re.compile(r"\w[\w -]{0,59}")


@dataclass(frozen=True)
class TrainedCheckpoint:
    method: str
    name: str

    @classmethod
    def named(cls, method: str, name: str) -> "TrainedCheckpoint":
        """Check a name that the user typed, as it becomes a file's."""
        method_info(method)
        if not _NAME.fullmatch(name.strip()):
            raise ProjectError(
                "Name the checkpoint with up to 60 letters, digits, spaces and hyphens."
            )
        return cls(method, name.strip())

    @property
    def path(self) -> Path:
        return data_dir() / "checkpoints" / self.method / f"{self.name}{_SUFFIX}"

    def check_free(self) -> None:
        if self.path.exists():
            raise ProjectError(f"There is already a checkpoint '{self.name}'. Choose another name.")


def trained_checkpoints() -> list[TrainedCheckpoint]:
    """The finished ones, by method and name."""
    return [
        TrainedCheckpoint(method, path.stem)
        for method in METHODS
        for path in sorted((data_dir() / "checkpoints" / method).glob(f"*{_SUFFIX}"))
        if _NAME.fullmatch(path.stem)
    ]


def delete_checkpoint(checkpoint: TrainedCheckpoint) -> None:
    """Projects that had chosen it go back to their method's own. Their models keep working."""
    checkpoint.path.unlink(missing_ok=True)
    for project in (open_project(each.id) for each in list_projects() if not each.problem):
        if project.settings.checkpoint == str(checkpoint.path):
            project.update_settings(checkpoint=None)


def import_checkpoint(file: Path) -> TrainedCheckpoint:
    """Keep a copy of a file that `fsrs train` wrote, perhaps on another machine."""
    from fsrs_core.tensorfile import read_tensors
    from fsrs_core.training.checkpoints import Checkpoint

    try:
        method = read_tensors(file, Checkpoint)[0].method
    except ModelError as error:
        raise ProjectError(str(error).replace(str(file), file.name)) from error
    checkpoint = TrainedCheckpoint.named(method, " ".join(re.findall(r"\w[\w-]*", file.stem))[:60])
    checkpoint.check_free()
    with atomic_path(checkpoint.path) as scratch:
        shutil.copyfile(file, scratch)
    return checkpoint
