"""A recipe with its weights: loading, saving, and embedding in a saved model."""

import hashlib
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import Tensor

from fsrs_core import backbones
from fsrs_core.backbones.adapters import merge_adapters
from fsrs_core.errors import ModelError
from fsrs_core.methods import DEFAULT_METHOD, create_method, method_info
from fsrs_core.methods.base import Recipe
from fsrs_core.storage import StrPath, bundled_dir
from fsrs_core.tensorfile import Header, read_tensors, write_tensors

SUFFIX = ".safetensors"
ADAPTERS = "adapters."


class Checkpoint(Header):
    """What a set of weights is.

    Attributes:
        backbone_weights: the `weights_id` of the pretrained backbone that they adapt, if any.
        base_classes: the classes that they were trained on.
        history: how they were trained: data, seed, image views, validation accuracy.
    """

    kind = "checkpoint"
    version = 1

    method: str
    backbone: str
    backbone_weights: str = ""
    settings: dict[str, Any] = {}  # noqa: RUF012
    base_classes: tuple[str, ...] = ()
    history: dict[str, Any] = {}  # noqa: RUF012


@dataclass(frozen=True)
class Trained:
    """A recipe ready to use, in eval mode on the CPU.

    Attributes:
        weights_id: differs whenever the recipe's features would.
        notes: what the user should be told about it.
        record, tensors: all that `restore` needs to build it again.
    """

    recipe: Recipe
    weights_id: str
    base_classes: tuple[str, ...]
    notes: tuple[str, ...]
    record: Checkpoint
    tensors: Mapping[str, Tensor] = field(repr=False)


def load_recipe(
    method: str | None = None,
    backbone: str | None = None,
    checkpoint: StrPath | None = None,
    settings: Mapping[str, Any] | None = None,
) -> Trained:
    """A method with the given checkpoint, else its shipped one, else its head alone."""
    if checkpoint is None:
        method = method or DEFAULT_METHOD
        method_info(method)
        backbone = backbone or backbones.DEFAULT_BACKBONE
        if backbone != backbones.DEFAULT_BACKBONE or not shipped_checkpoint(method).is_file():
            return restore(
                Checkpoint(method=method, backbone=backbone, settings=settings or {}), {}
            )
        checkpoint = shipped_checkpoint(method)
    record, tensors = read_tensors(checkpoint, Checkpoint)
    if backbone and backbone != record.backbone:
        raise ModelError(
            f"{checkpoint} was trained on the backbone {record.backbone}, not {backbone}. "
            "Leave the backbone out."
        )
    if method and method != record.method:
        return _borrow_encoder(record, tensors, method, settings or {})
    return restore(_revise(record, settings={**record.settings, **(settings or {})}), tensors)


def shipped_checkpoint(method: str) -> Path:
    """Where the method's weights for the default backbone are, if it has any."""
    return bundled_dir("checkpoints") / f"{method}{SUFFIX}"


def snapshot(trained: Trained) -> tuple[Checkpoint, dict[str, Tensor]]:
    """All that `restore` needs, but for the pretrained weights."""
    return trained.record, dict(trained.tensors)


def save_checkpoint(trained: Trained, path: StrPath) -> None:
    write_tensors(path, *snapshot(trained))


def restore(record: Checkpoint, tensors: Mapping[str, Tensor]) -> Trained:
    """Build the recipe that `record` describes. What `tensors` leaves out stays untrained."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)  # so that untrained weights repeat
        backbone = backbones.create_backbone(record.backbone)
        if record.backbone_weights not in ("", backbone.weights_id):
            raise ModelError(
                f"The weights of {record.backbone} are not those that this {record.method} was "
                "trained with. Put the original weights back, or train it again."
            )
        try:
            adapted = merge_adapters(backbone, adapters_in(tensors))
            recipe = create_method(record.method, adapted, record.settings)
            _load_weights(recipe, tensors)
        except (RuntimeError, KeyError, AttributeError) as error:
            raise ModelError(
                f"These weights don't fit {record.method} on {record.backbone} with these "
                "settings. Leave the settings as they were trained, or train it again."
            ) from error
    record = _revise(
        record,
        settings=asdict(recipe.settings),
        backbone_weights=backbone.weights_id if backbone.pretrained else "",
    )
    weights_id = _weights_id(recipe, tensors)
    return Trained(
        recipe, weights_id, record.base_classes, _notes(recipe, tensors), record, tensors
    )


def adapters_in(tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """The low-rank factors among a checkpoint's tensors."""
    return {
        name.removeprefix(ADAPTERS): value
        for name, value in tensors.items()
        if name.startswith(ADAPTERS)
    }


def _revise(record: Checkpoint, **changes: Any) -> Checkpoint:
    return record.model_copy(update=changes)


def _borrow_encoder(
    record: Checkpoint, tensors: Mapping[str, Tensor], method: str, settings: Mapping[str, Any]
) -> Trained:
    """One method's head on the encoder that another trained."""
    encoder = {
        name: value for name, value in tensors.items() if name.startswith((ADAPTERS, "backbone."))
    }
    trained = restore(_revise(record, method=method, settings=dict(settings)), encoder)
    note = f"The checkpoint was trained by {record.method}: {method} uses only its encoder."
    return replace(trained, notes=(note,))


def _load_weights(recipe: Recipe, tensors: Mapping[str, Tensor]) -> None:
    weights = {name: value for name, value in tensors.items() if not name.startswith(ADAPTERS)}
    if recipe.backbone.pretrained and any(name.startswith("backbone.") for name in weights):
        raise KeyError("a pretrained backbone is shared, and takes only adapters")
    if weights:
        recipe.load_state_dict(weights, strict=False)


def _weights_id(recipe: Recipe, tensors: Mapping[str, Tensor]) -> str:
    digest = hashlib.sha256(recipe.backbone.weights_id.encode())
    if type(recipe).describe is not Recipe.describe:
        digest.update(f"{recipe.name} {recipe.settings}".encode())
    if tensors:
        digest.update(safetensors.torch.save({k: v.contiguous() for k, v in tensors.items()}))
    return digest.hexdigest()[:32]


def _notes(recipe: Recipe, tensors: Mapping[str, Tensor]) -> tuple[str, ...]:
    if tensors:
        return ()
    name = recipe.backbone.name
    if not recipe.backbone.pretrained:
        return (f"{name} is untrained, so labels are poor. Run `fsrs train`, then --checkpoint.",)
    if recipe.has_checkpoint:
        title = method_info(recipe.name).title
        return (f"{title} has no checkpoint for {name}: only its head is in use.",)
    return ()
