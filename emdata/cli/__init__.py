"""The `emdata` command: thin commands over the Python API.

A command imports what is heavy inside its body, so that `--help` stays quick.
"""

import json
import sys
from collections.abc import Callable, Sequence
from typing import Annotated

import typer

import emdata
from emdata.cli import (
    compare,
    copy,
    curate,
    examine,
    export,
    figures,
    ingest,
    models,
    recipes,
    recognize,
    signal,
    simulate,
    split,
    upkeep,
    versions,
)
from emdata.cli.common import note
from emdata.cli.numbers import in_digits
from emdata.errors import EmdataError
from emdata.interruption import INTERRUPTED, interrupted

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)

_PANELS: dict[str, list[Callable[..., None]]] = {
    "Make data": [
        ingest.ingest,
        simulate.simulate,
        simulate.fleet,
        signal.derive,
        signal.augment,
        split.split,
    ],
    "Examine and share": [examine.audit, examine.plot, examine.report, export.export, copy.copy],
    "Recognize": [
        recognize.train,
        recognize.evaluate,
        recognize.predict,
        models.models,
        compare.compare,
        figures.figure,
    ],
    "Recipes": [recipes.run, recipes.catalogs],
    "Curate": [curate.select, curate.merge, curate.relabel],
    "Versions": [versions.list_, versions.show, versions.log, curate.diff, versions.tag],
    "Upkeep": [upkeep.verify, upkeep.remove, upkeep.gc],
}
_COMMANDS: dict[str, Callable[..., None]] = {}
for _panel, _commands in _PANELS.items():
    for _command in _commands:
        _name = _command.__name__.rstrip("_")
        _COMMANDS[_name] = app.command(_name, rich_help_panel=_panel)(_command)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"emdata {emdata.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Make and curate radar data sets of ships, and train recognizers on them."""


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command. A user's mistake exits with 2 and a message, not a traceback."""
    arguments = sys.argv[1:] if arguments is None else arguments
    if arguments and arguments[0] in _COMMANDS:
        arguments = in_digits(_COMMANDS[arguments[0]], arguments)

    def tell_programs(problem: str) -> None:
        if "--json" in arguments:
            print(json.dumps({"error": problem}))

    try:
        # CST's file names contain [pw], which Windows' wildcard expansion would misread.
        app(arguments, prog_name="emdata", windows_expand_args=False)
    except SystemExit as ended:
        # Typer has shown a usage error by now, and leaves it as the context of its exit.
        if explain := getattr(ended.__context__, "format_message", None):
            tell_programs(explain())
        raise
    except Exception as error:
        if interrupted():  # libraries turn Ctrl-C into errors of their own
            sys.exit(INTERRUPTED)
        if isinstance(error, MemoryError):
            error = EmdataError("The memory ran out. Give fewer --workers, or a smaller job.")
        if not isinstance(error, EmdataError | OSError):
            tell_programs(f"{type(error).__name__}: {error}")
            raise
        note(f"Error: {error}")
        tell_programs(str(error))
        sys.exit(2)
