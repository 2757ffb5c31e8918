"""What can be asked of an explanation, for lists and help text. Importing this is cheap."""

from collections.abc import Collection

from fsrs_core.errors import FsrsError

CAM_KINDS = {
    "grad-cam": "Grad-CAM",
    "grad-cam++": "Grad-CAM++",
    "xgrad-cam": "XGrad-CAM",
    "eigen-cam": "Eigen-CAM",
    "cam": "Classic CAM",
}
DEFAULT_KIND = "grad-cam"
OPACITY = 0.65


def require_one_of(choices: Collection[object], choice: object, what: str) -> None:
    """Refuse a choice that is not on offer. None stands for the default, and passes."""
    if choice is not None and choice not in choices:
        offer = f"Choose from: {', '.join(map(str, choices))}." if choices else "It has none."
        raise FsrsError(f"This model has no {what} {choice}. {offer}")
