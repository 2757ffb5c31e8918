"""Class activation maps of a score that draws on several layers.

A head may read any layer's map directly, and the backbone's pooled vector besides. Each such route
gets a map of its own, and the maps are added in the units of the score, so every route counts once
and by as much as it matters. grad-cam supplies each kind's channel weights.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter
from torch import Tensor, nn

Heat = NDArray[np.float32]
"""(rows, columns) in [0, 1], relative to the rest of the chip. All zero where nothing differs."""

# Finer than this, shallow layers show speckle and not places.
_FINEST_GRID = 16
# In cells. A ViT gathers an object's evidence in one or two of its tokens.
SMOOTHING = 0.6


class Route(NamedTuple):
    """One way in which a layer reaches the score.

    Attributes:
        activation, gradient: (channels, height, width).
        attended: whether it passes through later blocks' attention into a class token.
    """

    activation: Tensor
    gradient: Tensor
    attended: bool = False


def class_activation(routes: Sequence[Route], kind: str) -> Heat:
    """Where the score's evidence lies. `routes` go from shallow to deep."""
    routes = [route for route in routes if _varies(route.activation)]
    if not routes:
        return np.zeros((1, 1), np.float32)
    if kind == "cam":
        # Classic CAM is the head's own weights on the maps that it averages. A head that reads
        # nothing but a class token has none, and the gradient has to stand in for them.
        routes = [route for route in routes if not route.attended] or routes
    side = min(_FINEST_GRID, max(route.activation.shape[-1] for route in routes))
    grid = (
        _first_component(routes, side) if kind == "eigen-cam" else _sum_of_maps(routes, kind, side)
    )
    smooth = gaussian_filter(grid.numpy(), SMOOTHING)
    return (smooth - smooth.min()) / max(np.ptp(smooth), np.float32(1e-20))


def _varies(activation: Tensor) -> bool:
    """By more than rounding, which stretching to [0, 1] would pass off as evidence."""
    return bool((activation - activation[:, :1, :1]).abs().max() > 1e-5 * activation.abs().max())


def _sum_of_maps(routes: Sequence[Route], kind: str, side: int) -> Tensor:
    total = torch.zeros(side, side)
    for route in routes:
        cells = route.activation[0].numel()
        evidence = _resampled(_library_map("grad-cam", route) * cells, side)
        if kind in ("grad-cam++", "xgrad-cam"):
            # Their scales are arbitrary, so each takes that of the route's evidence.
            shape = _resampled(_library_map(kind, _non_negative(route)), side)
            evidence = shape * evidence.std(correction=0) / (shape.std(correction=0) + 1e-20)
        total += evidence - evidence.mean()
    return total


def _first_component(routes: Sequence[Route], side: int) -> Tensor:
    """Eigen-CAM of the deepest route, turned to agree with Grad-CAM, as its sign is arbitrary."""
    route = routes[-1]
    if route.activation.min() < 0:
        route = route._replace(activation=level_positions(route.activation))
    component = _resampled(_library_map("eigen-cam", route), side)
    agreement = (component * _sum_of_maps(routes, "grad-cam", side)).sum()
    return -component if agreement < 0 else component


def level_positions(activation: Tensor) -> Tensor:
    """Give each position unit length. ViTs keep notes in a few huge tokens that drown the rest."""
    return nn.functional.normalize(activation, dim=0)


def _non_negative(route: Route) -> Route:
    """The same route as if through a ReLU, which Grad-CAM++ and XGrad-CAM take for granted.

    A signed channel is turned so that more of it raises the score, and shifted to start at zero.
    Neither changes the network's function.
    """
    if route.activation.min() >= 0:
        return route
    sign = route.gradient.mean((1, 2), keepdim=True).sign()
    turned = route.activation * sign
    return Route(turned - turned.amin((1, 2), keepdim=True), route.gradient * sign)


def _library_map(kind: str, route: Route) -> Tensor:
    import pytorch_grad_cam as library

    algorithm = {
        "grad-cam": library.GradCAM,
        "grad-cam++": library.GradCAMPlusPlus,
        "xgrad-cam": library.XGradCAM,
        "eigen-cam": library.EigenCAM,
    }[kind]
    # Given no layers it sets no hooks, so one pass through the network serves every kind.
    formula = algorithm(nn.LayerNorm(1), target_layers=[])
    activation, gradient = route.activation[None].numpy(), route.gradient[None].numpy()
    with np.errstate(all="ignore"):
        image = formula.get_cam_image(None, None, None, activation, gradient, False)
    return torch.from_numpy(image[0]).float().nan_to_num(0, 0, 0)


def _resampled(grid: Tensor, side: int) -> Tensor:
    resize = nn.functional.interpolate
    return resize(grid[None, None], (side, side), mode="bilinear", antialias=True)[0, 0]
