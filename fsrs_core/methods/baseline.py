"""Cross-entropy alone (Tian et al. 2020): the first row of the papers' ablations."""

from dataclasses import dataclass

from torch import Tensor, nn
from torch.nn import functional as F

from fsrs_core.methods.base import HeadState
from fsrs_core.methods.prototypical import Prototypical
from fsrs_core.methods.settings import Count, Positive
from fsrs_core.methods.stages import SIMCLR, Batch, Optimiser, Shuffled, Stage, Terms
from fsrs_core.nn.classifier import Classifier
from fsrs_core.nn.prototypes import cosines


@dataclass(frozen=True)
class BaselineSettings:
    """DCN's, so that the two differ only in what DCN adds."""

    epochs: Count = 150
    batch: Count = 64
    learning_rate: Positive = 0.05
    scale: Positive = 10.0


class Baseline(Prototypical):
    """Classify the base classes, then compare with class means by cosine."""

    name = "baseline"
    settings_type = BaselineSettings
    has_checkpoint = False

    def score(self, state: HeadState, queries: Tensor) -> Tensor:
        return self.settings.scale * cosines(queries, state["prototypes"])

    def build_scaffold(self, classes: int) -> dict[str, nn.Module]:
        return {"classifier": Classifier(self.neck.width, classes)}

    def stages(self) -> list[Stage]:
        s = self.settings
        sampler, optimiser = Shuffled(s.batch, s.epochs), Optimiser("sgd", s.learning_rate)
        return [Stage("Training", self.loss, sampler, optimiser, augmentation=SIMCLR)]

    def loss(self, batch: Batch) -> Terms:
        logits = self.scaffold.classifier(self.describe(batch.maps(self.backbone)))
        return {"classes": F.cross_entropy(logits, batch.labels)}
