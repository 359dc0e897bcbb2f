"""Catalogs: TOML recipes, with a table for each step. `emdata.recipes` runs them."""

import os
import re
import tomllib
from collections.abc import Collection, Mapping
from contextlib import suppress
from difflib import get_close_matches
from importlib.resources import files
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Any, Self, TypeVar, get_args

from pydantic import BaseModel, Field, ValidationError, model_validator
from pydantic_core import ErrorDetails

from emdata.errors import EmdataError
from emdata.geometry.fleet import Fleet, Table
from emdata.scattering.settings import Settings
from emdata.study_schema import Study

MAX_CATALOG_BYTES = 10_000_000
# The order in which a catalog's tables are run.
STEPS = ("ingest", "simulate", "merge", "relabel", "derive", "augment", "select", "split", "train")
MAX_BASES = 8

_NOT_INHERITED = ("description", "name", "train", "study")
_TYPE_NAME = re.compile(r"str|(list|dict)\[.*\]")

Model = TypeVar("Model", bound=BaseModel)


class SimulateTable(Settings):
    """The ``[simulate]`` table: the settings, and any meshes to use with or without a fleet."""

    meshes: str | list[str] | dict[str, str] | None = None
    unit: str | None = None
    up: str | None = None
    bow: str | None = None
    label: dict[str, str] | None = None
    name: str | None = None


class Catalog(Table):
    """A catalog file. Each table is named after the step that it sets up.

    The keys of the tables that are plain dicts are those of their steps' functions, and are
    checked when the catalog is run.
    """

    description: str = ""
    simulate: SimulateTable = SimulateTable.model_validate({})
    fleet: Fleet | None = None
    ingest: dict[str, Any] | None = None
    merge: dict[str, Any] | None = None
    relabel: dict[str, Any] | None = None
    derive: dict[str, Any] | None = None
    augment: dict[str, Any] | None = None
    select: dict[str, Any] | None = None
    split: dict[str, Any] | None = None
    train: dict[str, Any] | None = None
    steps: list[dict[str, Any]] = Field(default_factory=list)
    study: Study | None = None
    extends: str | None = None
    name: str | None = None

    @property
    def has_ships(self) -> bool:
        """Whether there is anything to simulate."""
        return bool(self.fleet or self.simulate.meshes)

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if self.has_ships and self.ingest is not None:
            raise ValueError(
                "[ingest] and a simulation are two sources. Write them as [[steps]], with a "
                "merge after them"
            )
        steps = self.model_fields_set & {*STEPS} or self.steps
        if not self.has_ships and ("simulate" in self.model_fields_set or not steps):
            raise ValueError(
                "`fleet` is missing. Add [[fleet.ships]], `meshes` in [simulate], or use [ingest]"
            )
        return self


def bundled() -> dict[str, Traversable]:
    """The catalogs of fleets that come with emdata, by name."""
    return _catalogs_in("emdata.catalogs")


def bundled_studies() -> dict[str, Traversable]:
    """The catalogs of studies that come with emdata, by name."""
    return _catalogs_in("emdata.catalogs.studies")


def _catalogs_in(package: str) -> dict[str, Traversable]:
    found = sorted(files(package).iterdir(), key=lambda file: file.name)
    return {file.name.removesuffix(".toml"): file for file in found if file.name.endswith(".toml")}


def is_catalog(source: str | Path) -> bool:
    """Whether `source` names a catalog. As text, "demo" is the bundled one, "./demo" a folder."""
    return bool(_as_bundled(source)) or Path(source).suffix.lower() == ".toml"


def folder_of(source: str | Path) -> Path:
    """Where a catalog's relative paths start. For a bundled one, in the working folder."""
    return Path.cwd() if _as_bundled(source) else Path(source).absolute().parent


def from_folder(folder: Path, paths: Any) -> Any:
    """A path, or a list or table of them, with each relative one taken from `folder`."""
    if isinstance(paths, dict):
        return {name: from_folder(folder, path) for name, path in paths.items()}
    if isinstance(paths, list):
        return [from_folder(folder, path) for path in paths]
    if not paths:
        raise EmdataError('A path is empty. Write "." for the catalog\'s own folder.')
    return str(folder / os.path.expanduser(paths))  # noqa: PTH111 (Path's raises on ~unknown)


def suggestion(key: str, known: Collection[str]) -> str:
    """The known key that `key` may be a slip for, or else all of them."""
    guess = get_close_matches(key.lower().replace("-", "_"), list(known), 1)
    return f"Did you mean `{guess[0]}`?" if guess else f"Use {', '.join(known)}."


