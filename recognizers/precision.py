"""Floating-point modes: mixed precision, and numbers too small to be quick."""

import ctypes
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import torch

_OMP_PAUSE_SOFT = 1


def native_bfloat16(device: torch.device) -> bool:
    """Whether `device` computes in bfloat16 itself. Emulating it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device)[0] >= 8
    native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return native and torch.ops.mkldnn._is_mkldnn_bf16_supported()  # its settings can forbid it


@contextmanager
def without_denormals() -> Iterator[None]:
    """Treat numbers under 10⁻³⁸ as zero, in all of PyTorch's threads.

    The optimizer's moments for a dead unit sink to them, and many CPUs then take a hundred times
    as long over each operation.
    """
    before = not (torch.tensor(1e-30) * 1e-10).item()
    _flush(True)
    try:
        yield
    finally:
        _flush(before)


def _flush(mode: bool) -> None:
    torch.set_flush_denormal(mode)
    # GNU OpenMP's threads take the mode only when they start, so they are made to start again.
    # The runtimes of other systems pass it on by themselves.
    if sys.platform == "linux":
        pause = getattr(ctypes.CDLL(torch._C.__file__), "omp_pause_resource_all", None)
        if pause is not None:
            pause(_OMP_PAUSE_SOFT)
