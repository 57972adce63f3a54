"""The options of every command that matches."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import fields
from typing import Any

import click

from musiclink.cli.files import reading_options
from musiclink.core.schemas import BLOCKERS, MAGELLAN_KINDS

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
        type=click.Choice(["cascade", "features", "transformer", *(f"magellan-{kind}" for kind in MAGELLAN_KINDS)]),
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
    click.option("--decisions", metavar="FILE", help="A store of people's decisions, which come before the model's."),
    click.option(
        "--sender-ids",
        metavar="ISSUER",
        help='Trust the log\'s work numbers as those of this society, or of the "catalogue" itself.',
    ),
)


def matching_options(command: Command) -> Command:
    """Adds the options above and the reading options, and hands the command `settings` in their place."""
    return _with_settings(command, _OPTIONS)


def catalogue_options(command: Command) -> Command:
    """The same for a command that reads a catalogue but links no log."""
    return _with_settings(command, [rules_option])


def _with_settings(command: Command, options: Sequence[Callable[[Command], Command]]) -> Command:
    @functools.wraps(command)
    def with_settings(*arguments: Any, **given: Any) -> Any:
        from musiclink.linking.settings import Settings

        chosen = {field.name: value for field in fields(Settings) if (value := given.pop(field.name, None)) is not None}
        return command(*arguments, settings=Settings(**chosen), **given)

    with_options = reading_options(with_settings)
    for option in reversed(options):
        with_options = option(with_options)
    return with_options
