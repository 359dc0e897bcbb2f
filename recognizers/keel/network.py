"""A convolutional network that learns each class by sector of aspect."""

import math
from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from recognizers.classical.samples import Stream
from recognizers.keel.amplitudes import OUTLINE, VIEWS, Compression, outline, ripple
from recognizers.keel.centring import centred, needs_centring
from recognizers.keel.level import Level, levels_of
from recognizers.keel.library import Library
from recognizers.keel.variation import Variation
from recognizers.keel.weighing import best_weight
from recognizers.model import Shapes
from recognizers.options import check_choice, check_count, check_number
from recognizers.resnet import convolution

_STAGES = 1, 1.5, 2, 3, 3
"""The channels of the stem and of each halving stage, in units of `width`."""
_STEM_CELLS = 220
_LAST_CELLS = 16
_HIDDEN = 256
_SECTOR_BLUR = 0.6
_OUTLINE_JITTER = 0.1
_LEVEL_SIGNIFICANCE = 2.0
_VALUES_FOR_SCALE = 2**21


def _stage(inputs: int, outputs: int, kernel: int, stride: int) -> nn.Sequential:
    return convolution(inputs, outputs, kernel, stride).append(nn.ReLU(inplace=True))


def off_the_bow(azimuths: Tensor) -> Tensor:
    """From 0° to 180°, to port and starboard alike."""
    return ((azimuths + 180) % 360 - 180).abs()


class SectorHead(nn.Module):
    """Scores each class in each sector of aspect. A class's probability is the sum over them."""

    span: Tensor

    def __init__(self, classes: int, sectors: int, smoothing: float) -> None:
        super().__init__()
        self.shape, self.smoothing = (classes, sectors), smoothing
        self.linear = nn.Linear(_HIDDEN, classes * sectors)
        self.register_buffer("span", torch.tensor([0.0, 180.0]))

    def adapt(self, azimuths: Tensor) -> None:
        """Spread the sectors over the training aspects."""
        known = off_the_bow(azimuths[azimuths.isfinite()])
        if len(known) and known.max() > known.min() + 1:
            self.span.copy_(torch.stack(known.aminmax()))

    def forward(self, embedding: Tensor) -> Tensor:
        return self._joint(embedding).logsumexp(dim=2)

    def loss(self, embedding: Tensor, labels: Tensor, azimuths: Tensor) -> Tensor:
        """The cross-entropy of the class, plus that of class and sector where that is known."""
        joint, (_, sectors) = self._joint(embedding), self.shape
        place = (off_the_bow(azimuths) - self.span[0]) / self.span.diff() * (sectors - 1)
        distance = torch.arange(sectors, device=place.device) - place[:, None]
        wanted = (distance.square() / (-2 * _SECTOR_BLUR**2)).softmax(dim=1).nan_to_num()
        own = joint[torch.arange(len(labels), device=labels.device), labels]
        by_class = cross_entropy(joint.logsumexp(dim=2), labels, label_smoothing=self.smoothing)
        return by_class - (wanted * own).sum(dim=1).mean()

    def _joint(self, embedding: Tensor) -> Tensor:
        return self.linear(embedding).float().log_softmax(dim=1).unflatten(1, self.shape)


