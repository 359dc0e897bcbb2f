"""Time training epochs: the loader's share, and what bfloat16 gains over float32.

Each model runs in its own process, on one thread and random sweeps of its paper's length. Times
are CPU seconds. A first epoch, which compiles and warms up, is left out.
"""

import argparse
import json
import sys
import time
from collections.abc import Iterator
from typing import Any

from harness import measure, random_cube


class Timed:
    """Batches that add up the time that it takes to make them."""

    def __init__(self, batches: Any) -> None:
        self.batches, self.seconds = batches, 0.0

    def __len__(self) -> int:
        return len(self.batches)

    def __iter__(self) -> Iterator[Any]:
        start = time.process_time()
        for batch in self.batches:
            self.seconds += time.process_time() - start
            yield batch
            start = time.process_time()


def main() -> None:
    from recognizers.models import DEFAULT_MODEL

    usual = [*dict.fromkeys([DEFAULT_MODEL, "resnet", "light-transformer", "dual-path"])]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=usual)
    parser.add_argument("--samples", type=int, default=4096)
    parser.add_argument("--run", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.run:
        print(json.dumps(run(options.models[0], options.samples)))
        return
    for name in options.models:
        process = measure([sys.executable, __file__, name, "--samples", options.samples, "--run"])
        times = json.loads(process.output)
        parts = [
            f"{precision} {options.samples / epoch:,.0f} samples/s, loader {loader / epoch:.2%}"
            for precision, (epoch, loader) in times.items()
        ]
        if "bfloat16" in times:
            parts.append(f"{times['float32'][0] / times['bfloat16'][0]:.2f}x")
        print(f"{name}: {'; '.join(parts)}; {process.peak_mb:.0f} MB")


def run(name: str, samples: int) -> dict[str, tuple[float, float]]:
    """For each precision, the seconds of an epoch, and the loader's among them."""
    import torch

    from emdata.torch import Dataset, Loader
    from recognizers.models import MODELS
    from recognizers.precision import native_bfloat16
    from recognizers.training import fit

    torch.set_num_threads(1)
    model = MODELS[name]
    length = 360 if model.inputs == ("hrrp",) and not name.startswith("dual-path") else 601
    data = Dataset(random_cube((8, 1, samples // 8, length)), inputs=model.inputs)
    settings = model.settings.for_samples(10_000)

    def timed(bfloat16: bool) -> tuple[float, float]:
        options = {"batch_size": settings.batch_size, "shuffle": True, "angles": True}
        batches, marks = Timed(Loader(data.samples, data.classes, **options)), []
        fit(
            model.build(data.samples.shapes, len(data.classes)),
            batches,
            None,
            settings,
            epochs=2,
            bfloat16=bfloat16,
            after_epoch=lambda state: marks.append((state.history.cpu_seconds, batches.seconds)),
        )
        return marks[1][0] - marks[0][0], marks[1][1] - marks[0][1]

    precisions = ["float32", *["bfloat16"] * native_bfloat16(torch.device("cpu"))]
    return {precision: timed(precision == "bfloat16") for precision in precisions}


if __name__ == "__main__":
    main()
