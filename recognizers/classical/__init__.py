"""Recognizers that are solved for in one step, without gradients."""

from recognizers.classical.neighbours import NearestNeighbour
from recognizers.classical.rocket import Rocket
from recognizers.classical.svm import PcaSvm, Svm
from recognizers.model import Model

MODELS: dict[str, Model] = {
    "nearest-neighbour": Model(
        "The class of the nearest training sample", ("hrrp",), NearestNeighbour, None
    ),
    "svm": Model("A tuned RBF support vector machine", ("hrrp",), Svm, None),
    "pca-svm": Model("The same machine, on principal components", ("hrrp",), PcaSvm, None),
    "rocket": Model("Fixed dilated kernels and ridge regression", ("hrrp",), Rocket, None),
}
