"""Learning from an earlier generation of the same network."""

from torch import Tensor
from torch.nn import functional as F


def distillation(student: Tensor, teacher: Tensor, temperature: float) -> Tensor:
    """KL(teacher, student) of (chips, classes) logits, softened and scaled as in Hinton et al."""
    own, taught = ((x / temperature).log_softmax(-1) for x in (student, teacher.detach()))
    return temperature**2 * F.kl_div(own, taught, reduction="batchmean", log_target=True)
