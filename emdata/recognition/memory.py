"""Refusing a training that the machine's memory cannot hold."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn

from emdata.batching.samples import Samples
from emdata.errors import EmdataError
from emdata.recognition.plan import Plan
from recognizers.models import MODELS

_SMALL_BATCH_BYTES = 2 << 20  # of inputs. Below it, a step is not worth measuring.
_REMEDY = "Give a smaller --batch-size, a smaller model, or data with fewer frequencies or cells."


def check_step(network: nn.Module, plan: Plan, training: Samples) -> None:
    """Refuse a batch that cannot fit. The system would end such a process without a word."""
    batch = min(len(training), (plan.settings and plan.settings.batch_size) or 0)
    on_cpu, bundled = plan.device.type == "cpu", plan.name in MODELS
    if not (on_cpu and bundled) or batch * training.sample_bytes < _SMALL_BATCH_BYTES:
        return
    from distributed.system import memory_limit

    needed = batch * _kept_bytes(network, training) / (2 if plan.precision == "bfloat16" else 1)
    if needed > memory_limit():
        raise EmdataError(
            f"A batch of {batch:,} samples needs over {needed / 1e9:,.1f} GB in {plan.name}, and "
            f"this machine has {memory_limit() / 1e9:,.1f} GB. {_REMEDY}"
        )


def _kept_bytes(network: nn.Module, training: Samples) -> int:
    """What the forward pass of one sample keeps for the backward pass."""
    kept: dict[int, int] = {}

    def count(tensor: Tensor) -> Tensor:
        kept[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage().nbytes()
        return tensor.detach()

    totals = []
    for samples in (1, 2):  # The difference leaves out the weights.
        kept.clear()
        with torch.autograd.graph.saved_tensors_hooks(count, lambda tensor: tensor):
            network.eval()({n: torch.ones(samples, *shape) for n, shape in training.shapes.items()})
        totals.append(sum(kept.values()))
    return totals[1] - totals[0]


@contextmanager
def within_memory(plan: Plan) -> Iterator[None]:
    """Turn a failed allocation, on a GPU or under a cap on memory, into advice."""
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        exhausted = isinstance(error, MemoryError | torch.OutOfMemoryError)
        if not exhausted and "DefaultCPUAllocator" not in str(error):
            raise
        raise EmdataError(f"{plan.name} ran out of memory on {plan.device}. {_REMEDY}") from None
