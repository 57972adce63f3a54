import json
import shutil
from pathlib import Path
from xml.etree import ElementTree

import polars as pl
import pytest
import spacy
from click.testing import CliRunner

from musiclink.cli import main
from musiclink.matching.entities import MODEL_VARIABLE


def compare(suite, output, *options):
    files = [suite / "train_truth.csv", suite / "catalogue.csv", "--usage", suite / "train_usage.csv"]
    return CliRunner().invoke(main, list(map(str, ["compare", *files, "-o", output, *options])), catch_exceptions=False)


@pytest.fixture(scope="module")
def options(suite, tiny_embedder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    pipeline = spacy.blank("en")
    pipeline.add_pipe("entity_ruler").add_patterns([{"label": "PERSON", "pattern": "Odile"}])
    pipeline.to_disk(folder / "spacy")
    encoder = shutil.copytree(tiny_embedder("DistilBERT"), folder / "tiny")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(MODEL_VARIABLE, str(folder / "spacy"))
        yield (
            *(
                "--test-usage",
                suite / "test_usage.csv",
                "--test",
                suite / "test_truth.csv",
                "--cache",
                folder / "cache",
            ),
            *("--encoder", encoder, "--encoder", f"{encoder}+ner", "--budget", 64, "--sample", 30),
        )


@pytest.fixture(scope="module")
def output(suite, options, tmp_path_factory):
    folder = tmp_path_factory.mktemp("compared") / "comparison"
    result = compare(suite, folder, *options, "--share", 100)
    assert result.exit_code == 0, result.stderr
    return folder


def test_everyone_is_measured_on_the_same_pairs(output):
    results = pl.read_csv(output / "results.csv")
    whole, sample = results.filter(test_lines=60), results.filter(test_lines=30)
    families = dict(sample["family"].value_counts().rows())
    assert families == {"ready": 4, "retrained": 2, "rule": 1, "magellan": 5, "encoder": 2}
    assert set(sample["contender"]) - set(whole["contender"]) == {"tiny + NER"}
    assert whole["test_pairs"].n_unique() == sample["test_pairs"].n_unique() == 1
    assert sample.filter(family="encoder")["training_pairs"].to_list() == [64, 64]

    f1 = dict(whole.select("contender", "pair_f1").rows())
    assert min(f1["Cascade"], f1["New trees alone"], f1["Magellan random forest"]) > 0.75 > f1["tiny"]
    assert (results["pair_errors_at_best_cut"] <= results["pair_errors"]).all()
    assert results["pair_errors"].is_between(results["pair_errors_low"], results["pair_errors_high"]).all()


def test_end_to_end_figures_are_those_of_link_and_evaluate(musiclink, suite, output, tmp_path):
    musiclink("link", suite / "test_usage.csv", suite / "catalogue.csv", "-o", tmp_path / "links.csv")
    figures = json.loads(musiclink("evaluate", tmp_path / "links.csv", suite / "test_truth.csv", "--json").stdout)
    row = pl.read_csv(output / "results.csv").filter(contender="Cascade", test_lines=60).row(0, named=True)
    assert {name: row[f"link_{name}"] for name in figures} == pytest.approx(figures, abs=1e-4)


def test_the_report_shows_errors_as_text_and_holds_its_charts(output):
    page = (output / "report.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;" in page
    assert "<bdi><b>" not in page
    charts = list(output.glob("*.svg"))
    assert {"roc-encoders", "precision-recall-magellan", "calibration-stages"} <= {chart.stem for chart in charts}
    for chart in charts:
        assert ElementTree.parse(chart).getroot().get("aria-label") in page


def test_a_second_run_resumes_and_can_leave_the_texts_out(suite, options, output, tmp_path):
    fewer = ("--no-magellan", "--no-texts", "--share", 50)
    assert compare(suite, tmp_path / "again", *options, *fewer).exit_code == 0
    first, second = (pl.read_csv(folder / "results.csv") for folder in (output, tmp_path / "again"))
    # Even the times are the same, so nothing was run again.
    assert second.filter(label_share=1).rows() == first.filter(pl.col("family") != "magellan").rows()
    halves = dict(second.filter(label_share=0.5, test_lines=30).select("contender", "training_pairs").rows())
    assert halves["tiny"] == 32
    assert halves["New trees alone"] == pytest.approx(
        first.filter(family="retrained")["training_pairs"][0] / 2, rel=0.1
    )

    written = " ".join(path.read_text(encoding="utf-8") for path in (tmp_path / "again").iterdir()).lower()
    works = pl.read_csv(suite / "catalogue.csv")
    assert not [text for column in works for text in column if text.lower() in written]
    assert "false match" in written


def test_other_rows_are_not_answered_from_the_cache(suite, options, output, tmp_path):
    cache = options[4:6]
    assert (
        compare(suite, tmp_path / "fold", *cache, "--encoder", "none", "--no-magellan", "--share", 100).exit_code == 0
    )
    results = pl.read_csv(tmp_path / "fold" / "results.csv")
    assert 20 < results["test_lines"][0] < 55
    assert results.filter(contender="Cascade")["pair_f1"].item() > 0.75


def test_a_model_of_format_1_can_be_measured(suite, tmp_path):
    model = Path(__file__).parents[2] / "released/written/model"
    fewer = ("--encoder", "none", "--no-magellan", "--share", 100)
    assert compare(suite, tmp_path / "out", "--model", model, *fewer).exit_code == 0
    assert pl.read_csv(tmp_path / "out/results.csv").filter(contender="New trees alone")["pair_f1"].item() > 0.75


def test_a_labelled_set_is_scored_on_its_own_pairs_only(musiclink, suite, tmp_path):
    """Of each line's ten candidates, only the works of its own title are labelled."""
    lines = pl.read_csv(suite / "train_usage.csv").join(pl.read_csv(suite / "train_truth.csv"), on="usage_id")
    held = set(pl.read_csv(suite / "catalogue.csv")["work_id"])
    sheet = [
        line | {"work_id": work, "label": int(work == line["work_id"])}
        for at, line in enumerate(lines.drop("usage_id").to_dicts())
        for work in (f"W{at // 2:03}0", f"W{at // 2:03}1")
        if work in held
    ]
    pl.DataFrame(sheet).unique(["title", "artist", "writers", "work_id"]).write_csv(tmp_path / "labels.csv")
    options = ("-o", tmp_path / "out", "--encoder", "none", "--no-magellan", "--share", 100)
    assert musiclink("compare", tmp_path / "labels.csv", suite / "catalogue.csv", *options).exit_code == 0
    row = pl.read_csv(tmp_path / "out" / "results.csv").row(0, named=True)
    assert row["test_lines"] < row["test_pairs"] <= 2 * row["test_lines"]
    assert row["link_precision"] > 0.9


@pytest.mark.parametrize(
    ("truth", "message"),
    [
        ("usage_id,work_id\nU90-0,\n", "None of the test rows has a work"),
        ("usage_id,work\nU90-0,W0900\n", "work_id"),
    ],
)
def test_a_useless_truth_gets_one_message(suite, saved, tmp_path, truth, message):
    test = ("--test-usage", suite / "test_usage.csv", "--test", saved(truth))
    result = compare(suite, tmp_path / "out", *test, "--encoder", "none")
    assert result.exit_code == 1
    assert message in result.stderr
    assert not (tmp_path / "out").exists()


def test_a_folder_of_other_files_is_not_replaced(suite):
    assert "Name a new folder" in compare(suite, suite).stderr
