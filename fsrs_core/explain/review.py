"""Where an analyst's time is best spent: chips to label next, and labels to look at again."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

BATCH = 12
"""How many chips to label before the queue is chosen again, in the light of them."""

# The queue is drawn from the most doubtful chips only, which bounds its cost.
_CANDIDATES = 1000


def review_queue(
    probabilities: NDArray[np.floating], embeddings: NDArray[np.floating], length: int = BATCH
) -> list[int]:
    """The chips most worth labelling, best first: doubtful, typical, and unlike each other.

    Each pick is the chip that resembles the most doubt not yet covered by earlier picks (greedy
    facility location), so one label settles a whole group and a lone oddity waits.

    Args:
        probabilities: (chips, classes).
        embeddings: (chips, dim) unit vectors.
    """
    if not len(probabilities):
        return []
    second, first = np.sort(probabilities, axis=1)[:, -2:].T
    doubt = (1 - first + second).astype(np.float32)
    candidates = np.argsort(-doubt, kind="stable")[:_CANDIDATES]
    weight = doubt[candidates] + 1e-6
    uncovered = _likeness(embeddings[candidates])
    picks: list[int] = []
    for _ in range(min(length, len(candidates))):
        gain = weight * (uncovered @ weight)
        gain[picks] = -1
        picks.append(int(gain.argmax()))
        uncovered -= uncovered[picks[-1]].copy()
        np.maximum(uncovered, 0, out=uncovered)
    return candidates[picks].tolist()


def _likeness(embeddings: NDArray[np.floating]) -> NDArray[np.float32]:
    """A Gaussian kernel as wide as the usual distance to a chip's tenth neighbour."""
    distances = np.maximum(1 - embeddings @ embeddings.T, 0).astype(np.float32)
    neighbour = min(10, len(distances) - 1)
    width = np.median(np.partition(distances, neighbour, axis=1)[:, neighbour])
    return np.exp(-((distances / (width + 1e-6)) ** 2))


class Suspect(NamedTuple):
    """A support chip that looks like class `likelier`, with this probability."""

    chip: int
    likelier: int
    probability: float


def suspect_labels(held_out: NDArray[np.floating], labels: NDArray[np.integer]) -> list[Suspect]:
    """Support chips that the other chips firmly place in another class, the surest first.

    Args:
        held_out: (chips, classes) probabilities, each from a head that never saw the chip;
            NaN for a chip that is alone in its class.
    """
    known = np.nan_to_num(held_out)
    own, best = known[np.arange(len(labels)), labels], known.max(1)
    doubted = np.flatnonzero((best >= 0.5) & (own < best / 8))
    suspects = [Suspect(int(i), int(known[i].argmax()), float(best[i])) for i in doubted]
    return sorted(suspects, key=lambda suspect: own[suspect.chip])
