"""What every method's head promises."""

from dataclasses import replace
from itertools import combinations

import pytest
import torch
from torch.testing import assert_close

from fsrs_core import FewShotClassifier
from fsrs_core.backbones import create_backbone
from fsrs_core.errors import ModelError
from fsrs_core.imagery import collect
from fsrs_core.methods import METHODS, create_method
from fsrs_core.methods.base import Task

PAPERS = ("ssmr", "rs-sskd", "cs2tfsl", "dcn", "cltp-ml")


@pytest.mark.parametrize("method", [name for name in METHODS if name != "auto"])
def test_chips_and_tasks_are_each_scored_on_their_own(method):
    torch.manual_seed(0)
    recipe = create_method(method, create_backbone("tiny"))
    support, queries = recipe(torch.rand(16, 3, 32, 32)).view(2, 2, 4, -1)
    text = torch.randn(2, 3, recipe.backbone.dim)
    task = Task(support[:, :, None], torch.tensor([0, 1, 1, 2]), 3, queries, text)
    last = replace(task, support=task.support[1:], unlabelled=queries[1:], text=text[1:])
    together = recipe.score(recipe.fit_head(task), queries)
    alone = recipe.score(recipe.fit_head(last), queries[1:, 2:3])
    assert_close(alone, together[1:, 2:3], atol=1e-2, rtol=1e-3)


@pytest.mark.parametrize("method", ["cltp-ml", "cs2tfsl"])
def test_the_labels_of_queries_change_nothing(method, support_dir, query_dir):
    chips = collect(query_dir, labelled=True).chips
    results = [
        FewShotClassifier(method, backbone="tiny").fit(support_dir, queries).predict(queries)
        for queries in (chips, [replace(chip, label="sand") for chip in chips])
    ]
    assert (results[0].probabilities == results[1].probabilities).all()


def test_the_guard_keeps_absent_classes_from_splitting_present_ones():
    torch.manual_seed(0)
    centres, labels = torch.randn(20, 12, 1, 24), torch.arange(12).repeat_interleave(3)
    support = (centres + 1.2 * torch.randn(20, 12, 3, 24)).flatten(1, 2)[:, :, None]
    queries = (centres[:, :2] + 1.2 * torch.randn(20, 2, 60, 24)).flatten(1, 2)

    def accuracy(**settings):
        recipe = create_method("cs2tfsl", create_backbone("tiny"), settings)
        scores = recipe.score(recipe.fit_head(Task(support, labels, 12, queries)), queries)
        return (scores.argmax(-1) == torch.arange(120) // 60).float().mean()

    assert accuracy(guard=False) + 0.05 < accuracy(transductive=False) <= accuracy()


def test_the_guarded_head_is_the_same_with_no_steps_as_with_no_unlabelled_chips():
    task = Task(torch.randn(1, 4, 1, 8), torch.tensor([0, 0, 1, 1]), 2, torch.randn(1, 5, 8))
    still, moving = (
        create_method("cs2tfsl", create_backbone("tiny"), s) for s in ({"steps": 0}, {})
    )
    assert_close(still.fit_head(task), moving.fit_head(replace(task, unlabelled=None)))


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"speed": 1}, "no setting 'speed'"), ({"separation": "0.5"}, "'separation'")],
)
def test_a_wrong_setting_is_named(settings, message):
    with pytest.raises(ModelError, match=message):
        create_method("ssmr", create_backbone("tiny"), settings)


@pytest.mark.real_data
def test_shipped_checkpoints_classify_real_chips_each_in_its_own_way(real_data):
    names = ("Forest", "Residential", "SeaLake")
    chips = collect(real_data / "eurosat_rgb", labelled=True).chips
    classes = [[chip for chip in chips if chip.label == name][:4] for name in names]
    support, queries = ([c for members in classes for c in members[i : i + 2]] for i in (0, 2))
    scores = []
    for method in PAPERS:
        model = FewShotClassifier(method).fit(support)
        assert not any("only its head" in note for note in model.notes)
        predictions = model.predict(queries)
        assert sum(a == b.label for a, b in zip(predictions.labels, queries, strict=True)) >= 5
        scores.append(predictions.probabilities)
    assert all(abs(one - other).max() > 1e-4 for one, other in combinations(scores, 2))
