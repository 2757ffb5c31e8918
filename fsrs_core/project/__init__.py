"""What an analyst has stored, and the work that changes it. Importing it loads no torch."""

from fsrs_core.project.classifying import classify, load_model, refit
from fsrs_core.project.database import ProjectError
from fsrs_core.project.jobs import DEVICE, Job, Jobs
from fsrs_core.project.library import create_project, delete_project, list_projects, open_project
from fsrs_core.project.records import Role, Run, Settings, StoredChip, StoredClass
from fsrs_core.project.results import Results, load_results
from fsrs_core.project.store import Project

__all__ = [
    "DEVICE",
    "Job",
    "Jobs",
    "Project",
    "ProjectError",
    "Results",
    "Role",
    "Run",
    "Settings",
    "StoredChip",
    "StoredClass",
    "classify",
    "create_project",
    "delete_project",
    "list_projects",
    "load_model",
    "load_results",
    "open_project",
    "refit",
]
