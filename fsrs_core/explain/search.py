"""Finding first examples among unlabelled chips, before there is enough to fit a model."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property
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
from fsrs_core.inference.vocabulary import TERMS
from fsrs_core.storage import StrPath
from fsrs_core.training.checkpoints import load_recipe

# CLIP was trained with its cosines multiplied by this.
_LOGIT_SCALE = 100
_NEIGHBOURS = 5
# Neighbours are sought among about this many chips, so that the cost grows linearly.
_ANCHORS = 1000


class Match(NamedTuple):
    """A chip, its place in `ChipSearch.chips`, and a score that is higher for a better match."""

    chip: Chip
    row: int
    score: float


class Theme(NamedTuple):
    """An everyday word, how many chips it describes best, and the one that shows it best."""

    word: str
    chips: int
    example: Match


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
        embedded = self._embedder.embed(self.chips)
        if not embedded.ok.any():
            raise ImageryError("None of the chips to search could be read.")
        self._readings, self._rows = embedded.readings, np.flatnonzero(embedded.ok)
        self._pooled = F.normalize(embedded.features[:, 0, : self._backbone.dim])
        features = embedded.features[:, 0]
        # A chip with other bands than the rest has NaN for their statistics, and counts as usual.
        self._centre = features.nanmean(0)
        self._spread = (features - self._centre).nan_to_num_().std(0, correction=0)
        self._looks = self._standardised(features)

    def by_text(self, text: str) -> list[Match]:
        """Every readable chip, those that best fit the words first."""
        if not text.strip():
            raise FsrsError("Type a few words to search for, such as “harbour with boats”.")
        # Some chips score high for any words at all, so each is judged against everyday ones.
        usual = 2 * (self._everyday / 2).logsumexp(1, keepdim=True)
        return self._ranked(self._shared(self._fit_of([text]) - usual)[:, 0])

    def themes(self, count: int = 24) -> list[Theme]:
        """What the chips seem to show, the commonest first: words worth searching for."""
        shares = self._shared(self._everyday).softmax(1)
        best, words = shares.max(1)
        themes = []
        for word, chips in Counter(words.tolist()).most_common(count):
            index = int((best * (words == word)).argmax())
            row = int(self._rows[index])
            themes.append(
                Theme(TERMS[word], chips, Match(self.chips[row], row, float(best[index])))
            )
        return themes

    def like(self, examples: StrPath | Sequence[Chip]) -> list[Match]:
        """Every readable chip, those most like the examples first."""
        embedded = self._embedder.embed(_as_chips(examples))
        if not embedded.ok.any():
            raise ImageryError("None of the example chips could be read.")
        wanted = self._standardised(embedded.features[:, 0]).mean(0)
        return self._ranked(self._looks @ F.normalize(wanted, dim=0))

    def zero_shot(
        self, classes: Sequence[str], descriptions: Mapping[str, str] | None = None
    ) -> Predictions:
        """A first pass from the class names alone. Its confidence is CLIP's own, uncalibrated."""
        classes = sorted(set(classes))
        if len(classes) < 2:
            raise FsrsError("A first pass needs at least two class names.")
        fit = self._fit_of(class_texts(classes, descriptions or {}))
        # A name that suits every chip is either vague or right, so it loses half of that lead.
        fit -= fit.mean(0) / 2
        probabilities = np.full((len(self.chips), len(classes)), np.nan, np.float32)
        probabilities[self._rows] = self._shared(fit).softmax(1)
        readings = self._readings
        return Predictions(
            self.chips,
            classes,
            probabilities,
            [reading.status for reading in readings],
            [reading.note for reading in readings],
            np.array([reading.lon for reading in readings], dtype=float),
            np.array([reading.lat for reading in readings], dtype=float),
        )

    def _standardised(self, features: Tensor) -> Tensor:
        """Unit vectors, made in place, where each layer has a say and what chips share has none."""
        features.sub_(self._centre).div_(self._spread + 1e-6).nan_to_num_()
        return F.normalize(features, out=features)

    @cached_property
    def _everyday(self) -> Tensor:
        return self._fit_of(TERMS)

    @cached_property
    def _neighbours(self) -> tuple[Tensor, Tensor]:
        """For each chip, the others most like it, and the weight of each."""
        chips = torch.arange(len(self._looks))
        anchors = chips[:: 1 + len(chips) // _ANCHORS]
        likeness = self._looks @ self._looks[anchors].T
        likeness[anchors, torch.arange(len(anchors))] = 0
        weights, nearest = likeness.topk(min(_NEIGHBOURS, len(anchors)))
        return anchors[nearest], weights.clamp(min=0)[..., None]

    def _shared(self, scores: Tensor) -> Tensor:
        """Average each chip's scores with its lookalikes': words catch less than looks do."""
        neighbours, weights = self._neighbours
        return (scores + (weights.mT @ scores[neighbours])[:, 0]) / (1 + weights.sum(1))

    def _fit_of(self, texts: Sequence[str]) -> Tensor:
        """(chips, texts): CLIP's logits."""
        if self._backbone.text_encoder is None:
            raise ModelError(
                "This backbone can't read text. Search by example, or choose a CLIP backbone, such "
                "as the default."
            )
        return _LOGIT_SCALE * self._pooled @ class_vectors(self._backbone.text_encoder, texts).T

    def _ranked(self, scores: Tensor) -> list[Match]:
        scores, order = scores.sort(descending=True, stable=True)
        rows = self._rows[order.numpy()].tolist()
        return [
            Match(self.chips[row], row, score)
            for row, score in zip(rows, scores.tolist(), strict=True)
        ]


def _as_chips(source: StrPath | Sequence[Chip]) -> list[Chip]:
    if isinstance(source, str | os.PathLike):
        return list(collect(source, labelled=False).chips)
    return list(source)
