"""The command line. Commands parse, call and print; they import their work late, so that --help is quick."""

from importlib import import_module
from typing import Any

import click

from musiclink.core.errors import InputError

# In the order of the work. Each is the function of its name, in the module of its name.
COMMANDS = (
    *("check", "index", "link", "lookup", "review", "decisions", "duplicates", "reconcile"),
    *("serve", "tokens"),
    *("evaluate", "pairs", "train", "compare", "study"),
)


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        return getattr(import_module(f"musiclink.cli.{name}"), name) if name in COMMANDS else None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except InputError as error:
            raise click.ClickException(str(error)) from error


@click.group(cls=Commands)
@click.version_option(package_name="musiclink")
def main() -> None:
    """Link the recordings in a usage log to the works in a catalogue."""
