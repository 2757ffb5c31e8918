"""Each paper's stage losses and head against a slow, literal form of its equations.

The shared losses that these are built from have literal tests of their own in tests/nn.
"""

import copy
from functools import partial

import pytest
import torch
from torch import nn
from torch.nn import functional as F
from torch.testing import assert_close

from fsrs_core.backbones import create_backbone
from fsrs_core.methods import create_method
from fsrs_core.methods.base import Task
from fsrs_core.methods.stages import Batch, Episodes
from fsrs_core.nn.contrast import position_contrast, supervised_contrast

SMALL = "resnet12:16@32"
LABELS = torch.tensor([0, 1, 1, 2])
EPISODE = Episodes(ways=2, shots=2, queries=1, batches=1)
EPISODE_LABELS = torch.tensor([2, 2, 2, 0, 0, 0])
close = partial(assert_close, atol=1e-4, rtol=1e-4)


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)
    with torch.no_grad():
        yield


def build(method, backbone=SMALL, **settings):
    """With random weights even where a module would start switched off."""
    recipe = create_method(method, create_backbone(backbone), settings)
    recipe.scaffold.update(recipe.build_scaffold(3))
    for name, parameter in recipe.named_parameters():
        if not name.startswith("backbone."):
            nn.init.normal_(parameter, std=0.3)
    return recipe


def batch_of(views, labels=LABELS, sampler=None, **others):
    return Batch(
        [[v] for v in views],
        labels,
        sampler,
        partial(torch.autocast, "cpu", enabled=False),
        **others,
    )


def pictures(chips, side=32):
    return torch.rand(chips, 3, side, side) * torch.rand(chips, 3, 1, 1)


def cross_entropy(logits, labels):
    return -sum(row.softmax(0)[y].log() for row, y in zip(logits, labels, strict=True)) / len(
        labels
    )


def divergence(student, teacher, t):
    p, q = (teacher / t).softmax(1), (student / t).softmax(1)
    return t**2 * (p * (p / q).log()).sum(1).mean()


def cosine_table(rows, columns):
    return torch.tensor([[a @ b / a.norm() / b.norm() for b in columns] for a in rows])


def episode_parts(vectors):
    """The queries and the prototypes of `EPISODE`."""
    return vectors[[2, 5]], torch.stack([vectors[:2].mean(0), vectors[3:5].mean(0)])


def twin_of(recipe):
    teacher = copy.deepcopy(recipe)
    for parameter in teacher.parameters():
        parameter += 0.02 * torch.randn_like(parameter)
    return teacher


def head_scores(recipe, support, labels, queries, **task):
    problem = Task(support[None, :, None], labels, int(labels.max()) + 1, **task)
    return recipe.score(recipe.fit_head(problem), queries[None])[0]


def ssmr_features(recipe, images):
    """f_g, f_5 and f_e: AMDIM's maps of side 1, 5 and 7."""
    by_side = {layer.shape[-1]: layer.flatten(2).mT for layer in recipe.backbone(images).layers}
    sides = {"global": 1, "five": 5, "early": 7}
    return [recipe.scaffold[name](by_side[side]) for name, side in sides.items()]


def ssmr_logits(recipe, images):
    queries, centres = episode_parts(recipe.backbone(images).pooled)
    return -torch.cdist(queries, centres).square() / recipe.backbone.dim**0.5


def test_ssmr_eq_2_has_its_six_terms():
    recipe, views = build("ssmr", "amdim:8", local_contrast=0.5), [pictures(3, 128) for _ in "ab"]
    (ga, fa, ea), (gb, fb, eb) = (ssmr_features(recipe, view) for view in views)
    pairs = [(1, ga, fb), (1, ga, eb), (0.5, fa, fb), (1, gb, fa), (1, gb, ea), (0.5, ea, eb)]
    expected = [weight * position_contrast(a, b, 0.2) for weight, a, b in pairs]
    close(list(recipe.contrast_loss(batch_of(views)).values()), expected)


def test_ssmr_eq_3_to_6():
    recipe, images = build("ssmr", "amdim:8", separation=2), pictures(6, 128)
    d = -ssmr_logits(recipe, images)
    expected = sum(d[i, i] + (-d[i]).exp().sum().log() / 2 for i in range(2)) / 2
    close(recipe.episode_loss(batch_of([images], EPISODE_LABELS, EPISODE))["centres"], expected)


