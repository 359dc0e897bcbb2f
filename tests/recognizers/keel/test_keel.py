import numpy as np
import pytest
import torch

import emdata
from recognizers.models import MODELS
from recognizers.weights import load_weights

LENGTHS = {"short": 14, "middle": 24, "long": 38}


def fleet(gain=1.0, turned=0.0):
    """Lines of five scatterers, seen from ahead, in noise."""
    generator = np.random.default_rng(0)
    phi = np.arange(0, 60, 0.5)
    frequency = 3e9 + 2e6 * np.arange(48)
    sweeps = []
    for length in LENGTHS.values():
        ranges = np.cos(np.radians(phi))[:, None] * np.linspace(-0.5, 0.5, 5) * length
        echo = np.exp(-4j * np.pi * frequency * ranges[..., None] / 299_792_458).sum(axis=1)
        sweeps.append(echo + generator.normal(size=(*echo.shape, 2)) @ [0.5, 0.5j])
    return emdata.from_arrays(
        scattering=gain * np.array(sweeps)[:, None],
        ship=list(LENGTHS),
        polarization=["HH"],
        frequency=frequency,
        theta=90,
        phi=phi + turned,
    )


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    out = tmp_path_factory.mktemp("keel") / "run"
    return emdata.train(fleet(), epochs=8, options={"width": 8}, out=out)


def test_the_default_recognizes_unseen_aspects(run):
    assert run.checkpoint.model == "keel"
    assert run.accuracy > 0.8


@pytest.mark.parametrize("change", [{"gain": 1e3}, {"turned": 77.0}])
def test_prediction_needs_neither_the_gain_nor_the_angles(run, change):
    usual, changed = (emdata.predict(run.path, cube) for cube in (fleet(), fleet(**change)))
    np.testing.assert_allclose(changed.probabilities, usual.probabilities, atol=1e-3)


def batches(profiles):
    labels = torch.arange(len(profiles)) % 4
    return [({"hrrp": profiles}, labels, torch.zeros(len(profiles), 2))]


@pytest.mark.parametrize("repeats", [True, False])
def test_training_profiles_are_kept_only_if_validation_matches_them(repeats):
    known, others = torch.rand(2, 200, 1, 32, generator=torch.Generator().manual_seed(0))
    network = MODELS["keel"].build({"hrrp": (1, 32)}, 4, width=4).eval()
    validation = batches(known + 0.05 * others if repeats else others)
    with torch.no_grad():
        network.solve(batches(known), validation)
    again = MODELS["keel"].build({"hrrp": (1, 32)}, 4, seed=1, width=4).eval()
    load_weights(again, network.state_dict())
    inputs, labels, _ = validation[0]
    assert len(again.library.neighbours.known) == (200 if repeats else 0)
    assert torch.equal(again(inputs).argmax(dim=1), labels) is repeats


@pytest.mark.parametrize("model", ["keel", "resnet"])
@pytest.mark.parametrize("cells", [1, 2, 5])
@pytest.mark.usefixtures("bfloat16")
def test_mixed_precision_gives_no_gradient_to_taps_that_see_only_padding(model, cells):
    network = MODELS[model].build({"hrrp": (1, cells)}, 3)
    profiles = torch.rand(16, 1, cells, generator=torch.Generator().manual_seed(0))
    with torch.autocast("cpu", torch.bfloat16):
        network({"hrrp": profiles})[:, 0].float().square().sum().backward()
    wide = [m for m in network.modules() if getattr(m, "kernel_size", None) == (1, 5)]
    for convolution in wide[-1:] if model == "keel" else wide[-2:]:
        assert not convolution.weight.grad[..., [0, 1, 3, 4]].any()


@pytest.mark.parametrize(
    "option", [{"varied": 2}, {"centre": "yes"}, {"turn": -1}, {"level": "on"}, {"width": 0}]
)
def test_bad_options_are_named(option):
    with pytest.raises(ValueError, match=next(iter(option))):
        MODELS["keel"].build({"hrrp": (1, 32)}, 3, **option)


def test_label_smoothing_reaches_its_own_loss(run, tmp_path):
    options = {"width": 8, "label_smoothing": 0.9}
    smoothed = emdata.train(fleet(), epochs=8, options=options, out=tmp_path / "run")
    usual, flat = (each.checkpoint.training["history"][-1]["loss"] for each in (run, smoothed))
    assert flat > usual + 0.3
