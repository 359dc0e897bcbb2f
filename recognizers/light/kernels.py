"""The blocks' arithmetic and its derivatives, compiled.

Activations are (features, columns), with a column for each token of each sample. The samples lie
side by side in the lanes, so no kernel but a weight's gradient mixes lanes. Nothing is checked:
the last axis must be contiguous, and a multiple of `LANES` long.
"""

from typing import Any

from numba import float32, types, void

from recognizers.arithmetic import Array, exp, multiply
from recognizers.jit import kernel
from recognizers.lanes import LANES, if_below, load, spread, sqrt, store, total

_EPSILON = 1e-5  # as in PyTorch's LayerNorm


def _kernel(*dimensions: int) -> Any:
    """Compile once, for float32 arrays of these dimensions and any strides."""
    arrays = (types.Array(float32, n, "A") for n in dimensions)
    return kernel(void(*arrays), error_model="numpy")


@_kernel(2, 1, 2, 2, 2)
def product(weight: Array, bias: Array, x: Array, start: Array, out: Array) -> None:
    """out = start + bias + weight · x. `start` may be `out`."""
    multiply(weight, x, out, start, bias)


@_kernel(2, 2, 2)
def add_weight_gradient(gradient: Array, x: Array, out: Array) -> None:
    """out += gradient · xᵀ, four rows by two columns at a time."""
    last = len(gradient) - 1
    for a in range(0, last + 1, 4):
        b, c, d = min(a + 1, last), min(a + 2, last), min(a + 3, last)
        for i in range(0, len(x), 2):
            j = min(i + 1, len(x) - 1)
            ai = bi = ci = di = aj = bj = cj = dj = spread(0)
            for n in range(0, x.shape[1], LANES):
                x_i, x_j = load(x, (i, n)), load(x, (j, n))
                g_a, g_b = load(gradient, (a, n)), load(gradient, (b, n))
                g_c, g_d = load(gradient, (c, n)), load(gradient, (d, n))
                ai, bi, ci, di = ai + g_a * x_i, bi + g_b * x_i, ci + g_c * x_i, di + g_d * x_i
                aj, bj, cj, dj = aj + g_a * x_j, bj + g_b * x_j, cj + g_c * x_j, dj + g_d * x_j
            # All are read before any is written, since the last row or column may repeat.
            at_a = out[a, i] + total(ai), out[a, j] + total(aj)
            at_b = out[b, i] + total(bi), out[b, j] + total(bj)
            at_c = out[c, i] + total(ci), out[c, j] + total(cj)
            out[d, i], out[d, j] = out[d, i] + total(di), out[d, j] + total(dj)
            (out[a, i], out[a, j]), (out[b, i], out[b, j]) = at_a, at_b
            out[c, i], out[c, j] = at_c


@_kernel(2, 1)
def add_bias_gradient(gradient: Array, out: Array) -> None:
    """out += each row's sum."""
    for f in range(len(gradient)):
        row = spread(0)
        for n in range(0, gradient.shape[1], LANES):
            row += load(gradient, (f, n))
        out[f] += total(row)


@_kernel(2, 1, 1, 2, 2, 2)
def norm(x: Array, gain: Array, offset: Array, unit: Array, scale: Array, out: Array) -> None:
    """LayerNorm down each column. It keeps the standardized values, and the factors in one row."""
    for n in range(0, x.shape[1], LANES):
        mean = squares = spread(0)
        for f in range(len(x)):
            mean += load(x, (f, n))
        mean = mean / len(x)
        for f in range(len(x)):
            centred = load(x, (f, n)) - mean
            squares += centred * centred
        factor = 1 / sqrt(squares / len(x) + _EPSILON)
        store(scale, (0, n), factor)
        for f in range(len(x)):
            standard = (load(x, (f, n)) - mean) * factor
            store(unit, (f, n), standard)
            store(out, (f, n), standard * gain[f] + offset[f])


