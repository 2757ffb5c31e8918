"""The container of models and checkpoints: safetensors with a versioned JSON header."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import ClassVar, TypeVar

import safetensors
import safetensors.torch
from pydantic import BaseModel, ConfigDict
from torch import Tensor

from fsrs_core.errors import ModelError
from fsrs_core.storage import StrPath, atomic_path


class Header(BaseModel):
    """What a file says about its tensors. Each kind of file is a subclass."""

    model_config = ConfigDict(frozen=True, extra="forbid")
    kind: ClassVar[str]
    version: ClassVar[int]


H = TypeVar("H", bound=Header)


def write_tensors(path: StrPath, header: Header, tensors: Mapping[str, Tensor]) -> None:
    """Write the file atomically."""
    metadata = {
        "kind": header.kind,
        "version": str(header.version),
        "header": header.model_dump_json(),
    }
    # Cloned because safetensors refuses tensors that share memory.
    plain = {name: value.detach().cpu().contiguous().clone() for name, value in tensors.items()}
    with atomic_path(path) as scratch:
        scratch.write_bytes(safetensors.torch.save(plain, metadata))


def read_tensors(path: StrPath, header_type: type[H]) -> tuple[H, dict[str, Tensor]]:
    """Read a file of the given kind, or say why it isn't one."""
    kind = header_type.kind
    if not Path(path).is_file():
        raise ModelError(f"There is no {kind} file at {path}.")
    try:
        with safetensors.safe_open(path, "pt") as opened:
            metadata = opened.metadata() or {}
            if metadata["kind"] != kind:
                raise ModelError(f"{path} is a {metadata['kind']}, where a {kind} is needed.")
            if int(metadata["version"]) > header_type.version:
                raise ModelError(f"{path} was saved by a newer FSRS Workbench. Upgrade to open it.")
            header = header_type.model_validate(json.loads(metadata["header"]))
            names = opened.keys()
            return header, {name: opened.get_tensor(name).clone() for name in names}
    except (safetensors.SafetensorError, KeyError, ValueError, OSError) as error:
        raise ModelError(f"{path} is damaged, or is not an FSRS Workbench {kind}.") from error


def prefixed(tensors: Mapping[str, Tensor], prefix: str) -> dict[str, Tensor]:
    """Name the tensors as one section of a file."""
    return {f"{prefix}.{name}": value for name, value in tensors.items()}


def section(tensors: Mapping[str, Tensor], prefix: str) -> dict[str, Tensor]:
    """Undo `prefixed`."""
    start = f"{prefix}."
    return {n.removeprefix(start): value for n, value in tensors.items() if n.startswith(start)}
