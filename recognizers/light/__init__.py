"""Recognizers."""

from recognizers.model import Model

MODELS: dict[str, Model] = {}
