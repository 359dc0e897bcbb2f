import numpy as np
import pytest
import torch

from recognizers.clipping import AutoClip


def with_gradient(values):
    """Two parameters that share the gradient, and one that has none."""
    parameters = [torch.zeros(n, dtype=torch.float64) for n in (2, len(values) - 2, 1)]
    parameters[0].grad, parameters[1].grad = torch.tensor(values[:2]), torch.tensor(values[2:])
    return parameters


def clipped(clipper, values):
    parameters = with_gradient(values)
    clipper.clip(iter(parameters))
    return torch.cat([p.grad for p in parameters[:2]]).numpy()


@pytest.fixture
def gradients():
    random = np.random.default_rng(0)
    return random.normal(size=(60, 5)) * random.lognormal(size=(60, 1))


@pytest.mark.parametrize("percentile", [0, 10, 37.5, 100])
def test_clips_to_numpys_percentile_of_the_unclipped_norms(gradients, percentile):
    clipper, norms = AutoClip(percentile), np.linalg.norm(gradients, axis=1)
    for step, gradient in enumerate(gradients):
        scale = min(1, np.percentile(norms[: step + 1], percentile) / norms[step])
        np.testing.assert_allclose(clipped(clipper, gradient), gradient * scale, rtol=1e-12)
    np.testing.assert_allclose(clipper.history(), norms, rtol=1e-12)


@pytest.mark.parametrize("steps", [0, 30])
def test_a_restored_history_clips_alike(gradients, steps):
    first, second = AutoClip(10), AutoClip(10)
    for gradient in gradients[:steps]:
        clipped(first, gradient)
    clipped(second, gradients[-1])
    second.restore(first.history())
    for gradient in gradients[steps:]:
        np.testing.assert_array_equal(clipped(second, gradient), clipped(first, gradient))
    assert torch.equal(second.history(), first.history())


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_norm_that_is_not_finite_is_not_recorded(bad):
    clipper = AutoClip(0)
    clipped(clipper, np.array([3.0, 0, 4]))
    clipped(clipper, np.array([bad, 0, 4]))
    np.testing.assert_allclose(clipped(clipper, np.array([6.0, 0, 8])), [3, 0, 4])
    assert clipper.history().tolist() == [5, 10]


def test_a_zero_gradient_stays_zero():
    assert not clipped(AutoClip(10), np.zeros(3)).any()


@pytest.mark.parametrize("percentile", [-1, 101, np.nan])
def test_refuses_a_percentile_out_of_range(percentile):
    with pytest.raises(ValueError, match="from 0 to 100"):
        AutoClip(percentile)
