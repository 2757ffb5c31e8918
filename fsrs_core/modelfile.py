"""What a fitted model consists of, and its file."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from pydantic import BaseModel
from torch import Tensor

from fsrs_core.errors import ModelError
from fsrs_core.imagery import Chip, Rendering
from fsrs_core.inference.head import Head
from fsrs_core.storage import StrPath
from fsrs_core.tensorfile import Header, prefixed, read_tensors, section, write_tensors
from fsrs_core.training.checkpoints import Checkpoint, Trained, restore, snapshot


@dataclass(frozen=True)
class Fitted:
    """All that a fit gives.

    Attributes:
        chips: the support chips. A saved model keeps their names, and neither paths nor pixels.
        first_support: fingerprints of the chips that `fit` was given, which a refit keeps. Only
            these were tuned on, or embedded in several views.
        learnt_from: fingerprints of every labelled chip that the head or the weights have seen.
        untuned: of a fine-tuned model, the same fit on the weights that it started from.
    """

    trained: Trained
    rendering: Rendering
    classes: list[str]
    chips: Sequence[Chip]
    first_support: frozenset[str]
    learnt_from: frozenset[str]
    head: Head
    notes: Sequence[str]
    untuned: "Fitted | None" = None


class Options(BaseModel):
    """The choices that outlive a fit."""

    descriptions: dict[str, str]
    precision: str
    seed: int


class _ModelHeader(Header):
    kind = "model"
    version = 1

    classes: list[str]
    support: list[tuple[str, str]]
    first_support: list[str]
    learnt_from: list[str]
    rendering: Rendering
    options: Options
    notes: list[str]
    weights: Checkpoint
    untuned_weights: Checkpoint | None


def write_model(path: StrPath, fitted: Fitted, options: Options) -> None:
    weights, tensors = _pack(fitted)
    untuned_weights, untuned_tensors = _pack(fitted.untuned) if fitted.untuned else (None, {})
    header = _ModelHeader(
        classes=fitted.classes,
        support=[(chip.name, chip.label or "") for chip in fitted.chips],
        first_support=sorted(fitted.first_support),
        learnt_from=sorted(fitted.learnt_from),
        rendering=fitted.rendering,
        options=options,
        notes=list(fitted.notes),
        weights=weights,
        untuned_weights=untuned_weights,
    )
    write_tensors(path, header, tensors | prefixed(untuned_tensors, "untuned"))


def read_model(path: StrPath, backbone: str | None) -> tuple[Fitted, Options]:
    """`backbone` says where this machine keeps the pretrained weights that the model used."""
    header, tensors = read_tensors(path, _ModelHeader)
    try:
        untuned = None
        if record := header.untuned_weights:
            untuned = _unpack(header, record, section(tensors, "untuned"), backbone, None)
        return _unpack(header, header.weights, tensors, backbone, untuned), header.options
    except (KeyError, TypeError, ValueError, IndexError, RuntimeError) as error:
        raise ModelError(f"{path} is damaged. Fit the model again.") from error


def _pack(fitted: Fitted) -> tuple[Checkpoint, dict[str, Tensor]]:
    record, weights = snapshot(fitted.trained)
    return record, prefixed(weights, "weights") | prefixed(fitted.head.tensors(), "head")


def _unpack(
    header: _ModelHeader,
    record: Checkpoint,
    tensors: Mapping[str, Tensor],
    backbone: str | None,
    untuned: Fitted | None,
) -> Fitted:
    trained = restore(record, section(tensors, "weights"), backbone)
    head = Head.from_tensors(trained.recipe, section(tensors, "head"))
    with torch.no_grad():
        logits = head.logits(head.support)
    if logits.shape[1:] != (len(header.support), len(header.classes)) or logits.isnan().any():
        raise ValueError("the head does not match its classes")
    chips = [Chip(Path(os.devnull), name, label) for name, label in header.support]
    seen = frozenset(header.first_support), frozenset(header.learnt_from)
    return Fitted(
        trained, header.rendering, header.classes, chips, *seen, head, header.notes, untuned
    )
