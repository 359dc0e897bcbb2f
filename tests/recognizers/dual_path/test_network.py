"""The whole dual-path network, its ablations and its options."""

import pytest
import torch
from torch.nn.functional import cross_entropy

from recognizers.dual_path import MODELS
from scripts.bench import plain_dual_path as plain

PAPER = {"hrrp": (1, 601), "rcs": (1, 601), "features": (1, 16)}
SMALL = {"hrrp": (2, 70), "rcs": (2, 43), "features": (2, 16)}
VARIANTS = [name for name in MODELS if name.startswith("dual-path")]


def build(name="dual-path", shapes=SMALL, **options):
    return MODELS[name].build({key: shapes[key] for key in MODELS[name].inputs}, 6, **options)


def batch(shapes=SMALL, size=4):
    generator = torch.Generator().manual_seed(1)
    inputs = {n: torch.randn(size, *shape, generator=generator) for n, shape in shapes.items()}
    inputs["hrrp"] = torch.nn.functional.normalize(inputs["hrrp"].abs(), dim=-1)
    return inputs


def loss_of(network, inputs):
    with torch.random.fork_rng():
        torch.manual_seed(2)
        logits = network(inputs)
    loss = cross_entropy(logits, torch.arange(len(logits))) + network.penalty()
    loss.backward()
    return logits, loss


def test_size_and_operations_are_those_of_the_specification():
    network = build(shapes=PAPER)
    assert round(sum(weight.numel() for weight in network.parameters()) / 1e6, 2) == 1.02
    convlstm = 608 * 33 * 3 * 128 + 304 * 96 * 3 * 256 + 19 * 256 * 128
    conv_gru = 601 * 3 * 64 + 300 * 64 * 5 * 128 + 150 * 128 * 3 * 256 + 75 * 384 * 384
    gru = 16 * (129 + 256) * 384
    pairs = (19, 75), (19, 16), (75, 16)
    blocks = sum((6 * q + 2 * k) * 128**2 + 2 * q * k * 128 for q, k in pairs)
    assert network.flops() == 2 * (convlstm + conv_gru + gru + blocks + 512 * 128 + 128 * 6)


@pytest.mark.parametrize("options", [{}, {"peepholes": False}, {"one_token": True}], ids=str)
def test_the_whole_agrees_with_the_plain_network(options):
    ours, reference = build(priors=(0.2, 0.3, 0.5), **options), plain.DualPath(SMALL, 6, **options)
    missing, unexpected = reference.load_state_dict(ours.state_dict(), strict=False)
    assert not unexpected
    found, expected = loss_of(ours, batch()), loss_of(reference, batch())
    torch.testing.assert_close(found, expected, rtol=1e-5, atol=1e-6)
    for name, weight in reference.named_parameters():
        if name in missing:  # With one token, queries and keys are without effect.
            assert weight.grad.abs().max() < 1e-8
        else:
            assert (ours.get_parameter(name).grad - weight.grad).norm() < 1e-4 * weight.grad.norm()


def test_the_weight_path_its_penalty_and_the_head():
    network, inputs = build("dual-path-weights", priors=(1, 3, 4), weight_penalty=0.5), batch()
    weights = torch.tensor([1, 3, 4]) / 8
    names = "hrrp weight", "rcs weight", "features weight"
    assert network.tracked() == pytest.approx(dict(zip(names, weights.tolist(), strict=True)))
    summaries = [x[..., -1] for x in network.eval().activations(inputs).values()]
    mixed = sum(weight * summary for weight, summary in zip(weights, summaries, strict=True))
    hidden = (mixed @ network.hidden.weight.T + network.hidden.bias).relu()
    torch.testing.assert_close(network(inputs), hidden @ network.head.weight.T + network.head.bias)
    assert network.penalty().item() == pytest.approx(0.5 * 26 / 64)
    network.penalty().backward()
    torch.testing.assert_close(network.mixture.logits.grad, weights * (weights - 26 / 64))


@pytest.mark.parametrize("name", VARIANTS)
def test_an_ablation_holds_only_what_it_uses(name):
    network = build(name)
    loss_of(network, batch())
    assert all(weight.grad.any() for weight in network.parameters())
    assert bool(network.attention(batch())) == (name in ("dual-path", "dual-path-attention"))
    learns = "mixture.logits" in dict(network.named_parameters())
    assert learns == bool(network.penalty()) == (name in ("dual-path", "dual-path-weights"))


def test_attention_maps_have_a_row_for_each_query():
    maps = build(shapes=PAPER).attention(batch(PAPER, 2))
    shapes = {name: weights.shape[1:] for name, weights in maps.items()}
    assert shapes == {
        "hrrp ← rcs": (19, 75),
        "hrrp ← features": (19, 16),
        "rcs ← features": (75, 16),
    }


@pytest.mark.parametrize("name", [name for name in MODELS if MODELS[name].settings])
@pytest.mark.parametrize(("channels", "cells", "frequencies"), [(1, 1, 1), (4, 33, 5)])
@pytest.mark.usefixtures("bfloat16")
def test_short_stacked_inputs_in_mixed_precision(name, channels, cells, frequencies):
    lengths = {"hrrp": cells, "rcs": frequencies, "features": 16}
    shapes = {key: (channels, length) for key, length in lengths.items()}
    network, inputs = (
        build(name, shapes, **{"width": 32} if name == "resnet18" else {}),
        batch(shapes),
    )
    with torch.autocast("cpu", torch.bfloat16):
        network(inputs).float().square().sum().backward()
        rough = network.eval()(inputs)
    assert all(weight.grad.isfinite().all() for weight in network.parameters())
    torch.testing.assert_close(rough.float(), network(inputs), atol=0.02, rtol=0.02)
    assert all(x.ndim == 3 and len(x) == 4 for x in network.activations(inputs).values())


def test_other_sizes_serve_and_batches_do_not_mix():
    sizes = {"width": 24, "heads": 3, "frame": 6, "lstm_widths": (7,), "lstm_pools": (3,)}
    network = build(filters=(32,), kernels=(7,), summary="mean", **sizes).eval()
    alone = network({name: x[2:3] for name, x in batch().items()})
    torch.testing.assert_close(network(batch())[2:3], alone)


@pytest.mark.parametrize(
    "options",
    [
        {"heads": 3},
        {"priors": (1, 1)},
        {"priors": (0, 0, 0)},
        {"priors": (1, -1, 1)},
        {"weight_penalty": float("nan")},
        {"dropout": 1},
        {"frame": 30},
        {"kernels": (3, 4, 3)},
        {"kernels": (3, 3)},
        {"filters": 64},
        {"width": 10**9},
        {"peepholes": "no"},
        {"fusion": "none", "cross_attention": False},
    ],
    ids=str,
)
def test_a_bad_option_is_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        build(**options)


def test_an_enormous_input_is_refused():
    with pytest.raises(ValueError, match="at most 32,768"):
        build(shapes=PAPER | {"rcs": (1, 100_000)})
