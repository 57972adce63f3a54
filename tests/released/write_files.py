"""Has the released musiclink write written/ from inputs/. Those files stand for what users keep: never change them.

git worktree add /path/to/released 42591b3
PYTHONPATH=/path/to/released python tests/released/write_files.py NEW_FOLDER
"""

import json
import os
import shlex
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from gensim.models import KeyedVectors
from musiclink.elastic.documents import Documents
from musiclink.elastic.layout import MANIFEST_ID, MAPPINGS
from write_model import invented_suite, write_model, write_tiny_distilbert

import musiclink
from musiclink.cli import main
from musiclink.formats import read_catalogue
from musiclink.normalize import Normalizer

COMMANDS = """
decisions import decisions.sqlite decisions.csv catalogue.csv
decisions undo decisions.sqlite 10 --reviewer Ben
decisions import decisions.sqlite correction.csv catalogue.csv --overrule
decisions import decisions.sqlite first_vote.csv catalogue.csv --votes 2
link january.csv catalogue.csv --decisions decisions.sqlite -o january_links.csv
reconcile january_links.csv catalogue.csv --shares shares.csv --period 2025-01 --decisions decisions.sqlite -o january
index catalogue.csv -o index
index catalogue.csv -o updated_index
index changes.csv -o updated_index --update --withdraw withdrawn.csv
link lines.csv catalogue.csv --blocker dense --embedder Word2Vec=word_vectors.bin --vectors vectors
train truth.csv works.csv --usage log.csv --model model -o own_model --magellan --encoder distilbert.d --epochs 30 \
    --length 96 --rate 0.003
"""
KEPT = "decisions.sqlite january_links.csv index updated_index word_vectors.bin vectors model own_model scores.csv"
MATCHERS = {"model": ("features", "cascade", "transformer"), "own_model": ("transformer", "magellan-forest")}


def write_word_vectors(path):
    words = sorted(set(" ".join(pl.read_csv("catalogue.csv")["title"]).lower().split()))
    vectors = KeyedVectors(16)
    vectors.add_vectors(words, np.random.default_rng(0).normal(size=(len(words), 16)).astype(np.float32))
    vectors.save_word2vec_format(path, binary=True)


def write_labels():
    """Invented songs, and the example lines with the shipped model's links as their truth."""
    links = musiclink.link("lines.csv", "catalogue.csv")
    examples = pl.read_csv("lines.csv"), pl.read_csv("catalogue.csv"), links.select("usage_id", work_id="match_work_id")
    for name, *tables in zip(("log.csv", "works.csv", "truth.csv"), examples, invented_suite(400), strict=True):
        pl.concat(tables, how="diagonal").write_csv(name)


def scores(model, matcher):
    links = musiclink.link("lines.csv", "catalogue.csv", model=model, matcher=matcher)
    return links.select(
        "usage_id", "match_candidates", "match_score", "match_method", model=pl.lit(model), matcher=pl.lit(matcher)
    )


def write_cluster(path):
    """What `index --elasticsearch` sends."""
    made = Documents(read_catalogue("catalogue.csv"), Normalizer())
    documents = {each["row"]: each for each in made.between(0, len(made))} | {MANIFEST_ID: made.manifest()}
    Path(path).write_text(json.dumps({"mappings": MAPPINGS, "documents": documents}) + "\n")


def write_files(folder):
    write_cluster("cluster.json")
    write_word_vectors("word_vectors.bin")
    write_tiny_distilbert("distilbert.d")
    write_model(Path("model"), "distilbert.d", "lines.csv", "catalogue.csv")
    write_labels()
    for command in COMMANDS.strip().splitlines():
        main(shlex.split(command), standalone_mode=False)
    pl.concat(scores(model, matcher) for model in MATCHERS for matcher in MATCHERS[model]).write_csv("scores.csv")
    folder.mkdir()
    for name in (*KEPT.split(), "cluster.json", "january/suspense.csv", "january/payable.csv"):
        shutil.move(name, folder)


if __name__ == "__main__":
    target = Path(sys.argv[1]).absolute()
    with tempfile.TemporaryDirectory() as scratch:
        shutil.copytree(Path(__file__).parent / "inputs", scratch, dirs_exist_ok=True)
        os.chdir(scratch)
        write_files(target)
