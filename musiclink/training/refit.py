"""The quick refit: boosts on from a model's trees, calibrates anew, and keeps the result only if it is better."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate

import polars as pl

from musiclink.core.progress import Progress, silent
from musiclink.linking.batches import ComparedRun
from musiclink.matching.calibration import fit_logistic
from musiclink.matching.matchers import cascade_judged, is_alive, read_in_doubt
from musiclink.matching.model import Calibration, Model
from musiclink.training.boosting import boosted_on, out_of_fold
from musiclink.training.held_out import Figures, figures_of, log_loss
from musiclink.training.jobs import FOLDS, labelled, of_labelled_recording, pooled

# Few and shallow, so that linking is hardly slower. They are fixed: a search on the user's labels would flatter them.
ADDED_TREES, ADDED_DEPTH, RATE = 100, 4, 0.1
# How firmly the calibration holds to the base's: each weight is expected to move by about 1 / sqrt(PULL).
PULL = 25
# To count as better, the held-out log loss must fall by this many standard errors, and by this much in all.
STANDARD_ERRORS, LEAST_GAIN = 2, 5


@dataclass(frozen=True)
class Refit:
    model: Model  # the base itself, unless the refit is better
    is_better: bool
    before: Figures
    after: Figures  # each recording scored by a refit to the other folds


def refit(runs: Sequence[ComparedRun], base: Model) -> Model:
    """`runs` are as `Job.labelled` gives them."""
    return try_refit(runs, base).model


def try_refit(runs: Sequence[ComparedRun], base: Model, progress: Progress = silent) -> Refit:
    progress("Refitting the trees", 0, None)
    screened = [run.screened(base.screen) for run in runs]
    alive = [_alive(run, base) for run in screened]
    boost = partial(boosted_on, base.trees, trees=ADDED_TREES, depth=ADDED_DEPTH, rate=RATE)
    rescored = out_of_fold(pl.concat(run.pairs for run in alive), boost)
    ends = accumulate(len(run.pairs) for run in alive)
    refitted = [replace(run, pairs=rescored[end - len(run.pairs) : end]) for run, end in zip(alive, ends, strict=True)]
    old, new = (
        [replace(run, pairs=read_in_doubt(run.pairs, run, base)) for run in scored] for scored in (alive, refitted)
    )

    held_out = pooled(new, labelled)
    without = [_calibration(held_out.filter(pl.col("fold") != fold), base) for fold in range(FOLDS)]
    before, after = _judged(screened, old, [base.calibration] * FOLDS), _judged(screened, new, without)
    is_better = _is_better(pooled(before, labelled), pooled(after, labelled))
    model = replace(base, trees=boost(held_out), calibration=_calibration(held_out, base)) if is_better else base
    linkable = sum(candidates.recordings["answer"].count() for candidates in runs)
    progress("Refitting the trees", 1, 1)
    return Refit(model, is_better, figures_of(before, linkable), figures_of(after, linkable))


def _alive(candidates: ComparedRun, base: Model) -> ComparedRun:
    """Lines without labels count towards the context, as they will when the log is linked."""
    pairs = candidates.alive_in_context(base).filter(of_labelled_recording)
    return replace(candidates, pairs=pairs.with_columns(trees=base.trees.log_odds(pairs)))


def _calibration(pairs: pl.DataFrame, base: Model) -> Calibration:
    def refitted(way: str) -> dict[str, float]:
        scores = [name for name in base.calibration[way] if name != "bias"]
        return fit_logistic(pairs.drop_nulls(scores), scores, base.calibration[way], PULL)

    return base.calibration | {way: refitted(way) for way in ("features", "cascade")}


def _judged(
    screened: Sequence[ComparedRun], alive: Sequence[ComparedRun], calibrations: Sequence[Calibration]
) -> list[ComparedRun]:
    """All pairs of the labelled recordings, each fold by its own calibration."""

    def judged(whole: ComparedRun, part: ComparedRun) -> pl.DataFrame:
        hopeless = whole.pairs.filter(of_labelled_recording & ~is_alive)
        return pl.concat(
            cascade_judged(part.pairs.filter(fold=fold), hopeless.filter(fold=fold), calibration)
            for fold, calibration in enumerate(calibrations)
        )

    return [replace(whole, pairs=judged(whole, part)) for whole, part in zip(screened, alive, strict=True)]


def _is_better(before: pl.DataFrame, after: pl.DataFrame) -> bool:
    gain = before.select(log_loss).to_series() - after.select(log_loss).to_series()
    # Errors come a song at a time, so a title counts as one piece of evidence.
    by_title = before.select("title_key", gain=gain).group_by("title_key").sum()["gain"].to_numpy()
    return bool(by_title.sum() > max(STANDARD_ERRORS * (by_title**2).sum() ** 0.5, LEAST_GAIN))
