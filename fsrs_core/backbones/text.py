"""CLIP's text tower as a `TextEncoder`."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from fsrs_core.backbones.sharing import private_copy

_BATCH = 128


class ClipText:
    """Texts -> unit vectors. Not a module, so that it stays out of the backbone's weights.

    Attributes:
        weights_id: differs whenever its weights do, for caching what it gives.
    """

    weights_id = ""

    def __init__(self, model: Any, make_tokenizer: Callable[[], Any]) -> None:
        self._model = model.eval().requires_grad_(False)
        self._make_tokenizer = make_tokenizer
        self._tokenizer: Any = None

    def __deepcopy__(self, memo: object) -> "ClipText":
        return self

    @torch.no_grad()
    def __call__(self, texts: Sequence[str]) -> Tensor:
        self._tokenizer = self._tokenizer or self._make_tokenizer()
        with torch.autocast("cpu", enabled=False):
            return torch.cat(
                [self._encode(batch) for batch in self._tokenizer(list(texts)).split(_BATCH)]
            )

    def _encode(self, tokens: Tensor) -> Tensor:
        model = self._model
        if getattr(model, "attn_mask", None) is not None and model.text_pool_type == "argmax":
            # Under a causal mask the padding changes nothing, and it is most of the work.
            length = int(tokens.argmax(1).max()) + 1
            model, tokens = private_copy(model), tokens[:, :length]
            model.positional_embedding = nn.Parameter(model.positional_embedding[:length])
            model.attn_mask = model.attn_mask[:length, :length]
        return model.encode_text(tokens, normalize=True)
