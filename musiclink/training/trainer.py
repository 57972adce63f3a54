"""Trains every part of a model folder from scratch, each on what the one before leaves to it."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from musiclink.core.progress import Progress, silent
from musiclink.linking.batches import ComparedRun
from musiclink.matching.calibration import Weights, fit_logistic, fit_standing, with_standing
from musiclink.matching.context import CONTEXT_FEATURES, title_odds
from musiclink.matching.features import PAIR_FEATURES
from musiclink.matching.matchers import is_alive, is_in_doubt
from musiclink.matching.model import MODEL, Calibration, Model
from musiclink.matching.rarity import Rarity
from musiclink.matching.transformer import Transformer, pair_texts
from musiclink.matching.trees import Trees
from musiclink.normalize import Normalizer
from musiclink.training.boosting import fit_trees, out_of_fold
from musiclink.training.finetune import Recipe, finetune
from musiclink.training.jobs import Job, labelled, pooled

# The transformer's diet: pairs that the trees doubt or get wrong, plain matches, and any other candidates.
DOUBTFUL_SHARE, MATCH_SHARE = 0.5, 0.2
CALIBRATION_PAIRS = 8000
# To calibrate the transformer alone, all the candidates of about this many recordings are read.
CALIBRATION_RECORDINGS = 8000
BLUR = 0.25  # in log-odds

# One fold is kept from the transformer, to calibrate it. The trees are quick enough to hold out each fold in turn.
is_held_out = pl.col("fold") == 0
for_finetuning, for_calibration = labelled & ~is_held_out, labelled & is_held_out


def train(
    jobs: Iterable[Job],
    rarity: Rarity,
    folder: Path,
    *,
    transformer: Recipe | Path,
    other_texts: Sequence[str] = (),
    checkpoint: Path | None = None,
    progress: Progress = silent,
) -> None:
    """`transformer` is the recipe for a new one, or a model folder whose transformer is kept."""
    MODEL.check_replaceable(folder)
    runs = _compared(jobs, rarity, progress)
    progress("Fitting the trees", 0, None)
    screen, runs = _fit_screen(runs)
    trees, alive = _fit_context(runs)

    calibration: Calibration = {}
    with MODEL.writing(folder, calibration=calibration) as draft:
        if isinstance(transformer, Recipe):
            finetune(_examples(runs, alive, transformer), other_texts, draft, transformer, checkpoint, progress)
        reader = Transformer(draft if isinstance(transformer, Recipe) else transformer)
        progress("Calibrating", 0, None)
        calibration |= _calibrate_cascade(alive, reader) | {"transformer": _calibrate_alone(runs, reader)}
        Model(rarity, screen, trees, reader, calibration, draft).save_cascade(draft)


def with_new_trees(runs: Sequence[ComparedRun], base: Model) -> Model:
    """Both sets of trees and their calibration from these labels alone, around the base's transformer."""
    screen, runs = _fit_screen(runs)
    trees, alive = _fit_context(runs)
    calibration = base.calibration | _calibrate_cascade(alive, base.transformer)
    return replace(base, screen=screen, trees=trees, calibration=calibration)


def recalibrate(jobs: Iterable[Job], base: Model, folder: Path, progress: Progress = silent) -> None:
    """Writes the base with a new calibration for its transformer alone, as `train` would fit it."""
    MODEL.check_replaceable(folder)
    alone = _calibrate_alone(_compared(jobs, base.rarity, progress), base.transformer)
    with MODEL.writing(folder, calibration=base.calibration | {"transformer": alone}) as draft:
        base.save_cascade(draft)


def _compared(jobs: Iterable[Job], rarity: Rarity, progress: Progress) -> list[ComparedRun]:
    normalizer, runs = Normalizer(), []
    for job in jobs:
        runs.append(job.labelled(normalizer, rarity))
        progress("Comparing candidates", len(runs), None)
    return runs


def _fit_screen(runs: Sequence[ComparedRun]) -> tuple[Trees, list[ComparedRun]]:
    screen = fit_trees(pooled(runs, labelled), list(PAIR_FEATURES), trees=60, depth=6, rate=0.25)
    return screen, [run.screened(screen) for run in runs]


