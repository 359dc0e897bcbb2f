"""The recognizers, by name."""

from recognizers import classical, dual_path, light, resnet
from recognizers.model import Model

MODELS: dict[str, Model] = resnet.MODELS | light.MODELS | dual_path.MODELS | classical.MODELS
DEFAULT_MODEL = "resnet"
