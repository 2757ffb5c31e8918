"""`FewShotClassifier`: what the app, the command line and scripts all call."""

import copy
import hashlib
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from fsrs_core import fitting
from fsrs_core.errors import ImageryError, ModelError
from fsrs_core.imagery import (
    Chip,
    Rendering,
    RenderingOptions,
    collect,
    inspect_chips,
    parse_bands,
    settle_rendering,
)
from fsrs_core.inference.embedding import Embedded, Embedder
from fsrs_core.inference.hardware import pick_device, pick_precision
from fsrs_core.inference.predictions import Predictions, Status
from fsrs_core.methods import method_info
from fsrs_core.methods.base import HeadState, Recipe
from fsrs_core.modelfile import Fitted, Options, read_model, write_model
from fsrs_core.storage import StrPath
from fsrs_core.training.checkpoints import Trained, load_recipe

Chips = StrPath | Sequence[Chip]
"""A folder, a zip, a table of file and label, one file; or chips that are already listed."""
Bands = str | Sequence[int]


@dataclass(frozen=True)
class Support:
    """The chips that a model learnt from.

    Attributes:
        labels: (chips,) indices into the model's classes.
        features: (chips, width).
        held_out: (chips, classes) probabilities, each from a head and weights that never saw the
            chip (so from the frozen weights, in a fine-tuned model); NaN for a class's only chip.
    """

    chips: Sequence[Chip]
    labels: Tensor
    features: Tensor
    held_out: Tensor


