"""Fine-tuning, and comparing methods, on an analyst's chips."""

import json
import shutil
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
import torch

from fsrs_core import FewShotClassifier, comparison
from fsrs_core.backbones import create_backbone
from fsrs_core.backbones.pretrained import Transformer
from fsrs_core.cli import main
from fsrs_core.errors import Cancelled, ImageryError
from fsrs_core.imagery import RenderingOptions, collect, settle_rendering
from fsrs_core.methods import METHODS
from fsrs_core.progress import reporting_to
from fsrs_core.training.checkpoints import load_recipe, restore, snapshot
from fsrs_core.training.finetune import finetune

DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)]


@pytest.fixture(scope="module")
def chips(support_dir):
    return collect(support_dir, labelled=True).chips


def tuned(method, chips, labels, budget=48, **options):
    texts = [f"class {n}" for n in range(max(labels) + 1)]
    start, rendering = load_recipe(method, "tiny"), settle_rendering(chips, RenderingOptions())
    labels = torch.tensor(labels)
    return start, finetune(start, chips, labels, texts, chips, rendering, budget=budget, **options)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("method", METHODS)
def test_each_method_runs_its_stages_on_uneven_classes_and_alters_no_other(method, device, chips):
    probe, tasks = torch.rand(2, 3, 32, 32), set()
    plain = create_backbone("tiny")(probe).pooled
    with reporting_to(lambda progress: tasks.add(progress.task) if progress.values else None):
        start, result = tuned(method, chips[:5], [0, 1, 1, 1, 1], device=device)
    assert tasks == {f"Fine-tuning on {device}: {stage.name}" for stage in start.recipe.stages()}
    assert not torch.equal(result.recipe.backbone(probe).pooled, plain)
    assert torch.equal(start.recipe.backbone(probe).pooled, plain)
    assert torch.equal(restore(*snapshot(result)).recipe(probe), result.recipe(probe))
    assert result.weights_id != start.weights_id
    assert not result.notes


@pytest.mark.parametrize(("method", "classes"), [("cltp-ml", 100), ("rs-sskd", 2), ("ssmr", 2)])
def test_one_chip_in_each_of_few_or_many_classes(method, classes, chips):
    _, result = tuned(method, (chips[::4] * classes)[:classes], list(range(classes)))
    assert result.recipe(torch.rand(2, 3, 32, 32)).isfinite().all()


def test_the_lower_blocks_see_each_view_once(chips, monkeypatch):
    seen, lower = Counter(), Transformer.lower

    def counting(backbone, images):
        seen.update(image.numpy().tobytes() for image in images)
        return lower(backbone, images)

    monkeypatch.setattr(Transformer, "lower", counting)
    tuned("baseline", chips[2:6], [0, 0, 1, 1], budget=128, device="cpu")
    assert set(seen.values()) == {1}


def test_cancelling_leaves_the_model_as_it_was(support_dir, query_dir):
    model = FewShotClassifier("protonet", backbone="tiny", finetune=True).fit(support_dir)
    before = model.digest

    def cancel(progress):
        if progress.values:
            raise Cancelled

    with reporting_to(cancel), pytest.raises(Cancelled):
        model.fit(query_dir)
    assert model.digest == before != model.frozen.digest


def test_comparing_scores_each_chip_once_by_a_model_that_never_saw_it(
    support_dir, tmp_path, monkeypatch
):
    folder = shutil.copytree(support_dir, tmp_path / "chips")
    shutil.copy(folder / "sand" / "00.png", folder / "sand" / "again.png")
    scored, predict = [], FewShotClassifier.predict

    def watching(model, chips):
        learnt = {chip.path.read_bytes() for chip in model.support.chips}
        assert len(model.classes) == 3
        assert not learnt & {chip.path.read_bytes() for chip in chips}
        scored.extend(chips)
        return predict(model, chips)

    monkeypatch.setattr(FewShotClassifier, "predict", watching)
    (score,) = comparison.compare(folder, methods=["protonet"], backbone="tiny")
    assert len(scored) == len(set(scored)) == score.chips
    assert score.low < 100 == score.accuracy


def test_comparing_needs_a_chip_to_hold_out(chips):
    with pytest.raises(ImageryError, match="at least two different chips"):
        comparison.compare(chips[::4], backbone="tiny")


def test_the_compare_command_lists_every_method_best_first(support_dir, capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["compare", str(support_dir), "--backbone", "tiny", "--folds", "2", "--json"])
    rows = json.loads(capsys.readouterr().out)
    assert {row["method"] for row in rows} == set(comparison.COMPARED)
    assert rows == sorted(rows, key=lambda row: -row["accuracy"])


@pytest.fixture(scope="module")
def look_alikes(draw_chips, tmp_path_factory):
    """Classes whose chips' colours overlap: 4 of each to learn from, and two lots of 30."""
    colours = {f"class {i}": (100 + 22 * (i % 2), 100 + 22 * (i // 2), 100) for i in range(4)}
    folders = [tmp_path_factory.mktemp(name) for name in ("support", "pool", "later")]
    for seed, (folder, count) in enumerate(zip(folders, (4, 30, 30), strict=True)):
        draw_chips(folder, count, seed, colours)
    return [collect(folder, labelled=True).chips for folder in folders]


@pytest.mark.parametrize("with_unlabelled", [False, True])
def test_a_tuned_model_knows_new_chips_of_its_classes_and_how_sure_to_be(
    with_unlabelled, look_alikes
):
    support, pool, later = look_alikes
    model = FewShotClassifier("dcn", backbone="tiny", finetune=True)
    found = model.fit(support, pool if with_unlabelled else None).predict(later)
    right = np.mean([label == chip.label for label, chip in zip(found.labels, later, strict=True)])
    assert found.status.count("unfamiliar") < 0.2 * len(later)
    assert abs(found.confidence.mean() - right) < 0.15


def test_fine_tuning_learns_from_unlabelled_chips_but_not_from_their_labels(look_alikes):
    support, pool, _ = look_alikes
    wrongly = [replace(chip, label="class 0") for chip in pool]
    alone, helped, misled = (
        FewShotClassifier("ssmr", backbone="tiny", finetune=True).fit(support, unlabelled)
        for unlabelled in (None, pool, wrongly)
    )
    assert helped.digest == misled.digest
    assert len(helped.recipe.neck.damping) > len(alone.recipe.neck.damping)
