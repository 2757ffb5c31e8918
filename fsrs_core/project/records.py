"""The plain values that a project holds."""

from dataclasses import dataclass, replace
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from fsrs_core.imagery import Chip, RenderingOptions
from fsrs_core.methods import DEFAULT_METHOD

Role = Literal["support", "query"]


@dataclass(frozen=True)
class StoredChip:
    """A chip in a project. Its `id` is never given to another.

    Attributes:
        chip: as it came. A query's `chip.label`, if any, is truth for assessment only.
        correction: the class that the analyst has since given it.
    """

    id: int
    role: Role
    chip: Chip
    correction: str | None = None

    @property
    def training_label(self) -> str | None:
        """The class that a model may learn from it."""
        return self.correction or (self.chip.label if self.role == "support" else None)

    def for_model(self) -> Chip:
        """The chip with no label but the one that a model may see."""
        return replace(self.chip, label=self.training_label)


@dataclass(frozen=True)
class StoredClass:
    """A class. It keeps its colour for life, through renaming too."""

    name: str
    colour: str
    description: str


class Settings(BaseModel):
    """What the next run will use. None stands for the default."""

    model_config = ConfigDict(frozen=True)

    method: str = DEFAULT_METHOD
    finetune: bool = False
    backbone: str | None = None
    checkpoint: str | None = None
    device: str = "auto"
    precision: str = "auto"
    seed: int = Field(0, ge=0, le=2**31)
    rendering: RenderingOptions = RenderingOptions()


class Run(BaseModel):
    """How the present model and results came about.

    Attributes:
        id: new after every fit and refit; a key for whatever is derived from the model.
        classes: the model's classes in its order, under their present names.
        support: the id of the chip behind each row of the model's support set.
        inputs: a digest of the chips, labels and settings that went in.
    """

    model_config = ConfigDict(frozen=True)

    id: str
    settings: Settings
    classes: list[str]
    support: list[int]
    inputs: str
    notes: list[str]
    device: str
    seconds: float
