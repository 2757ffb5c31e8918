"""Class names as directions in a backbone's text space."""

import re
import unicodedata
from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from fsrs_core.backbones.base import TextEncoder
from fsrs_core.inference import cache
from fsrs_core.inference.vocabulary import TERMS

TEMPLATES = (
    "a satellite photo of {}.",
    "an aerial photo of {}.",
    "a centered satellite image of a {}.",
)
_KNOWN_WORDS = frozenset(word for term in TERMS for word in term.split() if len(word) > 2)
_ANY_KNOWN_WORD = "|".join(sorted(_KNOWN_WORDS, key=lambda word: (-len(word), word)))
# Compounds that are words in their own right.
_WHOLE = frozenset({"grassland", "shrubland", "rainforest"})


def plain_words(name: str) -> str:
    """`DenseResidential`, `dense_residential` and `denseresidential` all give the same words."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|[_-]", " ", name)
    return " ".join(map(_separated, unicodedata.normalize("NFC", spaced).lower().split()))


def _separated(word: str) -> str:
    """Split a word that is wholly made of land-cover words."""
    parts = re.findall(f"(?:{_ANY_KNOWN_WORD})(?:s$)?", word)
    return " ".join(parts) if "".join(parts) == word and word not in _WHOLE else word


def class_texts(classes: Sequence[str], descriptions: Mapping[str, str]) -> list[str]:
    """What is said of each class: its description, else its name."""
    return [descriptions.get(name, "").strip() or plain_words(name) for name in classes]


def class_vectors(encoder: TextEncoder, texts: Sequence[str]) -> Tensor:
    """(texts, dim) unit vectors: each text's mean over the templates."""
    words = [plain_words(text) for text in texts]
    owner = getattr(encoder, "weights_id", "")
    keys = [f"text {owner} {TEMPLATES} {text!a}" for text in words]
    entries = cache.fetch(keys) if owner else [None] * len(keys)
    vectors = {
        text: torch.from_numpy(np.frombuffer(entry, np.float32).copy())
        for text, entry in zip(words, entries, strict=True)
        if entry
    }
    if missing := sorted(set(words) - set(vectors)):
        prompts = [template.format(text) for text in missing for template in TEMPLATES]
        encoded = encoder(prompts).float().unflatten(0, (len(missing), -1)).mean(1)
        vectors |= zip(missing, F.normalize(encoded), strict=True)
        if owner:
            cache.keep({k: vectors[t].numpy().tobytes() for k, t in zip(keys, words, strict=True)})
    return torch.stack([vectors[text] for text in words])
