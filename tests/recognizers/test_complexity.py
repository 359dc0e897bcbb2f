import pytest
from torch import nn

from recognizers.complexity import flops

STEPS, WIDTH, HIDDEN = 7, 8, 16


class Wrapped(nn.Module):
    def __init__(self, layer):
        super().__init__()
        self.layer = layer

    def forward(self, inputs):
        x = inputs["hrrp"]
        if isinstance(self.layer, nn.MultiheadAttention):
            return self.layer(x, x, x, need_weights=False)
        return self.layer(x)


RECURRENT = STEPS * HIDDEN * (WIDTH + HIDDEN)
ATTENTION = 4 * STEPS * WIDTH**2 + 2 * STEPS**2 * WIDTH


@pytest.mark.parametrize(
    ("layer", "multiplications"),
    [
        (nn.Linear(WIDTH, HIDDEN), STEPS * WIDTH * HIDDEN),
        (nn.Conv1d(STEPS, HIDDEN, 3), (WIDTH - 2) * 3 * STEPS * HIDDEN),
        (nn.RNN(WIDTH, HIDDEN, batch_first=True), RECURRENT),
        (nn.GRU(WIDTH, HIDDEN, batch_first=True), 3 * RECURRENT),
        (nn.LSTM(WIDTH, HIDDEN, batch_first=True, bidirectional=True), 2 * 4 * RECURRENT),
        (nn.MultiheadAttention(WIDTH, 2, batch_first=True), ATTENTION),
        (
            nn.TransformerEncoderLayer(WIDTH, 2, HIDDEN, batch_first=True),
            ATTENTION + 2 * STEPS * WIDTH * HIDDEN,
        ),
    ],
    ids=lambda value: type(value).__name__,
)
def test_flops_equal_a_count_by_hand(layer, multiplications):
    network = Wrapped(layer)
    assert flops(network, {"hrrp": (STEPS, WIDTH)}) == 2 * multiplications
    assert network.training


def test_a_networks_own_count_is_taken():
    network = Wrapped(nn.Linear(WIDTH, HIDDEN))
    network.flops = lambda: 12
    assert flops(network, {"hrrp": (STEPS, WIDTH)}) == 12
