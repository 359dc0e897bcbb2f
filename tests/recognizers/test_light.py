import copy
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from torch.nn.functional import cross_entropy, normalize
from torch.utils.flop_counter import FlopCounterMode

from recognizers.light import MODELS
from recognizers.light.windows import Windows
from scripts.bench.plain_light import PlainTransformer, windows

SHAPES = {"hrrp": (1, 360)}
LIGHT = MODELS["light-transformer"]
ODD = {"width": 15, "glt_widths": (7, 9, 21, 6, 5), "max_groups": 1, "feed_forward": 3}
CASES = {
    **{name: model.options for name, model in MODELS.items() if "transformer" in name},
    "odd widths": ODD | {"positions": True, "local_window": 5, "pooling": "last"},
    "four groups": {"glt_widths": (12, 24, 36, 20, 18), "max_groups": 4, "heads": 3},
    "one GLT and one step": {"glt_widths": (10,), "local_window": 1, "rescale": False},
    "other windows": {"window": 50, "stride": 37, "local_window": 2, "local_linear": True},
    "bare ends": {"embed": False, "width": 48, "final_norm": False},
    "gru": {"cell": "gru"},
    "causal": {"causal": True},
    "norm last": {"norm_first": False},
}


def batch(size, shapes=SHAPES, seed=0):
    random = torch.Generator().manual_seed(seed)
    profiles = normalize(torch.rand(size, *shapes["hrrp"], generator=random) ** 4, dim=-1)
    return {"hrrp": profiles}, torch.randint(10, (size,), generator=random)


def twins(shapes=SHAPES, compiled=True, **options):
    """Ours in float32 and the transcription in float64. No gain is one, and no offset zero."""
    options = {"depth": 2, **options}
    with torch.random.fork_rng(devices=[]), torch.no_grad():
        torch.manual_seed(0)
        plain = PlainTransformer(shapes, 10, **options)
        for parameter in plain.parameters():
            parameter += 0.1 * torch.randn_like(parameter)
    ours = LIGHT.build(shapes, 10, compiled=compiled, **options)
    plain.copy_to(ours)
    return ours, plain.double()


def doubled(inputs):
    return {"hrrp": inputs["hrrp"].double()}


def assert_close(ours, expected):
    """Equal to float32's rounding, on the scale of the largest value."""
    assert ours.shape == expected.shape
    assert (ours - expected).abs().max() <= 3e-5 * expected.abs().max()


def assert_same_gradients(ours, plain):
    for name, parameters in plain.counterparts().items():
        expected = torch.cat([parameter.grad.flatten() for parameter in parameters])
        assert_close(ours.get_parameter(name).grad.flatten(), expected)


def assert_agree(ours, plain, inputs, labels):
    logits, expected = ours(inputs), plain(doubled(inputs))
    assert_close(logits, expected)
    (cross_entropy(logits, labels) + cross_entropy(expected, labels)).backward()
    assert_same_gradients(ours, plain)


@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("rnn", 255_242),
        ("lstm", 1_017_098),
        ("transformer", 1_133_450),
        ("transformer-lr", 1_531_786),
        ("light-transformer", 308_042),
        ("light-transformer-no-clip", 308_042),
        ("light-transformer-literal", 1_441_674),
    ],
)
def test_parameter_counts(name, count):
    assert sum(p.numel() for p in MODELS[name].build(SHAPES, 10).parameters()) == count


@pytest.mark.parametrize("compiled", [True, False])
@pytest.mark.parametrize("case", CASES)
def test_outputs_and_gradients_follow_the_equations(case, compiled):
    assert_agree(*twins(compiled=compiled, **CASES[case]), *batch(5))


@pytest.mark.parametrize("shape", [(1, 1), (1, 20), (1, 48), (1, 49), (4, 101), (2, 601)])
def test_any_length_and_channels(shape):
    shapes = {"hrrp": shape}
    assert_agree(*twins(shapes), *batch(3, shapes))


@pytest.mark.parametrize("size", [1, 32, 33, 70])
def test_any_batch_size(size):
    assert_agree(*twins(**ODD), *batch(size))


def test_passes_may_overlap_and_repeat():
    """Two networks of one design share the kernels' buffers."""
    (ours, plain), other = twins(**ODD), LIGHT.build(SHAPES, 10, depth=2, **ODD)
    loss = 0
    for seed in range(2):
        inputs, labels = batch(4, seed=seed)
        loss += cross_entropy(ours(inputs), labels) + cross_entropy(plain(doubled(inputs)), labels)
    loss.backward(retain_graph=True)
    other(inputs)
    loss.backward()
    assert_same_gradients(ours, plain)


def test_threads_do_not_share_buffers():
    network = LIGHT.build(SHAPES, 10, depth=2)
    inputs = [batch(32, seed=seed)[0] for seed in range(12)]
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(network, inputs))
    assert all(map(torch.equal, results, map(network, inputs)))


def test_a_bad_sample_spoils_no_other_sample_or_later_step():
    ours, plain = twins()
    inputs, labels = batch(6)
    inputs["hrrp"][4, 0, 7] = torch.nan
    logits = ours(inputs)
    assert logits.isnan().any(1).tolist() == [False] * 4 + [True, False]
    cross_entropy(logits, labels).backward()
    ours.zero_grad()
    assert_agree(ours, plain, *batch(3))


