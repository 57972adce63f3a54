import os
import re
import subprocess
import sys
from xml.etree import ElementTree

import polars as pl
import pytest

from musiclink.embeddings import MODELS

HEADER = "run,task,dataset,authors_label,model,k,query_side,threshold,metric,value,source"
# By the compass, R1 is 0.5 from L1 and R2 is 2 from L2. R3 belongs to L3, but is nearer to L1 and L2.
TWO_TABLES = {
    "left": "id,title,note\nL1,a,\nL2,b,\nL3,c,\n",
    "right": "id,name,remark\nR1,nearA,\nR2,,nearB\nR3,byA,\nR4,d,\n",
    "matches": "left_id,right_id\nL1,R1\nL2,R2\nL3,R3\n",
}
BOTH_LABELS = "left_id,right_id,label\nL1,R1,1\nL1,R2,0\n"


def value(results, **equal):
    return results.filter(**equal)["value"].item()


def test_every_figure_on_a_data_set_worked_out_by_hand(study, dataset, compass, tmp_path):
    results = study(dataset(**TWO_TABLES), "--model", compass)
    assert ",".join(results.columns) == HEADER
    results = results.filter(model="Word2Vec")
    recall = results.filter(task="blocking", metric="recall", query_side="right")
    assert recall.select("k", "value").rows() == [(1, 0.666667), (5, 1), (10, 1)]
    # L3 gets R3 at a distance of 18, a similarity of 0.053. They are not each other's nearest.
    for task in ("unsupervised", "unsupervised_kiraly"):
        assert results.filter(task=task, metric="f1").select("threshold", "value").row() == (0.05, 1)
    assert results.filter(task="unsupervised_exact", metric="f1").select("threshold", "value").row() == (0.3, 0.8)
    assert [value(results, task="end_to_end", metric=metric) for metric in ("precision", "f1")] == [1, 0.5]
    assert (tmp_path / "out/label_free_pairs.csv").read_text().splitlines()[1:] == ["songs,Word2Vec,L1,R1,0.6667"]

    curves = pl.read_csv(tmp_path / "out/curves.csv")
    assert (
        curves.filter(task="curve_unsupervised", metric="f1")["value"].to_list()
        == [1] + [0.8] * 5 + [0.5] * 7 + [0] * 6
    )
    assert curves.filter(task="curve_similarity", metric="matches")["threshold"].to_list() == [0.04, 0.32, 0.66]
    assert curves.filter(task="curve_similarity", metric="others")["threshold"].max() == 0.32


def test_tables_without_matches_still_get_their_pairs(study, dataset, compass, tmp_path):
    results = study(dataset(left=TWO_TABLES["left"], right=TWO_TABLES["right"]), "--model", compass)
    assert set(results["metric"]) == {"start_up_seconds", "seconds", "pairs"}
    assert pl.read_csv(tmp_path / "out/label_free_pairs.csv")["right_id"].to_list() == ["R1"]


def test_bm25_reads_the_whole_record_or_the_chosen_columns(study, dataset, saved, tmp_path):
    filler = " ".join(["words"] * 100)
    folder = dataset(
        left=f"key,title,about\n1,Lamp,{filler} (Live)\n2,Lamp,{filler} Café\n",
        right="key,title,more\n1,Lamp,live\n2,Lamp,CAFE\n",
        matches="left_id,right_id\n1,1\n2,2\n2,2\n",
    )
    saved(f"{HEADER}\nlatest,blocking,songs,,DeepBlocker,10,right,,recall,0.123,x\n", "data/published_results.csv")
    for columns, recall in (((), 1), (("--column", "title"), 0.5)):
        results = study(folder, "--model", "bm25", "--id-column", "key", *columns)
        assert value(results, metric="recall", k=1, query_side="right") == recall
        assert ("DeepBlocker (published)" in (tmp_path / "out/report.html").read_text()) == (not columns)


