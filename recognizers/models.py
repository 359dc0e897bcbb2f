"""The recognizers, by name."""

from recognizers import classical, dual_path, keel, light, resnet
from recognizers.model import Model

MODELS: dict[str, Model] = (
    keel.MODELS | resnet.MODELS | light.MODELS | dual_path.MODELS | classical.MODELS
)
DEFAULT_MODEL = "keel"
