"""Trains every part of a model folder from scratch, each on what the one before leaves to it."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from musiclink.core.batch_store import BatchStore
from musiclink.core.progress import Progress, silent
from musiclink.linking.batches import ComparedRun
from musiclink.matching.calibration import Weights, fit_logistic, fit_standing, with_standing
from musiclink.matching.context import CONTEXT_FEATURES
from musiclink.matching.features import PAIR_FEATURES
from musiclink.matching.matchers import is_alive, is_worth_reading
from musiclink.matching.meanings import MEANING_FEATURES, may_be_translated, with_meanings
from musiclink.matching.model import MODEL, Calibration, Model
from musiclink.matching.rarity import Rarity
from musiclink.matching.transformer import Transformer, pair_texts, readable, without_strangers
from musiclink.matching.trees import Trees
from musiclink.normalize import Normalizer
from musiclink.training.boosting import fit_trees, out_of_fold
from musiclink.training.finetune import Recipe, finetune
from musiclink.training.jobs import Job, labelled
from musiclink.training.lessons import Lessons, fit_namesakes, fit_screen, in_small_runs, lessons_of

# The transformer's diet: pairs that the trees doubt or get wrong, plain matches, and any other candidates.
DOUBTFUL_SHARE, MATCH_SHARE, EPOCHS = 0.5, 0.2, 2
CALIBRATION_PAIRS = 8000
# Errors come a song at a time and each song is in many jobs, so the trees are kept from learning single songs.
STEADY: dict[str, Any] = {"feature_fraction": 0.35, "bagging_fraction": 0.6, "bagging_freq": 1, "lambda_l2": 20}
BLUR = 0.25  # in log-odds
# What the trees that read a title's meaning weigh it against.
BESIDE_MEANING = (
    "name_evidence",
    "name_sound_ratio",
    "name_works",
    "sound_ratio",
    "consonant_ratio",
    "source_coverage",
)

# One fold is kept from the transformer, to calibrate it. The trees are quick enough to hold out each fold in turn.
is_held_out = pl.col("fold") == 0


def train(
    jobs: Iterable[Job],
    rarity: Rarity,
    folder: Path,
    *,
    transformer: Recipe | Path,
    titles: pl.Series | None = None,
    seed: int = 0,
    finished: BatchStore | None = None,
    checkpoint: Path | None = None,
    progress: Progress = silent,
) -> None:
    """`transformer` is the recipe for a new one, which learns the meanings of `titles`, or a model whose own is kept.

    The trees are kept in `finished` and the fine-tuning in `checkpoint`, for the same call to resume from.
    """
    MODEL.check_replaceable(folder)
    finished = {} if finished is None else finished
    if "trees" not in finished:
        finished["trees"] = _trees_and_lessons(jobs, rarity, folder, seed, progress)
    tables = finished["trees"]
    lessons = Lessons(tables["alive"], tables["whole"])

    calibration: Calibration = {"namesakes": tables["namesakes"].row(0, named=True)}
    with MODEL.writing(folder, calibration=calibration) as draft:
        if isinstance(transformer, Recipe):
            finetune(*lessons_for_transformer(lessons, titles, transformer), draft, transformer, checkpoint, progress)
        reader = Transformer(draft if isinstance(transformer, Recipe) else transformer)
        progress("Calibrating", 0, None)
        calibration |= _calibrate_cascade(lessons.alive, reader) | {"transformer": _calibrate_alone(lessons, reader)}
        screen, trees = (Trees.of_table(tables[name]) for name in ("screen", "trees"))
        meaning_trees = _fit_meanings(lessons.alive, reader, seed)
        Model(rarity, screen, trees, reader, calibration, draft, meaning_trees=meaning_trees).save_cascade(draft)


def with_new_trees(runs: Sequence[ComparedRun], base: Model) -> Model:
    """The screen, the trees and their calibration from these labels alone, around the base's transformer."""
    # A format 1 model has no weights for namesakes, which the trees' features need.
    namesakes = base.calibration.get("namesakes") or fit_namesakes(runs, base.rarity)
    model = replace(base, screen=fit_screen(runs), calibration=base.calibration | {"namesakes": namesakes})
    trees, alive = _fit_context(lessons_of(runs, model).alive, seed=0)
    return replace(model, trees=trees, calibration=model.calibration | _calibrate_cascade(alive, base.transformer))


