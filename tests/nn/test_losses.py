"""Each loss against a slow, literal form of its equation."""

import math

import pytest
import torch
from torch.nn import functional as F
from torch.testing import assert_close

from fsrs_core.nn.contrast import AlignedSimilarity, position_contrast, supervised_contrast
from fsrs_core.nn.distillation import distillation
from fsrs_core.nn.prototypes import class_means, cosines, squared_distances


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


def test_supervised_contrast_is_the_mean_over_anchors_of_dcn_eq_6():
    labels = torch.tensor([0, 1, 1, 2, 0, 1, 1, 2])
    similarity, tau, total = torch.rand(8, 8), 0.3, 0
    for i in range(8):
        positives = [j for j in range(8) if j != i and labels[j] == labels[i]]
        everyone = sum((similarity[i, n] / tau).exp() for n in range(8) if n != i)
        logs = [((similarity[i, j] / tau).exp() / everyone).log() for j in positives]
        total -= sum(logs) / len(positives)
    assert_close(supervised_contrast(similarity, labels, tau), total / 8)


def aligned(query, key, value):
    return (query @ key.T / math.sqrt(key.shape[1])).softmax(1) @ value


def test_shared_alignment_is_dcn_eq_12_to_15():
    module, maps = AlignedSimilarity(6, 16, shared=True), torch.randn(3, 6, 2, 2)
    v = [module.project(one.flatten(1).T).relu() for one in maps]
    for i in range(3):
        for j in range(3):
            i_given_j, j_given_i = aligned(v[j], v[i], v[i]), aligned(v[i], v[j], v[j])
            both = F.cosine_similarity(v[i], j_given_i) + F.cosine_similarity(v[j], i_given_j)
            assert_close(module(maps)[i, j], both.mean() / 2)


@pytest.mark.parametrize("cosine", [False, True])
def test_separate_alignment_is_cltp_eq_3_to_5(cosine):
    module, maps = AlignedSimilarity(6, 5, shared=False, cosine=cosine), torch.randn(3, 6, 2, 2)
    scaled = F.normalize if cosine else lambda values: values / math.sqrt(5)
    q, k, v = zip(*(module.project(one.flatten(1).T).chunk(3, 1) for one in maps), strict=True)
    for a in range(3):
        for b in range(3):
            a_given_b = scaled(aligned(q[b], k[a], v[a]))
            b_given_a = scaled(aligned(q[a], k[b], v[b]))
            terms = [
                scaled(v[a])[r] @ b_given_a[r] + scaled(v[b])[r] @ a_given_b[r] for r in range(4)
            ]
            assert_close(module(maps)[a, b], sum(terms) / 4)


@pytest.mark.parametrize("positions", [1, 2])
def test_position_contrast_is_ssmr_eq_1_with_the_distance_negated(positions):
    anchors = F.normalize(torch.randn(3, positions, 5), dim=-1)
    targets = F.normalize(torch.randn(3, 4, 5), dim=-1)

    def closeness(one, other):
        return (-(one - other).square().sum() / 0.5).exp()

    losses = []
    for chip in range(3):
        strangers = [t for other in range(3) if other != chip for t in targets[other]]
        for anchor in anchors[chip]:
            negatives = sum(closeness(anchor, target) for target in strangers)
            for target in targets[chip]:
                positive = closeness(anchor, target)
                losses.append((positive / (positive + negatives)).log().abs())
    assert_close(position_contrast(3 * anchors, targets, 0.5), sum(losses) / len(losses))


def test_position_contrast_takes_a_bounded_sample_of_a_large_maps_anchors():
    anchors, targets = torch.randn(2, 900, 4), torch.randn(2, 9, 4)
    sampled = position_contrast(anchors[:, ::15], targets, 0.5)
    assert_close(position_contrast(anchors, targets, 0.5), sampled)


def test_distillation_is_the_divergence_from_the_teacher_and_never_moves_it():
    student, teacher = torch.randn(2, 4, 3, requires_grad=True).unbind()
    teacher.retain_grad()
    p, q = (teacher / 2).softmax(1), (student / 2).softmax(1)
    loss = distillation(student, teacher, 2)
    assert_close(loss, 4 * (p * (p / q).log()).sum(1).mean())
    loss.backward()
    assert teacher.grad is None or not teacher.grad.any()


def test_prototypes_and_their_distances_with_uneven_classes():
    features, labels = torch.randn(2, 4, 3), torch.tensor([1, 0, 1, 1])
    means = class_means(features, labels, 2)
    assert_close(means, torch.stack([features[:, 1], features[:, [0, 2, 3]].mean(1)], 1))
    assert_close(squared_distances(features, means), torch.cdist(features, means) ** 2)
    expected = F.cosine_similarity(features[:, :, None], means[:, None], dim=-1)
    assert_close(cosines(features, means), expected)
