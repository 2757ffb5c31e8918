"""Where things are kept, and how a file is written whole or not at all."""

import os
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

import platformdirs

from fsrs_core.errors import FsrsError

StrPath = str | os.PathLike[str]
_APP_NAME = "fsrs-workbench"


def data_dir() -> Path:
    """Home of what the user would miss: projects and trained checkpoints."""
    home = os.environ.get("FSRS_HOME")
    return Path(home).resolve() if home else platformdirs.user_data_path(_APP_NAME)


def cache_dir() -> Path:
    """Home of what can be computed again."""
    if os.environ.get("FSRS_HOME"):
        return data_dir() / "cache"
    return platformdirs.user_cache_path(_APP_NAME)


def bundled_dir(name: Literal["assets", "checkpoints"]) -> Path:
    """A folder that ships with the product: beside the source in a checkout, or in the wheel."""
    root = Path(__file__).parent.parent
    installed = root / f"fsrs_{name}"
    return installed if installed.is_dir() else root / name


@contextmanager
def atomic_path(target: StrPath) -> Iterator[Path]:
    """Yield a scratch path that replaces `target` once the block has finished without error."""
    target = Path(target)
    scratch = target.with_name(f".partial-{uuid.uuid4().hex[:12]}{target.suffix}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        scratch.replace(target)
    except OSError as error:
        raise FsrsError(f"Can't write {target}: {error.strerror or error}.") from error
    finally:
        if scratch.exists():
            scratch.unlink()


def check_writable(target: Path, inputs: Iterable[Path | None] = ()) -> None:
    """Refuse, before any long work, an output that can't be written or would replace an input."""
    if target.is_dir():
        raise FsrsError(f"{target} is a folder. Name a file to write.")
    if target.exists() and any(path and path.exists() and target.samefile(path) for path in inputs):
        raise FsrsError(f"{target} is also an input, and would be lost. Name another output.")
    folder = next(parent for parent in target.absolute().parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise FsrsError(f"Can't write {target}: {folder} is not a folder that you can write to.")
