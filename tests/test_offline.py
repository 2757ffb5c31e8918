"""The main job on a machine that has never been online."""

import pandas as pd
import pytest

from fsrs_core import FewShotClassifier, FsrsError, backbones
from fsrs_core.cli import main
from fsrs_core.evaluation.episodes import Protocol
from fsrs_core.examples import synthetic_example
from fsrs_core.methods import METHODS
from fsrs_core.study import evaluate_methods
from fsrs_core.training.splits import choose_split


@pytest.fixture(autouse=True)
def never_online(monkeypatch):
    def unreachable(*arguments, **options):
        raise ConnectionError

    monkeypatch.setattr("huggingface_hub.hf_hub_download", unreachable)


def test_the_flag_that_a_failed_download_names_does_the_job(tmp_path, capsys):
    example, table = synthetic_example(), tmp_path / "out.csv"
    command = ["classify", str(example.support), str(example.query), "-o", str(table)]
    with pytest.raises(SystemExit, match="1"):
        main(command)
    assert "--backbone offline" in capsys.readouterr().err
    with pytest.raises(SystemExit, match="0"):
        main([*command, "--backbone", backbones.OFFLINE])
    assert "less accurate" in capsys.readouterr().err
    rows = pd.read_csv(table)
    assert (rows["label"] == rows["file"].str.split("/").str[0]).mean() > 0.8


@pytest.mark.parametrize("method", [name for name in METHODS if name != "cltp-ml"])
def test_a_method_fits_and_its_saved_model_needs_no_flag(method, support_dir, query_dir, tmp_path):
    model = FewShotClassifier(method, backbone="offline").fit(support_dir)
    model.save(tmp_path / "model.fsrs")
    found = FewShotClassifier.load(tmp_path / "model.fsrs").predict(query_dir)
    assert model.recipe.name == method
    assert found.labels == model.predict(query_dir).labels
    assert (
        sum(label in chip.name for label, chip in zip(found.labels, found.chips, strict=True)) > 15
    )


def test_cltp_ml_says_that_it_cannot_do_without_its_text_encoder(support_dir):
    with pytest.raises(FsrsError, match=r"text encoder.*another method"):
        FewShotClassifier("cltp-ml", backbone="offline").fit(support_dir)


def test_comparing_goes_on_without_cltp_ml_and_says_so(support_dir, capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["compare", str(support_dir), "--backbone", "offline", "--folds", "2"])
    table, notes = capsys.readouterr()
    assert "CLTP-ML was left out" in notes
    assert "dcn" in table and "cltp-ml" not in table


def test_the_caution_outlives_fine_tuning_saving_and_refitting(support_dir, tmp_path):
    FewShotClassifier(backbone="offline", finetune=True).fit(support_dir).save(tmp_path / "m.fsrs")
    refitted = FewShotClassifier.load(tmp_path / "m.fsrs").refit(support_dir)
    assert "less accurate" in refitted.notes[0]


@pytest.mark.real_data
def test_it_tells_apart_real_classes_that_it_never_saw(real_data):
    data = real_data / "ucm"
    unseen = choose_split([folder.name for folder in data.iterdir()], "ucm", seed=0).test
    protocol = Protocol(shots=5, episodes=50)
    (score,) = evaluate_methods(data, ["dcn"], protocol, classes=unseen, backbone="offline")
    assert score["accuracy"] > 65
    assert not score["seen_in_training"]
