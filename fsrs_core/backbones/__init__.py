"""Image encoders behind one interface, by name. Importing this brings in no torch."""

from __future__ import annotations

import hashlib
import threading
from pathlib import Path
from typing import TYPE_CHECKING

from fsrs_core.backbones.sources import DEFAULT_BACKBONE, OFFLINE, Source, locate
from fsrs_core.errors import DownloadError, ModelError
from fsrs_core.storage import atomic_path, data_dir

if TYPE_CHECKING:
    from fsrs_core.backbones.base import Backbone

__all__ = ["DEFAULT_BACKBONE", "OFFLINE", "create_backbone", "recall_backbone"]

_loaded: dict[str, Backbone] = {}
_loading = threading.Lock()


def create_backbone(name: str = DEFAULT_BACKBONE) -> Backbone:
    """Build the backbone that the user has named, downloading its weights if need be.

    A pretrained one is frozen and shared by the whole process: see `sharing.private_copy`.
    """
    from fsrs_core.backbones.scratch import create_scratch, is_scratch

    if is_scratch(name):
        return create_scratch(name)
    backbone = _pretrained(name, download=True)
    if _is_local(backbone.name) and not _consent(backbone.name).exists():
        with atomic_path(_consent(backbone.name)) as scratch:
            scratch.write_text(backbone.name, encoding="utf-8")
    return backbone


def recall_backbone(name: str) -> Backbone:
    """Build the backbone that a stored file names.

    Such a file may come from anyone, so it gets only the default weights or those that the user
    has already named on this machine.
    """
    from fsrs_core.backbones.scratch import is_scratch

    if name == DEFAULT_BACKBONE or is_scratch(name):
        return create_backbone(name)
    refusal = ModelError(
        f"This was made with the backbone {name}, which you have not used on this machine. "
        "Name it, or your copy of its weights, with --backbone."
    )
    if _is_local(name) and not _consent(name).exists():
        raise refusal
    try:
        return _pretrained(name, download=False)
    except DownloadError as error:
        raise refusal from error


def _is_local(name: str) -> bool:
    return name != "tiny" and not name.startswith("hf-hub:")


def _consent(name: str) -> Path:
    return data_dir() / "backbones" / hashlib.sha256(name.encode()).hexdigest()


def _pretrained(name: str, *, download: bool) -> Backbone:
    with _loading:
        source = None if name == "tiny" else locate(name, download=download)
        key = source.identity() if source else name
        if key not in _loaded:
            _loaded[key] = _load(source).eval().requires_grad_(False)
        return _loaded[key]


def _load(source: Source | None) -> Backbone:
    from fsrs_core.backbones import loading, tiny

    return loading.load(source) if source else tiny.tiny_backbone()