def test_the_usual_case_runs_on_the_kernels_even_under_autocast():
    network, (inputs, labels) = LIGHT.build(SHAPES, 10, depth=1), batch(2)
    with FlopCounterMode(display=False) as counter, torch.autocast("cpu", torch.bfloat16):
        loss = cross_entropy(network(inputs), labels)
    loss.backward()
    assert counter.get_total_flops() == 2 * 2 * (14 * 48 * 64 + 64 * 10)
    assert all(parameter.grad.any() for parameter in network.parameters())


@pytest.mark.parametrize("case", ["light-transformer", "transformer-lr"])
def test_each_blocks_output_and_attention(case):
    (ours, plain), (inputs, _) = twins(**CASES[case]), batch(3)
    features, maps = ours.activations(inputs), ours.attention(inputs)
    assert list(features) == ["embedding", *maps] == ["embedding", "block 1", "block 2"]
    x = features["embedding"].mT.double()
    for name, block in zip(maps, plain.blocks, strict=True):
        x = block(x)
        assert_close(features[name], x.mT)
        assert_close(maps[name], block.attention.stage.weights.mean(1))
    assert_close(ours(inputs), plain.head(plain.norm(x).mean(1)))


def test_dropout_acts_in_training_only():
    network, (inputs, _) = LIGHT.build(SHAPES, 10, depth=1, dropout=0.5), batch(2)
    expected = LIGHT.build(SHAPES, 10, depth=1)(inputs)
    assert not torch.allclose(network(inputs), expected, atol=1e-3)
    assert torch.equal(copy.deepcopy(network).eval()(inputs), expected)


@pytest.mark.parametrize("pooling", ["last", "mean"])
@pytest.mark.parametrize("name", ["rnn", "lstm"])
def test_recurrent_baselines_follow_their_equations(name, pooling):
    shapes = {"hrrp": (2, 100)}
    network = MODELS[name].build(shapes, 10, depth=3, width=12, pooling=pooling)
    inputs, _ = batch(4, shapes)
    tokens = list(windows(inputs["hrrp"] * 10, 48, 24).unbind(1))
    for reads, recurs, *biases in network.layers.all_weights:
        state = memory = torch.zeros(4, 12)
        for number, token in enumerate(tokens):
            total = token @ reads.T + state @ recurs.T + sum(biases)
            if name == "lstm":
                enter, forget, candidate, leave = total.chunk(4, 1)
                memory = forget.sigmoid() * memory + enter.sigmoid() * candidate.tanh()
            tokens[number] = state = (
                leave.sigmoid() * memory.tanh() if name == "lstm" else total.tanh()
            )
    states = torch.stack(tokens, 2)
    assert_close(network.activations(inputs)["states"], states)
    assert_close(network(inputs), network.head(state if pooling == "last" else states.mean(2)))


def test_the_lstm_starts_with_the_signal_reaching_the_top():
    """From PyTorch's own start, the top state is nearly the same for every sample."""
    network, (inputs, _) = MODELS["lstm"].build(SHAPES, 10), batch(16)

    def variation():
        return network.activations(inputs)["states"][..., -1].std(0).mean()

    ours = variation()
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        network.layers.reset_parameters()
    assert ours > 10 * variation()


@pytest.mark.parametrize(("length", "tokens"), [(1, 1), (48, 1), (49, 2), (360, 14), (601, 25)])
def test_windows_hold_every_cell(length, tokens):
    cells = torch.arange(1.0, 2 * length + 1).view(1, 2, length)
    cut = Windows({"hrrp": (2, length)}, 48, 24, False)({"hrrp": cells})
    assert cut.shape == (tokens, 1, 96)
    assert set(cut.flatten().tolist()) - {0} == set(cells.flatten().tolist())


@pytest.mark.parametrize("name", ["transformer", "rnn"])
def test_flops_equal_pytorchs_count(name):
    options = {"compiled": False} if name == "transformer" else {}
    network = MODELS[name].build(SHAPES, 10, depth=2, **options)
    with FlopCounterMode(display=False) as counter:
        network(batch(1)[0])
    assert network.flops() == counter.get_total_flops()


def test_flops_of_the_light_transformer():
    local = 3 * 64 * 64
    glts = 64 * 80 + 144 * 96 // 2 + 160 * 64 // 2 + 128 * 32
    attention = 3 * 32 * 32 + 2 * 14 * 32 + 32 * 64
    token = 48 * 64 + 8 * (local + glts + attention + 2 * 64 * 16)
    assert LIGHT.build(SHAPES, 10).flops() == 2 * (14 * token + 64 * 10)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("light-transformer", {"depth": 0}, "depth must be a whole number from 1"),
        ("light-transformer", {"depth": 2.5}, "depth must be a whole number"),
        ("light-transformer", {"stride": 49}, "stride"),
        ("light-transformer", {"width": 63}, "cannot split a width of 63"),
        ("light-transformer", {"heads": 5}, "heads must divide"),
        ("light-transformer", {"glt_widths": "wide"}, "glt_widths must list"),
        ("light-transformer", {"cell": "lstm"}, "cell must be tanh or gru"),
        ("light-transformer", {"embed": False}, "set width to 48"),
        ("light-transformer", {"dropout": 1}, "dropout"),
        ("transformer", {"depth": 64, "width": 2048}, "parameters"),
        ("lstm", {"depth": 64, "width": 2048}, "parameters"),
        ("rnn", {"pooling": "max"}, "pooling must be"),
    ],
)
def test_refuses_a_bad_option(name, options, message):
    with pytest.raises(ValueError, match=message):
        MODELS[name].build(SHAPES, 10, **options)


def test_refuses_too_many_tokens():
    with pytest.raises(ValueError, match="raise the window and the stride"):
        LIGHT.build({"hrrp": (1, 100_000)}, 10)
