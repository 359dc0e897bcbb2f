"""The models of "An Improved Recognition Technique for Ship Targets Based on Dual-Path
Cooperative Fusion Mechanism"."""

from recognizers.dual_path.baselines import AttentionConvGru, BiLstm, ResNet18
from recognizers.dual_path.elm import CnnElm
from recognizers.dual_path.lmbp import Lmbp
from recognizers.dual_path.network import BRANCHES, DualPath
from recognizers.model import Model, Settings

_SETTINGS = Settings(
    optimizer="adam",
    learning_rate=1e-3,
    schedule="cosine",
    epochs=100,
    batch_size=64,
    patience=15,
    mixed_precision=True,
)


def _variant(about: str, inputs: tuple[str, ...] = BRANCHES, **options: object) -> Model:
    return Model(about, inputs, DualPath, _SETTINGS, options)


MODELS = {
    "dual-path": _variant("Three encoders, joined by cross-attention and by learned weights"),
    "dual-path-hrrp": _variant("The dual path's ConvLSTM branch alone", ("hrrp",)),
    "dual-path-rcs": _variant("The dual path's convolution and GRU branch alone", ("rcs",)),
    "dual-path-statistics": _variant("The dual path's statistics branch alone", ("features",)),
    "dual-path-fixed": _variant(
        "The three encoders, mixed in equal parts", cross_attention=False, fusion="fixed"
    ),
    "dual-path-weights": _variant(
        "The three encoders, mixed by learned weights", cross_attention=False
    ),
    "dual-path-attention": _variant("The three encoders, joined by cross-attention", fusion="none"),
    "resnet18": Model("ResNet-18 in one dimension", ("hrrp",), ResNet18, _SETTINGS),
    "cnn-elm": Model("Convolutions and an extreme learning machine", ("hrrp",), CnnElm, _SETTINGS),
    "attention-conv-gru": Model(
        "Convolutions, a GRU and attention pooling", ("hrrp",), AttentionConvGru, _SETTINGS
    ),
    "convlstm-gru": _variant(
        "The ConvLSTM and statistics branches, side by side",
        ("hrrp", "features"),
        cross_attention=False,
        fusion="joined",
    ),
    "bilstm": Model("Two bidirectional LSTM layers", ("rcs",), BiLstm, _SETTINGS),
    "lmbp": Model("Three Levenberg-Marquardt classifiers, fused", ("rcs",), Lmbp, None),
}