def test_ssmr_eq_8():
    recipe, images = build("ssmr", "amdim:8", alpha=0.3, beta=0.7), pictures(6, 128)
    teacher = twin_of(recipe)
    logits, taught = ssmr_logits(recipe, images), ssmr_logits(teacher, images)
    fives = [ssmr_features(network, images)[1] for network in (recipe, teacher)]
    expected = 0.3 * (cross_entropy(logits, [0, 1]) + divergence(logits, taught, 4))
    terms = recipe.distillation_loss(batch_of([images], EPISODE_LABELS, EPISODE, teacher=teacher))
    close(sum(terms.values()), expected + 0.7 * position_contrast(*fives, 0.2))


def test_rs_sskd_eq_1_to_5():
    recipe, images = build("rs-sskd", "resnet12:16@80"), pictures(4, 80)
    classifier = recipe.scaffold.classifier

    def larger(maps):
        return F.interpolate(maps, round(maps.shape[-1] * 1.2), mode="bilinear")

    def cams(images):
        maps = recipe.backbone(images).layers[-1]
        return (classifier.weight[None, :, :, None, None] * maps[:, None]).sum(2)

    transforms = [lambda x: x.flip(2), larger, lambda x: larger(x.flip(2))]
    views = [images, *(transform(images) for transform in transforms)]
    for view, wanted in zip(recipe.stages()[0].views, views, strict=True):
        close(view.apply(images, round(80 * view.scale)), wanted)
    logits = torch.cat([classifier(recipe.backbone(view).pooled) for view in views])
    expected = [cross_entropy(logits, LABELS.repeat(4))]
    for transform in transforms:
        gap = transform(cams(images)) - cams(transform(images))
        expected.append(sum(plane.norm() for plane in gap.flatten(0, 1)) / gap.numel())
    close(list(recipe.consistency_loss(batch_of(views)).values()), expected)


def test_rs_sskd_eq_6():
    recipe, images = build("rs-sskd"), pictures(4)
    teacher = twin_of(recipe)
    logits, taught = (r.scaffold.classifier(r.backbone(images).pooled) for r in (recipe, teacher))
    terms = recipe.distillation_loss(batch_of([images], teacher=teacher))
    close(list(terms.values()), [cross_entropy(logits, LABELS), divergence(logits, taught, 1)])


def test_rs_sskd_eq_7_to_9():
    recipe, images = build("rs-sskd"), pictures(6)
    logits = 10 * cosine_table(*episode_parts(recipe.backbone(images).pooled))
    terms = recipe.episode_loss(batch_of([images], EPISODE_LABELS, EPISODE))
    close(terms["episodes"], cross_entropy(logits, [0, 1]))


def test_cs2tfsl_eq_1_to_7():
    recipe = build("cs2tfsl", rotation=0.3, spatial_contrast=0.7)
    first, second, scaffold = pictures(4), pictures(4), recipe.scaffold
    views = [v.apply((first, second)[v.draw], None) for v in recipe.stages()[0].views]
    logits = scaffold.classifier(recipe.backbone(torch.cat(views)).pooled)
    turned = [recipe.backbone(first.rot90(turn, (2, 3))).pooled for turn in range(4)]
    rotation = sum(cross_entropy(scaffold.rotation(x), [r] * 4) for r, x in enumerate(turned)) / 4
    alike = scaffold.alignment(recipe.backbone(torch.cat([first, second])).layers[-1])
    contrast = supervised_contrast(alike, LABELS.repeat(2), 0.1)
    expected = [cross_entropy(logits, LABELS.repeat(5)), 0.3 * rotation, 0.7 * contrast]
    close(list(recipe.loss(batch_of(views)).values()), expected)


@pytest.mark.parametrize("transductive", [False, True])
def test_cs2tfsl_eq_8_to_10(transductive):
    recipe = build("cs2tfsl", guard=False, transductive=transductive, beta=3, steps=4)
    support, queries = torch.randn(4, 16), torch.randn(7, 16)
    s, q = (F.normalize(x - support.mean(0)) for x in (support, queries))
    members = [s[[i for i in range(4) if LABELS[i] == k]] for k in range(3)]
    centres = torch.stack([rows.mean(0) for rows in members])
    for _ in range(4 * transductive):
        w = (-3 * torch.cdist(q, centres).square()).softmax(1)
        sums = [members[k].sum(0) + sum(w[i, k] * q[i] for i in range(7)) for k in range(3)]
        centres = torch.stack([sums[k] / (len(members[k]) + w[:, k].sum()) for k in range(3)])
    scores = head_scores(recipe, support, LABELS, queries, unlabelled=queries[None])
    close(scores, -3 * torch.cdist(q, centres).square())


