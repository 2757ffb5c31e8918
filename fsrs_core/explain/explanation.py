"""Why a model scores a chip as it does."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from fsrs_core.backbones.base import FeatureMaps
from fsrs_core.backbones.sharing import private_copy
from fsrs_core.classifier import FewShotClassifier
from fsrs_core.errors import ImageryError
from fsrs_core.explain.cam import Heat, Route, class_activation
from fsrs_core.explain.feature_maps import component_colours, strongest_channels
from fsrs_core.explain.kinds import CAM_KINDS, DEFAULT_KIND, require_one_of
from fsrs_core.explain.lengths import FixedLengths
from fsrs_core.imagery import Chip, read_chip
from fsrs_core.inference.pixels import MAX_SIDE, to_square
from fsrs_core.storage import StrPath

# The peak of a class that is all but ruled out: plainly cool, but still there to be found.
_FAINTEST = 0.55


class Neighbour(NamedTuple):
    """A support chip, its place in `model.support`, and its cosine to the chip explained."""

    chip: Chip
    row: int
    similarity: float


class Explanation:
    """One pass of a chip through a model, kept so that any class can be traced back through it.

    Attributes:
        rgb: (3, height, width) the chip in the model's rendering.
        logits: (classes,) the calibrated scores that the maps explain.
        layers: the backbone's feature maps, shallow to deep, each (channels, height, width).
    """

    def __init__(
        self,
        model: FewShotClassifier,
        rgb: NDArray[np.uint8],
        band_statistics: NDArray[np.float32] | None = None,
    ) -> None:
        self.model, self.rgb = model, rgb
        # Hooks go on a copy: other models and threads are using the same backbone.
        self._backbone = private_copy(model.recipe.backbone)
        self._outputs: list[Tensor] = []
        for module in self._backbone.layer_modules()[-2:]:
            module.register_forward_hook(partial(_tap, self._outputs))
        with torch.inference_mode(False), torch.enable_grad():
            maps = self._backbone(to_square(rgb, self._backbone.image_size)[None] / 255)
            self._pooled = maps.pooled
            # Cut loose from the backbone, their gradients are those of the head alone.
            self._read = FeatureMaps(
                [layer.detach().requires_grad_() for layer in maps.layers],
                maps.pooled.detach().requires_grad_(),
            )
            with FixedLengths():
                self._described = features = model.recipe.describe(self._read)
                if model.recipe.reads_bands and band_statistics is not None:
                    features = torch.cat([features, torch.tensor(band_statistics)[None]], dim=1)
                self._logits = model.logits(features)[0]
            self._features = features.detach()
        # The last class traced: every kind of CAM starts from the same gradients.
        self._traced: dict[tuple[int, str | None], list[Route]] = {}
        self.logits = self._logits.detach()
        self.layers = [layer.detach()[0] for layer in maps.layers]

    @property
    def branches(self) -> list[str]:
        """The parts of the method that can be explained apart, such as DCN's context and detail."""
        return list(self.model.recipe.branches)

    def probability(self, label: str) -> float:
        """The model's confidence in `label`."""
        require_one_of(self.model.classes, label, "class")
        return float(self.logits.softmax(0)[self.model.classes.index(label)])

    def heat(
        self, label: str | None = None, kind: str = DEFAULT_KIND, branch: str | None = None
    ) -> Heat:
        """Where the chip speaks for `label`, by default the likeliest class.

        The score traced is the class's logit less the mean logit: what is common to every class
        has no bearing on the label. The likeliest class's map peaks at 1. Another's peaks lower
        the further it trails, or a class at 0.1% would glow as brightly as one at 99%.
        """
        classes = self.model.classes
        require_one_of(CAM_KINDS, kind, "kind of CAM")
        require_one_of(classes, label, "class")
        require_one_of(self.branches, branch, "branch")
        index = int(self.logits.argmax()) if label is None else classes.index(label)
        if (routes := self._traced.get((index, branch))) is None:
            routes = self._routes(self._slope(index, branch))
            self._traced = {(index, branch): routes}
        odds = float((self.logits[index] - self.logits.max()).exp())
        return class_activation(routes, kind) * np.float32(_FAINTEST + (1 - _FAINTEST) * odds**0.4)

    def channels(self, layer: int = -1, count: int = 12) -> dict[int, Heat]:
        """A layer's strongest channels, by number."""
        return strongest_channels(self.layers[layer], count)

    def components(self, layer: int = -1) -> NDArray[np.uint8]:
        """(3, height, width): a layer's first three principal components as colour."""
        return component_colours(self.layers[layer])

    def nearest_support(self, count: int = 5) -> list[Neighbour]:
        """The labelled chips that this one most resembles, in the model's eyes."""
        support = self.model.support
        with torch.no_grad():
            vectors = self.model.embedding(torch.cat([self._features, support.features]))
        nearest = (vectors[1:] @ vectors[0]).topk(min(count, len(support.chips)))
        labels = [self.model.classes[int(support.labels[row])] for row in nearest.indices]
        return [
            Neighbour(replace(support.chips[row], label=label), row, similarity)
            for row, similarity, label in zip(
                nearest.indices.tolist(), nearest.values.tolist(), labels, strict=True
            )
        ]

    def _slope(self, index: int, branch: str | None) -> Tensor:
        """The gradient of a class's score on the features, or on one branch's alone."""
        contrast = torch.full_like(self.logits, -1 / len(self.logits))
        contrast[index] += 1
        (slope,) = _gradients(self._logits, [self._described], contrast)
        if branch is None:
            return slope
        columns, part = self.model.recipe.branches[branch], torch.zeros_like(slope)
        part[:, columns] = slope[:, columns]
        return part

    def _routes(self, slope: Tensor) -> list[Route]:
        """Follow the score's slope on the features back to the maps, shallow to deep."""
        *direct, pooled = _gradients(
            self._described, [*self._read.layers, self._read.pooled], slope
        )
        routes = [
            Route(layer, gradient[0])
            for layer, gradient in zip(self.layers, direct, strict=True)
            if gradient.any()
        ]
        # A class token takes nothing from the last layer's other tokens, so go back a layer.
        for depth in (-1, -2) if pooled.any() else ():
            (gradient,) = _gradients(self._pooled, [self._outputs[depth]], pooled)
            if (gradient := self._backbone.to_map(gradient)[0]).any():
                routes.append(Route(self.layers[depth], gradient, attended=depth == -2))
                break
        return routes


def explain(model: FewShotClassifier, chip: Chip | StrPath) -> Explanation:
    """Read a chip, or an image file, as the model does, and trace it through the model."""
    if not isinstance(chip, Chip):
        chip = Chip(Path(chip), Path(chip).name)
    reading = read_chip(chip, model.rendering, MAX_SIDE)
    if reading.rgb is None:
        raise ImageryError(f"{chip.name} can't be explained. {reading.note}")
    return Explanation(model, reading.rgb, reading.band_statistics)


def _tap(outputs: list[Tensor], _module: object, _inputs: object, output: Tensor) -> None:
    """A forward hook that keeps a layer's output, and has autograd record from there on."""
    outputs.append(output.requires_grad_())


def _gradients(output: Tensor, inputs: list[Tensor], slope: Tensor) -> tuple[Tensor, ...]:
    return torch.autograd.grad(output, inputs, slope, retain_graph=True, materialize_grads=True)
