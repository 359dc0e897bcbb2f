"""Time the light Transformer's training step against a straightforward version (plain_light.py).

A step is forward, backward, AutoClip and SGD, on one thread in float32. Both versions start from
the same weights and take turns in one process, and the medians of their CPU times are compared.
Peak memory comes from a process of each one's own.
"""

import argparse
import statistics
import sys
import time
from collections.abc import Callable

import torch
from harness import measure
from plain_light import PlainAutoClip, PlainTransformer
from torch.nn.functional import cross_entropy, normalize

from recognizers.clipping import AutoClip
from recognizers.light import MODELS

WAYS = ("emdata", "baseline")
CLASSES = 10


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    names = [name for name in MODELS if "transformer" in name]
    parser.add_argument("--model", choices=names, default="light-transformer")
    parser.add_argument("--length", type=int, default=360)
    parser.add_argument("--batch-size", type=int, default=32)
    parser.add_argument("--steps", type=int, default=60)
    parser.add_argument("--run", choices=WAYS, help=argparse.SUPPRESS)
    options = parser.parse_args()
    torch.set_num_threads(1)
    if options.run:
        step = trainer(options.run, options)
        for _ in range(3):
            step()
        return
    steps = {way: trainer(way, options) for way in WAYS}
    logits = [step() for step in steps.values()]
    torch.testing.assert_close(*logits, rtol=0, atol=1e-5)
    updated = [step() for step in steps.values()]
    torch.testing.assert_close(*updated, rtol=0, atol=1e-4)
    print(f"{options.model}, batches of {options.batch_size} x {options.length}")
    print(f"the logits differ by {(updated[0] - updated[1]).abs().max():.1e} after a step")
    times: dict[str, list[float]] = {way: [] for way in WAYS}
    for _ in range(0, options.steps, 5):
        for way, step in steps.items():
            for _ in range(5):
                start = time.process_time()
                step()
                times[way].append(time.process_time() - start)
    seconds = {way: statistics.median(times[way]) for way in WAYS}
    for way in WAYS:
        peak = measure([sys.executable, *sys.argv, "--run", way]).peak_mb
        rate = options.batch_size / seconds[way]
        print(f"{way}: {1e3 * seconds[way]:.1f} ms a step, {rate:,.0f} samples/s, {peak:.0f} MB")
    print(f"{seconds['baseline'] / seconds['emdata']:.2f}x")


def trainer(way: str, options: argparse.Namespace) -> Callable[[], torch.Tensor]:
    """A function that takes one step on a fresh random batch, and returns its logits."""
    torch.manual_seed(0)
    model, shapes = MODELS[options.model], {"hrrp": (1, options.length)}
    plain = PlainTransformer(shapes, CLASSES, **model.options)
    network: torch.nn.Module = plain
    if way == "emdata":
        network = model.build(shapes, CLASSES)
        plain.copy_to(network)
    parameters = list(network.parameters())
    clipper = AutoClip(10) if way == "emdata" else PlainAutoClip(10)
    optimizer = torch.optim.SGD(parameters, 0.03, momentum=0.9, fused=True)
    random, size = torch.Generator().manual_seed(0), options.batch_size

    def step() -> torch.Tensor:
        profiles = normalize(torch.rand(size, 1, options.length, generator=random), dim=-1)
        logits = network({"hrrp": profiles})
        optimizer.zero_grad()
        cross_entropy(logits, torch.randint(CLASSES, (size,), generator=random)).backward()
        clipper.clip(parameters)
        optimizer.step()
        return logits.detach()

    return step


if __name__ == "__main__":
    main()
