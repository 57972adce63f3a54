"""The linking paper's recipe from end to end: fine-tune, export, calibrate and test."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from musiclink.core.errors import InputError
from musiclink.core.progress import Progress, silent
from musiclink.matching.calibration import Weights, calibrated, fit_standing, with_standing
from musiclink.matching.candidates import CandidatePairs
from musiclink.matching.encoder import Encoder
from musiclink.matching.serialisation import paper_texts
from musiclink.training.encoders import EncoderRecipe, fit_encoder
from musiclink.training.export import export_encoder
from musiclink.training.held_out import Figures, figures_of
from musiclink.training.jobs import SPLITS, TEST, TRAIN, VALID, labelled, of_labelled_recording

if TYPE_CHECKING:
    from musiclink.matching.entities import EntityTagger

TRIAL_PAIRS = 200


@dataclass(frozen=True)
class TunedEncoder:
    recipe: EncoderRecipe
    entities: str | None  # the spaCy pipeline's name
    weights: str  # int8 or float32
    pairs_seen: int
    validation_f1: list[float]
    calibration: Weights
    tested: Figures


def splits_of(candidates: CandidatePairs) -> dict[str, pl.DataFrame]:
    """All the pairs of each split's labelled recordings. Training sees no work that a held-out recording is of."""
    pairs = candidates.pairs.with_columns(candidates.recordings["split"].gather(candidates.pairs["recording"]))
    pairs, is_train = pairs.filter(of_labelled_recording), pl.col("split") == TRAIN
    pairs = pairs.filter(~is_train | ~(pl.col("label") & ~is_train).any().over("work"))
    splits = {name: pairs.filter(split=name) for name in SPLITS}
    for name, part in splits.items():
        if part["label"].drop_nulls().n_unique() < 2:
            raise InputError(
                f"Too few labels to fine-tune an encoder: the {name} split lacks accepted or rejected pairs. It takes"
                " some thousands of labelled recordings."
            )
    return splits


def tune_encoder(
    candidates: CandidatePairs,
    recipe: EncoderRecipe,
    draft: Path,
    tagger: EntityTagger | None = None,
    checkpoint: Path | None = None,
    progress: Progress = silent,
) -> TunedEncoder:
    """Adds the encoder's files to a model folder's draft. What is calibrated and tested is the exported file."""
    splits = splits_of(candidates)
    if tagger:
        from musiclink.matching.entities import ENTITY_TOKENS

        recipe = replace(recipe, special_tokens=(*recipe.special_tokens, *ENTITY_TOKENS))
    train, valid = (
        paper_texts(pairs, candidates, tagger).with_columns(pairs["label"])
        for pairs in (splits[name].filter(labelled) for name in (TRAIN, VALID))
    )
    classifier = fit_encoder(train, valid, recipe, checkpoint, progress)
    progress("Exporting the encoder", 0, None)
    trial = valid.sort("label", descending=True, maintain_order=True).group_by("label", maintain_order=True)
    weights = export_encoder(classifier, trial.head(TRIAL_PAIRS // 2).select("left", "right").rows(), draft)
    progress("Exporting the encoder", 1, 1)

    encoder = Encoder(draft, tagger.name if tagger else None, tagger)
    valid, test = (
        with_standing(splits[name].hstack(encoder.read(splits[name], candidates, progress))) for name in (VALID, TEST)
    )
    calibration = fit_standing(valid)
    linkable = candidates.recordings.filter(split=TEST)["answer"].count()
    tested = figures_of([replace(candidates, pairs=test.with_columns(log_odds=calibrated(calibration)))], linkable)
    return TunedEncoder(
        recipe, encoder.entities, weights, classifier.pairs_seen, classifier.validation_f1, calibration, tested
    )
