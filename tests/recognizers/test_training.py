import pytest
import torch

from recognizers.inference import infer
from recognizers.models import MODELS
from recognizers.training import fit


def resnet(channels=1, length=16, classes=2, seed=0):
    return MODELS["resnet"].build({"hrrp": (channels, length)}, classes, seed)


def noise(samples, seed=0, length=16):
    generator = torch.Generator().manual_seed(seed)
    profiles = torch.nn.functional.normalize(
        torch.rand(samples, 1, length, generator=generator), dim=-1
    )
    return {"hrrp": profiles}, torch.arange(samples) % 2


def test_the_resnet_has_91_thousand_parameters():
    assert round(sum(weights.numel() for weights in resnet(classes=10).parameters()), -3) == 91_000


@pytest.mark.parametrize("length", [1, 2, 17, 601])
def test_every_parameter_gets_a_gradient_at_any_length(length):
    network = resnet(channels=4, length=length, classes=3)
    logits = network({"hrrp": torch.rand(5, 4, length)})
    logits.square().sum().backward()
    assert logits.shape == (5, 3)
    assert all(weights.grad.any() for weights in network.parameters())


def test_a_small_batch_is_learned_by_heart_and_a_lone_sample_does_no_harm():
    network, batch = resnet(), noise(16)
    history = fit(network, [batch, noise(1)], None, MODELS["resnet"].settings, epochs=25)
    logits, labels = infer(network, [batch])
    assert torch.equal(logits.argmax(dim=1), labels)
    assert history.kept == 25


def test_validation_picks_the_weights():
    network, (inputs, labels) = resnet(), noise(16)
    contrary = [(inputs, 1 - labels)]
    history = fit(network, [(inputs, labels)], contrary, epochs=12)
    kept = history.epochs[history.kept - 1]
    assert history.kept < 12
    assert kept.validation_accuracy == max(epoch.validation_accuracy for epoch in history.epochs)
    loss = torch.nn.functional.cross_entropy(*infer(network, contrary))
    assert loss.item() == pytest.approx(kept.validation_loss)


def test_the_seed_alone_sets_the_weights_and_the_callers_generator_is_untouched():
    def trained(seed):
        before = torch.get_rng_state()
        network = resnet(seed=seed)
        fit(network, [noise(8)], None, epochs=2, seed=seed)
        assert torch.equal(torch.get_rng_state(), before)
        torch.rand(1)
        return torch.nn.utils.parameters_to_vector(network.parameters())

    assert torch.equal(trained(1), trained(1))
    assert not torch.equal(trained(1), trained(2))
