"""Joining a Ray cluster, or starting one that stays on this machine."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from importlib.util import find_spec
from unittest.mock import patch

from fsrs_core.errors import FsrsError
from fsrs_core.progress import report

LOCAL = "local"
_LOOPBACK = ("127.0.0.1:", "localhost:", "[::1]:")


@contextmanager
def connected(address: str) -> Iterator[None]:
    """Ray is ready inside the block. `address` is a cluster's, `auto` or `LOCAL`."""
    if not find_spec("ray"):
        raise FsrsError("Ray is not installed. In the project's folder, run: pip install '.[ray]'")
    if "://" in address:
        raise FsrsError(
            f"Ray Data can't run through {address}. Run this on a node of the cluster, with "
            "--ray auto or --ray HOST:PORT."
        )
    report("Starting Ray", 0, 0)
    # At its "error" level, Ray's core warns on the terminal of how Ray Data itself uses it.
    log_level = os.environ.get("RAY_BACKEND_LOG_LEVEL", "fatal")
    settings = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_BACKEND_LOG_LEVEL": log_level}
    is_here = address == LOCAL or address.startswith(_LOOPBACK)
    with patch.dict(os.environ, settings), _on_loopback() if is_here else nullcontext():
        import ray

        try:
            _start_alone() if address == LOCAL else _join(address)
            yield
        finally:
            ray.shutdown()


@contextmanager
def _on_loopback() -> Iterator[None]:
    """Ray's default on Windows and macOS. On Linux it would take the machine's outward address."""
    from ray._private import ray_constants

    with (
        patch.dict(os.environ, {ray_constants.ENABLE_RAY_CLUSTERS_ENV_VAR: "0"}),
        patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False),
    ):
        yield


def _start_alone() -> None:
    import ray
    import torch
    from ray._private import accelerators, node

    # Stating the accelerators saves Ray from asking a cloud's metadata service about them.
    absent = dict.fromkeys(accelerators.get_all_accelerator_resource_names() - {"GPU"}, 0.0)
    # The API server asks those services even with the dashboard and usage statistics off, and no
    # setting stops it. Ray Data doesn't need it.
    with patch.object(node.Node, "start_api_server"):
        ray.init(
            LOCAL,
            num_gpus=torch.cuda.device_count(),
            resources=absent,
            include_dashboard=False,
            logging_level=logging.ERROR,
            log_to_driver=False,
        )


def _join(address: str) -> None:
    import ray

    try:
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (ConnectionError, ValueError, RuntimeError, ray.exceptions.RayError) as error:
        raise FsrsError(f"Can't join the Ray cluster at {address}: {error}") from error
