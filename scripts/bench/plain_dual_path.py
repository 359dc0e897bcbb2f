"""The dual-path network, written straight from its equations with PyTorch's standard layers.

It is the benchmark's baseline and the tests' reference. Its weights have the same names as those
of `recognizers.dual_path`, so one state dict serves both.
"""

import math

import torch
from torch import nn
from torch.nn import functional

WIDTH = 128
PAIRS = (("hrrp", "rcs"), ("hrrp", "features"), ("rcs", "features"))


class ConvLstm(nn.Module):
    """Maps (batch, frames, channels, cells) to the hidden states, laid out likewise."""

    def __init__(self, inputs, width, kernel=3, peepholes=True):
        super().__init__()
        self.width = width
        self.gates = nn.Conv1d(inputs + width, 4 * width, kernel, padding=kernel // 2)
        self.peepholes = nn.Parameter(torch.zeros(3, width)) if peepholes else None

    def forward(self, frames):
        h = c = frames.new_zeros(len(frames), self.width, frames.shape[-1])
        states = []
        for x in frames.unbind(1):
            i, f, g, o = self.gates(torch.cat([x, h], 1)).chunk(4, 1)
            if self.peepholes is not None:
                i = i + self.peepholes[0, :, None] * c
                f = f + self.peepholes[1, :, None] * c
            c = f.sigmoid() * c + i.sigmoid() * g.tanh()
            if self.peepholes is not None:
                o = o + self.peepholes[2, :, None] * c
            h = o.sigmoid() * c.tanh()
            states.append(h)
        return torch.stack(states, 1)


class ProfileEncoder(nn.Module):
    def __init__(self, channels, peepholes=True):
        super().__init__()
        self.layers = nn.ModuleList(
            [ConvLstm(channels, 32, 3, peepholes), ConvLstm(32, 64, 3, peepholes)]
        )
        self.projection = nn.Linear(64 * 4, WIDTH)

    def forward(self, profile):
        length = profile.shape[-1]
        x = functional.pad(profile * math.sqrt(length), (0, -length % 32))
        x = x.unflatten(-1, (-1, 32)).transpose(1, 2)
        for layer, pool in zip(self.layers, (2, 4), strict=True):
            x = layer(x)
            x = functional.max_pool1d(x.flatten(0, 1), pool).unflatten(0, x.shape[:2])
        return self.projection(x.mT.flatten(2))


class Stage(nn.Module):
    def __init__(self, inputs, filters, kernel):
        super().__init__()
        self.convolution = nn.Conv1d(inputs, filters, kernel, padding=kernel // 2, bias=False)
        self.norm = nn.BatchNorm1d(filters)

    def forward(self, x):
        x = self.norm(self.convolution(x)).relu_()
        return functional.max_pool1d(x, 2) if x.shape[-1] > 1 else x


class SweepEncoder(nn.Module):
    def __init__(self, channels):
        super().__init__()
        self.stages = nn.Sequential(Stage(channels, 64, 3), Stage(64, 128, 5), Stage(128, 256, 3))
        self.gru = nn.GRU(256, WIDTH, batch_first=True)

    def forward(self, sweep):
        return self.gru(self.stages(sweep).mT)[0]


class StatisticsEncoder(nn.Module):
    def __init__(self, channels):
        super().__init__()
        self.gru = nn.GRU(channels, WIDTH, 2, batch_first=True)

    def forward(self, features):
        return self.gru(features.mT)[0]


class CrossAttention(nn.Module):
    def __init__(self):
        super().__init__()
        self.query_norm, self.context_norm = nn.LayerNorm(WIDTH), nn.LayerNorm(WIDTH)
        self.query, self.key = nn.Linear(WIDTH, WIDTH), nn.Linear(WIDTH, WIDTH, bias=False)
        self.value, self.mix = nn.Linear(WIDTH, WIDTH), nn.Linear(WIDTH, WIDTH)
        self.mixed_norm, self.output_norm = nn.LayerNorm(WIDTH), nn.LayerNorm(WIDTH)
        self.hidden, self.output = nn.Linear(WIDTH, 256), nn.Linear(256, WIDTH)

    def forward(self, query, context):
        context = self.context_norm(context)
        projected = self.query(self.query_norm(query)), self.key(context), self.value(context)
        heads = (x.unflatten(-1, (4, -1)).transpose(1, 2) for x in projected)
        found = functional.scaled_dot_product_attention(*heads).transpose(1, 2).flatten(2)
        h = self.mixed_norm(query + self.mix(found))
        return self.output_norm(h + self.output(self.hidden(h).relu_()))


class DualPath(nn.Module):
    def __init__(self, shapes, classes, peepholes=True, one_token=False):
        super().__init__()
        self.one_token = one_token
        self.encoders = nn.ModuleDict(
            {
                "hrrp": ProfileEncoder(shapes["hrrp"][0], peepholes),
                "rcs": SweepEncoder(shapes["rcs"][0]),
                "features": StatisticsEncoder(shapes["features"][0]),
            }
        )
        self.blocks = nn.ModuleList(CrossAttention() for _ in PAIRS)
        self.mixture = nn.ParameterDict({"logits": torch.full((3,), math.log(1 / 3 + 1e-8))})
        self.hidden = nn.Linear(4 * WIDTH, 128)
        self.dropout = nn.Dropout(0.3)
        self.head = nn.Linear(128, classes)

    def forward(self, inputs):
        tokens = {name: encoder(inputs[name]) for name, encoder in self.encoders.items()}
        if self.one_token:
            tokens = {name: x[:, -1:] for name, x in tokens.items()}
        paths = [
            block(tokens[query], tokens[context]).mean(1)
            for block, (query, context) in zip(self.blocks, PAIRS, strict=True)
        ]
        alpha, beta, gamma = self.mixture.logits.softmax(0)
        hrrp, rcs, features = (x[:, -1] for x in tokens.values())
        paths.append(alpha * hrrp + beta * rcs + gamma * features)
        return self.head(self.dropout(self.hidden(torch.cat(paths, 1)).relu()))

    def penalty(self):
        return 0.01 * self.mixture.logits.softmax(0).square().sum()
