"""A user's own model, small enough to train in an instant."""

import os
import signal

from torch import nn


class Small(nn.Module):
    """One hidden layer."""

    interrupt_after = None
    """A test may set this, to have Ctrl-C pressed a step after so many epochs."""

    def __init__(self, shapes, classes, *, width: int = 8, act: str = "Tanh", sizes=(1, 2)):
        super().__init__()
        hidden = nn.LazyLinear(width)
        self.body = nn.Sequential(nn.Flatten(), hidden, getattr(nn, act)(), nn.Dropout(0.1))
        self.head = nn.Linear(width, classes)
        self.epochs = self.steps = 0

    def forward(self, inputs):
        if self.training and self.epochs == Small.interrupt_after:
            self.steps += 1
            if self.steps == 2:
                Small.interrupt_after = None
                raise KeyboardInterrupt
        return self.head(self.body(inputs["hrrp"]))

    def tracked(self):
        self.epochs += 1
        if self.epochs == int(os.environ.get("KILL_AT_EPOCH", 0)):
            os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))
        return {"bias": self.head.bias.sum()}
