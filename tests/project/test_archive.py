import json
import zipfile

import pytest

from fsrs_core.errors import FsrsError
from fsrs_core.project import list_projects, load_model, load_results, refit
from fsrs_core.project.archive import export_project, import_project


@pytest.fixture
def exported(classified_project, tmp_path):
    path = tmp_path / "a.fsrsproject"
    export_project(classified_project, path)
    return path


def edited(path, edit):
    target = path.with_name("edited.fsrsproject")
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(target, "w") as new:
        manifest = json.loads(old.read("project.json"))
        edit(manifest)
        new.writestr("project.json", json.dumps(manifest))
        for name in set(old.namelist()) - {"project.json"}:
            new.writestr(name, old.read(name))
    return target


def test_a_project_survives_the_round_trip(classified_project, tmp_path):
    original = classified_project
    original.correct({original.chips("query")[0].id: "sand"})
    refit(original)
    original.set_state("view", {"zoom": 2})
    (original.directory("maps") / "a.txt").write_text("kept")
    export_project(original, tmp_path / "a.fsrsproject")
    copy = import_project(tmp_path / "a.fsrsproject")
    assert copy.id != original.id
    assert (copy.name, copy.classes(), copy.undo_steps) == (original.name, original.classes(), 1)
    assert (copy.state("view"), copy.file("maps/a.txt").read_text()) == ({"zoom": 2}, "kept")
    results = load_results(copy).predictions
    assert results.to_frame().equals(load_results(original).predictions.to_frame())
    assert load_model(copy).predict(results.chips).labels[1:] == results.labels[1:]


def test_an_imported_project_gives_no_new_chip_the_id_of_one_that_its_model_learnt_from(
    classified_project, tmp_path
):
    last = classified_project.chips()[-1]
    classified_project.correct({last.id: "sand"})
    refit(classified_project)
    classified_project.remove_chips([last.id])
    export_project(classified_project, tmp_path / "a.fsrsproject")
    copy = import_project(tmp_path / "a.fsrsproject")
    assert copy.add_chips([copy.chips()[0].chip], "query")[0] not in copy.run.support


def test_an_imported_project_names_nothing_to_open_or_download(exported):
    def point_elsewhere(manifest):
        settings = {"backbone": "hf-hub:someone/else", "checkpoint": "/elsewhere.safetensors"}
        manifest["tables"]["state"] = [["settings", json.dumps(settings)], ["local.a", '"/b"']]
        manifest["tables"]["results"] = []

    project = import_project(edited(exported, point_elsewhere))
    assert (project.settings.backbone, project.settings.checkpoint) == (None, None)
    assert project.state("local.a") is None


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda m: m.update(version=99), "newer FSRS Workbench"),
        (lambda m: m["tables"]["chips"][0].__setitem__(3, "../../x.png"), "damaged"),
        (lambda m: m["tables"]["results"][0].__setitem__(5, ""), "damaged"),
        (lambda m: m["tables"]["corrections"].append([1, 1, "no such class"]), "damaged"),
        (lambda m: m.pop("tables"), "damaged"),
    ],
)
def test_a_bad_file_is_refused_and_leaves_no_project(exported, edit, message):
    before = len(list_projects())
    with pytest.raises(FsrsError, match=message):
        import_project(edited(exported, edit))
    assert len(list_projects()) == before


def test_a_truncated_file_is_refused(exported):
    exported.write_bytes(exported.read_bytes()[:500])
    with pytest.raises(FsrsError, match=r"a\.fsrsproject is damaged"):
        import_project(exported)
