"""Looking into a model: why a label, what to label next, and how good it all is."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fsrs_core.explain.accuracy import assess_model
    from fsrs_core.explain.explanation import Explanation, explain
    from fsrs_core.explain.overview import Overview
    from fsrs_core.explain.review import suspect_labels
    from fsrs_core.explain.search import ChipSearch

__all__ = [
    "ChipSearch",
    "Explanation",
    "Overview",
    "assess_model",
    "explain",
    "suspect_labels",
]
_HOMES = {
    "ChipSearch": "search",
    "Explanation": "explanation",
    "Overview": "overview",
    "assess_model": "accuracy",
    "explain": "explanation",
    "suspect_labels": "review",
}


def __getattr__(name: str) -> Any:
    # Most of these bring in torch, which the command line's help and the first page do without.
    if name not in _HOMES:
        raise AttributeError(name)
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
