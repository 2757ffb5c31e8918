import subprocess
import sys

import numpy as np
import pytest

from fsrs_core import FewShotClassifier
from fsrs_core.errors import Cancelled
from fsrs_core.progress import reporting_to
from fsrs_core.project import (
    ProjectError,
    classify,
    classifying,
    load_model,
    load_results,
    refit,
)
from fsrs_core.project.comparing import compare_methods, last_comparison
from fsrs_core.project.overview import overview
from fsrs_core.project.trained import TrainedCheckpoint, delete_checkpoint


def test_a_project_agrees_with_the_api(classified_project, support_dir, query_dir):
    expected = FewShotClassifier(backbone="tiny").fit(support_dir, query_dir).predict(query_dir)
    stored = load_results(classified_project).predictions
    assert stored.to_frame().equals(expected.to_frame())


def test_a_model_never_sees_the_queries_own_labels(filled_project, monkeypatch):
    seen = []
    fit = FewShotClassifier.fit
    monkeypatch.setattr(
        FewShotClassifier, "fit", lambda self, *chips: seen.extend(chips) or fit(self, *chips)
    )
    classify(filled_project)
    support, unlabelled = seen
    assert len(support) == 12
    assert [chip.label for chip in unlabelled] == [None] * 18


def test_a_correction_joins_the_support_set_until_it_is_undone(classified_project):
    before = load_results(classified_project)
    chip_id = before.ids[0]
    classified_project.correct({chip_id: "marsh"})
    refit(classified_project)
    after = load_results(classified_project)
    assert (after.predictions.labels[0], after.predictions.source[0]) == ("marsh", "analyst")
    assert chip_id in after.run.support
    assert "marsh" in after.predictions.classes
    classified_project.undo()
    refit(classified_project)
    restored = load_results(classified_project).predictions
    np.testing.assert_allclose(restored.probabilities, before.predictions.probabilities, atol=1e-5)


def test_a_reloaded_model_knows_its_chips_and_the_new_names(classified_project):
    classified_project.rename_class("forest", "woods")
    classifying._models.clear()
    model = load_model(classified_project)
    assert model.classes == ["woods", "sand", "water"]
    assert all(chip.path.is_file() for chip in model.support.chips)
    results = load_results(classified_project).predictions
    assert model.predict(results.chips).labels == results.labels


def test_results_are_stale_only_once_their_inputs_change(classified_project):
    classified_project.rename("Another name")
    assert not overview(classified_project).stale
    classified_project.update_settings(method="protonet")
    assert overview(classified_project).stale
    classified_project.update_settings(method="auto")
    assert not overview(classified_project).stale
    classified_project.describe_class("sand", "a beach")
    assert overview(classified_project).stale


def test_a_cancelled_run_leaves_the_previous_one(classified_project):
    def cancel_late(progress):
        if progress.task == "Classifying":
            raise Cancelled

    before = classified_project.run
    classified_project.update_settings(method="protonet")
    with reporting_to(cancel_late), pytest.raises(Cancelled):
        classify(classified_project)
    assert classified_project.run == before
    assert load_model(classified_project).recipe.name == "auto"


def test_a_project_still_classifies_once_its_checkpoint_is_deleted(filled_project):
    checkpoint = TrainedCheckpoint.named("protonet", "Short-lived")
    checkpoint.path.parent.mkdir(parents=True, exist_ok=True)
    checkpoint.path.touch()
    filled_project.update_settings(method="protonet", checkpoint=str(checkpoint.path))
    delete_checkpoint(checkpoint)
    assert not checkpoint.path.exists()
    assert classify(filled_project).settings.method == "protonet"


def test_what_is_missing_is_named(filled_project):
    filled_project.add_class("ice")
    for message, then_remove in [
        ("'ice' has no chips", ["ice", "sand", "water"]),
        ("'forest' is the only class", ["forest"]),
        ("no labelled chips", []),
    ]:
        with pytest.raises(ProjectError, match=message):
            classify(filled_project)
        for name in then_remove:
            filled_project.remove_class(name)
    assert len(filled_project.chips("query")) == 18


def test_a_comparison_is_kept_and_goes_stale_with_the_labels(filled_project):
    compare_methods(filled_project, finetune=False)
    assert not last_comparison(filled_project)["stale"]
    filled_project.remove_chips([filled_project.support()[0].id])
    assert last_comparison(filled_project)["stale"]


def test_the_page_is_built_without_torch():
    build = "import sys, ui.application as a; a.create_application(a.Launch())"
    subprocess.run([sys.executable, "-c", f"{build}; sys.exit('torch' in sys.modules)"], check=True)


def test_int8_is_offered_only_for_many_chips_that_are_not_yet_embedded(filled_project, monkeypatch):
    filled_project.update_settings(device="cpu")
    assert not classifying.int8_is_worth_offering(filled_project)
    monkeypatch.setattr(classifying, "LONG_JOB_CHIPS", 10)
    assert classifying.int8_is_worth_offering(filled_project)
    classify(filled_project)
    assert not classifying.int8_is_worth_offering(filled_project)
