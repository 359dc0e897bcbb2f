"""The baselines that are solved for: the extreme learning machine and Levenberg-Marquardt."""

from itertools import islice

import numpy as np
import pytest
import torch
from scipy.optimize import least_squares
from sklearn.linear_model import Ridge

from recognizers.dual_path import MODELS
from recognizers.dual_path.marquardt import descend, normal_equations, outputs


def draws(*shapes):
    generator = torch.Generator().manual_seed(0)
    return [torch.randn(shape, generator=generator, dtype=torch.float64) for shape in shapes]


def ripples(name, count, seed):
    """Batches of three classes, which differ in the period of a ripple of random phase."""
    generator = torch.Generator().manual_seed(seed)
    labels = torch.arange(count) % 3
    phases = 7 * torch.rand(count, 1, 1, generator=generator)
    x = torch.sin(torch.arange(48) * (0.4 + 0.7 * labels.view(-1, 1, 1)) + phases)
    x = (x + 0.3 * torch.randn(x.shape, generator=generator)) / 5
    return [({name: a}, b, None) for a, b in zip(x.split(50), labels.split(50), strict=True)]


def test_the_normal_equations_are_those_of_the_jacobian():
    first, second, x, targets = draws((4, 6), (3, 5), (30, 5), (30, 3))
    parts = torch.autograd.functional.jacobian(lambda *both: outputs(both, x), (first, second))
    jacobian = torch.cat([part.reshape(90, -1) for part in parts], 1)
    errors = (targets - outputs((first, second), x)).flatten()
    expected = jacobian.T @ jacobian, jacobian.T @ errors
    torch.testing.assert_close(normal_equations((first, second), x, targets), expected)


def test_the_descent_ends_where_minpack_does():
    first, second, x, *nudges = draws((2, 4), (2, 3), (60, 3), (2, 4), (2, 3))
    targets, start = outputs((first, second), x), (first + nudges[0] / 4, second + nudges[1] / 4)

    def residuals(weights):
        layers = torch.tensor(weights[:8]).view(2, 4), torch.tensor(weights[8:]).view(2, 3)
        return np.append((outputs(layers, x) - targets).numpy(), 0.1 * weights)

    expected = least_squares(residuals, np.append(*start), method="lm", ftol=1e-14, xtol=1e-14).x
    *_, last = islice(descend(start, x, targets, decay=0.01), 200)
    np.testing.assert_allclose(np.append(*last), expected, atol=1e-5)


@pytest.mark.parametrize("validated", [True, False])
@pytest.mark.parametrize(
    ("name", "options"), [("lmbp", {"units": 4, "iterations": 15}), ("cnn-elm", {"units": 100})]
)
def test_solving_learns_and_survives_saving(name, options, validated):
    (reads,) = MODELS[name].inputs
    network, fresh = (MODELS[name].build({reads: (1, 48)}, 3, seed, **options) for seed in (0, 1))
    network.solve(ripples(reads, 300, 0), ripples(reads, 50, 1) if validated else None)
    fresh.load_state_dict(network.state_dict())
    ((inputs, labels, _),) = ripples(reads, 50, 2)
    assert (fresh.eval()(inputs).argmax(1) == labels).float().mean() > 0.9
    assert torch.equal(fresh(inputs), network(inputs))


def test_the_machine_is_a_ridge_regression_on_its_random_units():
    network = MODELS["cnn-elm"].build({"hrrp": (1, 48)}, 3, units=20)
    ((inputs, labels, _),) = training = ripples("hrrp", 50, 0)
    network.solve(training, None)
    machine, entered = network.head, []
    machine.register_forward_pre_hook(lambda _, given: entered.extend(given))
    with torch.no_grad():
        logits = network(inputs)
    units = torch.sigmoid((entered[0] - machine.mean) @ machine.weight.T + machine.bias).double()
    units = ((units - units.mean(0)) / units.std(0, correction=0)).numpy()
    regression = Ridge(machine.ridge.strength.item()).fit(units, 2 * np.eye(3)[labels] - 1)
    np.testing.assert_allclose(logits / 5, regression.predict(units), atol=1e-3)


def test_lmbp_copes_with_constant_sweeps_of_one_frequency():
    network = MODELS["lmbp"].build({"rcs": (2, 1)}, 2, units=2)
    inputs = {"rcs": torch.ones(4, 2, 1)}
    network.solve([(inputs, torch.tensor([0, 1, 1, 1]), None)], None)
    assert network(inputs).argmax(1).tolist() == [1] * 4


def test_lmbp_refuses_a_system_too_large_to_solve():
    with pytest.raises(ValueError, match="lower units"):
        MODELS["lmbp"].build({"rcs": (1, 48)}, 500)
