"""Export: the results, the report and the model as files."""

import json
from typing import Any, Literal

from fastapi import APIRouter
from fastapi.responses import FileResponse

from fsrs_core.inference.predictions import Predictions
from fsrs_core.project import Project, ProjectError, load_model, load_results

from ..shell import CurrentProject, download, panel

_ROWS_SHOWN = 40
router = APIRouter()


def build() -> None:
    panel("export/view")


@router.get("/preview")
def preview(project: CurrentProject) -> dict[str, Any]:
    results = load_results(project)
    if results is None or not results.ids:
        return {"rows": [], "total": 0, "located": 0}
    table = results.predictions.to_frame()
    first = table.iloc[:_ROWS_SHOWN, :8].assign(id=results.ids[:_ROWS_SHOWN])
    rows = json.loads(first.to_json(orient="records"))
    return {"rows": rows, "total": len(table), "located": int(table["lon"].count())}


@router.get("/csv")
def csv(project: CurrentProject) -> FileResponse:
    return download("predictions.csv", _predictions(project).to_csv)


@router.get("/footprints/{suffix}")
def footprints(project: CurrentProject, suffix: Literal["gpkg", "geojson"]) -> FileResponse:
    from fsrs_core.export.footprints import write_footprints

    predictions = _predictions(project)
    return download(f"footprints.{suffix}", lambda path: write_footprints(predictions, path))


@router.get("/report")
def report(project: CurrentProject) -> FileResponse:
    from fsrs_core.export.report import write_report

    model, predictions = load_model(project), _predictions(project)
    title, colours = project.name, project.colours()
    return download(
        "report.html",
        lambda path: write_report(path, model, predictions, title=title, colours=colours),
    )


@router.get("/model")
def model(project: CurrentProject) -> FileResponse:
    return download("model.fsrs", load_model(project).save)


def _predictions(project: Project) -> Predictions:
    results = load_results(project)
    if results is None or not results.ids:
        raise ProjectError("There are no results yet. Add chips to classify, and press Classify.")
    return results.predictions
