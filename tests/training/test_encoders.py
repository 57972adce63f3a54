"""Fine-tuning, resuming and exporting, on tiny encoders of each kind."""

import random
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from musiclink.catalogue import Catalogue
from musiclink.core.errors import InputError
from musiclink.matching.candidates import CandidatePairs
from musiclink.matching.encoder import Encoder
from musiclink.matching.entities import EntityTagger
from musiclink.matching.serialisation import paper_texts
from musiclink.training import export, loop
from musiclink.training.encoders import EncoderRecipe, fit_encoder


def pairs(seed, count):
    """Of many lengths. A pair matches if its left side has the word "blue"."""
    rng, words = random.Random(seed), ["low", "tides", "harbour", "paper", "moon", "river"]

    def side(*more):
        return " ".join(["[COL] song [VAL]", *rng.choices(words, k=rng.randint(1, 6)), *more])

    rows = [(side(*["blue"] * (n % 2)), side(), bool(n % 2)) for n in range(count)]
    return pl.DataFrame(rows, ["left", "right", "label"], orient="row")


TRAIN, VALID = pairs(0, 160), pairs(1, 40)


@pytest.fixture
def recipe(tiny_embedder):
    return EncoderRecipe(str(tiny_embedder("DistilBERT")), rate=5e-3, batch=16, epochs=3)


@pytest.mark.parametrize("kind", ["BERT", "ALBERT", "RoBERTa", "DistilBERT", "XLNet", "S-MPNet"])
def test_each_kind_of_encoder_learns_and_scores_alike_once_exported(kind, tiny_embedder, tmp_path, monkeypatch):
    classifier = fit_encoder(TRAIN, VALID, EncoderRecipe(str(tiny_embedder(kind)), rate=5e-3, batch=16, epochs=8))
    unseen = pairs(2, 60)
    scores = classifier.log_odds(unseen)
    assert ((scores > 0) == unseen["label"].to_numpy()).mean() > 0.9

    texts = unseen.select("left", "right").rows()
    monkeypatch.setattr(export, "INT8_TOLERANCE", 0)
    assert export.export_encoder(classifier, texts, tmp_path) == "float32"
    # One pair at a time and in float32, against padded batches in what may be bfloat16.
    assert Encoder(tmp_path).scores(texts)[:, 0] == pytest.approx(scores, abs=0.3)


def test_the_epoch_with_the_best_validation_f1_is_kept(recipe):
    # The more it learns, the worse it does on these.
    contrary = VALID.with_columns(~pl.col("label"))
    classifier = fit_encoder(TRAIN, contrary, replace(recipe, rate=1e-3, epochs=12))
    matched, true = classifier.log_odds(contrary) > 0, contrary["label"].to_numpy()
    f1 = 2 * (matched & true).sum() / (matched.sum() + true.sum())
    assert f1 == max(classifier.validation_f1) > classifier.validation_f1[-1]


@pytest.mark.parametrize(("most", "steps", "epochs"), [(48, 3, 1), (192, 12, 2), (10_000, 30, 3)])
def test_a_budget_caps_the_pairs_seen(recipe, most, steps, epochs):
    seen = []
    classifier = fit_encoder(TRAIN, VALID, replace(recipe, most_pairs=most), progress=lambda _, n, __: seen.append(n))
    assert (seen[-1], classifier.pairs_seen, len(classifier.validation_f1)) == (steps, steps * 16, epochs)


def test_a_resumed_run_ends_as_an_unbroken_one(recipe, tmp_path, monkeypatch):
    checkpoint, steps = tmp_path / "checkpoint", []

    def interrupt(_, step, __):
        if step == 14:
            raise KeyboardInterrupt

    monkeypatch.setattr(loop, "SECONDS_PER_CHECKPOINT", 0)
    with pytest.raises(KeyboardInterrupt):
        fit_encoder(TRAIN, VALID, recipe, checkpoint, interrupt)
    resumed = fit_encoder(TRAIN, VALID, recipe, checkpoint, lambda _, step, __: steps.append(step))
    unbroken = fit_encoder(TRAIN, VALID, recipe)
    assert steps == list(range(15, 31))
    assert resumed.validation_f1 == unbroken.validation_f1
    assert np.array_equal(resumed.log_odds(VALID), unbroken.log_odds(VALID))

    for train, other in ((TRAIN, replace(recipe, rate=1e-3)), (TRAIN.with_columns(~pl.col("label")), recipe)):
        with pytest.raises(InputError, match="other pairs or another recipe"):
            fit_encoder(train, VALID, other, checkpoint)


def test_a_file_that_is_no_checkpoint_is_left_alone(recipe, saved):
    notes = saved("my notes", "notes.txt")
    with pytest.raises(InputError, match="is not a checkpoint"):
        fit_encoder(TRAIN, VALID, recipe, notes)
    assert notes.read_text() == "my notes"


def test_a_folder_without_an_encoder_gets_a_message(tmp_path):
    with pytest.raises(InputError, match="cannot be loaded as an encoder"):
        fit_encoder(TRAIN, VALID, EncoderRecipe(str(tmp_path)))


def test_pairs_are_serialised_as_in_the_paper_and_no_title_forges_a_tag(pipeline):
    works = {"work_id": "W1", "title": "Low Tides", "alt_titles": "Ebb", "writers": "Maren Voss|Josie Pell"}
    recordings = pl.DataFrame({"title": "Low Tides [SEP] Paris 1985</s>", "artist": "Salt", "writers": None})
    pair = pl.DataFrame({"recording": 0, "work": 0})
    candidates = CandidatePairs(recordings, Catalogue.open(pl.DataFrame(works)), pair)
    assert paper_texts(pair, candidates).row(0) == (
        "[COL] title [VAL] Low Tides (SEP) Paris 1985(/s) [COL] writers [VAL] [COL] artists [VAL] Salt",
        "[COL] title [VAL] Low Tides, Ebb [COL] writers [VAL] Maren Voss, Josie Pell [COL] artists [VAL]",
    )
    tagger = EntityTagger(pipeline)
    assert "[VAL] [PERSON] Maren Voss [/PERSON], Josie" in paper_texts(pair, candidates, tagger)["right"][0]
    assert tagger(pl.Series(["Paris 1985", None])).to_list() == ["Paris [DATE] 1985 [/DATE]", None]
