"""A chip's explanation as one captioned picture, to keep or to send."""

import functools
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from PIL import Image, ImageDraw, ImageFont

from fsrs_core.classifier import FewShotClassifier
from fsrs_core.errors import ImageryError
from fsrs_core.explain.explanation import Explanation, explain
from fsrs_core.explain.kinds import CAM_KINDS, DEFAULT_KIND, OPACITY, require_one_of
from fsrs_core.explain.pictures import channel_picture, chip_picture, overlay
from fsrs_core.imagery import read_chip
from fsrs_core.inference.predictions import Predictions
from fsrs_core.progress import report
from fsrs_core.storage import StrPath, atomic_path

_SIDE, _SMALL, _GAP, _LINE = 288, 136, 16, 20
_INK, _FAINT = "#1b2230", "#667085"


@dataclass(frozen=True)
class SheetOptions:
    """What a sheet shows.

    Attributes:
        kinds: a row of maps for each of these kinds of CAM.
        classes: those to explain; by default each chip's two likeliest.
        layers: those whose feature maps to add, counted from 1.
    """

    kinds: Sequence[str] = (DEFAULT_KIND,)
    classes: Sequence[str] = ()
    layers: Sequence[int] = ()
    opacity: float = OPACITY

    def check(self, model: FewShotClassifier) -> None:
        """Refuse, before any work, what the model can't show."""
        for kind in self.kinds:
            require_one_of(CAM_KINDS, kind, "kind of CAM")
        for label in self.classes:
            require_one_of(model.classes, label, "class")
        for layer in self.layers:
            require_one_of(range(1, len(model.recipe.backbone.widths) + 1), layer, "layer")


class _Panel(NamedTuple):
    picture: Image.Image
    title: str
    detail: str = ""


def write_sheets(
    model: FewShotClassifier,
    predictions: Predictions,
    folder: StrPath,
    options: SheetOptions | None = None,
) -> dict[int, Path]:
    """Write `folder/NAME.png` for each chip that has a label. Gives the files, by row."""
    options = options or SheetOptions()
    options.check(model)
    written: dict[int, Path] = {}
    taken: set[str] = set()
    for row, chip in enumerate(predictions.chips):
        report("Explaining", row, len(predictions))
        try:
            sheet = _draw(_rows(model, predictions, row, options), chip.name)
        except ImageryError:
            continue
        written[row] = Path(folder, _unused_name(chip.name, taken))
        with atomic_path(written[row]) as scratch:
            sheet.save(scratch, "PNG", compress_level=3)
    report("Explaining", len(predictions), len(predictions))
    return written


def _unused_name(name: str, taken: set[str]) -> str:
    """A path that stays inside the folder, whatever a table called the chip."""
    parts = [re.sub(r'[<>:"|?*\x00-\x1f]', "_", part) for part in re.split(r"[/\\]", name)]
    stem = "/".join(
        part.encode()[:200].decode(errors="ignore") for part in parts if part.strip(". ")
    )
    candidate, copy = f"{stem}.png", 1
    while candidate.casefold() in taken:
        copy += 1
        candidate = f"{stem} ({copy}).png"
    taken.add(candidate.casefold())
    return candidate


