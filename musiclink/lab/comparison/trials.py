"""Trains one contender, links the test lines with it, and keeps the outcome so that a comparison can resume."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path

import polars as pl

from musiclink.core.frames import MATCH, NO_PAIRS
from musiclink.core.progress import Progress
from musiclink.core.schemas import RECORDING_COLUMNS, TEXT_COLUMNS
from musiclink.lab.cache import Record, TrialCache, key_of
from musiclink.lab.comparison.splits import Splits, TrainingSet
from musiclink.linking.pipeline import Linker
from musiclink.matching.matchers import Matcher
from musiclink.matching.model import Model

SCORED_PAIR = pl.Schema({**NO_PAIRS.schema, "log_odds": pl.Float64()})
LINK = pl.Schema({name: MATCH[name] for name in ("match_status", "match_work_id", "match_score", "match_candidates")})
# The families of contenders. READY is the given model as it is; the others learn from the training rows.
READY, RETRAINED, ENCODER, MAGELLAN, RULE = "ready", "retrained", "encoder", "magellan", "rule"


@dataclass(frozen=True)
class Trained:
    matcher: Matcher
    pairs: int | None = None  # how many it was trained on here; None if it came ready
    seconds: float | None = None  # of processor time
    model: Model | None = None  # what the run's context is worked out with, if not the given one


@dataclass(frozen=True)
class Contender:
    name: str
    family: str
    recipe: str  # all that its result depends on, besides the rows
    # Takes the training set, the share of the labels that it holds, and a file that it may keep a checkpoint in.
    train: Callable[[TrainingSet, float, Path, Progress], Trained]


@dataclass(frozen=True)
class Entry:
    contender: Contender
    share: float = 1  # of the labels
    lines: int | None = None  # it links only so many of the test lines


@dataclass(frozen=True)
class Trial:
    entry: Entry
    pairs: pl.DataFrame  # SCORED_PAIR, whose `recording` is a row of the test run
    links: pl.DataFrame  # LINK, row for row with the test lines that it linked
    training_pairs: int | None
    training_seconds: float | None
    linking_seconds: float


def processor_seconds() -> float:
    """Of this process and those that it has waited for, as Magellan runs in one of its own."""
    return sum(os.times()[:4])


def run_trial(entry: Entry, splits: Splits, linker: Linker, cache: TrialCache, progress: Progress) -> Trial:
    """The cache gets numbers and work ids, but none of the lines' text."""
    contender, lines = entry.contender, splits.lines[: entry.lines]
    training_key = key_of(
        version("musiclink"), splits.fingerprint, contender.name, contender.recipe, float(entry.share)
    )
    key = key_of(training_key, len(lines))

    def read(saved: Record) -> Trial:
        return Trial(
            entry, pl.DataFrame(saved["pairs"], SCORED_PAIR), pl.DataFrame(saved["links"], LINK), *saved["costs"]
        )

    if trial := cache.load(key, read):
        return trial
    trained = contender.train(splits.training_set(entry.share), entry.share, cache.checkpoint(training_key), progress)
    cache.save(key, record := _linked(lines, trained, linker, progress))
    return read(record)


def _linked(lines: pl.DataFrame, trained: Trained, linker: Linker, progress: Progress) -> Record:
    # Without identifiers, which would decide the same lines for every contender.
    fields = lines.select(
        name if name in TEXT_COLUMNS else pl.lit(None, pl.String).alias(name) for name in RECORDING_COLUMNS
    )
    started = processor_seconds()
    matches = replace(linker, matcher=trained.matcher, model=trained.model or linker.model).match(fields, progress)
    seconds = processor_seconds() - started

    numbers = matches.recordings.select(*TEXT_COLUMNS, theirs="recording").join(
        lines.select(*TEXT_COLUMNS, "recording").unique(), on=TEXT_COLUMNS, nulls_equal=True
    )
    pairs = matches.pairs.select("work", "log_odds", theirs="recording").join(numbers, on="theirs")
    return {
        "pairs": pairs.select(*SCORED_PAIR).to_dict(as_series=False),
        "links": matches.for_lines(fields).select(*LINK).to_dict(as_series=False),
        "costs": [trained.pairs, trained.seconds, seconds],
    }
