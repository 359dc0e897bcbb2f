"""The models of "Lightweight Transformer Network for Ship HRRP Target Recognition"."""

from dataclasses import replace

from recognizers.light.recurrent import Recurrent
from recognizers.light.transformer import Transformer
from recognizers.model import Model, Settings

# The paper's 300 epochs are the most: larger data gets fewer, and the cuts of the rate move with
# them. The patience outlasts the 80 epochs between two cuts.
_PAPER = Settings(
    optimizer="sgd",
    learning_rate=0.03,
    momentum=0.9,
    schedule="steps",
    presentations=600_000,
    epoch_range=(5, 300),
    batch_size=32,
    patience=100,
)
_CLIPPED = replace(_PAPER, clip_percentile=10)
_PLAIN = {"width": 128, "glt_widths": (), "heads": 4, "feed_forward": 288}
_HRRP = ("hrrp",)

MODELS = {
    "light-transformer": Model(
        "Local RNN, group linear transformations and AutoClip", _HRRP, Transformer, _CLIPPED
    ),
    "light-transformer-no-clip": Model(
        "The light Transformer without AutoClip", _HRRP, Transformer, _PAPER
    ),
    "light-transformer-literal": Model(
        "The light Transformer at its paper's stated width",
        _HRRP,
        Transformer,
        _CLIPPED,
        {"width": 128, "glt_widths": (192, 256, 160, 64), "feed_forward": 32},
    ),
    "transformer": Model(
        "A plain Transformer over sliding windows",
        _HRRP,
        Transformer,
        _PAPER,
        _PLAIN | {"local_window": 0, "positions": True},
    ),
    "transformer-lr": Model(
        "The plain Transformer with a local RNN",
        _HRRP,
        Transformer,
        _PAPER,
        _PLAIN | {"local_linear": True},
    ),
    "rnn": Model(
        "Eight RNN layers over sliding windows",
        _HRRP,
        Recurrent,
        replace(_PAPER, learning_rate=0.01),  # at the paper's rate it barely learns
    ),
    "lstm": Model(
        "Eight LSTM layers over sliding windows",
        _HRRP,
        Recurrent,
        replace(_PAPER, mixed_precision=True),
        {"cell": "lstm"},
    ),
}
