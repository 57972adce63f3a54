"""Trains one contender, links the test lines with it, and keeps the outcome so that a comparison can resume."""

import hashlib
import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path

import polars as pl

from musiclink.core.folders import FolderFormat
from musiclink.core.progress import Progress
from musiclink.core.schemas import RECORDING_COLUMNS, TEXT_COLUMNS
from musiclink.lab.comparison.rows import Rows, TrainingSet
from musiclink.linking.pipeline import Linker
from musiclink.matching.matchers import Matcher

TRIAL = FolderFormat("trial", 1)
PAIRS_FILE, LINKS_FILE = "pairs.parquet", "links.parquet"
# The families of contenders. READY is the given model as it is; the others learn from the training rows.
READY, RETRAINED, ENCODER, MAGELLAN, RULE = "ready", "retrained", "encoder", "magellan", "rule"


@dataclass(frozen=True)
class Trained:
    matcher: Matcher
    pairs: int | None = None  # how many it was trained on here; None if it came ready
    seconds: float | None = None  # of processor time


@dataclass(frozen=True)
class Contender:
    name: str
    family: str
    recipe: str  # all that its result depends on, besides the rows
    # From the lessons, the share of the labels that they hold, and a file that it may keep a checkpoint in.
    train: Callable[[TrainingSet, float, Path, Progress], Trained]


@dataclass(frozen=True)
class Entry:
    contender: Contender
    share: float = 1  # of the labels
    lines: int | None = None  # it links only so many of the test lines


@dataclass(frozen=True)
class Trial:
    entry: Entry
    pairs: pl.DataFrame  # `recording` (a row of the test run), `work`, `log_odds`
    links: pl.DataFrame  # row for row with the test lines that it linked
    training_pairs: int | None
    training_seconds: float | None
    linking_seconds: float


def processor_seconds() -> float:
    """Of this process and those that it has waited for, as Magellan runs in one of its own."""
    return sum(os.times()[:4])


def trial(entry: Entry, rows: Rows, linker: Linker, cache: Path, progress: Progress) -> Trial:
    """The cache holds numbers and work ids, but none of the rows' text."""
    contender = entry.contender
    facts = (version("musiclink"), rows.fingerprint, contender.name, contender.recipe, float(entry.share))
    key = hashlib.sha256(repr(facts).encode()).hexdigest()[:16]
    lines = rows.lines[: entry.lines]
    folder = cache / f"{key}-{len(lines)}"
    if not folder.exists():
        trained = contender.train(rows.training_set(entry.share), entry.share, cache / f"{key}.safetensors", progress)
        _link(lines, trained, linker, folder, progress)
    saved = TRIAL.open(folder)
    pairs, links = (pl.read_parquet(folder / name, glob=False) for name in (PAIRS_FILE, LINKS_FILE))
    return Trial(entry, pairs, links, saved["training_pairs"], saved["training_seconds"], saved["linking_seconds"])


def _link(lines: pl.DataFrame, trained: Trained, linker: Linker, folder: Path, progress: Progress) -> None:
    # Without identifiers, which would decide the same lines for every contender.
    fields = lines.select(
        name if name in TEXT_COLUMNS else pl.lit(None, pl.String).alias(name) for name in RECORDING_COLUMNS
    )
    started = processor_seconds()
    matches = replace(linker, matcher=trained.matcher).match(fields, progress)
    seconds = processor_seconds() - started

    numbers = matches.recordings.select(*TEXT_COLUMNS, theirs="recording").join(
        lines.select(*TEXT_COLUMNS, "recording").unique(), on=TEXT_COLUMNS, nulls_equal=True
    )
    pairs = matches.pairs.select("work", "log_odds", theirs="recording").join(numbers, on="theirs")
    links = matches.for_lines(fields).select("match_status", "match_work_id", "match_score", "match_candidates")
    costs = {"training_pairs": trained.pairs, "training_seconds": trained.seconds, "linking_seconds": seconds}
    with TRIAL.writing(folder, **costs) as draft:
        pairs.select("recording", "work", "log_odds").write_parquet(draft / PAIRS_FILE)
        links.write_parquet(draft / LINKS_FILE)
