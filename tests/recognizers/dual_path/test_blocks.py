"""Each block against its equations in float64: outputs, and the gradients of inputs and weights."""

import copy

import pytest
import torch
from torch import nn
from torch.nn import functional
from torch.optim.swa_utils import update_bn

from recognizers.dual_path.encoders import SweepEncoder
from recognizers.dual_path.fused.winograd import Convolution
from recognizers.dual_path.fusion import CrossAttention
from recognizers.dual_path.layers import ConvLstm, Stage, run_gru
from scripts.bench import plain_dual_path as plain

# float32 takes the compiled loops, and float64 the form that a GPU would.
TOLERANCES = {torch.float32: 2e-5, torch.float64: 1e-12, torch.bfloat16: 0.1}
kinds = pytest.mark.parametrize("kind", TOLERANCES, ids=str)


@pytest.fixture(autouse=True)
def seeded_on_one_thread():
    """Minimal filtering is used on one thread only."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    torch.manual_seed(0)
    yield
    torch.set_num_threads(threads)


def distance(ours, reference):
    assert ours.shape == reference.shape
    return ((ours.double() - reference).norm() / reference.norm()).item()


def agree(kind, ours, reference, shapes, run_ours=None, run_reference=None):
    """Gains, biases and peepholes are moved off their starts, and some gains become negative."""
    with torch.no_grad():
        for name, weight in ours.named_parameters():
            if weight.ndim == 1 or "peepholes" in name:
                weight.add_(torch.randn_like(weight) * 0.6)
    reference.double().load_state_dict(ours.state_dict())
    mixed = kind == torch.bfloat16
    held = torch.float32 if mixed else kind
    exact = [torch.randn(shape).double().requires_grad_() for shape in shapes]
    inputs = [x.detach().to(held).requires_grad_() for x in exact]
    ours.to(held)
    with torch.autocast("cpu", torch.bfloat16, enabled=mixed):
        found = (run_ours or ours)(*inputs)
    expected = (run_reference or reference)(*exact)
    change = torch.randn(expected.shape)
    (found * change).sum().backward()
    (expected * change).sum().backward()
    pairs = {"output": (found, expected)}
    pairs |= {f"input {n}": (inputs[n].grad, exact[n].grad) for n in range(len(shapes))}
    pairs |= {n: (w.grad, reference.get_parameter(n).grad) for n, w in ours.named_parameters()}
    errors = {name: distance(*pair) for name, pair in pairs.items()}
    assert not {name: error for name, error in errors.items() if not error < TOLERANCES[kind]}


@kinds
@pytest.mark.parametrize("peepholes", [True, False])
@pytest.mark.parametrize(("inputs", "width", "pool"), [(3, 32, 1), (32, 64, 2), (2, 5, 3)])
def test_convlstm(kind, peepholes, inputs, width, pool):
    ours = ConvLstm(inputs, width, 3, pool, peepholes)
    reference = plain.ConvLstm(inputs, width, 3, peepholes)

    def pooled(x):
        states = reference(x.permute(1, 0, 3, 2))
        return functional.max_pool2d(states, (1, pool)).permute(1, 0, 3, 2)

    agree(kind, ours, reference, [(4, 3, 6, inputs)], run_reference=pooled)


def gru_equations(gru, x):
    for reads, recurs, read_bias, recur_bias in gru.all_weights:
        h, states = x.new_zeros(len(x), gru.hidden_size), []
        for step in x.unbind(1):
            x_r, x_z, x_n = (step @ reads.T + read_bias).chunk(3, 1)
            h_r, h_z, h_n = (h @ recurs.T + recur_bias).chunk(3, 1)
            r, z = torch.sigmoid(x_r + h_r), torch.sigmoid(x_z + h_z)
            h = (1 - z) * torch.tanh(x_n + r * h_n) + z * h
            states.append(h)
        x = torch.stack(states, 1)
    return x


@kinds
@pytest.mark.parametrize(("batch", "inputs"), [(11, 1), (1, 40)])
def test_gru(kind, batch, inputs):
    ours, reference = (nn.GRU(inputs, 64, 2, batch_first=True) for _ in range(2))
    runs = lambda x: run_gru(ours, x), lambda x: gru_equations(reference, x)
    agree(kind, ours, reference, [(batch, 7, inputs)], *runs)


@kinds
@pytest.mark.parametrize("training", [True, False])
@pytest.mark.parametrize("length", [1, 2, 21])
def test_convolution_stage(kind, training, length):
    ours, reference = Stage(32, 64, 5).train(training), plain.Stage(32, 64, 5).train(training)
    ours.norm.running_mean.normal_()
    ours.norm.running_var.uniform_(0.5, 2)
    agree(kind, ours, reference, [(19, length, 32)], run_reference=lambda x: reference(x.mT).mT)
    for name, buffer in reference.named_buffers():
        assert (ours.get_buffer(name) - buffer).abs().max() < TOLERANCES[kind]


def test_batch_statistics_can_be_taken_anew_and_survive_a_large_mean():
    ours, reference = Stage(1, 32, 1), plain.Stage(1, 32, 1).double()
    reference.load_state_dict(ours.state_dict())
    batches = [torch.randn(batch, 9, 1) + 300 for batch in (4, 7, 2)]
    update_bn(batches, ours)
    update_bn([x.double().mT for x in batches], reference)
    assert distance(ours.norm.running_mean, reference.norm.running_mean) < 1e-6
    assert distance(ours.norm.running_var, reference.norm.running_var) < 1e-4


@pytest.mark.parametrize("kind", [torch.float32, torch.float64], ids=str)
def test_convolutions_and_gru(kind):
    agree(kind, SweepEncoder(2), plain.SweepEncoder(2), [(3, 2, 45)])


@pytest.mark.parametrize("taps", [3, 5])
@pytest.mark.parametrize(("batch", "length"), [(1, 1), (2, 4), (5, 131)])
def test_minimal_filtering_is_a_convolution(taps, batch, length):
    ours, reference = (nn.Conv1d(32, 96, taps, padding="same", bias=False) for _ in range(2))
    runs = lambda x: Convolution.apply(x, ours.weight.mT), lambda x: reference(x.mT).mT
    agree(torch.float32, ours, reference, [(batch, length, 32)], *runs)


def attention_equations(block, query, context):
    """The block's output and its heads' mean attention."""

    def norm(layer, x):
        centred = x - x.mean(-1, keepdim=True)
        deviation = (centred.square().mean(-1, keepdim=True) + 1e-5).sqrt()
        return centred / deviation * layer.weight + layer.bias

    q, c = norm(block.query_norm, query), norm(block.context_norm, context)
    parts = (x.chunk(block.heads, -1) for x in (block.query(q), block.key(c), block.value(c)))
    maps, heads = [], []
    for q, k, v in zip(*parts, strict=True):
        maps.append(torch.softmax(q @ k.mT / k.shape[-1] ** 0.5, -1))
        heads.append(maps[-1] @ v)
    h = norm(block.mixed_norm, query + block.mix(torch.cat(heads, -1)))
    return norm(block.output_norm, h + block.output(block.hidden(h).relu())), sum(maps) / len(maps)


@kinds
@pytest.mark.parametrize(("heads", "queries", "keys"), [(4, 19, 75), (2, 33, 2), (8, 1, 5)])
def test_cross_attention(kind, heads, queries, keys):
    ours = CrossAttention(128, heads, 256, one_token=False)
    reference, shapes = copy.deepcopy(ours), [(3, queries, 128), (3, keys, 128)]
    agree(kind, ours, reference, shapes, None, lambda *x: attention_equations(reference, *x)[0])
    pair = [torch.randn(shape).double() for shape in shapes]
    assert distance(ours.double().weights(*pair), attention_equations(reference, *pair)[1]) < 1e-12


def test_saturated_gates_stay_finite_and_a_nan_is_not_hidden():
    layer, gru = ConvLstm(1, 32, 3, 2, True), nn.GRU(1, 32, batch_first=True)
    x = torch.randn(2, 2, 4, 1) * 1e30
    assert layer(x).abs().max() <= 1
    assert run_gru(gru, x[0]).abs().max() <= 1 + 1e-6
    x[0, 0, 0] = torch.nan
    for found in (layer(x)[1], run_gru(gru, x[0]), Stage(1, 32, 3).eval()(x[0])):
        assert found.flatten(1).isnan().any(1).tolist() == [True, False]
