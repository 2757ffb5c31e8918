"""The papers' protocol: a method's mean accuracy over episodes, with an interval."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor
from torch.nn import functional as F

from fsrs_core.evaluation.episodes import Episodes
from fsrs_core.methods.base import Recipe, Task
from fsrs_core.nn.prototypes import class_means
from fsrs_core.progress import report

# Small enough for a batch of episodes to stay in the processor's cache.
_BATCH_FLOATS = 1_000_000


@dataclass(frozen=True)
class FeatureSet:
    """A data set as a recipe sees it.

    Attributes:
        features: (chips, views, width).
        labels: (chips,) indices into `classes`.
        text: (classes, text dim), if the recipe reads class names.
    """

    features: Tensor
    labels: Tensor
    classes: Sequence[str]
    text: Tensor | None = None


@dataclass(frozen=True)
class Score:
    """Accuracies in percent.

    Attributes:
        ci95: half the width of the mean's 95% interval; None for a single episode.
        per_episode: (episodes,), for paired comparisons.
    """

    accuracy: float
    ci95: float | None
    per_class: dict[str, float]
    per_episode: Tensor


def tasks_of(
    data: FeatureSet, episodes: Episodes, transductive: bool
) -> Iterator[tuple[Episodes, Task, Tensor]]:
    """Batches of episodes, each with its task and its queries' features, but not their labels."""
    chips = episodes.support.shape[1] * data.features.shape[1] + episodes.queries.shape[1]
    size = max(1, _BATCH_FLOATS // (chips * data.features.shape[2]))
    plain = data.features[:, 0].contiguous()
    for start in range(0, len(episodes), size):
        batch = episodes[start : start + size]
        queries = _rows(plain, batch.queries)
        task = Task(
            _rows(data.features, batch.support),
            batch.support_labels,
            batch.classes.shape[1],
            queries if transductive else None,
            None if data.text is None else data.text[batch.classes],
        )
        yield batch, task, queries


@torch.no_grad()
def score_episodes(
    recipe: Recipe, data: FeatureSet, episodes: Episodes, transductive: bool = True
) -> Score:
    """`transductive` offers each episode's queries to the head as unlabelled chips."""
    hits, done = [], 0
    data = replace(data, features=data.features[..., : recipe.head_width].contiguous())
    for batch, task, queries in tasks_of(data, episodes, transductive and recipe.transductive):
        hits.append(recipe.score(recipe.fit_head(task), queries).argmax(-1) == batch.query_labels)
        done += len(batch)
        report(f"Episodes of {recipe.name}", done, len(episodes))
    right = 100 * torch.cat(hits).double()
    truth = episodes.classes.gather(1, episodes.query_labels).flatten()
    means = truth.bincount(right.flatten()) / truth.bincount()
    per_class = {
        name: mean for name, mean in zip(data.classes, means.tolist(), strict=False) if mean >= 0
    }
    per_episode = right.mean(1)
    return Score(float(per_episode.mean()), interval(per_episode), per_class, per_episode)


def interval(values: Tensor) -> float | None:
    """Half the width of the 95% interval of their mean."""
    return 1.96 * float(values.std()) / math.sqrt(len(values)) if len(values) > 1 else None


@torch.no_grad()
def class_variances(recipe: Recipe, data: FeatureSet, episodes: Episodes) -> tuple[float, float]:
    """The variance of unit embeddings within classes, and that of the class means."""
    _, task, _ = next(tasks_of(data, episodes[:1], transductive=False))
    points = F.normalize(recipe.embedding(recipe.fit_head(task), data.features[None, :, 0])[0])
    means = class_means(points, data.labels, len(data.classes))
    within = (points - means[data.labels]).square().sum(1).mean()
    return float(within), float((means - means.mean(0)).square().sum(1).mean())


def _rows(features: Tensor, rows: Tensor) -> Tensor:
    return features.index_select(0, rows.flatten()).unflatten(0, rows.shape)
