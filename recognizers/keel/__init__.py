"""Our own recognizer, the default."""

from recognizers.keel.network import Keel
from recognizers.model import Model, Settings

_SETTINGS = Settings(
    learning_rate=6e-3,
    weight_decay=0.05,
    warm_up=0.1,
    presentations=200_000,
    epoch_range=(3, 60),
    keep="last",  # a small validation part picks an early epoch by luck
    mixed_precision=True,
)

MODELS = {
    "keel": Model(
        "Convolutions, trained on turned and cluttered ships", ("hrrp", "features"), Keel, _SETTINGS
    ),
    "keel-rcs": Model("The same, on the ripple of the RCS sweep", ("rcs",), Keel, _SETTINGS),
}