def lessons_for_transformer(
    lessons: Lessons, titles: pl.Series | None, recipe: Recipe
) -> tuple[pl.DataFrame, pl.Series]:
    """The pairs to fine-tune on, and the titles whose meanings are learnt: those given and the pairs' own."""
    pairs, trees, others = lessons.alive.filter(~is_held_out), pl.col("trees"), (1 - DOUBTFUL_SHARE - MATCH_SHARE) / 2
    # It is to judge with strangers' names, when it decides alone, and without them.
    is_even = pl.col("recording") % 2 == 0
    pairs = pl.concat([pairs.filter(is_even), without_strangers(pairs.filter(~is_even))])
    # Sampled by the score alone, never by the label, so that what is left to correct is not an effect of the sampling.
    diets = (
        (pairs.filter(trees.is_between(-2.5, 4.5)), DOUBTFUL_SHARE),
        (pairs.filter(trees > 4.5), MATCH_SHARE),
        (pairs.filter(trees < -2.5), others),
        (lessons.whole.filter(labelled, ~is_held_out, ~is_alive).with_columns(trees=None), others),
    )
    parts = []
    for part, share in diets:
        texts = pair_texts(part).unique("pair", keep="first", maintain_order=True).drop("pair")
        texts = texts.hstack(part.select("label", trees.cast(pl.Float32))).sample(fraction=1, shuffle=True, seed=0)
        parts.append(texts.unique(["left", "right"], maintain_order=True).head(int(share * recipe.pairs / EPOCHS)))
    own = pl.concat([pairs["text_title"], pairs["work_text_title"]]).unique().sort()
    known = own if titles is None else pl.concat([own, titles])
    return pl.concat(parts).sample(fraction=1, shuffle=True, seed=recipe.seed), readable(known)


def _trees_and_lessons(
    jobs: Iterable[Job], rarity: Rarity, folder: Path, seed: int, progress: Progress
) -> dict[str, pl.DataFrame]:
    normalizer, runs, small_runs = Normalizer(), list[ComparedRun](), list[ComparedRun]()
    for done, job in enumerate(jobs, 1):
        run = job.labelled(normalizer, rarity)
        if job.lines_at_a_time:
            small_runs += in_small_runs(run, job.lines_at_a_time)
        else:
            runs.append(run)
        progress("Comparing candidates", done, None)
    screen, namesakes = fit_screen(runs, seed), fit_namesakes(runs, rarity)
    so_far = Model(rarity, screen, screen, Transformer(folder), {"namesakes": namesakes}, folder)
    lessons = lessons_of(runs + small_runs, so_far, progress)
    del runs, small_runs
    progress("Fitting the trees", 0, None)
    trees, alive = _fit_context(lessons.alive, seed)
    fitted = {"screen": screen.as_table(), "trees": trees.as_table(), "namesakes": pl.DataFrame(namesakes)}
    return fitted | {"alive": alive, "whole": lessons.whole}


def _fit_context(alive: pl.DataFrame, seed: int) -> tuple[Trees, pl.DataFrame]:
    """Also gives the pairs, scored `out_of_fold`."""
    fit = partial(fit_context_trees, seed=seed)
    return fit(alive), out_of_fold(alive, fit)


def fit_context_trees(alive: pl.DataFrame, seed: int) -> Trees:
    features = [*PAIR_FEATURES, *CONTEXT_FEATURES]
    return fit_trees(_blurred(alive, seed), features, trees=400, depth=7, rate=0.065, seed=seed, **STEADY)


def _blurred(pairs: pl.DataFrame, seed: int) -> pl.DataFrame:
    """A source's own figures are the same for all its pairs.

    Left exact, they would let the trees tell the jobs apart.
    """
    names = ("source_coverage", "unnamed_rate", "source_songs")
    shifts = np.random.default_rng(seed).normal(0, BLUR, (len(names), len(pairs))).astype(np.float32)
    return pairs.with_columns(pl.col(name) + shift for name, shift in zip(names, shifts, strict=True))


def _fit_meanings(alive: pl.DataFrame, transformer: Transformer, seed: int) -> Trees | None:
    pairs = alive.filter(may_be_translated)
    if pairs["label"].n_unique() < 2 or not transformer.is_multilingual:
        return None
    features = [*MEANING_FEATURES, *BESIDE_MEANING]
    return fit_trees(
        with_meanings(pairs, transformer), features, trees=120, depth=3, rate=0.06, seed=seed, onto="trees"
    )


def _calibrate_cascade(alive: pl.DataFrame, transformer: Transformer) -> Calibration:
    doubtful = alive.filter(is_held_out & is_worth_reading & ~may_be_translated)
    doubtful = doubtful.sample(min(len(doubtful), CALIBRATION_PAIRS), seed=0)
    read = doubtful.hstack(transformer.second_opinion(doubtful))
    return {"features": fit_logistic(alive, ["trees"]), "cascade": fit_logistic(read, ["trees", *transformer.OUTPUTS])}


def _calibrate_alone(lessons: Lessons, transformer: Transformer) -> Weights:
    pairs = lessons.whole.filter(is_held_out)
    return fit_standing(with_standing(pairs.hstack(transformer.read_records(pairs))))