def _fit_context(runs: Sequence[ComparedRun]) -> tuple[Trees, list[ComparedRun]]:
    """Also gives the pairs that pass the screen, scored `out_of_fold`."""

    def fit(pairs: pl.DataFrame) -> Trees:
        return fit_trees(_blurred(pairs), [*PAIR_FEATURES, *CONTEXT_FEATURES], trees=400, depth=7, rate=0.06)

    alive = [replace(candidates, pairs=candidates.alive_in_context()) for candidates in runs]
    return fit(pooled(alive, labelled)), out_of_fold(alive, fit)


def _calibrate_cascade(alive: Sequence[ComparedRun], transformer: Transformer) -> Calibration:
    doubtful = _with_texts(alive, for_calibration & is_in_doubt, CALIBRATION_PAIRS)
    scores = transformer.scores(doubtful.select("left", "right").rows())
    read = doubtful.hstack(pl.DataFrame(scores, transformer.OUTPUTS, orient="row"))
    return {
        "features": fit_logistic(pooled(alive, labelled), ["trees"]),
        "cascade": fit_logistic(read, ["trees", *transformer.OUTPUTS]),
    }


def _calibrate_alone(runs: Sequence[ComparedRun], transformer: Transformer) -> Weights:
    held_out = sum(len(candidates.recordings.filter(is_held_out)) for candidates in runs)
    is_chosen = (pl.col("recording").rank("dense") - 1) % max(held_out // CALIBRATION_RECORDINGS, 1) == 0
    parts = []
    for candidates in runs:
        pairs = candidates.pairs.filter(is_held_out).filter(is_chosen)
        parts.append(with_standing(pairs.hstack(transformer.read(pairs, candidates))))
    return fit_standing(pl.concat(parts))


def _blurred(pairs: pl.DataFrame) -> pl.DataFrame:
    """A run's own figures are the same for all its pairs. Left exact, they would let the trees tell the jobs apart."""
    coverage, named, namesakes = np.exp(np.random.default_rng(0).normal(0, BLUR, (3, len(pairs))))
    odds = {name: pl.col(name) / (1 - pl.col(name)) for name in ("coverage", "named_share", "namesake_share")}
    shifted = (odds[name] * shift for name, shift in zip(odds, (coverage, named, namesakes), strict=True))
    return pairs.with_columns(new / (1 + new) for new in shifted).with_columns(title_odds=title_odds)


def _with_texts(runs: Sequence[ComparedRun], wanted: pl.Expr, most: int | None = None) -> pl.DataFrame:
    """About `most` of the wanted pairs, with `left` and `right`."""
    total = sum(len(candidates.pairs.filter(wanted)) for candidates in runs)
    share = min(1, (most or total) / max(total, 1))
    parts = []
    for candidates in runs:
        pairs = candidates.pairs.filter(wanted).sample(fraction=share, seed=0)
        texts = pair_texts(pairs, candidates).unique("pair", keep="first", maintain_order=True)
        parts.append(pairs.hstack(texts.drop("pair")))
    return pl.concat(parts)


def _examples(runs: Sequence[ComparedRun], alive: Sequence[ComparedRun], recipe: Recipe) -> pl.DataFrame:
    pairs = _with_texts(alive, for_finetuning)
    # Sampled by the score alone, never by the label, so that what is left to correct is not an effect of the sampling.
    diets = (
        (pairs.filter(pl.col("trees").is_between(-2.5, 4.5)), DOUBTFUL_SHARE),
        (pairs.filter(pl.col("trees") > 4.5), MATCH_SHARE),
        (pairs.filter(pl.col("trees") < -2.5), (1 - DOUBTFUL_SHARE - MATCH_SHARE) / 2),
        (
            _with_texts(runs, for_finetuning & ~is_alive, recipe.pairs).with_columns(trees=None),
            (1 - DOUBTFUL_SHARE - MATCH_SHARE) / 2,
        ),
    )
    parts = (
        part.select("left", "right", "label", pl.col("trees").cast(pl.Float32))
        .sample(fraction=1, shuffle=True, seed=recipe.seed)
        .unique(["left", "right"], keep="first", maintain_order=True)
        .head(int(share * recipe.pairs))
        for part, share in diets
    )
    return pl.concat(parts).sample(fraction=1, shuffle=True, seed=recipe.seed)
