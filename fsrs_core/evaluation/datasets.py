"""A folder of class folders as features."""

from collections.abc import Iterable, Sequence
from itertools import compress

import torch

from fsrs_core.errors import ImageryError
from fsrs_core.evaluation.protocol import FeatureSet
from fsrs_core.imagery import Chip
from fsrs_core.inference.embedding import Embedder
from fsrs_core.inference.text import class_vectors, plain_words


def of_classes(chips: Sequence[Chip], names: Sequence[str]) -> list[Chip]:
    """The chips of the named classes, however the names are cased and spaced."""
    have = {class_key(chip.label or ""): chip.label for chip in chips}
    if missing := [name for name in names if class_key(name) not in have]:
        known = ", ".join(sorted(map(str, have.values())))
        raise ImageryError(f"There is no class {missing[0]}. The classes are: {known}.")
    wanted = {class_key(name) for name in names}
    return [chip for chip in chips if class_key(chip.label or "") in wanted]


def class_key(name: str) -> str:
    """The same for `DenseResidential`, `dense residential` and `denseresidential`."""
    return plain_words(name).replace(" ", "")


def label_indices(chips: Iterable[Chip], classes: Sequence[str]) -> torch.Tensor:
    index = {name: position for position, name in enumerate(classes)}
    return torch.tensor([index[chip.label or ""] for chip in chips], dtype=torch.long)


def embed_data_set(chips: Sequence[Chip], embedder: Embedder, views: int) -> FeatureSet:
    """Chips that can't be read are left out."""
    embedded = embedder.embed(chips, views, "Reading the data set")
    classes = sorted({chip.label or "" for chip in chips})
    labels = label_indices(compress(chips, embedded.ok), classes)
    encoder = embedder.recipe.text_encoder()
    text = class_vectors(encoder, classes) if encoder else None
    return FeatureSet(embedded.features, labels, classes, text)
