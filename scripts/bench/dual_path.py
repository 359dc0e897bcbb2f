"""Time a training step of `dual-path` against the same network in PyTorch's standard layers."""

import argparse
import statistics
import sys
import time
from collections.abc import Callable

import plain_dual_path
import torch
from harness import Measurement, compare, measure
from torch.nn import functional

from recognizers.dual_path import MODELS

CLASSES = 6


def stepper(name: str, batch: int, length: int, bfloat16: bool) -> Callable[[], torch.Tensor]:
    """Takes one step of Adam and returns the logits. Both networks start from the same weights."""
    shapes = {"hrrp": (1, length), "rcs": (1, length), "features": (1, 16)}
    network = MODELS["dual-path"].build(shapes, CLASSES)
    if name == "plain":
        weights, network = network.state_dict(), plain_dual_path.DualPath(shapes, CLASSES)
        network.load_state_dict(weights)
    torch.manual_seed(0)
    inputs = {key: torch.randn(batch, *shape) for key, shape in shapes.items()}
    inputs["hrrp"] = functional.normalize(inputs["hrrp"].abs(), dim=-1)
    labels = torch.arange(batch) % CLASSES
    optimizer = torch.optim.Adam(network.parameters(), 1e-3, fused=True)

    def step() -> torch.Tensor:
        torch.manual_seed(0)
        with torch.autocast("cpu", torch.bfloat16, enabled=bfloat16):
            logits = network(inputs).float()
        optimizer.zero_grad()
        (functional.cross_entropy(logits, labels) + network.penalty()).backward()
        optimizer.step()
        return logits.detach()

    return step


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--batch", type=int, default=64)
    parser.add_argument("--length", type=int, default=601)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--steps", type=int, default=10)
    parser.add_argument("--bfloat16", action="store_true", help="both run in mixed precision")
    parser.add_argument("--alone", choices=("ours", "plain"), help="two steps, to measure memory")
    options = parser.parse_args()
    torch.set_num_threads(options.threads)
    work = options.batch, options.length, options.bfloat16
    if options.alone:
        step = stepper(options.alone, *work)
        step(), step()
        return

    steps = {name: stepper(name, *work) for name in ("ours", "plain")}
    logits = [step() for step in steps.values()]
    torch.testing.assert_close(*logits, rtol=0, atol=0.02 if options.bfloat16 else 1e-5)
    clock = time.process_time if options.threads == 1 else time.perf_counter
    seconds: dict[str, list[float]] = {name: [] for name in steps}
    for _ in range(options.steps + 1):
        for name, step in steps.items():
            start = clock()
            step()
            seconds[name].append(clock() - start)
    ours, baseline = (
        Measurement(
            statistics.median(times[1:]),
            measure([sys.executable, *sys.argv, "--alone", name]).peak_mb,
        )
        for name, times in seconds.items()
    )
    kind = "bfloat16" if options.bfloat16 else "float32"
    compare(f"dual-path step, {options.batch} x {options.length}, {kind}", ours, baseline)
    rates = (round(options.batch / run.seconds) for run in (ours, baseline))
    print("samples a second: {} against {}".format(*rates))


if __name__ == "__main__":
    main()