def _as_bundled(source: str | Path) -> Traversable | None:
    return (bundled() | bundled_studies()).get(source.lower()) if isinstance(source, str) else None


def load_catalog(source: str | Path) -> Catalog:
    """A bundled catalog by its name, or a TOML file, with the data steps of what it `extends`."""
    return validated(Catalog, _extended(source, MAX_BASES), str(source))


def _extended(source: str | Path, bases_left: int) -> dict[str, Any]:
    own = _read(source)
    base = own.get("extends")
    if not isinstance(base, str):
        return own
    if not bases_left:
        raise EmdataError(f"`extends` goes round in a circle, or over {MAX_BASES} catalogs deep.")
    try:
        base = base if _as_bundled(base) else Path(from_folder(folder_of(source), base))
        inherited = _anchored(_extended(base, bases_left - 1), folder_of(base))
    except EmdataError as error:
        if bases_left < MAX_BASES:
            raise
        raise EmdataError(f"{source}: `extends`: {error}") from None
    tables = {key: value for key, value in inherited.items() if key not in _NOT_INHERITED}
    for key, value in own.items():
        both = isinstance(value, dict) and isinstance(tables.get(key), dict)
        tables[key] = tables[key] | value if both else value
    return tables


def _anchored(tables: dict[str, Any], folder: Path) -> dict[str, Any]:
    """A catalog's tables, with paths that hold from any folder."""
    steps = tables.get("steps")
    for table in [*tables.values(), *(steps if isinstance(steps, list) else [])]:
        for key in ("paths", "meshes", "out"):
            with suppress(TypeError):  # a value of the wrong type is explained later
                if key in table:
                    table[key] = from_folder(folder, table[key])
    return tables


def _read(source: str | Path) -> dict[str, Any]:
    file = _as_bundled(source) or Path(source)
    if not file.is_file():
        raise EmdataError(
            f"There is no catalog {str(source)!r}. Give a TOML file, or one of "
            f"{', '.join(bundled() | bundled_studies())}."
        )
    with file.open("rb") as stream:
        data = stream.read(MAX_CATALOG_BYTES + 1)
    if len(data) > MAX_CATALOG_BYTES:
        raise EmdataError(f"{source} is over {MAX_CATALOG_BYTES // 10**6} MB, so it is no catalog.")
    try:
        return tomllib.loads(data.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise EmdataError(f"{source} is not UTF-8 text. Save it as UTF-8.") from None
    except ValueError as error:  # also for a number with thousands of digits
        raise EmdataError(f"{source} is not valid TOML: {error}. Text needs quotes.") from None
    except RecursionError:
        raise EmdataError(f"{source} nests its lists too deeply to be a catalog.") from None


def validated(model: type[Model], values: Mapping[str, Any], source: str) -> Model:
    """`values` as a `model`, or an error that names `source` and each wrong key."""
    try:
        return model.model_validate(values)
    except ValidationError as error:
        problems = [_explain(model, problem) for problem in error.errors()[:10]]
        gap = " " if len(problems) == 1 else "\n  "
        raise EmdataError(gap.join([f"{source}:", *problems])) from None


def _explain(model: type[BaseModel], problem: ErrorDetails) -> str:
    path = problem["loc"]
    if problem["type"] != "extra_forbidden":  # each alternative of a union adds its type
        path = tuple(key for key in path if not _TYPE_NAME.fullmatch(str(key)))
    where = "".join(f" #{key + 1}" if isinstance(key, int) else f".{key}" for key in path)[1:]
    if problem["type"] == "missing":
        return f"`{where}` is missing. Add it."
    if problem["type"] == "extra_forbidden":
        advice = suggestion(str(path[-1]), _keys(model, path[:-1]))
        return f"`{where}` is not a known key. {advice}"
    if problem["type"] == "value_error":
        cause = str(problem["ctx"]["error"]).rstrip(".")
        return f"`{where}`: {cause}." if where else f"{cause}."
    return f"`{where}` is {repr(problem['input'])[:60]}. {problem['msg']}."


def _keys(model: Any, path: tuple[int | str, ...]) -> list[str]:
    """The keys that the table at `path` may have."""
    for key in path:
        if isinstance(key, str):
            kind = model.model_fields[key].annotation
            model = next(iter(get_args(kind)), kind)  # the table inside a list or an option
    return list(model.model_fields)