class Keel(nn.Module):
    """Reads `hrrp`, with its level from any `features`, or else `rcs`. See docs/keel.md."""

    centres: Tensor

    def __init__(
        self,
        shapes: Shapes,
        classes: int,
        *,
        width: int = 32,
        sectors: int = 12,
        centre: str = "auto",
        level: str = "auto",
        library: bool = True,
        label_smoothing: float = 0.05,
        varied: float = 0.6,
        turn: float = 6.0,
        stretch: float = 0.02,
        shift: float = 1.0,
        fading: float = 0.3,
        clutter: float = 1.0,
    ) -> None:
        super().__init__()
        check_count("width", width, 2, 512)
        check_count("sectors", sectors, 1, 180)
        check_choice("centre", centre, ("auto", "always", "never"))
        check_choice("level", level, ("auto", "always", "never"))
        check_choice("library", library)
        for name, value, below in [
            ("label_smoothing", label_smoothing, 1),
            ("turn", turn, 90),
            ("stretch", stretch, 1),
            ("shift", shift, 1000),
            ("fading", fading, 3),
            ("clutter", clutter, 100),
        ]:
            check_number(name, value, below)
        if not 0 <= varied <= 1:
            raise ValueError(f"varied is a share from 0 to 1, not {varied!r}")
        self.variation = Variation(varied, turn, stretch, shift, fading, clutter)
        self.reads = "hrrp" if "hrrp" in shapes else "rcs"
        channels, length = shapes[self.reads]
        self.compression, self.centre = Compression(), centre
        self.register_buffer("centres", torch.tensor(centre == "always"))

        stride = min(math.ceil(length / _STEM_CELLS), 4)
        stages = [_stage(VIEWS * channels, width, 2 * stride + 3, stride)]
        cells, last = math.ceil(length / stride), width
        while len(stages) < len(_STAGES) or cells > _LAST_CELLS:
            wide = round(width * _STAGES[min(len(stages), len(_STAGES) - 1)])
            # In bfloat16, oneDNN gets the gradient of a stride over one cell wrong.
            stages.append(_stage(last, wide, 5, min(2, cells)))
            cells, last = math.ceil(cells / 2), wide
        self.stages = nn.Sequential(*stages).to(memory_format=torch.channels_last)  # type: ignore[call-overload]

        self.pooled = nn.Linear(2 * last, _HIDDEN, bias=False)
        self.placed = nn.Linear(cells * last, _HIDDEN, bias=False)
        self.outlined = None
        if self.reads == "rcs":
            if level != "auto":
                raise ValueError("level is for range profiles. Of sweeps it is always read")
            self.outlined = nn.Sequential(
                nn.Linear(channels * OUTLINE, 64), nn.GELU(), nn.Linear(64, _HIDDEN, bias=False)
            )
        self.hidden = nn.Sequential(
            *(nn.BatchNorm1d(_HIDDEN), nn.GELU(), nn.Dropout(0.1)),
            nn.Linear(_HIDDEN, _HIDDEN, bias=False),
            *(nn.BatchNorm1d(_HIDDEN), nn.GELU(), nn.Dropout(0.1)),
        )
        self.head = SectorHead(classes, sectors, label_smoothing)
        self.level = None
        if "features" in shapes and level != "never":
            self.level = Level(_HIDDEN, classes, channels, used=level == "always")
        self.library = Library({self.reads: (channels, length)}, classes) if library else None

    def prepare(self, training: Stream) -> None:
        """Take the scale, the alignment and the span of aspects from the first samples."""
        first, values = [], 0
        for inputs, labels, angles in training:
            first.append((self._profiles(inputs), labels, angles[:, 1]))
            if (values := values + inputs[self.reads].numel()) >= _VALUES_FOR_SCALE:
                break
        profiles, labels, azimuths = (torch.cat(column) for column in zip(*first, strict=True))
        self.compression.adapt(profiles)
        self.head.adapt(azimuths)
        if self.centre == "auto":
            self.centres.fill_(needs_centring(self.compression.linear(profiles), labels))

    def forward(self, inputs: Mapping[str, Tensor]) -> Tensor:
        logits = self._logits(inputs)
        return logits if self.library is None else self.library(logits, inputs)

    def loss(self, inputs: Mapping[str, Tensor], labels: Tensor, angles: Tensor) -> Tensor:
        """On varied profiles. The azimuths only say how a turn stretches each, and its sector."""
        linear, azimuths = self.variation(self._linear(inputs), angles[:, 1])
        if (bands := self._bands(inputs)) is not None:
            bands = bands + _OUTLINE_JITTER * torch.randn_like(bands)
        embedding = self._embedding(linear, bands)
        loss = self.head.loss(embedding, labels, azimuths)
        if self.level is not None:
            loss = loss + self.level.loss(embedding, levels_of(inputs), labels)
        return loss

    def solve(self, training: Stream, validation: Stream | None) -> None:
        """Use the level, and then fill the library, each if validation shows that it helps."""
        if validation is None:
            return
        if self.level is not None and not self.level.weight:
            scored = [(*self._scores(inputs), labels) for inputs, labels, *_ in validation]
            own, further, labels = (torch.cat(column) for column in zip(*scored, strict=True))
            self.level.weight.fill_(best_weight(own, further, labels, [1], _LEVEL_SIGNIFICANCE))
        if self.library is not None:
            self.library.choose(self._logits, training, validation)

    def activations(self, inputs: Mapping[str, Tensor]) -> dict[str, Tensor]:
        """What the first, the middle and the last convolution give."""
        x, found = self._image(self._linear(inputs)), {}
        for number, stage in enumerate(self.stages, 1):
            x = stage(x)
            if number in (1, 3, len(self.stages)):
                found[f"convolution {number}"] = x[:, :, 0]
        return found

    def _profiles(self, inputs: Mapping[str, Tensor]) -> Tensor:
        return inputs["hrrp"] if self.reads == "hrrp" else ripple(inputs["rcs"])

    def _linear(self, inputs: Mapping[str, Tensor]) -> Tensor:
        linear = self.compression.linear(self._profiles(inputs))
        return centred(linear) if self.centres else linear

    def _bands(self, inputs: Mapping[str, Tensor]) -> Tensor | None:
        return None if self.outlined is None else outline(inputs["rcs"]).flatten(1)

    def _image(self, linear: Tensor) -> Tensor:
        return self.compression(linear).unsqueeze(2).contiguous(memory_format=torch.channels_last)

    def _embedding(self, linear: Tensor, bands: Tensor | None) -> Tensor:
        cells = self.stages(self._image(linear))[:, :, 0].transpose(1, 2)
        joined = self.pooled(torch.cat([cells.mean(dim=1), cells.amax(dim=1)], dim=1))
        joined = joined + self.placed(cells.flatten(1))
        if self.outlined is not None:
            joined = joined + self.outlined(bands)
        return self.hidden(joined)

    def _scores(self, inputs: Mapping[str, Tensor]) -> tuple[Tensor, Tensor]:
        """By the shape, and what the level, if it is given, would add to those."""
        embedding = self._embedding(self._linear(inputs), self._bands(inputs))
        own = self.head(embedding)
        if self.level is None or "features" not in inputs:
            return own, torch.zeros_like(own)
        return own, self.level(embedding, levels_of(inputs))

    def _logits(self, inputs: Mapping[str, Tensor]) -> Tensor:
        own, further = self._scores(inputs)
        return own if self.level is None else own + self.level.weight * further
