"""What fine-tuning takes from unlabelled chips, on Gaussian classes in `tiny`'s feature space."""

import copy

import pytest
import torch

from fsrs_core.backbones import create_backbone
from fsrs_core.methods.base import Task
from fsrs_core.nn.neck import FOR_THESE_CLASSES, PretrainedNeck
from fsrs_core.nn.prototypes import class_means, cosines
from fsrs_core.training.guessing import guess

CLASSES = 6


@pytest.fixture
def world():
    """Gives `draw(count)` chips of each class, the support chips, and a guesser."""
    generator, backbone = torch.Generator().manual_seed(0), create_backbone("tiny")
    before = PretrainedNeck(backbone)
    means = torch.randn(CLASSES + 1, before.width, generator=generator)

    def draw(count, classes=range(CLASSES), noise=2.5):
        labels = torch.tensor(classes).repeat_interleave(count)
        scatter = torch.randn(len(labels), before.width, generator=generator)
        return means[labels] + noise * scatter, labels

    def guessed(support, labels, others):
        neck = copy.deepcopy(before)
        neck.fit(support, labels, len(labels), FOR_THESE_CLASSES)
        task = Task(support[None, :, None], labels, CLASSES, others[None])
        return neck, *guess(backbone, task, before, neck)

    return draw, guessed


@torch.no_grad()
def test_guessed_chips_bring_the_prototypes_of_a_few_among_the_many(world):
    draw, guessed = world
    (support, labels), (others, truth) = draw(2), draw(12)
    neck, guesses, believed = guessed(support, labels, others)

    def accuracy():
        points, known = (neck.whitened(neck.ordered(x) - neck.mean) for x in (others, support))
        nearest = cosines(points, class_means(known, labels, CLASSES)).argmax(1)
        return (nearest == truth).float().mean()

    earlier, right = accuracy(), (guesses == truth).float()
    neck.widen(support, labels, others[believed], guesses[believed])
    assert right[believed].mean() > right[~believed].mean()
    assert accuracy() > earlier + 0.05


def test_chips_of_no_known_class_are_not_learnt_from(world):
    draw, guessed = world
    others = torch.cat([draw(30, [CLASSES], noise=1)[0], draw(10, noise=1)[0]])
    believed = guessed(*draw(5, noise=1), others)[2]
    assert not believed[:30].any()
    assert believed[30:].float().mean() > 0.6
