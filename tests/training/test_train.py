"""`musiclink train`, and linking with what it wrote."""

import subprocess
import sys

import polars as pl
import pytest

from musiclink import evaluate, link
from musiclink.core.errors import InputError
from musiclink.formats import read_table
from musiclink.matching.model import Model
from musiclink.training import loop


@pytest.fixture(scope="module")
def past(society):
    return society(1, 500)


@pytest.fixture(scope="module")
def future(society):
    return society(2, 120)


@pytest.fixture
def train(musiclink, past, tmp_path):
    def run(*options, labels=past.truth, output="model"):
        return musiclink("train", labels, past.catalogue, "--usage", past.usage, "-o", tmp_path / output, *options)

    return run


def figures(files, **settings):
    return evaluate(link(files.usage, files.catalogue, **settings), files.truth)


def is_shipped(folder):
    ours, shipped = Model.load(folder), Model.load()
    return ours.calibration == shipped.calibration and len(ours.trees.leaves) == len(shipped.trees.leaves)


def test_a_refit_learns_the_societys_own_rule(train, past, future, tmp_path):
    result = train()
    assert "The refit beat the shipped model" in result.stderr
    refitted = figures(future, model=tmp_path / "model")
    assert figures(future)["wrong"] == 30
    assert refitted["wrong"] == 0 and refitted["recall"] > 0.95

    card = (tmp_path / "model" / "README.md").read_text()
    assert "500 recordings, with 375 accepted" in card and "| Before | 500 | 125 | 0.7500 | 1.0000 |" in card
    assert str(past.truth.parent) not in card


def test_a_labelled_set_from_pairs_trains_without_its_log(musiclink, past, future, tmp_path):
    sheet, labels = tmp_path / "pairs.csv", tmp_path / "labels.csv"
    musiclink("pairs", past.usage, past.catalogue, "--candidates", 2, "-o", sheet)
    read_table(sheet).with_columns(label=pl.col("title") == pl.col("work_title")).write_csv(sheet)
    musiclink("pairs", past.catalogue, "--merge", sheet, "-o", labels)
    assert musiclink("train", labels, past.catalogue, "-o", tmp_path / "model").exit_code == 0
    refitted = figures(future, model=tmp_path / "model")
    assert refitted["wrong"] == 0 and refitted["recall"] > 0.95


@pytest.mark.parametrize("labels", ["past.csv", "store.sqlite"])
def test_past_links_train_as_a_table_or_from_the_store(musiclink, past, tmp_path, labels):
    table = read_table(past.usage).join(read_table(past.truth).drop_nulls(), on="usage_id")
    table.rename({"title": "Track Name"}).drop("usage_id").write_csv(tmp_path / "past.csv")
    musiclink("decisions", "import", tmp_path / "store.sqlite", tmp_path / "past.csv", past.catalogue)
    assert musiclink("train", tmp_path / labels, past.catalogue, "-o", tmp_path / "model").exit_code == 0
    assert "with 300 accepted" in (tmp_path / "model" / "README.md").read_text()


@pytest.mark.parametrize("lines", [1, 2, 6])
def test_a_few_labels_leave_the_model_as_it_was(train, past, saved, tmp_path, lines):
    result = train(labels=saved(read_table(past.truth).head(lines).write_csv()))
    assert "did not clearly beat" in result.stderr and is_shipped(tmp_path / "model")


