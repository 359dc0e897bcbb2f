"""What a checkpoint says of itself. Reading it needs neither PyTorch nor the weights."""

import json
import os
from pathlib import Path
from typing import Annotated, Any

import pydantic

from emdata.errors import DamagedDataError, EmdataError

FORMAT = 1
RECORD, UNFINISHED = "checkpoint.json", "unfinished.safetensors"


class Record(pydantic.BaseModel):
    """The contents of checkpoint.json. Older checkpoints lack the fields that have defaults.

    `origin` tells where a user's own model came from, and is only ever shown. `test` holds the
    scores on the test part, as `Evaluation.summary` gives them.
    """

    emdata_checkpoint: int
    emdata_version: str
    model: str
    origin: str | None = None
    dataset: str
    classes: list[str]
    inputs: dict[str, tuple[int, int]]
    polarizations: tuple[str, ...]
    stack: bool
    window: str | None
    cells: int | None
    align: str | None
    radar: dict[str, Any]
    split: dict[str, Any]
    temperature: Annotated[float, pydantic.Field(gt=0, allow_inf_nan=False)] | None = None
    test: dict[str, Any] | None = None
    training: dict[str, Any]
    sha256: dict[str, str]

    @pydantic.field_validator("classes")
    @classmethod
    def _distinct(cls, classes: list[str]) -> list[str]:
        if len(set(classes)) < len(classes):
            raise ValueError("Classes match by name.")
        return classes


class _Epoch(pydantic.BaseModel):
    number: int
    loss: float


class TrainingRecord(pydantic.BaseModel):
    """What tables and figures read of a record's `training`."""

    seed: int
    epochs: int
    batch_size: int | None
    history: list[_Epoch]
    kept_epoch: int | None
    scr_db: list[float]
    snr_db: list[float]
    options: dict[str, Any] | None = None
    settings: dict[str, Any] | None = None
    precision: str = "float32"
    parameters: int
    flops: float | None = None
    seconds: float | None = None
    cpu_seconds: float | None = None


def training_of(folder: Path, record: Record) -> TrainingRecord:
    """A record's `training`, checked."""
    try:
        return TrainingRecord.model_validate(record.training)
    except pydantic.ValidationError:
        raise damaged(folder / RECORD, "has no valid `training`") from None


def read_record(folder: str | os.PathLike[str]) -> Record:
    """The record of the checkpoint in `folder`."""
    folder = Path(folder)
    fields = read_fields(folder)
    if fields["emdata_checkpoint"] != FORMAT:
        raise EmdataError(
            f"{folder} has checkpoint format {fields['emdata_checkpoint']}, and this emdata reads "
            f"format {FORMAT}. Upgrade emdata."
        )
    try:
        return Record.model_validate(fields)
    except pydantic.ValidationError as error:
        raise damaged(folder / RECORD, f"has no valid `{error.errors()[0]['loc'][0]}`") from None


def read_fields(folder: Path) -> dict[str, Any]:
    """The record of a checkpoint of any format, unchecked."""
    path = folder / RECORD
    if not path.is_file():
        if (folder / UNFINISHED).is_file():
            raise EmdataError(
                f"The training in {folder} is not finished. If it has stopped, run the same "
                f"`emdata train` command with --resume {folder}."
            )
        raise EmdataError(
            f"{folder} is not a checkpoint: it has no {RECORD}. Give the folder that "
            "`emdata train` reported."
        )
    try:
        fields = json.loads(path.read_bytes())
    except ValueError:
        raise damaged(path, "is not JSON") from None
    if not isinstance(fields, dict) or "emdata_checkpoint" not in fields:
        raise EmdataError(f"{path} is not from emdata. Give the folder of an `emdata train` run.")
    return fields


def damaged(path: Path, problem: str) -> DamagedDataError:
    """The error for a checkpoint's file that is not as it was written."""
    return DamagedDataError(
        f"{path} {problem}. Restore the checkpoint from a copy, or train again."
    )