@_kernel(2, 1, 2, 2, 1, 1, 2, 2)
def norm_gradient(
    gradient: Array,
    gain: Array,
    unit: Array,
    scale: Array,
    of_gain: Array,
    of_offset: Array,
    start: Array,
    out: Array,
) -> None:
    """out = start + the gradient of `norm`'s input. Those of its weights are added to."""
    for f in range(len(unit)):
        weighted = plain = spread(0)
        for n in range(0, unit.shape[1], LANES):
            weighted += load(gradient, (f, n)) * load(unit, (f, n))
            plain += load(gradient, (f, n))
        of_gain[f] += total(weighted)
        of_offset[f] += total(plain)
    for n in range(0, unit.shape[1], LANES):
        mean = along = spread(0)
        for f in range(len(unit)):
            scaled = load(gradient, (f, n)) * gain[f]
            mean += scaled
            along += scaled * load(unit, (f, n))
        mean, along, factor = mean / len(unit), along / len(unit), load(scale, (0, n))
        for f in range(len(unit)):
            change = load(gradient, (f, n)) * gain[f] - mean - load(unit, (f, n)) * along
            store(out, (f, n), load(start, (f, n)) + change * factor)


@_kernel(2)
def tanh(x: Array) -> None:
    """In place."""
    for f in range(len(x)):
        for n in range(0, x.shape[1], LANES):
            value = load(x, (f, n))
            sign = if_below(value, 0, -1, 1)
            decay = exp(-2 * sign * value)
            store(x, (f, n), sign * (1 - decay) / (1 + decay))


@_kernel(2, 2, 2, 2)
def tanh_gradient(gradient: Array, y: Array, out: Array, running: Array) -> None:
    """The gradient of the input that gave `y`. It is also added to `running`."""
    for f in range(len(y)):
        for n in range(0, y.shape[1], LANES):
            change = load(gradient, (f, n)) * (1 - load(y, (f, n)) * load(y, (f, n)))
            store(out, (f, n), change)
            store(running, (f, n), load(running, (f, n)) + change)


@_kernel(2, 2)
def gelu(x: Array, slope: Array) -> None:
    """x·Φ(x) in place, with its derivative. Φ is Abramowitz and Stegun's 26.2.17, good to 1e-7."""
    for f in range(len(x)):
        for n in range(0, x.shape[1], LANES):
            value = load(x, (f, n))
            density = exp(-0.5 * value * value) * 0.3989422804014327
            t = 1 / (1 + value * if_below(value, 0, -0.2316419, 0.2316419))
            series = -0.356563782 + t * (1.781477937 + t * (-1.821255978 + t * 1.330274429))
            tail = density * t * (0.319381530 + t * series)
            below = if_below(value, 0, tail, 1 - tail)
            store(x, (f, n), value * below)
            store(slope, (f, n), below + value * density)


@_kernel(4, 4, 4)
def sample_products(a: Array, b: Array, out: Array) -> None:
    """out = a · b for each head and sample. All are (heads, rows, columns, samples)."""
    heads, rows, columns, samples = out.shape
    for h in range(heads):
        for n in range(0, samples, LANES):
            for i in range(0, rows, 2):
                for p in range(0, columns, 2):
                    j, q = min(i + 1, rows - 1), min(p + 1, columns - 1)
                    ip = iq = jp = jq = spread(0)
                    for k in range(a.shape[2]):
                        a_i, a_j = load(a, (h, i, k, n)), load(a, (h, j, k, n))
                        b_p, b_q = load(b, (h, k, p, n)), load(b, (h, k, q, n))
                        ip, iq = ip + a_i * b_p, iq + a_i * b_q
                        jp, jq = jp + a_j * b_p, jq + a_j * b_q
                    store(out, (h, i, p, n), ip)
                    store(out, (h, i, q, n), iq)
                    store(out, (h, j, p, n), jp)
                    store(out, (h, j, q, n), jq)


@_kernel(2, 0)
def softmax(x: Array, factor: Array) -> None:
    """Down each column of `factor` · x, in place."""
    for n in range(0, x.shape[1], LANES):
        top, whole = load(x, (0, n)), spread(0)
        for k in range(len(x)):
            top = if_below(top, load(x, (k, n)), load(x, (k, n)), top)
        for k in range(len(x)):
            share = exp((load(x, (k, n)) - top) * factor[()])
            whole += share
            store(x, (k, n), share)
        for k in range(len(x)):
            store(x, (k, n), load(x, (k, n)) / whole)


@_kernel(2, 2, 0)
def softmax_gradient(gradient: Array, y: Array, factor: Array) -> None:
    """Turn the gradient of `softmax`'s result `y` into that of its input, in place."""
    for n in range(0, y.shape[1], LANES):
        mean = spread(0)
        for k in range(len(y)):
            mean += load(gradient, (k, n)) * load(y, (k, n))
        for k in range(len(y)):
            store(gradient, (k, n), (load(gradient, (k, n)) - mean) * load(y, (k, n)) * factor[()])
