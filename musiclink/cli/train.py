"""`musiclink train`: a model of one's own."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from musiclink.cli.settings import catalogue_options

if TYPE_CHECKING:
    from musiclink.linking.settings import Settings
    from musiclink.training.card import Training

COUNT = click.IntRange(1)


@click.command()
@click.argument("labels")
@click.argument("catalogue")
@click.option("-o", "--output", required=True, type=click.Path(path_type=Path), metavar="DIR", help="The model folder.")
@click.option("--usage", multiple=True, metavar="FILE", help="The log that the labels are from. Repeat for several.")
@click.option("--model", metavar="DIR", help="A model to start from, in place of the shipped one.")
@click.option("--aliases", metavar="FILE", help="As for link.")
@click.option("--magellan", is_flag=True, help="Also train Magellan's five baselines.")
@click.option("--encoder", metavar="NAME", help="Also fine-tune bert, distilbert, albert, or any by name or folder.")
@click.option("--ner", is_flag=True, help="Show the encoder spaCy's named entities.")
@click.option("--epochs", type=COUNT, metavar="N", help="Passes over the pairs.  [default: 20]")
@click.option("--most-pairs", type=COUNT, metavar="N", help="Stop after this many pairs, all epochs together.")
@click.option("--length", type=click.IntRange(16), metavar="N", help="The most tokens in a pair.  [default: 256]")
@click.option("--rate", type=click.FloatRange(0, 1, min_open=True), metavar="R", help="At the start.  [default: 3e-5]")
@click.option("--batch", type=COUNT, metavar="N", help="Pairs in a step.  [default: 32]")
@click.option("--seed", type=click.IntRange(0, 2**31), metavar="N", help="Of the fine-tuning.  [default: 0]")
@click.option("-q", "--quiet", is_flag=True, help="Show no progress and no summary.")
@catalogue_options
def train(
    labels: str,
    catalogue: str,
    output: Path,
    usage: tuple[str, ...],
    magellan: bool,
    ner: bool,
    quiet: bool,
    settings: Settings,
    **recipe: Any,
) -> None:
    """Fit a model to the LABELS, for `link --model`.

    LABELS is a store, past links as `decisions import` takes them, a labelled set from `pairs`, or a truth file.

    Fine-tuning is saved in DIR.checkpoint as it goes, and the same command resumes it.
    """
    recipe = {name: value for name, value in recipe.items() if value is not None}
    if (ner or recipe) and "encoder" not in recipe:
        raise click.UsageError(f"--{next(iter(recipe), 'ner').replace('_', '-')} goes with --encoder.")
    from dataclasses import replace

    from musiclink.cli.display import progress_bars
    from musiclink.training.run import Extras, train_model

    extras = Extras()
    if magellan:
        from musiclink.lab.baselines.magellan import fit_magellan

        extras = replace(extras, magellan=fit_magellan)
    if recipe:
        from musiclink.training.encoders import EncoderRecipe

        extras = replace(extras, encoder=EncoderRecipe(**recipe), checkpoint=Path(f"{output.resolve()}.checkpoint"))
    if ner:
        from musiclink.matching.entities import EntityTagger

        extras = replace(extras, tagger=EntityTagger())
    with progress_bars(quiet) as progress:
        training = train_model(labels, catalogue, usage, output, settings, extras, progress)
    if extras.checkpoint:
        extras.checkpoint.unlink()
    if not quiet:
        _summarise(training, output)


def _summarise(training: Training, output: Path) -> None:
    from musiclink.cli.display import console, printable, table
    from musiclink.training.card import CARD_FILE, LINK_HEADINGS

    screen = console(stderr=True)
    screen.print(table(LINK_HEADINGS, training.link_rows(), figures=LINK_HEADINGS[1:]))
    for line in (*training.notes, training.verdict, f"The model and its card: {output / CARD_FILE}"):
        screen.print(printable(line), soft_wrap=True)
