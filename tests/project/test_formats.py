"""Projects that earlier releases stored. Add a pair for each new format, and never remake one."""

import shutil
from pathlib import Path

import pytest

from fsrs_core.imagery import read_chip
from fsrs_core.project import open_project
from fsrs_core.project.archive import import_project
from fsrs_core.project.database import FORMAT_VERSION
from fsrs_core.project.library import projects_dir
from fsrs_core.project.overview import overview

FORMATS = Path(__file__).parent / "formats"


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_every_format_still_opens(version):
    folder = projects_dir() / f"{version:012}"
    shutil.unpack_archive(FORMATS / f"{version}-folder.zip", folder)
    for project in (open_project(folder.name), import_project(FORMATS / f"{version}.fsrsproject")):
        assert [stored.training_label for stored in project.chips()] == ["forêt", "water", "water"]
        assert project.descriptions() == {"water": "a lake"}
        assert (project.settings.method, project.settings.rendering.gamma) == ("dcn", 1.5)
        assert overview(project).remarks == {"taken": 3}
        assert read_chip(project.chip(3).chip, project.rendering).status == "ok"
