import random
import subprocess
import sys

import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import musiclink
from musiclink.core.schemas import MATCH_COLUMNS
from musiclink.linking import batches


@pytest.fixture(scope="module")
def log(examples):
    return pl.read_csv(examples / "usage_log.csv")


@pytest.fixture(scope="module")
def catalogue(examples):
    return musiclink.Catalogue.open(examples / "catalogue.csv")


@pytest.fixture(scope="module")
def links(log, catalogue):
    return musiclink.link(log, catalogue)


def test_a_polars_frame_comes_back_with_its_types(log, links):
    assert links.columns == [*log.columns, *MATCH_COLUMNS]
    assert links.select(log.columns).equals(log)


def test_paths_give_the_same_links(examples, links):
    from_paths = musiclink.link(examples / "usage_log.csv", str(examples / "catalogue.csv"))
    assert from_paths.select(MATCH_COLUMNS).equals(links.select(MATCH_COLUMNS))


def test_a_pandas_frame_comes_back_as_pandas_with_its_index(examples, links):
    log = pd.read_csv(examples / "usage_log.csv", index_col="usage_id")
    found = musiclink.link(log, pd.read_csv(examples / "catalogue.csv"))
    assert found.index.equals(log.index)
    assert found["match_status"].tolist() == links["match_status"].to_list()


def test_a_frame_comes_back_without_its_total_row(catalogue):
    log = {"title": ["Home", "Copper Moon", "Total"], "artist": ["Volna", "Volna", None], "amount": [1, 2, 3]}
    assert musiclink.link(pl.DataFrame(log), catalogue)["amount"].to_list() == [1, 2]
    assert musiclink.link(pd.DataFrame(log, index=[7, 8, 9]), catalogue).index.tolist() == [7, 8]


def test_no_order_repeat_or_batch_size_changes_a_link(examples, monkeypatch):
    rng = random.Random(0)
    works = pl.read_csv(examples / "catalogue.csv", infer_schema=False)
    acts = [*works["performers"].drop_nulls(), "Trio Sol", "Volna"]
    log = pl.DataFrame([{"title": rng.choice(works["title"]), "artist": rng.choice(acts)} for _ in range(200)])
    uploads = log[:60].select(title=pl.col("artist") + " - " + pl.col("title") + " at home", artist=pl.lit("clips77"))
    log = pl.concat([log, uploads]).with_row_index("usage_id")
    expected = musiclink.link(log, works)
    assert {"features", "transformer"} <= set(expected["match_method"])

    monkeypatch.setattr(batches, "RECORDINGS_PER_BATCH", 37)
    shuffled = pl.concat([log, log[:50]]).sample(fraction=1, shuffle=True, seed=1)
    assert musiclink.link(shuffled, works.reverse()).unique().sort("usage_id").equals(expected)


def test_a_higher_precision_links_fewer(log, catalogue, links):
    strict = musiclink.link(log, catalogue, precision=0.9995)
    assert set(strict.filter(match_status="linked")["usage_id"]) < set(links.filter(match_status="linked")["usage_id"])


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ({"precision": 99}, "a share"),
        ({"matcher": "best"}, "not a matcher"),
        ({"sender_ids": "PRS"}, 'no work numbers of "PRS"'),
        ({"model": "no-such-folder"}, "not a musiclink model"),
        ({"aliases": pl.DataFrame({"a": ["x"], "b": ["y"]})}, "columns name and alias"),
    ],
)
def test_a_bad_setting_is_named(log, catalogue, setting, message):
    with pytest.raises(musiclink.InputError, match=message):
        musiclink.link(log, catalogue, **setting)


cells = st.none() | st.text(max_size=12) | st.sampled_from(["Home", "Medley", "Home / Home", "()", "/", "the", "x"])


@settings(max_examples=25)
@given(st.lists(st.tuples(cells, cells, cells), max_size=4), st.sampled_from(["cascade", "transformer"]))
def test_any_text_gets_a_verdict(catalogue, rows, matcher):
    log = pl.DataFrame(rows, dict.fromkeys(["title", "artist", "writers"], pl.String), orient="row")
    found = musiclink.link(log, catalogue, matcher=matcher)
    assert len(found) == len(rows)
    assert found.select("match_status", "match_score", "match_reason").null_count().row(0) == (0, 0, 0)


def test_linking_needs_none_of_the_training_libraries(examples):
    blocked = "import sys; sys.modules.update(dict.fromkeys(['torch', 'transformers', 'lightgbm', 'onnx', 'pandas']))"
    code = f"{blocked}; import musiclink; print(len(musiclink.link(*sys.argv[1:], matcher='transformer')))"
    files = [examples / "usage_log.csv", examples / "catalogue.csv"]
    assert subprocess.run([sys.executable, "-c", code, *files], capture_output=True, text=True).stdout == "20\n"


def test_link_loads_no_research_or_training_code(examples, tmp_path):
    program = (
        "import sys; from musiclink.cli import main; main(sys.argv[1:], standalone_mode=False);"
        "print(*(name for name in sys.modules if name.startswith(('musiclink.lab', 'musiclink.training', 'torch'))))"
    )
    files = (examples / "usage_log.csv", examples / "catalogue.csv", "-q", "-o", tmp_path / "links.csv")
    done = subprocess.run([sys.executable, "-c", program, "link", *files], capture_output=True, text=True, check=True)
    assert not done.stdout.strip() and (tmp_path / "links.csv").exists()