def test_a_dirty_table_is_searched_at_growing_sizes(study, dataset, compass, tmp_path, monkeypatch):
    monkeypatch.setattr("musiclink.lab.study.blocking.SMALLEST_SAMPLE", 22)
    # Three groups of eleven. The source would put each record with the wrong ten.
    records = "".join(f"{row},{'abc'[row // 11]},{' '.join('dbc'[row % 3] * 9)}\n" for row in range(33))
    matches = "".join(f"{b},{a}\n" for a in range(33) for b in range(a + 1, 33) if a // 11 == b // 11)
    folder = dataset("dirty", records=f"id,title,source\n{records}", matches=f"left_id,right_id\n{matches}")
    results = study(folder, "--model", compass).filter(pl.col("metric").is_in(["recall", "precision"]))
    assert set(results["dataset"]) == {"dirty@22", "dirty"}
    assert set(results.select("model", "task").rows()) == {
        ("BM25", "blocking_dirty"),
        ("Word2Vec", "blocking_dirty"),
        ("Word2Vec", "blocking_dirty_exact"),
    }
    assert set(results["value"]) == {1}
    assert "Word2Vec" in (tmp_path / "out/charts/scaling-1-seconds.svg").read_text()


def test_the_twelve_models_and_their_report(study, dataset, saved, tiny_embedder, tmp_path):
    titles = ["low tides", "paper moon", "blue river", "harbour lights"]
    table = "id,title\n" + "".join(f"{row},{title}\n" for row, title in enumerate(titles))
    names = ["D10", "D2", "<b>D3"]
    folders = [
        dataset(name, left=table, right=table, matches=f"left_id,right_id\n0,0\n1,1\n2,{right}\n")
        for name, right in zip(names, "223", strict=True)
    ]
    published = [
        "latest,blocking,D2,,S-MiniLM,10,right,,recall,0.777,x",
        "older,blocking,D2,,S-MiniLM,10,right,,recall,0.666,x",
        "latest,end_to_end,D2,,ZeroER,,,,f1,0.555,x",
    ]
    models = [f"--model={name}={tiny_embedder(name)}" for name in MODELS]
    results = study(*folders, *models, "--published", saved("\n".join([HEADER, *published])))

    assert set(results["run"]) == {"musiclink"}
    assert results["dataset"].unique(maintain_order=True).to_list() == ["<b>D3", "D2", "D10"]
    recall = results.filter(task="blocking", metric="recall", k=1, dataset="D2", query_side="right")
    assert set(recall["model"]) == {*MODELS, "BM25"}
    # XLNet's first position is padding, as in the authors' code, and may read the same for every text.
    assert set(recall.filter(pl.col("model") != "XLNet")["value"]) == {1}
    page = (tmp_path / "out/report.html").read_text()
    assert re.search(r"S-MiniLM \(published\).*>0.777<", page) and "ZeroER (published)" in page
    assert ">0.666<" not in page and "<b>D3" not in page
    for chart in ("unsupervised-ranking", "unsupervised-correlation", "blocking-against-time", "similarity-1-matches"):
        drawn = (tmp_path / f"out/charts/{chart}.svg").read_text()
        assert drawn in page and "S-GTR-T5" in "".join(ElementTree.fromstring(drawn).itertext())


def test_a_model_that_cannot_be_had_is_not_run(study, dataset, labelled, tmp_path):
    results = study(dataset(**TWO_TABLES), labelled, "--model", "FastText").filter(model="FastText")
    assert results.select("task", "dataset", "value").rows() == [
        ("not_run", "labelled", None),
        ("not_run", "songs", None),
    ]
    assert re.search("Not run.*wiki.en.bin", (tmp_path / "out/report.html").read_text())


def test_a_study_resumes_adds_and_notices_changes(study, dataset, compass, tmp_path):
    folder = dataset(**TWO_TABLES)
    first = study(folder, "--model", compass).filter(model="Word2Vec")
    # Equal times show that nothing was done again.
    assert study(folder, "--model", compass).filter(model="Word2Vec").equals(first)
    added = study(dataset("again", **TWO_TABLES), "--model", compass).filter(task="vectorising", metric="seconds")
    assert added["dataset"].to_list() == ["again", "songs"] and added["value"].n_unique() == 1

    for vectors in (tmp_path / "out/cache").glob("*.npz"):
        vectors.write_bytes(b"PK")
    dataset(matches="left_id,right_id\nL1,R1\n")
    assert study(folder, "--model", "BM25").filter(dataset="songs")["model"].unique().to_list() == ["BM25"]
    recall = {"dataset": "songs", "model": "Word2Vec", "metric": "recall", "k": 1, "query_side": "right"}
    assert value(study(folder, "--model", compass), **recall) == 1

    model = tmp_path / "compass.bin"
    model.write_bytes(model.read_bytes().replace(b"nearA", b"x").replace(b"nearB", b"nearA"))
    assert value(study(folder, "--model", compass), **recall) == 0


def test_the_network_for_static_vectors_learns_to_compare(study, labelled, tiny_embedder):
    results = study(labelled, "--model", f"Word2Vec={tiny_embedder('Word2Vec')}", "--epochs", 30)
    assert value(results, task="supervised", metric="f1") == 1


def test_encoders_are_fine_tuned_seed_by_seed(study, labelled, tiny_embedder, tmp_path):
    models = [f"--model={name}={tiny_embedder(name)}" for name in ("DistilBERT", "XLNet", "S-MiniLM", "S-GTR-T5")]
    once = study(labelled, *models, "--epochs", 1)
    twice = study(labelled, *models, "--epochs", 1, "--seeds", 2)
    assert twice.filter(task="supervised_seed_1").equals(once.filter(task="supervised_seed_1"))
    assert twice.filter(task="not_run")["model"].to_list() == ["S-GTR-T5"]
    for model in ("DistilBERT", "XLNet", "S-MiniLM"):
        for metric in ("f1", "train_seconds"):
            mean, *seeds = twice.filter(model=model, metric=metric)["value"]
            assert len(seeds) == 2 and mean == pytest.approx(sum(seeds) / 2, abs=1e-5)
    assert not list((tmp_path / "out/cache").glob("*.safetensors"))
    assert "supervised_seed_2" not in study(labelled, models[0], "--epochs", 2).filter(model="DistilBERT")["task"]


@pytest.mark.parametrize(
    ("files", "options", "message"),
    [
        ({"left": "id,title\nL1,a\nL1,b\n"}, [], "left.csv, line 3: id L1 stands on an earlier line too"),
        ({"left": "id,title\nL1,a\n,b\n"}, [], "left.csv, line 3: id is empty"),
        ({"left": "key,title\nL1,a\n"}, [], "left.csv: has no column id"),
        ({"left": "id\nL1\n"}, [], "left.csv: has no column to compare"),
        ({"matches": "left_id,right_id\nL1,R1\nL2,R9\n"}, [], "matches.csv, line 3: right_id R9 is not the id of any"),
        ({"matches": "left_id,right_id\n"}, [], "matches.csv: has no rows"),
        ({"train": "left_id,right_id,label\nL1,R1,yes\n"}, [], "train.csv, line 2: label yes is neither 0 nor 1"),
        ({"train": "left_id,right_id,label\nL1,R1,1\n"}, [], "train.csv: needs both"),
        ({"train": BOTH_LABELS}, [], "has no valid.csv"),
        ({"train": BOTH_LABELS, "valid": BOTH_LABELS, "test": BOTH_LABELS}, [], "Name a model too"),
        ({}, ["--column", "titel"], "no table has a column titel"),
        ({}, ["--column", "title"], "right.csv: has no column to compare: title"),
        ({}, ["--model", "BERT=./nowhere"], "nowhere: no such file"),
        ({}, ["elsewhere/songs"], "these share one"),
        ({}, ["nowhere"], "nowhere: is not a folder"),
    ],
)
def test_bad_input_gets_one_message(musiclink, dataset, tmp_path, files, options, message):
    outcome = musiclink("study", dataset(**TWO_TABLES | files), "--model", "BM25", *options, "-o", tmp_path / "out")
    assert outcome.exit_code == 1 and message in outcome.output
    assert not (tmp_path / "out/results.csv").exists()


def test_a_model_that_gives_no_numbers_is_refused(musiclink, dataset, saved, tmp_path):
    broken = saved(b"1 1\na \x00\x00\xc0\x7f", "nan.bin")
    outcome = musiclink("study", dataset(**TWO_TABLES), "--model", f"Word2Vec={broken}", "-o", tmp_path / "out")
    assert outcome.exit_code == 1 and "not finite" in outcome.output


def test_other_files_are_not_written_over(musiclink, dataset, saved, tmp_path):
    folder, mine = dataset(**TWO_TABLES), saved("mine", "out/charts/mine.svg")
    published = saved(f"{HEADER}\nlatest,blocking,songs,,BERT,10,right,,recall,1,x\n", "old/results.csv")
    for options in (["-o", folder], ["-o", tmp_path / "out"], ["-o", mine], ["-o", published.parent]):
        assert musiclink("study", folder, "--model", "BM25", "--published", published, *options).exit_code == 1
    assert mine.read_text() == "mine" and "latest" in published.read_text()


def test_without_the_extra_the_message_says_what_to_install(dataset, compass, tmp_path):
    code = "import sys; sys.modules.update(torch=None, sentence_transformers=None); import musiclink.cli as c; c.main()"
    arguments = ["study", dataset(**TWO_TABLES), "--model", compass, "-o", tmp_path / "out"]
    outcome = subprocess.run([sys.executable, "-c", code, *map(os.fspath, arguments)], capture_output=True, text=True)
    assert outcome.returncode == 1 and "pip install '.[study]'" in outcome.stderr
