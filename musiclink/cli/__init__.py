"""The command line. Commands parse, call and print; they import their work late, so that --help is quick."""

import io
import os
import signal
import sys
from importlib import import_module
from typing import Any

import click

from musiclink.core.errors import InputError

# In the order of the work. Each is the function of its name, in the module of its name or the one given here.
COMMANDS = (
    *("check", "index", "link", "lookup", "review", "decisions", "duplicates", "reconcile"),
    *("init", "distribute", "close", "discard", "held", "explain", "verify", "backup", "restore"),
    *("serve", "tokens"),
    *("evaluate", "pairs", "train", "compare", "study"),
)
_MODULES = {
    **dict.fromkeys(("init", "close", "discard"), "distribute"),
    **dict.fromkeys(("held", "explain", "verify", "backup", "restore"), "books"),
}


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        return getattr(import_module(f"musiclink.cli.{_MODULES.get(name, name)}"), name) if name in COMMANDS else None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except InputError as error:
            raise click.ClickException(str(error)) from error

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        """The program, as a shell or a scheduler starts it."""
        # As on Ctrl+C, drafts are cleared away and locks released.
        signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
        if isinstance(sys.stdout, io.TextIOWrapper):
            # Windows encodes redirected output in a code page that lacks most titles' letters.
            sys.stdout.reconfigure(errors="backslashreplace")
        try:
            try:
                return self.main(*arguments, **options)
            finally:
                sys.stdout.flush()
        except OSError as error:
            # Python would try the unwritten output once more as it exits.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            place = f"{error.filename}: " if error.filename else ""
            sys.exit(1 if isinstance(error, BrokenPipeError) else f"Error: {place}{error.strerror or error}.")


@click.group(cls=Commands)
@click.version_option(package_name="musiclink")
def main() -> None:
    """Link the recordings in a usage log to the works in a catalogue."""
