import pytest
import torch

from fsrs_core.inference.head import Head
from fsrs_core.methods.base import Task
from fsrs_core.training.checkpoints import load_recipe

TASKS, WIDTH = 40, 24 + 6 * 32


def draw(counts, noise, classes=5):
    """For each count, that many chips of each class, and their labels."""
    generator = torch.Generator().manual_seed(0)
    means = torch.randn(TASKS, classes, WIDTH, generator=generator)
    for count in counts:
        labels = torch.arange(classes).repeat_interleave(count)
        scatter = torch.randn(TASKS, len(labels), WIDTH, generator=generator)
        yield means[:, labels] + noise * scatter, labels


def fitted(method, support, labels, unlabelled=None):
    task = Task(support[:, :, None], labels, int(labels.max()) + 1, unlabelled)
    return Head.fit(load_recipe(method, "tiny").recipe, task)


@pytest.mark.parametrize(
    "method, noise", [("auto", 2), ("auto", 4), ("protonet", 1), ("protonet", 2)]
)
def test_confidence_follows_accuracy(method, noise):
    support, (queries, truth) = draw([10, 30], noise)
    confidence, guess = fitted(method, *support).logits(queries).softmax(-1).max(-1)
    assert float(confidence.mean()) == pytest.approx(
        float((guess == truth).float().mean()), abs=0.06
    )


def test_learning_from_its_own_guesses_does_not_make_a_head_cocksure():
    support, (queries, _) = draw([10, 30], noise=5)
    before, after = (
        float(fitted("auto", *support, unlabelled).logits(queries).softmax(-1).amax(-1).mean())
        for unlabelled in (None, queries)
    )
    assert before <= after < before + 0.1 < 0.7


def test_confidence_does_not_depend_on_the_scale_of_the_features():
    (support, labels), (queries, _) = draw([1, 5], noise=1)
    small, large = (
        fitted("protonet", k * support, labels).logits(k * queries).softmax(-1) for k in (0.1, 50)
    )
    assert torch.allclose(small, large, atol=1e-3)


def test_chips_of_other_classes_are_unfamiliar_and_few_known_ones_are():
    (support, labels), (queries, truth) = draw([5, 20], noise=1, classes=10)
    marked = fitted("auto", support[:, :25], labels[:25]).unfamiliar(queries).float()
    assert marked[:, truth >= 5].mean() > 0.9
    assert marked[:, truth < 5].mean() < 0.1


def test_a_class_of_one_chip_gives_no_verdict_and_no_held_out_score():
    (support, labels), (queries, _) = draw([3, 5], noise=1)
    head = fitted("auto", support[:, 2:], labels[2:])
    assert not head.unfamiliar(-queries).any()
    assert head.held_out[:, 0].isnan().all() and head.held_out[:, 1:].isfinite().all()
