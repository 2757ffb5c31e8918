"""Every stage of every recipe learns, on the paper's kind of backbone and on a pretrained one."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from fsrs_core.errors import ModelError
from fsrs_core.methods.stages import Episodes
from fsrs_core.training.checkpoints import untrained
from fsrs_core.training.images import Images
from fsrs_core.training.schedule import plan_stages
from fsrs_core.training.settling import settle_on_base
from fsrs_core.training.step import Lessons, Stepper
from fsrs_core.training.team import Team
from fsrs_core.training.trainee import Trainee
from fsrs_core.training.views import ViewSource

CPU = torch.device("cpu")
SMALL = "resnet12:16@32"
# For each stage, the modules that its loss must reach, besides the backbone.
REACHED = {
    "ssmr": [{"scaffold.global", "scaffold.five", "scaffold.early"}, set(), {"scaffold.five"}],
    "rs-sskd": [{"scaffold.classifier"}, {"scaffold.classifier"}, set()],
    "cs2tfsl": [{"scaffold.classifier", "scaffold.rotation", "scaffold.alignment"}],
    "dcn": [{"enhance", "scaffold"}],
    "cltp-ml": [{"scaffold.alignment"}, {"decoder", "attention"}],
    "protonet": [set()],
    "baseline": [{"scaffold.classifier"}],
}
SCRATCH = {"ssmr": "amdim:8", "cltp-ml": "mrnet:16@32"}


def prepared(method, backbone, device=CPU):
    trainee = Trainee(untrained(method, backbone), 3, device, seed=0)
    side, rng = trainee.recipe.backbone.image_size, np.random.default_rng(0)
    pixels = (rng.random((9, 3, side, side)) * rng.uniform(50, 255, (9, 3, 1, 1))).astype(np.uint8)
    source = ViewSource(Images(pixels, [*range(9)], [], []), trainee.recipe.backbone, device, 0)
    text = torch.eye(3, 24 if backbone == "tiny" else 512, device=device)
    lessons = Lessons(source, np.arange(9) % 3, 4, text, 0)
    if trainee.pretrained:
        settle_on_base(trainee, replace(lessons, draws=1))
    return trainee, lessons


def stepper_of(trainee, lessons, stage, chips=4):
    small = replace(stage, sampler=stage.sampler.within(chips, 3))
    return Stepper(trainee, lessons, Team(trainee.device), small, trainee.teacher(trainee.state()))


@pytest.mark.parametrize("pretrained", [False, True])
@pytest.mark.parametrize("method", REACHED)
def test_each_stage_lowers_its_loss_and_reaches_its_modules(method, pretrained):
    for index, modules in enumerate(REACHED[method]):
        trainee, lessons = prepared(method, "tiny" if pretrained else SCRATCH.get(method, SMALL))
        recipe = trainee.recipe.train(not pretrained)
        assert len(recipe.stages()) == len(REACHED[method])
        stepper = stepper_of(trainee, lessons, recipe.stages()[index], 4 + 5 * bool(index))
        optimiser, losses = torch.optim.Adam(trainee.parameters(), 5e-4), []
        for _ in range(4):
            losses.append(sum(stepper.gradients(0).values()))
            optimiser.step()
        assert losses[-1] < losses[0]
        wanted = tuple({"backbone", "neck"} | modules)
        trained = {n: p for n, p in recipe.named_parameters() if p.requires_grad}
        assert all(any(name.startswith(module) for name in trained) for module in modules)
        missed = [n for n, p in trained.items() if p.grad is None or not p.grad.any()]
        # A bias that a softmax or a norm cancels rightly has no gradient.
        assert not [n for n in missed if n.startswith(wanted) and not n.endswith("bias")]


def short_of_memory(stage, most, sizes):
    def loss(batch):
        sizes.append(len(batch.labels))
        if len(batch.labels) > most:
            raise torch.OutOfMemoryError
        return stage.loss(batch)

    return replace(stage, loss=loss)


@pytest.mark.parametrize("method", ["baseline", "protonet"])
def test_the_batch_is_halved_until_it_fits_and_stays_so(method):
    (trainee, lessons), sizes = prepared(method, "tiny"), []
    stepper = stepper_of(
        trainee, lessons, short_of_memory(trainee.recipe.stages()[0], 6, sizes), 24
    )
    assert all(term.isfinite() for step in (0, 1) for term in stepper.gradients(step).values())
    assert sizes == [24, 12, 6, 6]


def test_no_memory_for_the_smallest_batch_is_a_plain_error():
    trainee, lessons = prepared("baseline", "tiny")
    stepper = stepper_of(trainee, lessons, short_of_memory(trainee.recipe.stages()[0], 0, []))
    with pytest.raises(ModelError, match="runs out of memory even with 2 chips"):
        stepper.gradients(0)


@pytest.mark.parametrize("budget", [500, 50_000])
@pytest.mark.parametrize("method", REACHED)
def test_a_budget_keeps_every_stage_and_is_nearly_used_up(method, budget):
    stages = untrained(method, SMALL).recipe.stages()
    plans = plan_stages(stages, chips=1000, classes=10, budget=budget, rate=None)
    assert len(plans) == len(stages)
    assert 0.85 * budget <= sum(plan.views for plan in plans) <= budget


def test_the_whole_schedule_is_the_papers():
    first, _, meta = plan_stages(untrained("rs-sskd", SMALL).recipe.stages(), 640, 10, None, None)
    assert (first.steps, first.rate(899), first.rate(901)) == (1100, 0.1, pytest.approx(0.01))
    assert (meta.steps, meta.stage.sampler.chips, meta.rate(17_000)) == (18_000, 320, 0.001)


def test_an_episode_shares_a_chip_between_support_and_queries_only_in_a_class_of_one():
    labels = np.array([0, 1, 1, 2, 2, 2, 2, 2, 2])
    for seed in range(20):
        for row in Episodes(3, 2, 3, 1).pick(labels, np.random.default_rng(seed)).reshape(3, 5):
            assert len(set(labels[row])) == 1
            assert bool(set(row[:2]) & set(row[2:])) == (labels[row[0]] == 0)


@pytest.mark.cuda
def test_a_step_never_waits_for_the_gpu():
    trainee, lessons = prepared("dcn", SMALL, torch.device("cuda"))
    stepper = stepper_of(trainee, lessons, trainee.recipe.train().stages()[0])
    stepper.gradients(0)
    torch.cuda.set_sync_debug_mode("error")
    try:
        terms = stepper.gradients(1)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert all(term.isfinite() for term in terms.values())
