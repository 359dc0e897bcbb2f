"""`fit` against the same steps written out by hand."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn.functional import cross_entropy
from torch.nn.utils import parameters_to_vector as vector

from recognizers.descent import rate
from recognizers.epoch import DivergedError
from recognizers.model import Model, Settings
from recognizers.precision import without_denormals
from recognizers.training import fit
from recognizers.weights import load_weights


class Linear(nn.Module):
    def __init__(self, shapes, classes):
        super().__init__()
        self.head = nn.Linear(6, classes)

    def forward(self, inputs):
        return self.head(inputs["hrrp"].flatten(1))


class Noisy(nn.Module):
    """Has dropout, batch normalization, and weights that are not contiguous."""

    def __init__(self, shapes, classes):
        super().__init__()
        self.layers = nn.Sequential(
            nn.Conv2d(1, 3, (1, 2)),
            nn.Conv2d(3, 4, (1, 2), bias=False).to(memory_format=torch.channels_last),
            nn.BatchNorm2d(4),
            nn.Flatten(),
            nn.Dropout(0.3),
            nn.Linear(16, classes),
        )

    def forward(self, inputs):
        return self.layers(inputs["hrrp"][:, :, None])


def make(network=Linear):
    return Model("", ("hrrp",), network).build({"hrrp": (1, 6)}, 3)


def batches(count=3, seed=0):
    generator = torch.Generator().manual_seed(seed)
    x = torch.randn(count, 8, 1, 6, generator=generator)
    return [({"hrrp": one}, one[:, 0, :3].argmax(dim=1)) for one in x]


@pytest.mark.parametrize(
    ("name", "optimizer"),
    [
        ("adamw", torch.optim.AdamW),
        ("adam", torch.optim.Adam),
        ("sgd", lambda *given, **more: torch.optim.SGD(*given, momentum=0.7, **more)),
    ],
)
def test_every_setting_is_honoured(name, optimizer):
    class Penalized(Linear):
        def penalty(self):
            return 0.3 * self.head.bias.square().sum()

    settings = Settings(
        optimizer=name,
        learning_rate=0.1,
        momentum=0.7,
        weight_decay=0.2,
        warm_up=0.25,
        label_smoothing=0.1,
        clip_percentile=30,
        averaging=0.4,
        epochs=4,
    )
    network, plain, data = make(Penalized), make(Penalized), batches()
    history = fit(network, data, None, settings)

    by_hand, norms, losses, hits = optimizer(plain.parameters(), 1.0, weight_decay=0.2), [], [], []
    average = torch.zeros(21)
    for step, (inputs, labels) in enumerate(4 * data):
        logits = plain(inputs)
        loss = cross_entropy(logits, labels, label_smoothing=0.1) + plain.penalty()
        by_hand.zero_grad()
        loss.backward()
        norms.append(vector(w.grad for w in plain.parameters()).norm().item())
        nn.utils.clip_grad_norm_(plain.parameters(), np.percentile(norms, 30))
        by_hand.param_groups[0]["lr"] = (
            0.1 * min(1, (step + 1) / 3) * np.cos(np.pi * step / 24) ** 2
        )
        by_hand.step()
        average += (vector(plain.parameters()).detach() - average) / max(1, 0.4 * (step + 1))
        losses.append(loss.item())
        hits.append((logits.argmax(dim=1) == labels).float().mean().item())
    torch.testing.assert_close(vector(network.parameters()), average)
    assert history.epochs[-1].loss == pytest.approx(np.mean(losses[-3:]), rel=1e-5)
    assert history.epochs[-1].accuracy == pytest.approx(np.mean(hits[-3:]))


def test_the_stepped_rate_is_quartered_every_80_of_300_epochs():
    settings = Settings(learning_rate=64, schedule="steps")
    steps = [0, 799, 800, 1599, 1600, 2400, 2999]
    assert [rate(settings, step, 10, 300) for step in steps] == [64, 64, 16, 16, 4, 1, 1]
    assert rate(replace(settings, schedule="constant"), 2999, 10, 300) == 64


def test_epochs_and_batches_follow_the_samples_unless_they_are_set():
    found = [Settings().for_samples(n) for n in (100, 10_000, 10**6)]
    assert [(one.epochs, one.batch_size) for one in found] == [(40, 16), (15, 64), (5, 64)]
    assert Settings(epochs=7, batch_size=9).for_samples(100) == Settings(epochs=7, batch_size=9)


def test_the_hooks_are_called_in_order_and_only_training_sees_angles():
    calls = []

    class Hooked(Linear):
        def prepare(self, training):
            calls.append(("prepare", [angles[0, 0].item() for _, _, angles in training]))

        def loss(self, inputs, labels, angles):
            calls.append(("loss", angles[0, 0].item()))
            return cross_entropy(self(inputs), labels)

        def tracked(self):
            return {"calls": len(calls)}

        def solve(self, training, validation):
            calls.append(("solve", [bool(angles.isnan().all()) for _, _, angles in validation]))

    data = [(*batch, torch.full((8, 2), 10.0 * n)) for n, batch in enumerate(batches(2))]
    history = fit(make(Hooked), data, batches(1), epochs=2)
    assert calls == [("prepare", [0, 10]), *2 * [("loss", 0), ("loss", 10)], ("solve", [True])]
    assert [(e.accuracy, e.tracked) for e in history.epochs] == [
        (None, {"calls": 3}),
        (None, {"calls": 5}),
    ]
    with pytest.raises(ValueError, match=r"label_smoothing does not apply.*own `loss`"):
        fit(make(Hooked), data, None, Settings(label_smoothing=0.1), epochs=1)


def test_a_network_without_weights_is_only_solved_and_its_buffers_come_back():
    class Memory(nn.Module):
        def __init__(self):
            super().__init__()
            self.register_buffer("labels", None)
            self.register_buffer("seen", torch.empty(0))

        def solve(self, training, validation):
            assert validation is None
            self.labels = torch.cat([labels for _, labels, _ in training])
            self.seen = self.labels > 0

    solved, fresh = Memory(), Memory()
    history = fit(solved, batches(), [], None)
    load_weights(fresh, solved.state_dict())
    assert (history.epochs, history.kept, len(fresh.labels)) == ((), None, 24)
    torch.testing.assert_close(fresh.state_dict(), solved.state_dict())


@pytest.mark.parametrize(("keep", "kept"), [("best", 1), ("last", 4)])
def test_patience_runs_out(keep, kept):
    network, data = make(), batches()
    never_right = [(inputs, network(inputs).argmin(dim=1)) for inputs, _ in data]
    confirming = [(inputs, network(inputs).argmax(dim=1)) for inputs, _ in data]
    settings = Settings(optimizer="sgd", epochs=50, patience=3, keep=keep)
    history = fit(network, confirming, never_right, settings)
    assert (len(history.epochs), history.kept) == (4, kept)
    assert len(fit(network, data, None, replace(settings, epochs=6)).epochs) == 6


@pytest.mark.parametrize("optimizer", ["adamw", "sgd"])
def test_resuming_from_any_epoch_changes_nothing(optimizer):
    settings = Settings(optimizer, 0.3, clip_percentile=50, averaging=0.5, epochs=9, patience=3)
    data, held, states = batches(), [(x, (y + 1) % 3) for x, y in batches(1, seed=1)], []
    whole = make(Noisy)
    history = fit(whole, data, held, settings, seed=4, after_epoch=states.append)
    assert history.kept < len(history.epochs) < 9
    for state in states[:-1]:
        network, later = make(Noisy), []
        again = fit(network, data, held, settings, seed=4, resume=state, after_epoch=later.append)
        assert (again.epochs, again.kept) == (history.epochs, history.kept)
        assert again.cpu_seconds >= state.history.cpu_seconds
        torch.testing.assert_close(later[-1].tensors, states[-1].tensors, rtol=0, atol=0)
        torch.testing.assert_close(network.state_dict(), whole.state_dict(), rtol=0, atol=0)


def test_only_the_training_steps_are_in_bfloat16():
    network, seen = make(), set()
    network.head.register_forward_hook(lambda layer, _, y: seen.add((layer.training, y.dtype)))
    fit(network, batches(), batches(1), epochs=1, bfloat16=True)
    assert seen == {(True, torch.bfloat16), (False, torch.float32)}
    assert network.head.weight.dtype == torch.float32


@pytest.mark.parametrize("fault", ["loss", "last gradient"])
def test_what_is_not_finite_is_an_error(fault):
    class Faulty(Linear):
        def penalty(self):
            zero = 0 * self.head.bias.sum()
            return zero.log() if fault == "loss" else zero.sqrt()

    with pytest.raises(DivergedError, match="diverged in epoch 1"):
        fit(make(Faulty), batches(1), None, epochs=1)


def test_denormals_are_flushed_in_every_thread_and_only_meanwhile():
    small, threads = torch.full((1 << 17,), 1e-30), torch.get_num_threads()
    torch.set_num_threads(2)
    try:
        assert (small * 1e-10).all()
        with without_denormals():
            flushed = small * 1e-10
        assert not flushed.any()
        assert (small * 1e-10).all()
    finally:
        torch.set_num_threads(threads)