def _rows(
    model: FewShotClassifier, predictions: Predictions, row: int, options: SheetOptions
) -> list[list[_Panel]]:
    chip, shares = predictions.chips[row], predictions.probabilities[row]
    traced = explain(model, chip)
    labels = options.classes or [model.classes[index] for index in (-shares).argsort()[:2]]
    frozen = explain(model.frozen, chip) if model.frozen else None
    verdict = f"{_likelihood(predictions.confidence[row])} confident"
    if predictions.status[row] == "unfamiliar":
        verdict += ", but unfamiliar"
    original = _Panel(chip_picture(traced.rgb, _SIDE), predictions.labels[row] or "", verdict)
    rows = []
    for kind in options.kinds:
        maps = [(traced.heat(label, kind), label, "") for label in labels]
        first = labels[0]
        maps += [(traced.heat(first, kind, part), first, f", {part}") for part in traced.branches]
        maps += [(frozen.heat(first, kind), first, ", before fine-tuning")] if frozen else []
        panels = [original]
        for heat, label, aspect in maps:
            detail = CAM_KINDS[kind] + (
                aspect or f", {_likelihood(shares[model.classes.index(label)])}"
            )
            panels.append(_Panel(overlay(traced.rgb, heat, _SIDE, options.opacity), label, detail))
        rows.append(panels)
    for layer in options.layers:
        rows += _feature_rows(traced, layer)
    return [*rows, _neighbours(traced)]


def _likelihood(share: float) -> str:
    """Rounding never makes it look certain."""
    return ">99%" if share >= 0.995 else "<1%" if share < 0.005 else f"{share:.0%}"


def _feature_rows(traced: Explanation, layer: int) -> list[list[_Panel]]:
    pictures = {"principal components": chip_picture(traced.components(layer - 1))}
    for number, channel in traced.channels(layer - 1, 11).items():
        pictures[f"channel {number}"] = channel_picture(channel)
    panels = [
        _Panel(picture.resize((_SMALL, _SMALL), Image.Resampling.NEAREST), f"Layer {layer}", detail)
        for detail, picture in pictures.items()
    ]
    return [panels[:6], panels[6:]]


def _neighbours(traced: Explanation) -> list[_Panel]:
    """A saved model holds no imagery, so its support chips can only be named."""
    panels = []
    for chip, _, similarity in traced.nearest_support(6):
        rgb = read_chip(chip, traced.model.rendering, _SIDE).rgb
        picture = Image.new("RGB", (_SMALL, 0)) if rgb is None else chip_picture(rgb, _SMALL)
        name = chip.name.rpartition("/")[2]
        panels.append(_Panel(picture, f"Like {chip.label}", f"{similarity:.2f} {name}"))
    return panels


def _draw(rows: Sequence[Sequence[_Panel]], title: str) -> Image.Image:
    heights = [max(panel.picture.height for panel in row) + 2 * _LINE + _GAP for row in rows]
    width = _GAP + max(sum(panel.picture.width + _GAP for panel in row) for row in rows)
    top = 2 * _GAP + _LINE
    sheet = Image.new("RGB", (width, top + sum(heights)), "white")
    _write(sheet, (_GAP, _GAP), title, width - 2 * _GAP, 17, _INK)
    for row, height in zip(rows, heights, strict=True):
        left = _GAP
        for picture, heading, detail in row:
            sheet.paste(picture, (left, top))
            below = top + picture.height + 4
            _write(sheet, (left, below), heading, picture.width, 14, _INK)
            _write(sheet, (left, below + _LINE), detail, picture.width, 12, _FAINT)
            left += picture.width + _GAP
        top += height
    return sheet


def _write(
    sheet: Image.Image, corner: tuple[int, int], text: str, width: int, size: int, colour: str
) -> None:
    text = " ".join(text.split())[:200]
    font = ImageFont.truetype(_font_with(frozenset(c for c in text if not c.isascii())), size)
    while font.getlength(text) > width:
        text = text[:-2] + "…"
    ImageDraw.Draw(sheet).text(corner, text, colour, font)


@functools.lru_cache(maxsize=256)
def _font_with(characters: frozenset[str]) -> str:
    """DejaVu Sans, unless another installed font is needed, as for Chinese class names."""
    from matplotlib import font_manager

    usual = font_manager.findfont("DejaVu Sans")
    others = [font.fname for font in font_manager.fontManager.ttflist if "Resort" not in font.name]
    for path in (usual, *others):
        if all(font_manager.get_font(path).get_char_index(ord(c)) for c in characters):
            return str(path)
    return str(usual)
