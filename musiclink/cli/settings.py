"""The options of every command that matches."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

import click

from musiclink.cli.files import reading_options
from musiclink.core.schemas import BLOCKERS, DEFAULT_STORE, MATCHER_NAMES

Command = Callable[..., Any]

rules_option = click.option("--rules", metavar="DIR", help="A folder of rules to add to the shipped ones.")
_OPTIONS = (
    click.option(
        "--precision",
        type=click.FloatRange(0, 1, min_open=True),
        help="The share of links that must be right, by the model's own reckoning.  [default: 0.99]",
    ),
    click.option(
        "--matcher",
        type=click.Choice(MATCHER_NAMES),
        help="Trees and then DistilBERT where in doubt, either alone, or a baseline.  [default: cascade]",
    ),
    click.option(
        "--blocker",
        type=click.Choice(BLOCKERS),
        help="Find candidates by their words, by their meaning, or by both.  [default: bm25]",
    ),
    click.option("--embedder", metavar="NAME", help="The model that dense and hybrid blocking use, or its folder."),
    click.option("--vectors", metavar="DIR", help="A folder that keeps the works' vectors for the next run."),
    click.option("--model", metavar="DIR", help="A model folder to use in place of the shipped one."),
    rules_option,
    click.option("--aliases", metavar="FILE", help="A table of name and alias: other names of one person or act."),
    click.option(
        "--sender-ids",
        metavar="ISSUER",
        help='Trust the log\'s work numbers as those of this society, or of the "catalogue" itself.',
    ),
)
_STORE_OPTIONS = (
    click.option(
        "--decisions",
        metavar="FILE",
        help=f"A store of people's decisions, which come before the model's.  [default: {DEFAULT_STORE}, if there]",
    ),
    click.option("--no-decisions", is_flag=True, help=f"Do not read {DEFAULT_STORE}."),
)


def matching_options(command: Command) -> Command:
    """Adds the options above and the reading options, and hands the command `settings` in their place."""
    return _with_settings(command, (*_OPTIONS, *_STORE_OPTIONS))


def model_options(command: Command) -> Command:
    """The same for a command that writes to a store, and so has an option of its own for it."""
    return _with_settings(command, _OPTIONS)


def catalogue_options(command: Command) -> Command:
    """The same for a command that reads a catalogue but links no log."""
    return _with_settings(command, [rules_option])


def store_in_use(named: str | None, quiet: bool = False) -> str | None:
    """The store that was named, or else the working folder's if it is there, of which the user is told."""
    if named is not None or not Path(DEFAULT_STORE).exists():
        return named
    if not quiet:
        click.echo(f"Using the store {DEFAULT_STORE}.", err=True)
    return DEFAULT_STORE


def _with_settings(command: Command, options: Sequence[Callable[[Command], Command]]) -> Command:
    @functools.wraps(command)
    def with_settings(*arguments: Any, **given: Any) -> Any:
        from musiclink.api import settings_of
        from musiclink.linking.settings import Settings

        if "no_decisions" in given and not given.pop("no_decisions"):
            given["decisions"] = store_in_use(given["decisions"], given.get("quiet", False))
        chosen = {field.name: value for field in fields(Settings) if (value := given.pop(field.name, None)) is not None}
        return command(*arguments, settings=settings_of(**chosen), **given)

    with_options = reading_options(with_settings)
    for option in reversed(options):
        with_options = option(with_options)
    return with_options
