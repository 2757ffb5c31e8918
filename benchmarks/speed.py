"""Every speed and memory benchmark, one after another. Run it on a quiet machine.

With a GPU, it runs the CUDA tests first, and adds the rate from decoded pixels.
"""

import os
import subprocess
import sys

import torch

from benchmarks.timing import fastest
from fsrs_core.inference.hardware import pick_device, pick_precision
from fsrs_core.inference.runtime import Runtime
from fsrs_core.training.checkpoints import load_recipe

ONE_KIND = ("--kind", "256 px JPEG")
RUNS = (
    ("classify_speed", "compare", "--chips", "100", *ONE_KIND),
    ("classify_speed", "compare"),
    ("classify_speed", "compare", "--chips", "5000", *ONE_KIND),
    ("head_speed",),
    ("app_speed",),
    ("inspect_speed",),
    ("big_drop",),
    ("map_scale",),
    ("training_speed",),
    ("cluster_speed",),
)


def from_decoded_pixels(device: torch.device) -> None:
    runtime = Runtime(load_recipe().recipe, device, pick_precision("auto", device))
    images = torch.randint(256, (1024, 3, 224, 224), dtype=torch.uint8)
    print(f"{len(images) / fastest(lambda: runtime(images), 5):,.0f} chips/s from decoded pixels")


def run(module: str, *arguments: str, **environment: str) -> None:
    command = [sys.executable, "-m", module, *arguments]
    subprocess.run(command, check=True, env=os.environ | environment)


if __name__ == "__main__":
    if pick_device().type == "cuda":
        run("pytest", "-m", "cuda")
        from_decoded_pixels(pick_device())
    for name, *arguments in RUNS:
        run(f"benchmarks.{name}", *arguments)
    print("\nWith bf16 and AVX-512 off:", flush=True)
    run("benchmarks.classify_speed", "compare", *ONE_KIND, ONEDNN_MAX_CPU_ISA="AVX2")
