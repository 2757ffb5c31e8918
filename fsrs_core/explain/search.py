"""Finding first examples among unlabelled chips, before there is enough to fit a model."""

import os
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from fsrs_core.errors import FsrsError, ImageryError, ModelError
from fsrs_core.imagery import Chip, Rendering, RenderingOptions, collect, settle_rendering
from fsrs_core.inference.embedding import Embedder
from fsrs_core.inference.predictions import Predictions
from fsrs_core.inference.text import class_texts, class_vectors
from fsrs_core.storage import StrPath
from fsrs_core.training.checkpoints import load_recipe

# CLIP was trained with its cosines multiplied by this.
_LOGIT_SCALE = 100


class Match(NamedTuple):
    """A chip, its place in `ChipSearch.chips`, and how well it matches, as a cosine."""

    chip: Chip
    row: int
    score: float


class ChipSearch:
    """Unlabelled chips, embedded once, to search by words or by example."""

    def __init__(
        self,
        chips: StrPath | Sequence[Chip],
        *,
        backbone: str | None = None,
        rendering: RenderingOptions | Rendering | None = None,
        device: str = "auto",
        precision: str = "auto",
    ) -> None:
        self.chips = _as_chips(chips)
        if not isinstance(rendering, Rendering):
            rendering = settle_rendering(self.chips, rendering or RenderingOptions())
        # The default method's features, so that a later fit finds them in the cache.
        trained = load_recipe(backbone=backbone)
        self._backbone = trained.recipe.backbone
        self._embedder = Embedder(trained.recipe, trained.weights_id, rendering, device, precision)
        self._embedded = self._embedder.embed(self.chips)
        if not self._embedded.ok.any():
            raise ImageryError("None of the chips to search could be read.")
        self._features = self._embedded.features[:, 0]
        self._pooled = F.normalize(self._features[:, : self._backbone.dim])

    def by_text(self, text: str) -> list[Match]:
        """Every readable chip, those that best fit the words first."""
        if not text.strip():
            raise FsrsError("Type a few words to search for, such as “harbour with boats”.")
        return self._ranked(self._pooled @ self._text_vectors([text])[0])

    def like(self, examples: StrPath | Sequence[Chip]) -> list[Match]:
        """Every readable chip, those most like the examples first."""
        embedded = self._embedder.embed(_as_chips(examples))
        if not embedded.ok.any():
            raise ImageryError("None of the example chips could be read.")
        # Standardised together, so that every layer has a say and what all chips share has none.
        features = torch.cat([self._features, embedded.features[:, 0]])
        spread, centre = torch.std_mean(features, dim=0, correction=0)
        vectors = F.normalize(features.sub_(centre).div_(spread + 1e-6))
        searched = len(self._features)
        return self._ranked(vectors[:searched] @ F.normalize(vectors[searched:].mean(0), dim=0))

    def zero_shot(
        self, classes: Sequence[str], descriptions: Mapping[str, str] | None = None
    ) -> Predictions:
        """A first pass from the class names alone. Its confidence is CLIP's own, uncalibrated."""
        classes = sorted(set(classes))
        if len(classes) < 2:
            raise FsrsError("A first pass needs at least two class names.")
        texts = self._text_vectors(class_texts(classes, descriptions or {}))
        probabilities = np.full((len(self.chips), len(classes)), np.nan, np.float32)
        probabilities[self._embedded.ok] = (_LOGIT_SCALE * self._pooled @ texts.T).softmax(1)
        readings = self._embedded.readings
        return Predictions(
            self.chips,
            classes,
            probabilities,
            [reading.status for reading in readings],
            [reading.note for reading in readings],
            np.array([reading.lon for reading in readings], dtype=float),
            np.array([reading.lat for reading in readings], dtype=float),
        )

    def _text_vectors(self, texts: Sequence[str]) -> Tensor:
        if self._backbone.text_encoder is None:
            raise ModelError(
                f"The backbone {self._backbone.name} can't read text. Choose a CLIP backbone, such "
                "as the default, or search by example."
            )
        return class_vectors(self._backbone.text_encoder, texts)

    def _ranked(self, scores: Tensor) -> list[Match]:
        scores, order = scores.sort(descending=True, stable=True)
        rows = np.flatnonzero(self._embedded.ok)[order.numpy()].tolist()
        return [
            Match(self.chips[row], row, score)
            for row, score in zip(rows, scores.tolist(), strict=True)
        ]


def _as_chips(source: StrPath | Sequence[Chip]) -> list[Chip]:
    if isinstance(source, str | os.PathLike):
        return list(collect(source, labelled=False).chips)
    return list(source)
