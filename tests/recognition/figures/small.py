"""A network whose insides are easy to foretell, its data, and how to read a figure."""

import torch
from torch import nn

import emdata
from tests.recognition.ships import fleet


class Probe(nn.Module):
    def __init__(self, shapes, classes):
        super().__init__()
        self.head = nn.Linear(8, classes)

    def forward(self, inputs):
        return self.head(10 * inputs["hrrp"][:, 0, 8:24:2])

    def tracked(self):
        return {"first": self.head.bias[0].item(), "second": self.head.bias[1].item()}

    def activations(self, inputs):
        return {f"times {n}": n * inputs["hrrp"].reshape(-1, 4, 8) for n in range(1, 8)}

    def attention(self, inputs):
        return {"own": torch.softmax(inputs["hrrp"].reshape(-1, 2, 16), dim=2)}


def noisy_fleet():
    return emdata.augment(fleet(), snr=[-10, 0])


def caption(figure):
    return " ".join(figure.get_supxlabel().split())


def legend(figure):
    return [text.get_text().replace("\n", " ") for text in figure.legends[0].get_texts()]
