"""The command line. Commands parse, call and print; they import their work late, so that --help is quick."""

from typing import Any

import click

from musiclink.cli.check import check
from musiclink.cli.decisions import decisions
from musiclink.cli.duplicates import duplicates
from musiclink.cli.evaluate import evaluate
from musiclink.cli.index import index
from musiclink.cli.link import link
from musiclink.cli.lookup import lookup
from musiclink.cli.reconcile import reconcile
from musiclink.cli.review import review
from musiclink.errors import InputError


class Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except InputError as error:
            raise click.ClickException(str(error)) from error


@click.group(cls=Commands)
@click.version_option(package_name="musiclink")
def main() -> None:
    """Link the recordings in a usage log to the works in a catalogue."""


for command in (check, decisions, duplicates, evaluate, index, link, lookup, reconcile, review):
    main.add_command(command)
