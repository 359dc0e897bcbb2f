import numpy as np
import pytest
import sklearn.metrics
import torch

from recognizers.calibration import fit_temperature
from recognizers.metrics import calibration_error, log_loss


def honest(samples=20_000):
    """Logits, and labels that are drawn from their probabilities."""
    generator = torch.Generator().manual_seed(0)
    logits = 2 * torch.randn(samples, 5, generator=generator)
    return logits, torch.multinomial(logits.softmax(dim=1), 1, generator=generator)[:, 0]


@pytest.mark.parametrize("scale", [0.05, 1, 7])
def test_a_known_temperature_is_found(scale):
    logits, labels = honest()
    assert fit_temperature(scale * logits + 3, labels) == pytest.approx(scale, rel=0.03)


@pytest.mark.parametrize("samples", [20, 998])
def test_a_validation_without_error_does_not_give_certainty(samples):
    labels = torch.arange(samples) % 3
    logits = torch.eye(3)[labels]
    shares = (logits / fit_temperature(logits, labels)).softmax(dim=1)
    assert shares[0, 0].item() == pytest.approx((samples + 1) / (samples + 2), abs=1e-5)


def test_useless_logits_give_even_shares_and_an_impossible_class_does_no_harm():
    logits, labels = honest(2000)
    assert fit_temperature(-logits, labels) == pytest.approx(100)
    more = torch.cat([logits, torch.full((2000, 1), -torch.inf)], dim=1)
    assert fit_temperature(more, labels) == pytest.approx(fit_temperature(logits, labels))


def test_too_few_samples_give_no_temperature():
    assert fit_temperature(*honest(19)) is None


def test_log_loss_is_scikit_learns():
    logits, labels = honest(100)
    shares = logits.double().softmax(dim=1).numpy()
    assert log_loss(labels.numpy(), shares) == pytest.approx(
        sklearn.metrics.log_loss(labels, shares)
    )
    assert np.isfinite(log_loss(np.array([0]), np.array([[0.0, 1.0]])))


def test_calibration_error_by_hand():
    shares = np.array([[0.9, 0.1], [0.9, 0.1], [0.45, 0.55], [1.0, 0.0]])
    by_hand = 2 / 4 * abs(0.9 - 0.5) + 1 / 4 * abs(0.55 - 1)
    assert calibration_error(np.array([0, 1, 1, 0]), shares) == pytest.approx(by_hand)
