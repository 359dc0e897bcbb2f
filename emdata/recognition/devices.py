"""`--device` and `--precision`."""

import re

import torch

from emdata.errors import EmdataError
from emdata.options import choice
from recognizers.inference import best_device
from recognizers.precision import native_bfloat16


def find_device(name: str) -> torch.device:
    """The device of that name, if this machine has it. "auto" is a GPU if there is one."""
    name = str(name).lower()
    if not re.fullmatch(r"auto|cpu|mps|cuda(:\d+)?", name):
        raise EmdataError(f"--device must be auto, cpu, cuda, cuda:N or mps, not {name!r}.")
    if name == "auto":
        return best_device()
    present = ["cpu", *(f"cuda:{number}" for number in range(torch.cuda.device_count()))]
    present += ["mps"] * torch.backends.mps.is_available()
    if name not in present and f"{name}:0" not in present:
        raise EmdataError(
            f"PyTorch {torch.__version__} finds no {name} here. Give --device one of "
            f"{', '.join(present)}."
        )
    return torch.device(name)


def find_precision(name: str, device: torch.device, pays: bool) -> str:
    """Either "float32" or "bfloat16". "auto" is the second where it `pays` and is native."""
    name = choice("precision", name, ("auto", "float32", "bfloat16"))
    if name == "auto":
        return "bfloat16" if pays and native_bfloat16(device) else "float32"
    if name == "bfloat16" and not native_bfloat16(device):
        raise EmdataError(
            f"This {device.type} has no native bfloat16, so training in it would be slower. Use "
            "--precision float32."
        )
    return name
