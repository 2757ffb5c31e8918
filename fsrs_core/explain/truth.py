"""Matching the labels that query chips came with to a model's classes."""

import re

from fsrs_core.imagery import label_key
from fsrs_core.inference.predictions import Predictions


def known_classes(predictions: Predictions) -> list[str | None]:
    """Each chip's true class as the model spells it; None if it has none of the model's."""
    spelling = {_letters(name): name for name in predictions.classes}
    named = {chip.label for chip in predictions.chips if chip.label}
    known = {label: spelling.get(_letters(label)) for label in named}
    known |= {name: name for name in predictions.classes}
    return [known.get(chip.label or "") for chip in predictions.chips]


def _letters(name: str) -> str:
    return re.sub(r"[ _-]", "", label_key(name))
