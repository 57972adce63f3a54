"""A small model by the released trainer, on invented songs. Part of write_files.py, which says how to run it."""

import random
import string
from dataclasses import replace

import numpy as np
import polars as pl
import torch
from transformers import DistilBertConfig, DistilBertModel, DistilBertTokenizer

from musiclink.matching.context import with_context
from musiclink.matching.matchers import is_alive
from musiclink.matching.model import MODEL, Model
from musiclink.matching.rarity import Rarity
from musiclink.matching.trees import Trees
from musiclink.normalize import Normalizer
from musiclink.training.augment import Augmenter
from musiclink.training.finetune import Recipe
from musiclink.training.jobs import Job
from musiclink.training.trainer import train

RNG = random.Random(0)
WORDS, NAMES = (["".join(RNG.choices(string.ascii_lowercase, k=6)) for _ in range(count)] for count in (60, 300))
WORDS += ["the", "of", "in", "and", "on", "you", "stay", "night", "light", "gold", "song", "room", "paper", "part"]
NAMES += ["june", "hugo", "marsh", "lowe", "band", "trio"]
# With some wrong labels the model is never certain, so a change in a feature shows in the score's few digits.
WRONG_LABELS = 0.04


def invented_suite(size):
    """A log, a catalogue that lacks a quarter of its works, and the truth."""
    songs = [(f"W{n}", " ".join(RNG.sample(WORDS, 2)), " ".join(RNG.sample(NAMES, 2))) for n in range(size)]
    works = pl.DataFrame(songs, ["work_id", "title", "writers"], orient="row")
    credits = [writers if RNG.random() < 0.5 else None for *_, writers in songs]
    log = works.select(usage_id="work_id", title="title", artist="writers", writers=pl.Series(credits))
    answers = [f"W{n}" if n < size * 3 // 4 and RNG.random() > WRONG_LABELS else None for n in range(size)]
    return log, works[: size * 3 // 4], log.select("usage_id", work_id=pl.Series(answers))


def write_tiny_distilbert(folder):
    letters = string.ascii_lowercase + string.digits + string.punctuation
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *letters, *(f"##{c}" for c in letters), *WORDS, *NAMES]
    DistilBertTokenizer(vocab={token: number for number, token in enumerate(tokens)}).save_pretrained(folder)
    sizes = {"dim": 16, "n_layers": 2, "n_heads": 4, "hidden_dim": 32, "max_position_embeddings": 128}
    torch.manual_seed(0)
    DistilBertModel(DistilBertConfig(vocab_size=len(tokens), initializer_range=0.2, **sizes)).save_pretrained(folder)


def write_model(folder, distilbert, lines, catalogue):
    """Every feature moves its scores for these `lines`."""
    normalizer = Normalizer()
    titles = pl.DataFrame({"title": [" ".join(RNG.sample(WORDS, 2)) for _ in range(1500)], "recordings": 2})
    names = pl.DataFrame({"kind": ["given", "family"] * (len(NAMES) // 2), "name": NAMES, "people": 20})
    job, augmenter = Job.read("invented", *invented_suite(600), normalizer), Augmenter(titles, names)
    covers = augmenter.covered(augmenter.padded(job, 100))
    recipe = Recipe(encoder=str(distilbert), layers=2, heads=2, neurons=16, pairs=3000, batch=8, rate=3e-3)
    rarity = Rarity.learn(titles["title"], names, normalizer)
    train([job, augmenter.spoiled(job), covers, augmenter.uploaded(covers)], rarity, folder, transformer=recipe)

    model = Model.load(folder)
    no_answers = pl.read_csv(lines).select("usage_id", work_id=pl.lit(""))
    found = Job.read("lines", lines, catalogue, no_answers, normalizer).labelled(normalizer, rarity)
    model = replace(model, screen=_reading_every_feature(model.screen, found.pairs))
    pairs = with_context(found.pairs.with_columns(screen=model.screen.log_odds(found.pairs)).filter(is_alive), found)
    model = replace(model, trees=_reading_every_feature(model.trees, pairs))
    with MODEL.writing(folder, calibration=model.calibration) as draft:
        model.save_cascade(draft)


def _reading_every_feature(trees, pairs):
    """Adds a tree for each feature, whose leaves differ a little between the values that it has in `pairs`."""
    count, inner = len(trees.features), trees.splits.shape[1]
    thresholds = np.empty((count, inner), np.float32)
    # A node's place when the tree is read from left to right.
    levels = np.log2(np.arange(1, inner + 1)).astype(int)
    places = (2 * (np.arange(1, inner + 1) - 2**levels) + 1) * ((inner + 1) >> (levels + 1)) - 1
    for row, name in enumerate(trees.features):
        values = np.unique([0, 1, *pairs[name].cast(pl.Float32)])
        # Midway in the widest gaps, where another processor's rounding cannot cross them.
        gaps = [gap for gap in np.argsort(-np.diff(values))[:inner] if values[gap + 1] - values[gap] > 0.01]
        steps = sorted((values[gap] + values[gap + 1]) / 2 for gap in gaps)
        thresholds[row] = np.array(steps + [np.inf] * (inner - len(steps)))[places]
    splits = np.repeat(np.arange(count, dtype=np.uint8)[:, None], inner, axis=1)
    leaves = np.tile(np.resize(np.float32([-0.06, 0, 0.06]), inner + 1), (count, 1))
    leaves *= np.resize(np.float32([1, -1]), count)[:, None]
    added = zip((trees.splits, trees.thresholds, trees.leaves), (splits, thresholds, leaves), strict=True)
    return Trees(trees.features, *map(np.vstack, added))
