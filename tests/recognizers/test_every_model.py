"""What must hold for each bundled model, at its default size, on short profiles."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.nn.functional import cross_entropy, normalize

import emdata
from emdata.recognition.checkpoint import load
from recognizers.inference import infer
from recognizers.models import MODELS
from recognizers.training import fit
from tests.recognition.ships import fleet, sweeps

LENGTH = 80
LEARNED = [name for name, model in MODELS.items() if model.settings]
every_model = pytest.mark.parametrize("name", MODELS)


def shapes_for(name, channels=1, length=LENGTH):
    return {key: (channels, 16 if key == "features" else length) for key in MODELS[name].inputs}


def batch(shapes, samples, classes=2, seed=0):
    """Inputs scaled as the loader's are, with labels and angles that say nothing about them."""
    generator = torch.Generator().manual_seed(seed)
    inputs = {k: torch.randn(samples, *shape, generator=generator) for k, shape in shapes.items()}
    if "hrrp" in inputs:
        inputs["hrrp"] = normalize(inputs["hrrp"].exp(), dim=-1)
    labels = torch.randperm(samples, generator=generator) % classes
    return inputs, labels, 180 * torch.rand(samples, 2, generator=generator)


def trained(name, shapes, training, validation=None, classes=2, **changes):
    model = MODELS[name]
    network = model.build(shapes, classes)
    settings = model.settings and replace(model.settings, **changes)
    fit(network, [training], validation and [validation], settings)
    return network


@pytest.mark.parametrize("name", LEARNED)
def test_every_parameter_gets_a_gradient(name):
    # After a step, since a layer that starts at zero hides those before it.
    shapes = shapes_for(name)
    inputs, labels, angles = data = batch(shapes, 6, classes=3)
    network = trained(name, shapes, data, classes=3, epochs=1).train()
    with torch.random.fork_rng():
        torch.manual_seed(0)
        own = getattr(network, "loss", None)
        (own(inputs, labels, angles) if own else cross_entropy(network(inputs), labels)).backward()
    idle = [
        key
        for key, weights in network.named_parameters()
        if weights.requires_grad and (weights.grad is None or not weights.grad.any())
    ]
    assert not idle


@every_model
def test_shuffled_labels_are_learned_by_heart_and_do_not_carry_over(name):
    """The samples are of two plain kinds, and the labels cut evenly across those."""
    shapes = shapes_for(name)

    def with_classes(samples, seed):
        inputs, labels, angles = batch(shapes, samples, seed=seed)
        truth = torch.arange(samples) % 2
        for key, values in inputs.items():
            values[:, :, 5] += truth[:, None] * (0.5 if key == "hrrp" else 3)
        if "hrrp" in inputs:
            inputs["hrrp"] = normalize(inputs["hrrp"], dim=-1)
        return inputs, labels, angles

    inputs, _, angles = with_classes(8, seed=0)
    training = inputs, torch.arange(8) // 2 % 2, angles
    # A solved model chooses its own regularization, so it is told to choose on these samples.
    validation = None if name in LEARNED else training
    for epochs in (15, 60, 240):
        network = trained(name, shapes, training, validation, epochs=epochs, schedule="constant")
        logits, labels = infer(network, [training])
        if torch.equal(logits.argmax(dim=1), labels):
            break
    assert logits.argmax(dim=1).tolist() == labels.tolist()
    logits, _ = infer(network, [with_classes(200, seed=1)])
    assert abs((logits.argmax(dim=1) == torch.arange(200) % 2).float().mean() - 0.5) < 0.2


@every_model
@pytest.mark.parametrize(("channels", "length"), [(1, 1), (2, 5), (4, 101)])
def test_any_length_and_stack(name, channels, length):
    shapes = shapes_for(name, channels, length)
    inputs, _, _ = data = batch(shapes, 6, classes=3)
    network = trained(name, shapes, data, classes=3, epochs=1)
    with torch.no_grad():
        logits, alone = network(inputs), network({k: x[:1] for k, x in inputs.items()})
    assert logits.shape == (6, 3)
    assert logits.isfinite().all()
    torch.testing.assert_close(alone.softmax(1), logits[:1].softmax(1), atol=1e-3, rtol=0)


@pytest.fixture(scope="module")
def cube():
    ships = fleet(sweeps(ships=2, channels=1, angles=12), phi=np.arange(12.0))
    return emdata.split(emdata.derive(ships), by="look", validation=0.2).compute()


@every_model
def test_a_checkpoint_gives_the_same_logits(name, cube, tmp_path):
    run = emdata.train(cube, model=name, epochs=1, out=tmp_path / "run")
    loaded, data = load(run.path), [batch(run.checkpoint.shapes, 5)]
    assert torch.equal(infer(loaded.network, data)[0], infer(run.checkpoint.network.cpu(), data)[0])
    assert (loaded.model, loaded.training) == (name, run.checkpoint.training)
    assert loaded.training["flops"] > 0
