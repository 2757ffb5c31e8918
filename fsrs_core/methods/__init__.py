"""The registry of methods. Importing it loads no torch."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from fsrs_core.errors import ModelError

if TYPE_CHECKING:
    from fsrs_core.backbones.base import Backbone
    from fsrs_core.methods.base import Recipe


@dataclass(frozen=True)
class MethodInfo:
    """What a picker shows of a method, and where its recipe is.

    Attributes:
        paper_backbone: what `fsrs train` builds by default; None where there is no paper.
        module: the recipe's class, as `module:Class`.
    """

    title: str
    summary: str
    paper_backbone: str | None
    module: str


DEFAULT_METHOD = "auto"
METHODS: dict[str, MethodInfo] = {
    "auto": MethodInfo(
        "Auto",
        "Combines several layers with class names, extra bands and your unlabelled chips.",
        None,
        "fsrs_core.methods.auto:Auto",
    ),
    "ssmr": MethodInfo(
        "SSMR",
        "Self-supervised contrast between layers, then episodes and self-distillation.",
        "amdim",
        "fsrs_core.methods.ssmr:Ssmr",
    ),
    "rs-sskd": MethodInfo(
        "RS-SSKD",
        "Learns to look at the same places when a chip is flipped or enlarged.",
        "resnet12-512",
        "fsrs_core.methods.rs_sskd:RsSskd",
    ),
    "cs2tfsl": MethodInfo(
        "CS²TFSL",
        "Moves each class centre towards your unlabelled chips. Good with one chip a class.",
        "resnet12",
        "fsrs_core.methods.cs2tfsl:Cs2tfsl",
    ),
    "dcn": MethodInfo(
        "DCN",
        "Two branches, one for a scene's context and one for its details.",
        "resnet12",
        "fsrs_core.methods.dcn:Dcn",
    ),
    "cltp-ml": MethodInfo(
        "CLTP-ML",
        "Reads the class names, or your descriptions, along with the chips.",
        "mrnet",
        "fsrs_core.methods.cltp_ml:CltpMl",
    ),
    "protonet": MethodInfo(
        "ProtoNet",
        "The baseline: each chip goes to the nearest class mean.",
        "resnet12",
        "fsrs_core.methods.protonet:ProtoNet",
    ),
    "baseline": MethodInfo(
        "Cross-entropy baseline",
        "What the papers compare with: plain training, then the nearest class mean by cosine.",
        "resnet12",
        "fsrs_core.methods.baseline:Baseline",
    ),
}


def method_info(name: str) -> MethodInfo:
    """Look a method up, or list the ones there are."""
    if name not in METHODS:
        raise ModelError(f"There is no method '{name}'. Choose one of: {', '.join(METHODS)}.")
    return METHODS[name]


def create_method(
    name: str, backbone: "Backbone", settings: Mapping[str, Any] | None = None
) -> "Recipe":
    """Build a method's recipe on `backbone`, in eval mode, with its own modules untrained.

    `settings` replaces the defaults by name. Values may be text, as a command line gives them.
    """
    recipe_type = resolve_name(method_info(name).module)
    chosen = _parse_settings(name, recipe_type.settings_type, settings or {})
    return recipe_type(backbone, chosen).eval()


def _parse_settings(method: str, settings_type: type, values: Mapping[str, Any]) -> Any:
    from pydantic import TypeAdapter, ValidationError

    known = [field.name for field in fields(settings_type)]
    if unknown := [name for name in values if name not in known]:
        choices = ", ".join(known) or "none"
        raise ModelError(f"{method} has no setting '{unknown[0]}'. Its settings are: {choices}.")
    try:
        return TypeAdapter(settings_type).validate_python(dict(values))
    except ValidationError as error:
        first = error.errors()[0]
        where = f"setting '{first['loc'][0]}'" if first["loc"] else "settings"
        raise ModelError(f"Can't use {method}'s {where}: {first['msg']}.") from error
