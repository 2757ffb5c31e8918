"""What the product is measured against: EasyFSL, and a plain PyTorch loop."""

import csv
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch

from fsrs_core.backbones import DEFAULT_BACKBONE
from fsrs_core.evaluation.episodes import Episodes
from fsrs_core.evaluation.protocol import FeatureSet

INDUCTIVE = ("PrototypicalNetworks", "Finetune")
TRANSDUCTIVE = ("PTMAP",)
POOLED = 512


def accuracy(method: str, found: FeatureSet, episodes: Episodes) -> float:
    """In percent, on the backbone's pooled vector, at unit length: PTMAP fails without that."""
    import easyfsl.methods

    model, pooled = (
        getattr(easyfsl.methods, method)(feature_normalization=2),
        found.features[:, 0, :POOLED],
    )
    guesses = []
    for support, queries in zip(episodes.support, episodes.queries, strict=True):
        with torch.no_grad():
            model.process_support_set(pooled[support], episodes.support_labels)
            guesses.append(model(pooled[queries]).argmax(1))
    return 100 * float((torch.stack(guesses) == episodes.query_labels).float().mean())


class PlainLoop:
    """Pillow, open_clip's own transform, fp32, batches of 32, and the nearest class mean."""

    def __init__(self, device: str = "cpu") -> None:
        import open_clip

        model, _, self._transform = open_clip.create_model_and_transforms(DEFAULT_BACKBONE)
        self._model: Any = model.eval().to(device)
        self._device = device

    @torch.no_grad()
    def embed(self, files: Sequence[Path]) -> torch.Tensor:
        from PIL import Image

        rows = []
        for start in range(0, len(files), 32):
            images = [self._transform(Image.open(file)) for file in files[start : start + 32]]
            rows.append(self._model.encode_image(torch.stack(images).to(self._device)).cpu())
        return torch.cat(rows)

    def classify(self, support: Path, query: Path, output: Path) -> None:
        classes = sorted(folder for folder in support.iterdir() if folder.is_dir())
        means = torch.stack([self.embed(sorted(folder.iterdir())).mean(0) for folder in classes])
        files = sorted(query.iterdir())
        nearest = torch.cdist(self.embed(files), means).argmin(1)
        with output.open("w", newline="", encoding="utf-8") as table:
            rows = zip(files, nearest, strict=True)
            csv.writer(table).writerows((file.name, classes[index].name) for file, index in rows)
