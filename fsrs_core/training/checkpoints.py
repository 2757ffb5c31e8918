"""A recipe with its weights: loading, saving, and embedding in a saved model."""

import hashlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from pydantic import Field
from torch import Tensor

from fsrs_core import backbones
from fsrs_core.backbones.adapters import merge_adapters
from fsrs_core.backbones.base import Backbone
from fsrs_core.errors import ModelError
from fsrs_core.inference.calibration import Recalibration
from fsrs_core.methods import DEFAULT_METHOD, create_method, method_info
from fsrs_core.methods.base import Recipe
from fsrs_core.storage import StrPath, bundled_dir
from fsrs_core.tensorfile import Header, read_tensors, section, write_tensors

SUFFIX = ".safetensors"
ADAPTERS = "adapters"
_OFFLINE_NOTE = "The offline network is small, and clearly less accurate than the default backbone."


class Checkpoint(Header):
    """What a set of weights is.

    Attributes:
        backbone_weights: the `weights_id` of the backbone as it is before any training.
        base_classes: the classes that they were trained on.
        history: how they were trained: data, seed, image views, validation accuracy.
        recalibration: of fine-tuned weights, how their confidence differs from their start's.
        is_offline: whether they are, or were tuned from, the network that comes with the package.
    """

    kind = "checkpoint"
    version = 1

    method: str
    backbone: str
    backbone_weights: str = ""
    settings: dict[str, Any] = Field(default_factory=dict)
    base_classes: tuple[str, ...] = ()
    history: dict[str, Any] = Field(default_factory=dict)
    recalibration: Recalibration = Recalibration()
    is_offline: bool = False

    def revised(self, **changes: Any) -> "Checkpoint":
        return self.model_copy(update=changes)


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
    notes: tuple[str, ...]
    record: Checkpoint
    tensors: Mapping[str, Tensor] = field(repr=False)

    @property
    def base_classes(self) -> tuple[str, ...]:
        return self.record.base_classes


def load_recipe(
    method: str | None = None,
    backbone: str | None = None,
    checkpoint: StrPath | None = None,
    settings: Mapping[str, Any] | None = None,
) -> Trained:
    """A method with the given checkpoint, else its shipped one, else its head alone."""
    if checkpoint is None and backbone == backbones.OFFLINE:
        record, tensors = read_tensors(shipped_checkpoint(backbone), Checkpoint)
        record, method, backbone = record.revised(is_offline=True), method or DEFAULT_METHOD, None
    elif checkpoint is None:
        plain = untrained(method or DEFAULT_METHOD, backbone, settings)
        shipped = shipped_checkpoint(plain.record.method)
        if not shipped.is_file():
            return plain
        record, tensors = read_tensors(shipped, Checkpoint)
        if record.backbone_weights != plain.record.backbone_weights:
            return plain
        backbone = plain.record.backbone
    else:
        record, tensors = read_tensors(checkpoint, Checkpoint)
    if method in (None, record.method):
        chosen = {**record.settings, **(settings or {})}
        return restore(record.revised(settings=chosen), tensors, backbone)
    encoder = {k: v for k, v in tensors.items() if k.startswith((ADAPTERS, "backbone.", "neck."))}
    borrowed = restore(record.revised(method=method, settings=settings or {}), encoder, backbone)
    note = f"The checkpoint was trained by {record.method}: {method} uses only its encoder."
    return borrowed if record.is_offline else replace(borrowed, notes=(note,))


def untrained(
    method: str, backbone: str | None, settings: Mapping[str, Any] | None = None
) -> Trained:
    """A method with no weights of its own."""
    method_info(method)
    name = backbone or backbones.DEFAULT_BACKBONE
    return restore(
        Checkpoint(method=method, backbone=name, settings=dict(settings or {})), {}, name
    )


def shipped_checkpoint(method: str) -> Path:
    """Where the method's weights for the default backbone are, if it has any."""
    return bundled_dir("checkpoints") / f"{method}{SUFFIX}"


def snapshot(trained: Trained) -> tuple[Checkpoint, dict[str, Tensor]]:
    """All that `restore` needs, but for the pretrained weights."""
    return trained.record, dict(trained.tensors)


def save_checkpoint(trained: Trained, path: StrPath) -> None:
    write_tensors(path, *snapshot(trained))


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Make new modules' weights repeatable, and leave the caller's random state as it was."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        yield


def restore(
    record: Checkpoint, tensors: Mapping[str, Tensor], backbone: str | None = None, seed: int = 0
) -> Trained:
    """Build the recipe that `record` describes. What `tensors` leaves out is drawn from `seed`.

    `backbone` is the user's own name for the same pretrained weights, such as a local copy.
    """
    with seeded(seed):
        base = _backbone_of(record, backbone)
    try:
        adapted = merge_adapters(base, section(tensors, ADAPTERS))
        with seeded(seed + 1):
            recipe = create_method(record.method, adapted, record.settings)
        _load_weights(recipe, tensors)
    except (RuntimeError, KeyError, AttributeError) as error:
        raise ModelError(
            f"These weights don't fit {record.method} on {record.backbone} with these "
            "settings. Leave the settings as they were trained, or train it again."
        ) from error
    record = record.revised(
        settings=asdict(recipe.settings), backbone=base.name, backbone_weights=base.weights_id
    )
    recipe.requires_grad_(False)
    notes = (_OFFLINE_NOTE,) if record.is_offline else _notes(recipe, tensors)
    return Trained(recipe, _weights_id(recipe, tensors), notes, record, tensors)


def _backbone_of(record: Checkpoint, name: str | None) -> Backbone:
    found = backbones.create_backbone(name) if name else backbones.recall_backbone(record.backbone)
    if record.backbone_weights not in ("", found.weights_id):
        raise ModelError(
            f"{found.name} does not have the weights that this {record.method} was made with. "
            f"Use {record.backbone} as it was then, or train on the other backbone."
        )
    return found


def _load_weights(recipe: Recipe, tensors: Mapping[str, Tensor]) -> None:
    weights = {name: value for name, value in tensors.items() if not name.startswith(ADAPTERS)}
    if recipe.backbone.pretrained and section(weights, "backbone"):
        raise KeyError("a pretrained backbone is shared, and takes only adapters")
    recipe.load_state_dict(weights, strict=False)


def _weights_id(recipe: Recipe, tensors: Mapping[str, Tensor]) -> str:
    digest = hashlib.sha256(recipe.backbone.weights_id.encode())
    if type(recipe).describe is not Recipe.describe:
        # Settings bear on features only by which modules they leave in.
        own = [repr(module) for name, module in recipe.named_children() if name != "backbone"]
        digest.update(f"{recipe.name} {own}".encode())
    else:
        tensors = {k: v for k, v in tensors.items() if k.startswith((ADAPTERS, "backbone."))}
    if tensors:
        digest.update(safetensors.torch.save({k: v.contiguous() for k, v in tensors.items()}))
    return digest.hexdigest()[:32]


def _notes(recipe: Recipe, tensors: Mapping[str, Tensor]) -> tuple[str, ...]:
    name = recipe.backbone.name
    if not tensors and not recipe.backbone.pretrained:
        return (f"{name} is untrained, so labels are poor. Run `fsrs train`, then --checkpoint.",)
    if not tensors and recipe.has_checkpoint:
        title = method_info(recipe.name).title
        return (f"{title} has no checkpoint for {name}: only its head is in use.",)
    return ()
