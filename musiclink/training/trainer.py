"""Trains every part of a model folder, each on what the one before leaves to it."""

import shutil
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from musiclink.matching.context import CONTEXT_FEATURES, title_odds, with_context
from musiclink.matching.features import PAIR_FEATURES
from musiclink.matching.matchers import in_doubt, is_alive
from musiclink.matching.model import MODEL, RARITY_FILE, SCREEN_FILE, TREES_FILE, Calibration
from musiclink.matching.rarity import Rarity
from musiclink.matching.survey import Survey
from musiclink.matching.transformer import NETWORK_FILE, OUTPUTS, TOKENIZER_FILE, Transformer, pair_texts
from musiclink.matching.trees import Trees
from musiclink.normalize import Normalizer
from musiclink.progress import Progress, silent
from musiclink.training.boosting import fit_trees
from musiclink.training.finetune import Recipe, finetune
from musiclink.training.jobs import FOLDS, Job

# The transformer's diet: pairs that the trees doubt or get wrong, plain matches, and any other candidates.
DOUBTFUL_SHARE, MATCH_SHARE = 0.5, 0.2
CALIBRATION_PAIRS = 8000
BLUR = 0.25  # in log-odds

labelled = pl.col("label").is_not_null()
# One fold is kept from the transformer, to calibrate it. The trees are quick enough to hold out each fold in turn.
for_finetuning = labelled & (pl.col("fold") > 0)
for_calibration = labelled & (pl.col("fold") == 0)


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
    normalizer, surveys = Normalizer(), []
    for job in jobs:
        surveys.append(job.labelled(normalizer, rarity))
        progress("Comparing candidates", len(surveys), None)

    progress("Fitting the trees", 0, None)
    screen = fit_trees(_pooled(surveys, labelled), PAIR_FEATURES, trees=60, depth=6, rate=0.25)
    surveys = [
        replace(survey, pairs=survey.pairs.with_columns(screen=screen.log_odds(survey.pairs))) for survey in surveys
    ]
    alive = [replace(survey, pairs=with_context(survey.pairs.filter(is_alive), survey)) for survey in surveys]
    trees = _fit_in_context(_pooled(alive, labelled))
    alive = _scored_out_of_fold(alive)

    calibration: Calibration = {}
    with MODEL.writing(folder, calibration=calibration) as draft:
        rarity.save(draft / RARITY_FILE)
        screen.save(draft / SCREEN_FILE)
        trees.save(draft / TREES_FILE)
        if isinstance(transformer, Recipe):
            finetune(_examples(surveys, alive, transformer), other_texts, draft, transformer, checkpoint, progress)
        else:
            for name in (NETWORK_FILE, TOKENIZER_FILE):
                shutil.copyfile(transformer / name, draft / name)
        progress("Calibrating", 0, None)
        reader = Transformer(draft)
        calibration["features"] = fit_logistic(_pooled(alive, labelled), ["trees"])
        calibration["cascade"] = fit_logistic(_read(alive, for_calibration & in_doubt(), reader), ["trees", *OUTPUTS])
        calibration["transformer"] = fit_logistic(_read(surveys, for_calibration, reader), ["alone"])


def fit_logistic(pairs: pl.DataFrame, scores: Sequence[str]) -> dict[str, float]:
    """By Newton's method, with a weak pull towards taking the first score as it is, which is what few pairs get."""
    rows = pairs.select(*scores, bias=pl.repeat(1.0, pl.len())).cast(pl.Float64).to_numpy()
    labels, prior = pairs["label"].to_numpy(), np.eye(rows.shape[1])[0]
    weights = np.zeros_like(prior)
    for _ in range(50):
        chances = (1 + np.tanh(rows @ weights / 2)) / 2
        curvature = (rows.T * chances * (1 - chances)) @ rows + np.eye(len(prior))
        weights -= np.linalg.solve(curvature, rows.T @ (chances - labels) + weights - prior)
    return dict(zip([*scores, "bias"], weights.round(4).tolist(), strict=True))


def blurred(pairs: pl.DataFrame) -> pl.DataFrame:
    """A run's own figures are the same for all its pairs. Left exact, they would let the trees tell the jobs apart."""
    coverage, named, namesakes = np.exp(np.random.default_rng(0).normal(0, BLUR, (3, len(pairs))))
    odds = {name: pl.col(name) / (1 - pl.col(name)) for name in ("coverage", "named_share", "namesake_share")}
    shifted = (odds[name] * shift for name, shift in zip(odds, (coverage, named, namesakes), strict=True))
    return pairs.with_columns(new / (1 + new) for new in shifted).with_columns(title_odds=title_odds)


def _fit_in_context(pairs: pl.DataFrame) -> Trees:
    return fit_trees(blurred(pairs), PAIR_FEATURES + CONTEXT_FEATURES, trees=400, depth=7, rate=0.06)


def _scored_out_of_fold(surveys: Sequence[Survey]) -> list[Survey]:
    """Adds `trees`: each pair's score by trees that never saw its work, which is how they will do on a user's log."""
    without = [_fit_in_context(_pooled(surveys, labelled & (pl.col("fold") != fold))) for fold in range(FOLDS)]

    def scored(pairs: pl.DataFrame) -> pl.DataFrame:
        return pairs.with_columns(
            trees=np.choose(pairs["fold"].cast(pl.Int64), [trees.log_odds(pairs) for trees in without])
        )

    return [replace(survey, pairs=scored(survey.pairs)) for survey in surveys]


def _pooled(surveys: Sequence[Survey], wanted: pl.Expr) -> pl.DataFrame:
    return pl.concat(survey.pairs.filter(wanted) for survey in surveys)


def _with_texts(surveys: Sequence[Survey], wanted: pl.Expr, most: int | None = None) -> pl.DataFrame:
    """About `most` of the wanted pairs, with `left` and `right`."""
    total = sum(len(survey.pairs.filter(wanted)) for survey in surveys)
    share = min(1, (most or total) / max(total, 1))
    parts = []
    for survey in surveys:
        pairs = survey.pairs.filter(wanted).sample(fraction=share, seed=0)
        texts = pair_texts(pairs, survey).unique("pair", keep="first", maintain_order=True)
        parts.append(pairs.hstack(texts.drop("pair")))
    return pl.concat(parts)


def _read(surveys: Sequence[Survey], wanted: pl.Expr, transformer: Transformer) -> pl.DataFrame:
    pairs = _with_texts(surveys, wanted, CALIBRATION_PAIRS)
    return pairs.hstack(pl.DataFrame(transformer.scores(pairs.select("left", "right").rows()), OUTPUTS, orient="row"))


def _examples(surveys: Sequence[Survey], alive: Sequence[Survey], recipe: Recipe) -> pl.DataFrame:
    pairs = _with_texts(alive, for_finetuning)
    # Sampled by the score alone, never by the label, so that what is left to correct is not an effect of the sampling.
    diets = (
        (pairs.filter(pl.col("trees").is_between(-2.5, 4.5)), DOUBTFUL_SHARE),
        (pairs.filter(pl.col("trees") > 4.5), MATCH_SHARE),
        (pairs.filter(pl.col("trees") < -2.5), (1 - DOUBTFUL_SHARE - MATCH_SHARE) / 2),
        (
            _with_texts(surveys, for_finetuning & ~is_alive, recipe.pairs).with_columns(trees=None),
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
