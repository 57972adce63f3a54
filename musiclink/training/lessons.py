"""Turns labelled runs into the flat tables that the trees and the transformer learn from."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from musiclink.core.progress import Progress, silent
from musiclink.linking.batches import ComparedRun
from musiclink.matching.calibration import Weights, fit_logistic
from musiclink.matching.candidates import RecordingKeys
from musiclink.matching.features import PAIR_FEATURES
from musiclink.matching.model import Model
from musiclink.matching.namesakes import SCORES, sampled_titles, scores_of
from musiclink.matching.rarity import Rarity
from musiclink.matching.reasons import same_title
from musiclink.matching.transformer import pair_records
from musiclink.matching.trees import Trees
from musiclink.training.boosting import fit_trees
from musiclink.training.jobs import labelled, pooled

# Most candidates are plainly wrong. Of those, the screen sees one in so many, and counts it that many times.
PLAINLY_WRONG_STEP = 8
# About so many recordings are kept with all their candidates.
WHOLE_RECORDINGS = 24_000

is_plainly_wrong = ~pl.col("label") & (pl.col("title_ratio") < 0.7) & (pl.col("name_evidence") == 0)


@dataclass(frozen=True)
class Lessons:
    """Both tables have each pair's `label`, `fold`, features and records. A `recording` is numbered across the runs."""

    alive: pl.DataFrame  # the labelled pairs that pass the screen, in context
    whole: pl.DataFrame  # every candidate of a sample of the recordings


def fit_screen(runs: Sequence[ComparedRun], seed: int = 0) -> Trees:
    pairs = pooled(runs, labelled & (~is_plainly_wrong | (pl.int_range(pl.len()) % PLAINLY_WRONG_STEP == 0)))
    pairs = pairs.with_columns(pl.col("weight") * pl.when(is_plainly_wrong).then(PLAINLY_WRONG_STEP).otherwise(1))
    return fit_trees(pairs, list(PAIR_FEATURES), trees=60, depth=6, rate=0.25, seed=seed)


def fit_namesakes(runs: Sequence[ComparedRun], rarity: Rarity) -> Weights:
    """Where each run's own fit of how often titles collide starts from."""
    titles = []
    for run in runs:
        right = run.pairs.filter("label", same_title).unique("title_key", keep="first", maintain_order=True)
        played = scores_of(right, run.catalogue, in_log=True).with_columns(label=right["works_titled"] > 1)
        titles += [sampled_titles(run.catalogue, rarity), played]
    return fit_logistic(pl.concat(titles), SCORES, prior={"bias": 0})


def lessons_of(runs: Sequence[ComparedRun], model: Model, progress: Progress = silent) -> Lessons:
    """Of the `model`, only the screen, the word counts and the namesakes' weights are read."""
    step = max(sum(run.pairs["recording"].n_unique() for run in runs) // WHOLE_RECORDINGS, 1)
    alive, whole, start = list[pl.DataFrame](), list[pl.DataFrame](), 0
    for number, run in enumerate(run.screened(model.screen) for run in runs):
        numbered = pl.col("recording") + start
        for table, pairs in (
            (alive, run.alive_in_context(model).filter(labelled)),
            (whole, run.pairs.filter(numbered % step == 0)),
        ):
            table.append(pairs.hstack(pair_records(pairs, run)).with_columns(numbered, run=number))
        start += len(run.recordings)
        progress("Working out the context", number + 1, len(runs))
    return Lessons(*(pl.concat(table, how="vertical_relaxed", rechunk=True) for table in (alive, whole)))


def in_small_runs(run: ComparedRun, most: int) -> Iterator[ComparedRun]:
    """The same recordings, as if they were linked one, two, and so on up to `most` at a time."""
    ends = np.cumsum(np.arange(len(run.recordings)) % most + 1)
    for start, end in zip([0, *ends], ends[ends <= len(run.recordings)], strict=False):
        within = pl.col("recording").is_between(start, end, closed="left")
        yield replace(
            run, pairs=run.pairs.filter(within), keys=RecordingKeys(*(one.filter(within) for one in run.keys))
        )
