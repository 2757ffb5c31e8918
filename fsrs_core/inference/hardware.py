"""Which device to use, and in which number format."""

import torch

from fsrs_core.errors import ModelError

PRECISIONS = ("auto", "fp32", "bf16", "int8")


def pick_device(name: str | torch.device = "auto") -> torch.device:
    """CUDA, else Apple's MPS, else the CPU; or the named one, if this machine has it."""
    counts = {
        "cuda": torch.cuda.device_count() if torch.cuda.is_available() else 0,
        "mps": int(torch.backends.mps.is_available()),
        "cpu": 1,
    }
    present = [kind for kind, count in counts.items() if count]
    kind, _, index = str(present[0] if name == "auto" else name).partition(":")
    if kind not in present or (index and not (index.isdecimal() and int(index) < counts[kind])):
        raise ModelError(f"This machine has no device {name}. It has: {', '.join(present)}.")
    return torch.device(kind, int(index)) if index and kind == "cuda" else torch.device(kind)


def has_bf16(device: torch.device) -> bool:
    """Whether bf16 is native. Emulated, it is slower than fp32."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device)[0] >= 8
    return (
        device.type == "cpu"
        and torch.cpu._is_avx512_bf16_supported()
        and torch.ops.mkldnn._is_mkldnn_bf16_supported()
    )


def is_x86(device: torch.device) -> bool:
    """Whether it is a CPU with AVX2 or later, where int8 and packed weights are faster."""
    has_avx = torch.backends.cpu.get_cpu_capability().startswith("AVX")
    return device.type == "cpu" and has_avx and torch.backends.mkldnn.is_available()


def pick_precision(name: str, device: torch.device) -> str:
    """Settle `auto`, and int8 where it is no use: bf16 where the hardware has it, else fp32."""
    if name not in PRECISIONS:
        raise ModelError(f"There is no precision {name}. Choose one of: {', '.join(PRECISIONS)}.")
    if name == "auto" or (name == "int8" and not is_x86(device)):
        return "bf16" if has_bf16(device) else "fp32"
    return name


def autocast(device: torch.device) -> torch.autocast:
    """Mixed precision where it is faster."""
    return torch.autocast(device.type, torch.bfloat16, enabled=has_bf16(device))
