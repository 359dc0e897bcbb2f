"""Catalogs: TOML recipes that hold a fleet and the settings to simulate it with."""

import tomllib
from collections.abc import Mapping
from difflib import get_close_matches
from importlib.resources import files
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, Field, ValidationError
from pydantic_core import ErrorDetails

from emdata.errors import EmdataError
from emdata.geometry.fleet import Fleet, Table
from emdata.scattering.settings import Settings

MAX_CATALOG_BYTES = 10_000_000

Model = TypeVar("Model", bound=BaseModel)


class Catalog(Table):
    """A catalog file. Each table is named after the step that it sets up."""

    description: str = ""
    simulate: Settings = Field(default_factory=Settings)
    fleet: Fleet


def bundled() -> dict[str, Traversable]:
    """The catalogs that come with emdata, by name."""
    found = sorted(files("emdata.catalogs").iterdir(), key=lambda file: file.name)
    return {file.name.removesuffix(".toml"): file for file in found if file.name.endswith(".toml")}


def is_catalog(source: str | Path) -> bool:
    """Whether `source` names a catalog. As text, "demo" is the bundled one, "./demo" a folder."""
    named = isinstance(source, str) and source.lower() in bundled()
    return named or Path(source).suffix.lower() == ".toml"


def load_catalog(source: str | Path) -> Catalog:
    """A bundled catalog by its name, or a TOML file."""
    file = bundled().get(str(source).lower(), Path(source))
    if not file.is_file():
        raise EmdataError(
            f"There is no catalog {str(source)!r}. Give a TOML file, or one of "
            f"{', '.join(bundled())}."
        )
    with file.open("rb") as stream:
        data = stream.read(MAX_CATALOG_BYTES + 1)
    if len(data) > MAX_CATALOG_BYTES:
        raise EmdataError(f"{source} is over {MAX_CATALOG_BYTES // 10**6} MB, so it is no catalog.")
    try:
        tables = tomllib.loads(data.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise EmdataError(f"{source} is not UTF-8 text. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise EmdataError(f"{source} is not valid TOML: {error}. Text needs quotes.") from None
    return validated(Catalog, tables, str(source))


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
    where = "".join(f" #{key + 1}" if isinstance(key, int) else f".{key}" for key in path)[1:]
    if problem["type"] == "missing":
        return f"`{where}` is missing. Add it."
    if problem["type"] == "extra_forbidden":
        keys = _keys(model, path[:-1])
        guess = get_close_matches(str(path[-1]).lower(), keys, 1)
        advice = f"Did you mean `{guess[0]}`?" if guess else f"Use {', '.join(keys)}."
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
