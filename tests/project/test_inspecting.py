import pytest

from fsrs_core.errors import ModelError
from fsrs_core.project import ProjectError, finding, inspecting, refit
from fsrs_core.project.intake import add_files


def named(project, role="query"):
    return {stored.chip.name: stored.id for stored in project.chips(role)}


def test_a_labelled_chip_is_scored_by_a_fit_without_it(classified_project):
    project = classified_project
    chip = named(project)["water/00.png"]
    project.correct({chip: "sand"})
    refit(project)
    shares, held_out = inspecting.scores(project, chip)
    assert (next(iter(shares)), held_out) == ("water", True)
    assert [each[:2] for each in inspecting.suspects(project)] == [(chip, "water")]
    assert chip not in inspecting.queue(project)
    assert chip not in dict(inspecting.nearest_support(project, chip))
    inspecting.keep_labels(project, [chip])
    assert inspecting.suspects(project) == []


def test_everything_follows_a_renamed_class(classified_project):
    project = classified_project
    chip = named(project)["forest/00.png"]
    before = inspecting.explanation(project, chip).heat("forest")
    project.rename_class("forest", "woods")
    assert (inspecting.explanation(project, chip).heat("woods") == before).all()
    assert inspecting.accuracy(project)[0].figures.overall == 1
    prototypes = inspecting.projection(project, "pca").prototypes
    assert [name for name, *_ in prototypes] == ["woods", "sand", "water"]


def test_chips_added_or_removed_since_the_run_break_nothing(
    classified_project, draw_chips, tmp_path
):
    project = classified_project
    project.remove_chips([named(project, "support")["sand/00.png"], named(project)["sand/00.png"]])
    add_files(project, draw_chips(tmp_path, 1, seed=5), "query")
    listed = inspecting.listing(project)
    assert [chip.state for chip in listed[-3:]] == ["waiting"] * 3
    assert inspecting.scores(project, listed[-1].id) == ({}, False)
    assert inspecting.accuracy(project)[0].figures.total == 17
    assert set(inspecting.queue(project)) <= {chip.id for chip in listed}


def test_one_labelled_chip_finds_the_rest_of_its_class(empty_project, query_dir):
    project = empty_project
    with pytest.raises(ProjectError, match="nothing to search"):
        finding.by_text(project, "water")
    add_files(project, query_dir, "query")
    ids = named(project)
    project.correct({ids["water/00.png"]: "lake"})
    found = finding.like_chips(project, [ids["water/00.png"]])
    assert {each.id for each in found[:5]} == {ids[f"water/0{n}.png"] for n in range(1, 6)}
    assert (len(found), found[0].label) == (17, "lake")


def test_a_search_runs_on_the_projects_device(filled_project):
    filled_project.update_settings(device="cuda:99")
    with pytest.raises(ModelError, match="no device cuda:99"):
        finding.by_text(filled_project, "lake")
