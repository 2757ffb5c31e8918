"""What a model says of a batch of chips."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Literal

import numpy as np
from numpy.typing import NDArray

from fsrs_core.imagery import Chip
from fsrs_core.spreadsheet import write_csv
from fsrs_core.storage import StrPath

if TYPE_CHECKING:
    import pandas as pd

Status = Literal["ok", "unfamiliar", "nodata", "unreadable"]


@dataclass(frozen=True, eq=False, repr=False)
class Predictions:
    """One row for each chip, failed ones too.

    Attributes:
        probabilities: (chips, classes); NaN for a chip that could not be classified.
        lon, lat: each chip's centre in WGS 84; NaN where the file doesn't tell.
        analyst_labels: by row, the labels that a person gave, which outrank the model's.
    """

    chips: Sequence[Chip]
    classes: Sequence[str]
    probabilities: NDArray[np.float32]
    status: Sequence[Status]
    notes: Sequence[str]
    lon: NDArray[np.float64]
    lat: NDArray[np.float64]
    analyst_labels: Mapping[int, str] = field(default_factory=dict)

    @classmethod
    def join(cls, parts: Sequence["Predictions"]) -> "Predictions":
        """One model's blocks, end to end."""
        return cls(
            [chip for part in parts for chip in part.chips],
            parts[0].classes,
            np.concatenate([part.probabilities for part in parts]),
            [status for part in parts for status in part.status],
            [note for part in parts for note in part.notes],
            np.concatenate([part.lon for part in parts]),
            np.concatenate([part.lat for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.chips)

    def __repr__(self) -> str:
        return f"<Predictions: {len(self)} chips, {len(self.classes)} classes>"

    @cached_property
    def labels(self) -> list[str | None]:
        """Each chip's class; None where it could not be classified."""
        best = self.probabilities.argmax(1).tolist()
        failed = np.isnan(self.probabilities[:, 0]).tolist()
        return [
            self.analyst_labels.get(row, None if failed[row] else self.classes[best[row]])
            for row in range(len(self))
        ]

    @cached_property
    def confidence(self) -> NDArray[np.float32]:
        """The probability of each label; 1 for the analyst's."""
        confidence = self.probabilities.max(1)
        confidence[list(self.analyst_labels)] = 1
        return confidence

    @cached_property
    def source(self) -> list[str]:
        return ["analyst" if row in self.analyst_labels else "model" for row in range(len(self))]

    def with_analyst_labels(self, labels: Mapping[int, str]) -> "Predictions":
        """The same, with these rows labelled by a person and so no longer unfamiliar."""
        status: list[Status] = [
            "ok" if row in labels and old == "unfamiliar" else old
            for row, old in enumerate(self.status)
        ]
        return replace(self, status=status, analyst_labels={**self.analyst_labels, **labels})

    def to_frame(self) -> "pd.DataFrame":
        """The CSV's table."""
        import pandas as pd

        shares = self.probabilities.astype(float).round(6)
        return pd.DataFrame(
            {
                "file": [chip.name for chip in self.chips],
                "label": self.labels,
                "confidence": self.confidence.astype(float).round(6),
                "status": self.status,
                "source": self.source,
                "note": self.notes,
                "lon": self.lon.round(7),
                "lat": self.lat.round(7),
                **{f"p_{name}": shares[:, index] for index, name in enumerate(self.classes)},
            }
        )

    def to_csv(self, path: StrPath) -> None:
        write_csv([self.to_frame()], path)
