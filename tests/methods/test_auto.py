from dataclasses import replace

import pytest
import torch
from torch.nn import functional as F

from fsrs_core.methods.base import Task
from fsrs_core.nn.ridge import Ridge, compressed
from fsrs_core.training.checkpoints import load_recipe

TASKS, CLASSES, POOLED, WIDTH = 30, 6, 24, 24 + 3 * 32


class World:
    """Gaussian classes in the tiny backbone's feature space."""

    def __init__(self, noise=3.0):
        self.generator, self.noise = torch.Generator().manual_seed(0), noise
        self.means = self.normal(TASKS, CLASSES, WIDTH)
        self.names = F.normalize(self.means[..., :POOLED], dim=-1)

    def normal(self, *shape):
        return torch.randn(shape, generator=self.generator)

    def chips(self, sizes):
        labels = torch.arange(len(sizes)).repeat_interleave(torch.tensor(sizes))
        return self.means[:, labels] + self.noise * self.normal(TASKS, len(labels), WIDTH), labels

    def task(self, sizes, **more):
        features, labels = self.chips(sizes)
        return Task(features[:, :, None], labels, CLASSES, **more)


@pytest.fixture(scope="module")
def auto():
    return load_recipe("auto", "tiny").recipe


def accuracy(recipe, task, queries, labels):
    guesses = recipe.score(recipe.fit_head(task), queries).argmax(-1)
    return 100 * float((guesses == labels).float().mean())


def test_ridge_and_its_extension_equal_the_normal_equations():
    world = World()
    inputs, targets = world.normal(1, 30, 8).double(), world.normal(1, 30, 3).double()
    noise = torch.tensor([0.2] * 20 + [0.6] * 10).double()[:, None]

    def solved(rows):
        x, y, weight = inputs[0, rows], targets[0, rows], 1 / noise[rows]
        return torch.linalg.solve(x.T @ (weight * x) + torch.eye(8), x.T @ (weight * y))

    few_inputs, few_targets = compressed(inputs[:, :20], targets[:, :20])
    assert few_inputs.shape[1] == 11
    ridge = Ridge(few_inputs, 0.2)
    first = ridge.weights(few_targets)
    assert torch.allclose(first[0], solved(range(20)), atol=1e-6)
    extension = ridge.extended(inputs[:, 20:], 0.6)
    residuals = targets[:, 20:] - inputs[:, 20:] @ first
    assert torch.allclose((first + extension.weights(residuals))[0], solved(range(30)), atol=1e-6)
    left_out = inputs[0, 29] @ (solved(range(29)) - first[0])
    assert torch.allclose(extension.from_the_others(residuals)[0, -1], left_out, atol=1e-6)


def test_right_names_help_and_wrong_ones_cost_nothing(auto):
    world = World()
    task, queries = world.task([1] * CLASSES), world.chips([20] * CLASSES)
    plain = accuracy(auto, task, *queries)
    assert accuracy(auto, replace(task, text=world.names), *queries) > plain + 2
    codes = F.normalize(world.normal(TASKS, CLASSES, POOLED), dim=-1)
    for text in (codes, world.names.roll(1, 1), world.names[:, :1].expand(-1, CLASSES, -1)):
        assert accuracy(auto, replace(task, text=text), *queries) > plain - 1


@pytest.mark.parametrize("sizes", [[15] * CLASSES, [40, 20, 5, 2, 1, 0], [30, 30], [40]])
def test_unlabelled_chips_help_whatever_their_mix(auto, sizes):
    world = World(noise=2)
    task, (queries, labels) = world.task([1] * CLASSES), world.chips(sizes)
    plain = accuracy(auto, task, queries, labels)
    assert accuracy(auto, replace(task, unlabelled=queries), queries, labels) > plain + 1


def test_classes_missing_from_the_unlabelled_chips_are_still_found_later(auto):
    world = World(noise=1.5)
    task, later = world.task([1] * CLASSES), world.chips([0, 0, 20, 20, 20, 20])
    biased = replace(task, unlabelled=world.chips([30, 30])[0])
    assert accuracy(auto, biased, *later) > accuracy(auto, task, *later) - 1


def test_a_class_of_two_chips_is_not_swamped_by_classes_of_fifty(auto):
    world = World(noise=2)
    small = world.chips([20])
    even = accuracy(auto, world.task([2] * CLASSES), *small)
    assert accuracy(auto, world.task([2] + [50] * 5), *small) > even - 5


def test_bands_count_where_they_tell_classes_apart_and_only_there(auto):
    world = World(noise=5)
    task, (queries, labels) = world.task([5] * CLASSES), world.chips([20] * CLASSES)
    spectra = world.normal(TASKS, CLASSES, 8)

    def with_bands(signal, query_gaps=False):
        def extended(features, labels):
            bands = signal * spectra[:, labels] + 0.3 * world.normal(TASKS, len(labels), 8)
            return torch.cat([features, bands], -1)

        support, later = extended(task.support[:, :, 0], task.labels), extended(queries, labels)
        if query_gaps:
            later[..., WIDTH:] = torch.nan
        return accuracy(auto, replace(task, support=support[:, :, None]), later, labels)

    plain = accuracy(auto, task, queries, labels)
    assert with_bands(1) > plain + 10
    assert with_bands(0) > plain - 1
    assert with_bands(1, query_gaps=True) == pytest.approx(plain)


def test_identical_chips_give_finite_scores(auto):
    same = torch.ones(1, 20, WIDTH + 8)
    task = Task(same[:, :2, None], torch.arange(2), 2, same, World().names[:1, :2])
    assert auto.score(auto.fit_head(task), same).isfinite().all()
