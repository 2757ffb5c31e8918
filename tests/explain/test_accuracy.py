import shutil
from dataclasses import replace

from fsrs_core import FewShotClassifier
from fsrs_core.explain import assess_model
from fsrs_core.imagery import Chip, collect


def test_queries_in_class_folders_are_the_test_set(tiny_model, query_dir):
    chips = list(collect(query_dir, labelled=False).chips)
    chips[0] = replace(chips[0], label="Water")
    found = assess_model(tiny_model, tiny_model.predict(chips))
    assert found.basis == "queries"
    assert found.figures.matrix.tolist() == [[5, 0, 0], [0, 6, 0], [1, 0, 6]]
    assert found.trials[0] == (0, "water", "forest")


def test_chips_that_were_learnt_from_are_never_tested(tiny_model, support_dir, query_dir, tmp_path):
    copy = shutil.copy(support_dir / "sand" / "00.png", tmp_path / "another name.png")
    chips = [*collect(query_dir, labelled=False).chips, Chip(copy, copy.name, "sand")]
    tiny_model.save(tmp_path / "model.fsrs")
    for model in (tiny_model, FewShotClassifier.load(tmp_path / "model.fsrs")):
        found = assess_model(model, model.predict(chips).with_analyst_labels({0: "forest"}))
        assert [trial.row for trial in found.trials] == list(range(1, 18))
        assert "Left out: 2 chips that the model has learnt from." in found.notes


def test_folders_that_are_no_class_fall_back_to_the_support_set(tiny_model, query_dir):
    chips = [replace(chip, label="batch 7") for chip in collect(query_dir, labelled=False).chips]
    found = assess_model(tiny_model, tiny_model.predict(chips))
    assert (found.basis, found.figures.total) == ("support", 12)
    assert any("18 chips whose own label is none" in note for note in found.notes)


def test_a_held_out_chip_cannot_vouch_for_its_own_wrong_label(tiny_model, query_dir):
    stray = Chip(query_dir / "water" / "00.png", "stray.png", "sand")
    found = assess_model(tiny_model.refit([*tiny_model.support.chips, stray]))
    assert [trial[1:] for trial in found.trials if trial.truth != trial.predicted] == [
        ("sand", "water")
    ]


def test_a_chip_is_not_tested_against_its_own_copy(tiny_model):
    chips = tiny_model.support.chips
    found = assess_model(tiny_model.refit([*chips, replace(chips[0], name="copy.png")]))
    assert [trial.row for trial in found.trials] == list(range(1, 12))
    assert "Left out: 2 chips with a copy among the labelled chips." in found.notes


def test_one_chip_a_class_gives_no_figure(tiny_model):
    assert assess_model(tiny_model.refit(tiny_model.support.chips[::4])) is None
