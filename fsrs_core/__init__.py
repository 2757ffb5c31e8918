"""Few-shot remote-sensing scene classification."""

from typing import TYPE_CHECKING, Any

from fsrs_core.errors import FsrsError

if TYPE_CHECKING:
    from fsrs_core.classifier import FewShotClassifier

__all__ = ["FewShotClassifier", "FsrsError"]


def __getattr__(name: str) -> Any:
    # The classifier brings in torch, which takes seconds: only those who ask for it wait.
    if name == "FewShotClassifier":
        from fsrs_core.classifier import FewShotClassifier

        return FewShotClassifier
    raise AttributeError(name)