class FewShotClassifier:
    """Learns scene classes from a few labelled chips each.

    Args:
        method: a key of `fsrs_core.methods.METHODS`; by default the checkpoint's, else `auto`.
        backbone: an open_clip or timm model, or a weights file; by default CLIP ViT-B/32.
        checkpoint: a file written by `fsrs train`.
        finetune: also train on the support chips, for a minute or two.
        bands: the bands to show the network, counted from 1, or the name of a preset.
        rendering: further choices about bands and stretch, or a rendering already settled.
        descriptions: by class name, words to use for it instead of the name.
        settings: the method's own, by name.
        device: `auto`, `cpu`, `cuda`, `cuda:N` or `mps`.
        precision: `auto`, `fp32`, `bf16` or `int8`.
    """

    def __init__(
        self,
        method: str | None = None,
        *,
        backbone: StrPath | None = None,
        checkpoint: StrPath | None = None,
        finetune: bool = False,
        bands: Bands | None = None,
        rendering: RenderingOptions | Rendering | None = None,
        descriptions: Mapping[str, str] | None = None,
        settings: Mapping[str, Any] | None = None,
        seed: int = 0,
        device: str = "auto",
        precision: str = "auto",
    ) -> None:
        if method is not None:
            method_info(method)
        self.device = pick_device(device)
        pick_precision(precision, self.device)
        self._weights = (method, os.fspath(backbone) if backbone else None, checkpoint, settings)
        self._finetune = finetune
        self._rendering = _with_bands(rendering or RenderingOptions(), bands)
        self._options = Options(
            descriptions=dict(descriptions or {}), precision=precision, seed=seed
        )
        self._state: tuple[Fitted, Embedder] | None = None

    def fit(self, support: Chips, unlabelled: Chips | None = None) -> Self:
        """Learn the classes. Unlabelled chips of the same kind help; their labels are never read.

        If it fails or is cancelled, the model stays as it was.
        """
        problem, remarks = self._problem(support, unlabelled)
        rendering = self._rendering
        if isinstance(rendering, RenderingOptions):
            rendering = settle_rendering(problem.support, rendering)
        trained, untuned = load_recipe(*self._weights), None
        if self._finetune:
            untuned = self._fit(replace(problem, unlabelled=[]), trained, rendering)
            trained = self._tune(problem, untuned)
        fitted = self._fit(problem, trained, rendering, untuned)
        doubts = [str(r) for r in inspect_chips(fitted.chips, rendering) if r.verdict == "doubtful"]
        return self._adopt(replace(fitted, notes=[*remarks, *doubts, *fitted.notes]))

    def refit(
        self,
        support: Chips,
        unlabelled: Chips | None = None,
        *,
        descriptions: Mapping[str, str] | None = None,
    ) -> Self:
        """A new model with these weights and this rendering, and a head for the new labels."""
        model = copy.copy(self)
        if descriptions is not None:
            model._options = self._options.model_copy(update={"descriptions": dict(descriptions)})
        problem, remarks = model._problem(support, unlabelled)
        old = self._fitted
        problem = replace(problem, first_support=old.first_support)
        untuned = old.untuned and self._fit(
            replace(problem, unlabelled=[]), old.untuned.trained, old.rendering
        )
        fitted = self._fit(problem, old.trained, old.rendering, untuned)
        return model._adopt(replace(fitted, notes=[*remarks, *fitted.notes]))

    def renamed(self, classes: Sequence[str], chips: Sequence[Chip]) -> Self:
        """The same model, with its classes and its support chips replaced one for one."""
        fitted = replace(self._fitted, classes=list(classes), chips=chips)
        untuned = fitted.untuned and replace(fitted.untuned, classes=list(classes), chips=chips)
        return copy.copy(self)._adopt(replace(fitted, untuned=untuned))

    def predict(self, query: Chips, *, bands: Bands | None = None) -> Predictions:
        """Classify each chip on its own. One that can't be read gets a row that says why."""
        chips = _gather(query, labelled=False)[0]
        if not chips:
            raise ImageryError("There are no chips to classify.")
        return Predictions.join(list(self.with_bands(bands).stream(chips)))

    def stream(self, chips: Iterable[Chip], block: int = 256) -> Iterator[Predictions]:
        """`predict` in blocks, in flat memory."""
        return map(self.classify, self.embedder.stream(chips, task="Classifying", size=block))

    @torch.no_grad()
    def classify(self, embedded: Embedded) -> Predictions:
        """`predict` for chips that are already embedded."""
        probabilities = np.full((len(embedded.chips), len(self.classes)), np.nan, np.float32)
        status: list[Status] = [reading.status for reading in embedded.readings]
        if embedded.ok.any():
            head, queries = self._fitted.head, embedded.features[None, :, 0]
            probabilities[embedded.ok] = head.logits(queries)[0].softmax(-1).numpy()
            for row in np.flatnonzero(embedded.ok)[head.unfamiliar(queries)[0].numpy()]:
                status[row] = "unfamiliar"
        lon, lat = np.array([(r.lon, r.lat) for r in embedded.readings], dtype=float).T
        notes = [reading.note for reading in embedded.readings]
        return Predictions(embedded.chips, self.classes, probabilities, status, notes, lon, lat)

    def with_bands(self, bands: Bands | None) -> Self:
        """The same model, for imagery that keeps the bands it was fitted on in other places."""
        if bands is None:
            return self
        rendering = _with_bands(self.rendering, bands)
        return copy.copy(self)._adopt(replace(self._fitted, rendering=rendering))

    def save(self, path: StrPath) -> None:
        """Write the model. It holds no imagery, and no pretrained weights."""
        write_model(path, self._fitted, self._options)

    @classmethod
    def load(
        cls,
        path: StrPath,
        device: str = "auto",
        *,
        backbone: StrPath | None = None,
        precision: str | None = None,
    ) -> Self:
        """Read a saved model. `backbone` names its pretrained weights where they are elsewhere."""
        fitted, options = read_model(path, os.fspath(backbone) if backbone else None)
        record = fitted.trained.record
        model = cls(
            record.method,
            backbone=record.backbone,
            finetune=fitted.untuned is not None,
            descriptions=options.descriptions,
            settings=record.settings,
            seed=options.seed,
            device=device,
            precision=precision or options.precision,
        )
        return model._adopt(fitted)

    def embed(self, chips: Sequence[Chip]) -> Embedded:
        """The chips' features, from the cache where they are in it."""
        return self.embedder.embed(chips)

    def logits(self, features: Tensor) -> Tensor:
        """(chips, width) -> (chips, classes): the calibrated scores behind the labels."""
        return self._fitted.head.logits(features[None])[0]

    def embedding(self, features: Tensor) -> Tensor:
        """(chips, width) -> (chips, dim) unit vectors, near each other where chips are alike."""
        return self._fitted.head.embedding(features[None])[0]

    @property
    def classes(self) -> list[str]:
        return self._fitted.classes

    @property
    def rendering(self) -> Rendering:
        return self._fitted.rendering

    @property
    def recipe(self) -> Recipe:
        return self._fitted.trained.recipe

    @property
    def head(self) -> HeadState:
        return self._fitted.head.state

    @property
    def notes(self) -> list[str]:
        """What the user should be told about the fit."""
        return list(self._fitted.notes)

    @property
    def support(self) -> Support:
        head = self._fitted.head
        return Support(self._fitted.chips, head.labels[0], head.support[0], head.held_out[0])

    @property
    def frozen(self) -> Self | None:
        """Of a fine-tuned model, the one that it started from; otherwise None."""
        untuned = self._fitted.untuned
        return copy.copy(self)._adopt(untuned) if untuned else None

    @property
    def learnt_from(self) -> frozenset[str]:
        """Fingerprints of the chips that must never count as test chips."""
        return self._fitted.learnt_from

    @property
    def digest(self) -> str:
        """Changes whenever predictions would; the same for a saved copy."""
        digest = hashlib.sha256(f"{self.embedder.context} {self.classes!a}".encode())
        for _, tensor in sorted(self._fitted.head.tensors().items()):
            digest.update(tensor.numpy().tobytes())
        return digest.hexdigest()[:24]

    @property
    def embedder(self) -> Embedder:
        return self._ready()[1]

    @property
    def _fitted(self) -> Fitted:
        return self._ready()[0]

    def _ready(self) -> tuple[Fitted, Embedder]:
        if self._state is None:
            raise ModelError("This model has not been fitted. Call fit first.")
        return self._state

    def _adopt(self, fitted: Fitted) -> Self:
        self._state = fitted, self._embedder(fitted.trained, fitted.rendering)
        return self

    def _embedder(self, trained: Trained, rendering: Rendering) -> Embedder:
        precision = self._options.precision
        return Embedder(trained.recipe, trained.weights_id, rendering, self.device, precision)

    def _problem(
        self, support: Chips, unlabelled: Chips | None
    ) -> tuple[fitting.Problem, list[str]]:
        labelled, remarks = _gather(support, labelled=True)
        others = _gather(unlabelled or [], labelled=False)[0]
        options = self._options
        return fitting.Problem.of(labelled, others, options.descriptions, options.seed), remarks

    def _fit(
        self,
        problem: fitting.Problem,
        trained: Trained,
        rendering: Rendering,
        untuned: Fitted | None = None,
    ) -> Fitted:
        return fitting.fit(problem, trained, self._embedder(trained, rendering), untuned)

    def _tune(self, problem: fitting.Problem, untuned: Fitted) -> Trained:
        from fsrs_core.training.finetune import finetune

        return finetune(
            untuned.trained,
            untuned.chips,
            untuned.head.labels[0],
            problem.texts,
            problem.unlabelled,
            untuned.rendering,
            seed=self._options.seed,
            device=str(self.device),
        )


def _gather(chips: Chips, *, labelled: bool) -> tuple[Sequence[Chip], list[str]]:
    if not isinstance(chips, str | os.PathLike):
        return chips, []
    intake = collect(chips, labelled=labelled)
    return intake.chips, [str(remark) for remark in intake.remarks]


def _with_bands(rendering: Any, bands: Bands | None) -> Any:
    if bands is None:
        return rendering
    chosen = parse_bands(bands if isinstance(bands, str) else ",".join(map(str, bands)))
    if isinstance(rendering, Rendering):
        return rendering.with_bands(chosen)
    return rendering.model_copy(update={"bands": chosen})
