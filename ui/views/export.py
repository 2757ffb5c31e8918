"""Export: the results, the model and the project as files."""

from fastapi import APIRouter
from fastapi.responses import FileResponse

from fsrs_core.project import Project, ProjectError, load_model, load_results
from fsrs_core.project.results import Results

from ..shell import CurrentProject, download, panel

router = APIRouter()


def build() -> None:
    panel("export/view")


@router.get("/csv")
def csv(project: CurrentProject) -> FileResponse:
    return download("predictions.csv", _results(project).predictions.to_csv)


@router.get("/model")
def model(project: CurrentProject) -> FileResponse:
    return download("model.fsrs", load_model(project).save)


def _results(project: Project) -> Results:
    results = load_results(project)
    if results is None or not results.ids:
        raise ProjectError("There are no results yet. Add chips to classify, and press Classify.")
    return results
