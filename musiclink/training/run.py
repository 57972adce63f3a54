"""`musiclink train`: from labels to a model folder."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import polars as pl

from musiclink.core.errors import InputError
from musiclink.core.files import as_input_error
from musiclink.core.progress import Progress, silent
from musiclink.core.schemas import TEXT_COLUMNS
from musiclink.formats import UsageLog, read_usage
from musiclink.formats.table import NO_TEXT, trimmed
from musiclink.linking.batches import ComparedRun
from musiclink.linking.pipeline import Linker
from musiclink.linking.settings import Settings, open_linker
from musiclink.matching.model import MODEL
from musiclink.matching.verdicts import probability
from musiclink.review.exchange import ImportTerms, import_table
from musiclink.store.consensus import keyed
from musiclink.store.database import DecisionStore
from musiclink.store.stored_decisions import StoredDecisions
from musiclink.store.works import WorkFinder
from musiclink.training.card import CARD_FILE, Training, model_card
from musiclink.training.jobs import Job
from musiclink.training.labels import (
    LABELLED_PAIR,
    Noted,
    has_pairs,
    labelled_pairs,
    read_answers,
    recordings_of_pairs,
    recordings_of_truth,
)
from musiclink.training.pairs import decided_pairs
from musiclink.training.refit import try_refit

if TYPE_CHECKING:
    from musiclink.matching.entities import EntityTagger
    from musiclink.training.encoders import EncoderRecipe

# Of the log's recordings without labels, this many are enough to tell what the log is like.
MOST_UNLABELLED = 100_000
# Labels with a smaller share of recordings that have no work are taken for a list of past links.
FEWEST_WITHOUT_WORK = 0.02
SQLITE_HEADER = b"SQLite format 3\0"
HIDDEN_SHARES = (0.2, 0.8)


@dataclass(frozen=True, kw_only=True)
class Extras:
    """What is trained besides the cascade."""

    encoder: EncoderRecipe | None = None
    tagger: EntityTagger | None = None
    checkpoint: Path | None = None
    # Adds Magellan's baselines to the model's draft folder.
    magellan: Callable[[Sequence[ComparedRun], Path, Progress], None] | None = None


def train_model(
    labels: str | Path,
    catalogue: Any,
    usage: Sequence[str | Path],
    folder: Path,
    settings: Settings,
    extras: Extras,
    progress: Progress = silent,
) -> Training:
    """`labels` is a store, past links, a labelled set, or a truth file for the `usage` logs.

    `settings.model` is the model to start from.
    """
    MODEL.check_replaceable(folder)
    answers = None if _is_store(labels) else read_answers(labels)
    log = read_usage(list(usage), settings.usage_options) if usage else None
    linker = open_linker(catalogue, settings, progress, log)
    if answers is None:
        read = _decided_recordings(Path(labels), linker)
    elif has_pairs(answers) or ("usage_id" in answers and (log or "title" not in answers)):
        read = labelled_recordings(answers, str(labels), log, linker)
    else:
        read = _past_links(Path(labels), linker, settings)
    candidates, notes = _compared(read.rows, log, linker, progress)
    if not candidates.pairs["label"].count():
        raise InputError(f"{labels}: has no label for any of the pairs that blocking finds.")

    refit = try_refit([candidates], linker.model, progress)
    training = Training(str(labels), str(settings.model) if settings.model else None, read.notes + notes, refit)
    calibration = {way: weights for way, weights in refit.model.calibration.items() if way != "encoder"}
    encoder: dict[str, str | None] = {}
    with MODEL.writing(folder, calibration=calibration, encoder=encoder) as draft:
        refit.model.save_cascade(draft)
        if extras.magellan:
            extras.magellan([candidates], draft, progress)
            training = replace(training, magellan=True)
        if extras.encoder:
            from musiclink.training.paper_recipe import tune_encoder

            tuned = tune_encoder(candidates, extras.encoder, draft, extras.tagger, extras.checkpoint, progress)
            calibration["encoder"], encoder["entities"] = tuned.calibration, tuned.entities
            training = replace(training, encoder=tuned)
        (draft / CARD_FILE).write_text(model_card(training), encoding="utf-8")
    return training


def labelled_recordings(answers: pl.DataFrame, name: str, log: UsageLog | None, linker: Linker) -> Noted:
    finder = WorkFinder(linker.catalogue, linker.normalizer)
    if has_pairs(answers):
        pairs = labelled_pairs(answers, finder)
        return Noted(recordings_of_pairs(pairs.rows), pairs.notes)
    if log is None or "usage_id" not in log.lines:
        raise InputError(f"{name}: is a truth file, so --usage must give its log, with a column usage_id.")
    lines = log.fields.select(*TEXT_COLUMNS, log.lines.select(trimmed(pl.col("usage_id"))).to_series())
    return recordings_of_truth(answers, lines, finder)


def _is_store(path: str | Path) -> bool:
    if not Path(path).is_file():
        return False
    with as_input_error(Path(path)), Path(path).open("rb") as file:
        return file.read(len(SQLITE_HEADER)) == SQLITE_HEADER


def _decided_recordings(store: Path, linker: Linker) -> Noted:
    with DecisionStore(store, read_only=True) as opened:
        history = keyed(opened.history(), linker.normalizer)
    pairs = decided_pairs(StoredDecisions(store, history, WorkFinder(linker.catalogue, linker.normalizer)))
    # Lines that differ only in their ISRC may have been decided both ways.
    pairs = pairs.filter(pl.col("label").n_unique().over(LABELLED_PAIR) == 1)
    return Noted(recordings_of_pairs(pairs.with_columns(split=NO_TEXT, file=NO_TEXT, line=0)), [])


def _past_links(table: Path, linker: Linker, settings: Settings) -> Noted:
    """By way of a store, so that the table is read just as `decisions import` reads it."""
    finder = WorkFinder(linker.catalogue, linker.normalizer)
    with TemporaryDirectory() as folder:
        with DecisionStore(store := Path(folder) / "past.sqlite") as opened:
            imported = import_table(table, opened, finder, ImportTerms(reviewer="past"), settings.usage_options)
        return replace(_decided_recordings(store, linker), notes=imported.notes)


def _compared(
    labelled: pl.DataFrame, log: UsageLog | None, linker: Linker, progress: Progress
) -> tuple[ComparedRun, list[str]]:
    others = (log.fields if log else labelled).select(TEXT_COLUMNS).unique()
    others = others.join(labelled, on=TEXT_COLUMNS, how="anti", nulls_equal=True).sort(TEXT_COLUMNS)
    nothing = pl.lit([], pl.List(pl.String))
    others = others.sample(min(len(others), MOST_UNLABELLED), seed=0).with_columns(tolerated=nothing, rejected=nothing)
    recordings = pl.concat([labelled, others], how="diagonal").sort(TEXT_COLUMNS, maintain_order=True)
    normalizer, rarity = linker.normalizer, linker.model.rarity
    job = Job.of("labels", recordings, linker.catalogue.rows(), normalizer)
    candidates = job.labelled(normalizer, rarity, linker.catalogue, progress)
    if labelled["answer"].null_count() >= FEWEST_WITHOUT_WORK * len(labelled):
        return candidates, []

    # From links alone a model would learn that the best candidate is always right, and link every namesake.
    in_context = candidates.screened(linker.model.screen).alive_in_context(linker.model)
    coverage = in_context.select(pl.coalesce("^coverage$", probability(pl.col("^source_coverage$"))).max()).item() or 0
    share = min(max(1 - coverage, HIDDEN_SHARES[0]), HIDDEN_SHARES[1])
    hidden = labelled["answer"].drop_nulls().unique().sort().sample(fraction=share, seed=0)
    note = (
        f"Hardly any labelled recording lacks a work, so {share:.0%} of their works were hidden from training and from"
        " these figures. Labels for lines that the catalogue lacks would teach more."
    )
    job = job.with_works(job.works.filter(~pl.col("work_id").is_in(hidden.implode())))
    return job.labelled(normalizer, rarity, progress=progress), [note]
