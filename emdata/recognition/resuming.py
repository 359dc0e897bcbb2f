"""The state of an unfinished training: one safetensors file, with JSON in its header."""

import json
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
import torch
import xxhash

from emdata.errors import DamagedDataError, EmdataError
from emdata.identity import canonical_json
from emdata.recognition.folders import put
from emdata.recognition.record import UNFINISHED
from emdata.wording import brief, some
from recognizers.epoch import Epoch
from recognizers.training import History, State

_WORK_PER_WRITE = 60
"""Training goes on for this many times as long as a write took, before the next one."""
_AFRESH = "choose another --out, or add --overwrite to start again"


class Keeper:
    """Keeps the state of one training in `folder`. `identity` is all that its result depends on."""

    def __init__(self, folder: Path, identity: Mapping[str, Any]) -> None:
        self._folder, self._identity = folder, json.loads(canonical_json(identity))
        self._made = [path for path in (folder, *folder.parents) if not path.exists()]
        self._waiting: State | None = None
        self._due = 0.0
        self.holds_state = False

    def found(self, overwrite: bool) -> State | None:
        """The state to go on from. That of another training is refused, or may be replaced."""
        if not (self._folder / UNFINISHED).exists():
            return None
        try:
            identity, state = _read(self._folder / UNFINISHED)
            if changes := _changes(identity, self._identity):
                raise EmdataError(
                    f"{self._folder} holds another unfinished training: {some(changes, 4)}. Repeat "
                    f"its command to finish it, {_AFRESH}."
                )
        except EmdataError:
            if overwrite:
                return None
            raise
        self.holds_state = True
        return state

    def offer(self, state: State) -> None:
        """Write `state` if that takes little of the time. Otherwise it waits for `flush`."""
        self._waiting = state
        if (began := time.perf_counter()) >= self._due:
            self.flush()
            ended = time.perf_counter()
            self._due = ended + _WORK_PER_WRITE * (ended - began)

    def flush(self) -> None:
        """Write the last state that was offered, unless that is done."""
        if (state := self._waiting) is None:
            return
        facts = json.dumps({"identity": self._identity, "history": asdict(state.history)})
        header = {"emdata": facts, "xxh128": _digest(facts, state.tensors)}
        put(self._folder, {UNFINISHED: safetensors.torch.save(dict(state.tensors), header)})
        self._waiting, self.holds_state = None, True

    def discard(self) -> None:
        """Remove the state, and any folders that were made only for it."""
        if self.holds_state:
            (self._folder / UNFINISHED).unlink(missing_ok=True)
            with suppress(OSError):
                for folder in self._made:
                    folder.rmdir()
        self._waiting, self.holds_state = None, False


def _read(path: Path) -> tuple[dict[str, Any], State]:
    with suppress(safetensors.SafetensorError, KeyError, TypeError):
        content = path.read_bytes()
        tensors = safetensors.torch.load(content)
        header = json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])["__metadata__"]
        if header["xxh128"] == _digest(header["emdata"], tensors):
            facts = json.loads(header["emdata"])
            epochs = tuple(Epoch(**epoch) for epoch in facts["history"].pop("epochs"))
            return facts["identity"], State(History(epochs, **facts["history"]), tensors)
    raise DamagedDataError(f"{path} is not the file that was saved. Remove it, {_AFRESH}.")


def _digest(facts: str, tensors: Mapping[str, torch.Tensor]) -> str:
    digest = xxhash.xxh3_128(facts.encode())
    for name, tensor in sorted(tensors.items()):
        digest.update(f"{name} {tensor.dtype} {tuple(tensor.shape)}".encode())
        if tensor.numel():
            digest.update(tensor.reshape(-1).view(torch.uint8).numpy().data)
    return digest.hexdigest()


def _changes(old: Mapping[str, Any], new: Mapping[str, Any]) -> list[str]:
    return [
        f"{name} was {brief(old.get(name))} (now {brief(new.get(name))})"
        for name in {**old, **new}
        if old.get(name) != new.get(name)
    ]
