"""The linking paper's fine-tuned encoders, as contenders."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from musiclink.core.progress import Progress
from musiclink.core.schemas import BY_TRANSFORMER
from musiclink.lab.baselines.scoring import ScoringMatcher
from musiclink.lab.comparison.splits import TrainingSet
from musiclink.lab.comparison.trials import ENCODER, Contender, Trained
from musiclink.matching.candidates import CandidatePairs
from musiclink.matching.serialisation import Tagger, paper_texts
from musiclink.training.encoders import EncoderRecipe, fit_encoder

NAMES = {"bert": "BERT", "distilbert": "DistilBERT", "albert": "ALBERT"}
WITH_NER = "+ner"
# Most of blocking's pairs are wrong, and plainly so. In the paper's labelled set, about half are right.
MATCH_SHARE = 0.4


def encoder_contender(name: str, recipe: EncoderRecipe) -> Contender:
    """`name` is an encoder's name or folder, perhaps ending in +ner. A budget shrinks with the share of the labels."""
    ner = name.lower().endswith(WITH_NER)
    recipe = replace(recipe, encoder=name[: -len(WITH_NER)] if ner else name)
    tagger: Tagger | None = None
    if ner:
        from musiclink.matching.entities import ENTITY_TOKENS, EntityTagger

        tagger, recipe = EntityTagger(), replace(recipe, special_tokens=(*recipe.special_tokens, *ENTITY_TOKENS))

    def train(training_set: TrainingSet, share: float, checkpoint: Path, progress: Progress) -> Trained:
        budget = recipe.most_pairs and max(round(share * recipe.most_pairs), 2)
        pairs = balanced(training_set.training, budget)
        training, validation = (
            paper_texts(some, training_set.candidates, tagger).with_columns(some["label"])
            for some in (pairs, training_set.validation)
        )
        several_epochs = recipe.epochs > 1 and (budget is None or budget > len(pairs))
        fitted = replace(recipe, most_pairs=budget, keep_best=several_epochs)
        classifier = fit_encoder(training, validation, fitted, checkpoint, progress)

        def scorer(pairs: pl.DataFrame, candidates: CandidatePairs, progress: Progress) -> np.ndarray:
            return classifier.log_odds(paper_texts(pairs, candidates, tagger), progress)

        matcher = ScoringMatcher.calibrated_on(
            training_set.validation, training_set.candidates, scorer, BY_TRANSFORMER, progress
        )
        return Trained(matcher, classifier.pairs_seen, classifier.training_seconds)

    settings = (recipe.encoder, recipe.length, recipe.rate, recipe.batch, recipe.epochs, recipe.most_pairs, recipe.seed)
    title = NAMES.get(recipe.encoder.lower(), Path(recipe.encoder).name) + " + NER" * ner
    return Contender(title, ENCODER, repr(settings), train)


def balanced(pairs: pl.DataFrame, most: int | None) -> pl.DataFrame:
    """Right pairs and wrong ones in the ratio of MATCH_SHARE. The higher blocking ranks a wrong one, the likelier."""
    rng = np.random.default_rng(0)
    right, wrong = pairs.filter("label"), pairs.filter(~pl.col("label"))
    size = min(round(len(right) / MATCH_SHARE), most or len(pairs))
    right = right[rng.permutation(len(right))[: max(round(size * MATCH_SHARE), 1)]]
    ranks = wrong.select(pl.col("bm25").rank("ordinal", descending=True).over("recording")).to_series().to_numpy()
    chances = 1.0 / ranks**2
    drawn = rng.choice(len(wrong), min(size - len(right), len(wrong)), replace=False, p=chances / chances.sum())
    return pl.concat([right, wrong[drawn]])