def test_links_alone_are_not_taken_to_mean_that_every_line_has_a_work(train, past, saved, tmp_path):
    result = train(labels=saved(read_table(past.truth).drop_nulls().write_csv()))
    assert "20% of their works were hidden" in result.stderr
    assert "with 300 accepted" in (tmp_path / "model" / "README.md").read_text()


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ("usage_id,work_id\nUW1,W1\nUW1,W2\n", "line 3: usage_id UW1 has an earlier line"),
        ("usage_id,work_id\nUW1,W1\nX,W2\n", "line 3: the log has no line with usage_id X"),
        ("usage_id,work_id\nUW1,T1\nUW2,T2\n", "Is it the right catalogue?"),
        ("title,artist\nLow Tides,Voss\n", "needs the columns title, work_id and label"),
        ("title,work_id,label\nEbb,W1,1\nEbb,W1,0\n", "line 2: this pair is labelled both ways"),
        ("title,work_id,label\nEbb,W1,\n", "has no label"),
        ("title,work_id,label\nEbb,W1,1\n", "has no label for any of the pairs that blocking finds"),
    ],
)
def test_faulty_labels_get_one_message_and_no_folder(train, saved, tmp_path, labels, message):
    result = train(labels=saved(labels))
    assert result.exit_code == 1 and message in result.stderr and not (tmp_path / "model").exists()


def test_what_cannot_work_is_said_at_once(musiclink, train, past, saved, tmp_path):
    assert "--usage must give its log" in musiclink("train", past.truth, past.catalogue, "-o", tmp_path / "m").stderr
    assert "--epochs goes with --encoder" in train("--epochs", 2).stderr
    few = saved(read_table(past.truth).head(3).write_csv())
    assert "Too few labels" in train("--encoder", "distilbert", labels=few).stderr
    saved("mine", "papers/notes.txt")
    assert "no part of a musiclink model" in train(output="papers").stderr


def test_an_encoder_is_resumed_and_then_links_without_torch(train, tiny_embedder, future, tmp_path, monkeypatch):
    options = ("--encoder", tiny_embedder("DistilBERT"), "--epochs", 4, "--rate", 5e-3, "--batch", 16)

    def interrupted(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(loop, "restore", interrupted)
        assert train(*options).exit_code == 1
    assert [path.name for path in tmp_path.iterdir()] == ["model.checkpoint"]
    assert "another recipe" in train(*options, "--seed", 1).stderr
    assert "Encoder alone" in train(*options).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["model"]

    without_torch = (
        "import sys; sys.modules.update(torch=None, transformers=None); from musiclink.cli import main; main()"
    )
    settings = ("--model", tmp_path / "model", "--matcher", "transformer", "--precision", "0.9")
    command = ("link", future.usage, future.catalogue, *settings, "-o", tmp_path / "links.csv")
    subprocess.run([sys.executable, "-c", without_torch, *command], check=True)
    found = evaluate(tmp_path / "links.csv", future.truth)
    assert found["precision"] > 0.9 and found["recall"] > 0.5

    train("--model", tmp_path / "model", output="later")
    assert Model.load(tmp_path / "later").encoder is None


def test_an_encoder_with_entities_links_only_with_their_pipeline(
    train, tiny_embedder, pipeline, future, tmp_path, monkeypatch
):
    monkeypatch.setenv("MUSICLINK_SPACY_MODEL", str(pipeline))
    assert train("--encoder", tiny_embedder("BERT"), "--ner", "--epochs", 10, "--rate", 5e-3).exit_code == 0
    assert "[/WORK_OF_ART]" in (tmp_path / "model" / "encoder-tokenizer.json").read_text()
    settings = {"model": tmp_path / "model", "matcher": "transformer", "precision": 0.9}
    found = figures(future, **settings)
    assert found["precision"] > 0.9 and found["recall"] > 0.5

    for name, message in (("blank:en", "reads the entities of spaCy's en_tiny"), (tmp_path, "not a spaCy pipeline")):
        monkeypatch.setenv("MUSICLINK_SPACY_MODEL", str(name))
        with pytest.raises(InputError, match=message):
            figures(future, **settings)


def test_magellans_five_join_the_model(train, future, tmp_path):
    assert train("--magellan").exit_code == 0
    found = figures(future, model=tmp_path / "model", matcher="magellan-forest", precision=0.9)
    assert found["precision"] > 0.9 and found["recall"] > 0.5
