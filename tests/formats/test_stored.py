"""Files stored by released versions, made from synthetic chips. Never write them again."""

import shutil
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from fsrs_core import FewShotClassifier
from fsrs_core.project import load_model, load_results, open_project
from fsrs_core.project.archive import import_project

RELEASES = sorted(Path(__file__).parent.glob("v*"))
pytestmark = pytest.mark.parametrize("stored", RELEASES, ids=lambda folder: folder.name)


def assert_predicts(model, stored, table):
    expected, found = pd.read_csv(stored / table), model.predict(stored / "chips").to_frame()
    assert list(found["label"]) == list(expected["label"])
    assert np.allclose(found["confidence"], expected["confidence"], atol=0.01)


@pytest.mark.parametrize("name", ["auto", "tuned"])
def test_a_model_predicts_as_it_did(stored, name):
    assert_predicts(FewShotClassifier.load(stored / f"{name}.fsrs"), stored, f"{name}.csv")


def test_a_checkpoint_gives_the_same_model(stored):
    model = FewShotClassifier(checkpoint=stored / "dcn.safetensors", precision="fp32")
    assert_predicts(model.fit(stored / "chips"), stored, "dcn.csv")


@pytest.mark.parametrize("form", ["folder", "file"])
def test_a_project_opens_whole(stored, form, tmp_path, monkeypatch):
    monkeypatch.setenv("FSRS_HOME", str(tmp_path))
    if form == "file":
        project = import_project(Path(shutil.copy(stored / "project.fsrsproject", tmp_path)))
    else:
        with zipfile.ZipFile(stored / "projects.zip") as archive:
            archive.extractall(tmp_path / "projects")
        project = open_project(next(tmp_path.glob("projects/*/project.sqlite")).parent.name)
    assert project.name == "Synthetic"
    assert len(project.chips()) == 12
    assert [chip.correction for chip in project.chips() if chip.correction] == ["sand"]
    assert len(load_results(project).predictions) == 6
    assert load_model(project).classes == ["forest", "sand", "water"]