def dcn_branches(recipe, images):
    maps = recipe.backbone(images).layers[-1]
    return recipe.enhance.context(maps), recipe.enhance.detail(maps)


def test_dcn_eq_17_to_19():
    recipe, views = build("dcn", alpha=0.3, beta=0.2, gamma=0.7), [pictures(4), pictures(4)]
    scaffold, labels = recipe.scaffold, LABELS.repeat(2)
    context, detail = dcn_branches(recipe, torch.cat(views))
    points = scaffold.projector(context.mean((2, 3)))
    ccl = supervised_contrast(cosine_table(points, points), labels, 0.1)
    dcl = supervised_contrast(scaffold.alignment(detail), labels, 0.1)
    ce = cross_entropy(scaffold.context(context.mean((2, 3))), labels)
    ce += 0.2 * cross_entropy(scaffold.detail(detail.mean((2, 3))), labels)
    close(sum(recipe.loss(batch_of(views)).values()), ce + 0.7 * (ccl + 0.3 * dcl))


def test_dcn_eq_20_and_21():
    recipe, images = build("dcn"), pictures(6)
    parts = [episode_parts(branch.mean((2, 3))) for branch in dcn_branches(recipe, images)]
    expected = sum((10 * cosine_table(*part)).softmax(1) for part in parts) / 2
    features = recipe(images)
    scores = head_scores(recipe, features[[0, 1, 3, 4]], torch.arange(4) // 2, features[[2, 5]])
    close(scores.exp(), expected)


def test_cltp_ml_eq_8():
    recipe, views = build("cltp-ml", "mrnet:16@32"), [pictures(4), pictures(4)]
    maps, labels = recipe.backbone(torch.cat(views)), LABELS.repeat(2)
    whole = supervised_contrast(cosine_table(maps.pooled, maps.pooled), labels, 0.1)
    local = supervised_contrast(recipe.scaffold.alignment(maps.layers[-1]), labels, 0.1)
    close(list(recipe.contrast_loss(batch_of(views)).values()), [whole, 0.5 * local])


def test_cltp_ml_eq_12_to_14_where_a_query_reads_every_text():
    recipe, images, text = build("cltp-ml", "mrnet:16@32"), pictures(6), torch.randn(3, 512)
    vectors = []
    for chip, maps in enumerate(recipe.backbone(images).layers[-1]):
        read = text[[2, 0]] if chip in (2, 5) else text[EPISODE_LABELS[chip], None]
        tokens = maps.flatten(1).T[None]
        tokens = (
            tokens + recipe.decoder(recipe.decoder.questions(tokens)[None], read[None], None)[0]
        )
        vectors.append(recipe.attention(tokens.view(1, 2, 2, -1)).mean((0, 1, 2)))
    logits = 128 * cosine_table(*episode_parts(torch.stack(vectors)))
    batch = batch_of([images], EPISODE_LABELS, EPISODE, text=text)
    close(recipe.solve_episodes(batch, recipe.backbone(images))[0], logits)
    close(recipe.episode_loss(batch)["episodes"], cross_entropy(logits, [0, 1]))


@pytest.mark.parametrize(
    ("method", "settings", "terms"),
    [
        ("dcn", {"gamma": 0}, ["context classes", "detail classes"]),
        (
            "dcn",
            {"branches": "context", "condenser": False},
            ["context classes", "context contrast"],
        ),
        ("dcn", {"branches": "detail", "alpha": 0, "smelter": False}, ["detail classes"]),
        ("cs2tfsl", {"rotation": 0}, ["classes", "spatial contrast"]),
        ("cs2tfsl", {"spatial_contrast": 0}, ["classes", "rotation"]),
        ("rs-sskd", {"flip": False, "flip_scale": False}, ["classes", "CAM scale"]),
        ("rs-sskd", {"scale": False, "flip_scale": False}, ["classes", "CAM flip"]),
        ("ssmr", {"global_contrast": 0}, ["five 1 to five 2", "early 1 to early 2"]),
        ("cltp-ml", {"global_contrast": 0, "text": False, "ecsam": False}, ["local contrast"]),
    ],
)
def test_ablations_leave_only_their_terms(method, settings, terms):
    stage = build(method, **settings).stages()[0]
    views = [view.apply(pictures(4), round(32 * view.scale)) for view in stage.views]
    assert list(stage.loss(batch_of(views))) == terms
