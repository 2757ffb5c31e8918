import pytest

from fsrs_core.project import classify, create_project
from fsrs_core.project.intake import add_files


@pytest.fixture
def empty_project():
    return create_project("Test", backbone="tiny")


@pytest.fixture
def filled_project(empty_project, support_dir, query_dir):
    add_files(empty_project, support_dir, "support")
    add_files(empty_project, query_dir, "query")
    return empty_project


@pytest.fixture
def classified_project(filled_project):
    classify(filled_project)
    return filled_project
