"""Fitting a network. Only the validation batches choose which epoch's weights are kept."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace

import torch
from torch import Tensor, nn

from recognizers.descent import Descent
from recognizers.epoch import (
    DivergedError,
    Epoch,
    check_finite,
    renormalize,
    scores_of,
    train_epoch,
)
from recognizers.inference import Advance, Batches, WithAngles, device_of, infer
from recognizers.model import Settings
from recognizers.precision import without_denormals
from recognizers.weights import Tensors, copied, load_weights, prefixed, under

_PLAIN = Settings()


@dataclass(frozen=True)
class History:
    """Every epoch, the number of the one whose weights were kept, and the time taken."""

    epochs: tuple[Epoch, ...] = ()
    kept: int | None = None
    seconds: float = 0.0
    cpu_seconds: float = 0.0


@dataclass(frozen=True, eq=False)
class State:
    """A training between two epochs: all that it takes to go on as if it had never stopped."""

    history: History
    tensors: Mapping[str, Tensor]


def fit(
    network: nn.Module,
    training: Batches,
    validation: Batches | None,
    settings: Settings | None = _PLAIN,
    *,
    epochs: int | None = None,
    seed: int = 0,
    bfloat16: bool = False,
    advance: Advance = lambda _: None,
    resume: State | None = None,
    after_epoch: Callable[[State], None] | None = None,
) -> History:
    """Train `network` where it is: `prepare`, the epochs, and then `solve`.

    Parameters
    ----------
    training, validation
        If `training` has `set_epoch`, that is told each epoch's number, counted from 0. Without
        `validation`, the last epoch's weights are kept.
    settings, epochs
        `settings` is None if there are no epochs. `epochs` replaces their number.
    seed
        Drives the network's own randomness.
    bfloat16
        Take the training steps in mixed precision. Weights and validation stay float32.
    resume, after_epoch
        `after_epoch` is given each epoch's state, and `resume` goes on from one of those.
    """
    device = device_of(network)
    batches = WithAngles(training)
    held_out = WithAngles(validation) if validation is not None and len(validation) else None
    weights: list[Tensor] = [weight for weight in network.parameters() if weight.requires_grad]
    run = None
    if settings is not None and weights:
        if not (epochs := settings.epochs if epochs is None else epochs):
            raise ValueError("Training needs at least one epoch. See `Settings.for_samples`.")
        if settings.label_smoothing and hasattr(network, "loss"):
            raise ValueError("label_smoothing does not apply to a network with its own `loss`.")
        descent = Descent(weights, settings, len(batches), epochs)
        run = _Epochs(network, batches, held_out, settings, descent, epochs, bfloat16, advance)

    history = resume.history if resume else History()
    clock = _Clock(history)
    with _seeded(seed, device):
        _call_on_cpu(network, "prepare", batches.at(0))
        if run is not None:
            if resume:
                run.restore(resume)
            with without_denormals():
                while not run.finished():
                    run.one_more()
                    if after_epoch:
                        after_epoch(State(clock.stamp(run.history()), run.tensors()))
            history = run.history()
            load_weights(network, run.kept_weights)
        _call_on_cpu(network, "solve", batches.at(len(history.epochs)), held_out)
    network.zero_grad()
    network.eval()
    return clock.stamp(history)


@dataclass(eq=False)
class _Epochs:
    """The epochs so far, and the weights that the training would end with."""

    network: nn.Module
    training: WithAngles
    validation: Batches | None
    settings: Settings
    descent: Descent
    most: int
    bfloat16: bool
    advance: Advance

    def __post_init__(self) -> None:
        self.done: list[Epoch] = []
        self.best = self.kept = 0
        self.kept_weights: Tensors = {}

    def finished(self) -> bool:
        waited, patience = len(self.done) - self.best, self.settings.patience
        return len(self.done) >= self.most or (patience is not None and waited >= patience)

    def one_more(self) -> None:
        network, held_out, number = self.network, self.validation, len(self.done) + 1
        try:
            trained = train_epoch(
                network,
                self.training.at(number - 1),
                self.descent,
                (number - 1) * len(self.training),
                label_smoothing=self.settings.label_smoothing,
                bfloat16=self.bfloat16,
                advance=self.advance,
            )
            with self.descent.averaged():
                renormalize(network, trained.first_inputs)
                with torch.no_grad():
                    check_finite(
                        "A weight", sum(float(w.abs().sum()) for w in network.parameters())
                    )
                    scores = scores_of(*infer(network, held_out)) if held_out else (None, None)
                    values: Mapping[str, float] = getattr(network, "tracked", dict)()
                    tracked = {name: float(value) for name, value in values.items()}
                check_finite("A tracked value", sum(tracked.values()))
                loss, accuracy = scores
                self._add(Epoch(number, trained.loss, loss, accuracy, trained.accuracy, tracked))
        except DivergedError as error:
            raise DivergedError(f"Training diverged in epoch {number}. {error}") from None

    def _add(self, epoch: Epoch) -> None:
        self.done.append(epoch)
        if not self.best or self.validation is None or epoch.merit > self.done[self.best - 1].merit:
            self.best = epoch.number
        if self.best == epoch.number or self.settings.keep == "last":
            self.kept, self.kept_weights = epoch.number, copied(self.network.state_dict())

    def history(self) -> History:
        return History(tuple(self.done), self.kept)

    def tensors(self) -> Tensors:
        own = {"best": torch.tensor(self.best), "random/cpu": torch.get_rng_state()}
        if (device := device_of(self.network)).type != "cpu":
            own[f"random/{device.type}"] = torch.get_device_module(device).get_rng_state(device)
        own |= prefixed("network", self.network.state_dict())
        own |= prefixed("descent", self.descent.state())
        return copied(own) | prefixed("kept", self.kept_weights)

    def restore(self, state: State) -> None:
        tensors, device = state.tensors, device_of(self.network)
        self.done, self.kept = list(state.history.epochs), state.history.kept or 0
        self.best, self.kept_weights = int(tensors["best"]), under("kept", tensors)
        load_weights(self.network, under("network", tensors))
        self.descent.restore(under("descent", tensors))
        torch.set_rng_state(tensors["random/cpu"])
        if device.type != "cpu" and (random := tensors.get(f"random/{device.type}")) is not None:
            torch.get_device_module(device).set_rng_state(random, device)
        self.advance(len(self.done) * len(self.training))


class _Clock:
    """Goes on from the times in a history."""

    def __init__(self, history: History) -> None:
        self._wall = time.perf_counter() - history.seconds
        self._cpu = time.process_time() - history.cpu_seconds

    def stamp(self, history: History) -> History:
        wall, cpu = time.perf_counter() - self._wall, time.process_time() - self._cpu
        return replace(history, seconds=wall, cpu_seconds=cpu)


@contextmanager
def _seeded(seed: int, device: torch.device) -> Iterator[None]:
    """Repeatable work, which leaves the caller's generators as they were."""
    with (
        torch.random.fork_rng(devices=range(torch.cuda.device_count() * (device.type == "cuda"))),
        torch.backends.cudnn.flags(enabled=True, deterministic=True),
    ):
        torch.manual_seed(seed)
        yield


def _call_on_cpu(network: nn.Module, hook: str, *batches: Batches | None) -> None:
    if (call := getattr(network, hook, None)) is not None:
        device = device_of(network)
        network.cpu().eval()
        with torch.no_grad():
            call(*batches)
        network.to(device)
