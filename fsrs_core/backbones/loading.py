"""From weights on disk to a backbone."""

import hashlib
import json
import logging
import pickle
from collections.abc import Callable
from functools import partial
from typing import Any

import open_clip
import safetensors
import timm
import torch
from open_clip.factory import load_state_dict
from open_clip.transformer import VisionTransformer as OpenClipViT
from timm.models.vision_transformer import VisionTransformer as TimmViT
from torch import nn
from torch.overrides import TorchFunctionMode

from fsrs_core.backbones.base import Backbone
from fsrs_core.backbones.pretrained import ClipTransformer, Staged, TimmTransformer
from fsrs_core.backbones.sources import OPEN_CLIP_CONFIG, Source
from fsrs_core.backbones.text import ClipText
from fsrs_core.errors import ModelError

# Chips are small, and DINOv2's own 518 px would cost five times as much.
_MAX_VIT_SIZE = 256
_BAD_WEIGHTS = (
    RuntimeError,
    KeyError,
    ValueError,
    TypeError,
    EOFError,
    OSError,
    pickle.UnpicklingError,
    safetensors.SafetensorError,
)
# open_clip says so of every network that it builds for us to fill.
logging.getLogger("open_clip.factory").addFilter(
    lambda record: "initialized randomly" not in record.getMessage()
)


def load(source: Source) -> Backbone:
    """Build the network that the weights belong to."""
    try:
        backbone = _open_clip(source) if _is_open_clip(source) else _timm(source)
    except _BAD_WEIGHTS as error:
        raise ModelError(
            f"{source.name} is damaged, or does not hold the weights of a known model. For a file "
            "that is not a CLIP ViT, name its architecture too: resnet50@FILE."
        ) from error
    backbone.name = source.name
    backbone.weights_id = fingerprint(backbone)
    if isinstance(backbone.text_encoder, ClipText):
        backbone.text_encoder.weights_id = f"{backbone.weights_id} {source.identity()}"
    return backbone


def fingerprint(backbone: Backbone) -> str:
    """A hash of the weights and of the kinds of layer, which tells GELU from QuickGELU."""
    digest = hashlib.sha256(
        repr(
            [type(layer).__name__ for layer in backbone.modules() if "GELU" in type(layer).__name__]
        ).encode()
    )
    for tensor in backbone.state_dict().values():
        digest.update(tensor.contiguous().numpy().data)
    return digest.hexdigest()[:24]


class _SkipRandomWeights(TorchFunctionMode):
    """Drawing weights that are about to be overwritten takes longer than reading the real ones."""

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if func in (nn.init.normal_, nn.init.uniform_, nn.init.kaiming_uniform_):
            return args[0] if args else kwargs["tensor"]
        return func(*args, **(kwargs or {}))


def _is_open_clip(source: Source) -> bool:
    if source.config:
        return source.config.name == OPEN_CLIP_CONFIG
    return source.architecture is None or source.architecture in open_clip.list_models()


def _open_clip(source: Source) -> Backbone:
    weights = load_state_dict(str(source.weights))
    if source.config:
        name = f"local-dir:{source.config.parent}"
    else:
        name = source.architecture or _clip_architecture(weights)
    with _SkipRandomWeights():
        model = open_clip.create_model(name, load_weights=False, pretrained_text=False)
    wanted = model.state_dict()
    model.load_state_dict(
        {key: weights[key].to(like.dtype).reshape(like.shape) for key, like in wanted.items()},
        assign=True,
    )
    visual, config = model.visual, model.visual.preprocess_cfg
    size = config["size"] if isinstance(config["size"], int) else config["size"][0]
    arguments = (visual, size, config["mean"], config["std"])
    backbone: Backbone
    if isinstance(visual, OpenClipViT):
        backbone = ClipTransformer(*arguments)
    elif hasattr(visual, "trunk"):
        backbone = Staged(*arguments, [f"trunk.{stage}" for stage in _stages(visual.trunk)])
    else:
        backbone = Staged(*arguments, [f"layer{stage}" for stage in (1, 2, 3, 4)])
    model.visual = nn.Identity()
    backbone.text_encoder = ClipText(model, partial(open_clip.get_tokenizer, name))
    return backbone


def _clip_architecture(weights: dict[str, torch.Tensor]) -> str:
    """A bare file doesn't name its activation. OpenAI's, which most derive from, is QuickGELU."""
    width, _, patch, _ = weights["visual.conv1.weight"].shape
    grid = round((len(weights["visual.positional_embedding"]) - 1) ** 0.5)
    size = {768: "B", 1024: "L", 1280: "H"}[width]
    name = f"ViT-{size}-{patch}" + ("" if grid * patch == 224 else f"-{grid * patch}")
    return name if size == "H" else f"{name}-quickgelu"


def _timm(source: Source) -> Backbone:
    stored = json.loads(source.config.read_bytes()) if source.config else {}
    architecture = source.architecture or stored["architecture"]
    if not timm.is_model(architecture):
        raise ModelError(f"Neither timm nor open_clip has an architecture called {architecture}.")
    keep = ("mean", "std", "input_size")
    overlay = {key: value for key, value in stored.get("pretrained_cfg", {}).items() if key in keep}
    build = partial(
        timm.create_model,
        architecture,
        num_classes=0,
        pretrained_cfg_overlay={**overlay, "file": str(source.weights), "custom_load": False},
    )
    with torch.device("meta"):
        outline = build()
    config: Any = outline.pretrained_cfg
    size = config["input_size"][-1]
    if type(outline) is TimmViT:
        size = size if size <= _MAX_VIT_SIZE else 224
        return TimmTransformer(
            build(pretrained=True, img_size=size), size, config["mean"], config["std"]
        )
    return Staged(build(pretrained=True), size, config["mean"], config["std"], _stages(outline))


def _stages(network: Any) -> list[str]:
    """Up to six of the submodules that timm lists as feature outputs, ending with the last."""
    names = [entry["module"] for entry in getattr(network, "feature_info", [])]
    if len(names) < 4:
        raise ModelError(f"{type(network).__name__} has too few stages to serve as a backbone.")
    return names[::-1][:: max(1, len(names) // 6)][:6][::-1]
