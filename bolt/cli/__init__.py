"""The `bolt` command. A subcommand reports a mistake by raising ValueError, OSError or BoltError."""

import sys
from collections.abc import Sequence

import typer

from bolt.cli.terminal import report
from bolt.errors import BoltError, CallTimeoutError, ConnectError, ConnectionLostError

# The first match counts.
_EXIT_CODES: dict[type[Exception], int] = {
    CallTimeoutError: 4,
    ConnectError: 3,
    ConnectionLostError: 3,
    BoltError: 1,
    ValueError: 2,
    OSError: 2,
}

app = typer.Typer(add_completion=False, rich_markup_mode=None)


@app.callback()
def _bolt() -> None:
    """Serve, call, load and inspect SOFABolt services."""


def main(arguments: Sequence[str] | None = None) -> int:
    """Runs the command, and returns its exit code."""
    arguments = sys.argv[1:] if arguments is None else arguments
    try:
        return typer.main.get_command(app).main(arguments or ["--help"], "bolt", standalone_mode=False) or 0
    except typer.TyperException as error:
        report(error.format_message())
        return error.exit_code
    except tuple(_EXIT_CODES) as error:
        report(error)
        return next(code for kind, code in _EXIT_CODES.items() if isinstance(error, kind))
