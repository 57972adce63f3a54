"""`musiclink pairs`."""

import random

import polars as pl
import pytest

from musiclink.formats import read_table

CATALOGUE = """work_id,title,writers
W1,Low Tides,Maren Voss
W2,Low Tides,Odell Marsh
W3,Paper Moon River,Josie Pell
W4,=Harbour Lights,Ansel Roe
"""
HEADER = "label,title,artist,work_id\n"


@pytest.fixture
def merge(musiclink, saved, tmp_path):
    """Merges sheets of (label, title, artist, work_id) rows. Gives the result, and each pair's label."""

    def run(*sheets, options=()):
        files = [("--merge", saved(HEADER + rows, f"sheet{n}.csv")) for n, rows in enumerate(sheets)]
        output = tmp_path / "labels.csv"
        output.unlink(missing_ok=True)
        result = musiclink(
            "pairs", saved(CATALOGUE), *(part for pair in files for part in pair), *options, "-o", output
        )
        return result, output.exists() and dict(read_table(output).select("work_id", "label").rows())

    return run


def test_a_sheet_goes_out_and_comes_back_as_a_labelled_set(musiclink, saved, tmp_path):
    log = saved(
        "title,artist\nLow Tides (Live),Odell Marsh\n=Harbour Lights,Ansel Roe\n=Harbour Lights,Ansel Roe\n", "log.csv"
    )
    catalogue, sheet, labels = saved(CATALOGUE), tmp_path / "pairs.csv", tmp_path / "labels.xlsx"
    assert musiclink("pairs", log, catalogue, "-o", sheet).exit_code == 0
    assert read_table(sheet).select("label", "work_id").rows() == [(None, "W4"), (None, "W2"), (None, "W1")]
    assert ",=" not in sheet.read_text()

    header, *rows = sheet.read_text().splitlines()
    sheet.write_text("\n".join([header, *(label + row for label, row in zip(("Yes", "y", "0"), rows, strict=True))]))
    again = musiclink("pairs", log, catalogue, "-o", sheet)
    assert again.exit_code == 1 and "may hold labels" in again.stderr

    assert musiclink("pairs", catalogue, "--merge", sheet, "-o", labels).exit_code == 0
    assert read_table(labels).select("title", "work_id", "label").rows() == [
        ("=Harbour Lights", "W4", "1"),
        ("Low Tides (Live)", "W2", "1"),
        ("Low Tides (Live)", "W1", "0"),
    ]


def test_a_sample_takes_the_likeliest_candidates_of_some_recordings(musiclink, society, tmp_path):
    files = society(0, 40)
    musiclink("pairs", files.usage, files.catalogue, "--sample", 7, "--candidates", 1, "-o", tmp_path / "pairs.csv")
    sheet = read_table(tmp_path / "pairs.csv")
    assert len(sheet) == 7 and sheet["artist"].equals(sheet["work_writers"], check_names=False)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ((), {"W1": "1", "W3": "0"}),
        (("--votes", 3), {"W1": "1"}),
        (("--majority",), {"W1": "1", "W2": "0", "W3": "0"}),
        (("--majority", "--votes", 2), {"W1": "1", "W2": "0"}),
    ],
)
def test_votes_are_counted(merge, options, expected):
    def sheet(*labels):
        return "".join(f"{label},Low Tides,Voss,W{n}\n" for n, label in enumerate(labels, 1))

    result, labels = merge(sheet(1, 0, 0, 1) * 2, sheet(1, 0, "?", 0), sheet(1, 1, "", ""), options=options)
    assert labels == expected
    assert f"Left out {4 - len(expected)} pair(s)" in result.stderr


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("1,Low Tides,Voss,W1\nperhaps,Low Tides,Voss,W2\n", 'sheet0.csv, line 3: the label "perhaps"'),
        ("1,Low Tides,Voss,W1\n0,Low Tides,Voss,W1\n", "line 3: the same reviewer gave this pair the other label"),
        ("1,Low Tides,Voss,\n", "line 2: it has a label, but no work_id"),
        ("1,Low Tides,Voss,X9\n", "line 2: work X9 has changed or is not in the catalogue"),
        (",Low Tides,Voss,W1\n", "No pair has a settled label"),
    ],
)
def test_a_faulty_sheet_gets_one_message(merge, rows, message):
    result, labels = merge(rows)
    assert result.exit_code == 1 and message in result.stderr and labels is False


def test_a_label_does_not_pass_to_another_work_that_took_the_id(musiclink, saved, tmp_path):
    rows = "label,title,work_id,work_title,work_writers\n1,Low Tides,W1,Low Tides,Maren Voss\n1,Ebb,W3,Ebb,Ada Finch\n"
    result = musiclink("pairs", saved(CATALOGUE), "--merge", saved(rows, "old.csv"), "-o", tmp_path / "labels.csv")
    assert read_table(tmp_path / "labels.csv")["work_id"].to_list() == ["W1"]
    assert "first W3 on line 3" in result.stderr


def test_the_store_gives_its_settled_decisions(musiclink, merge, saved, tmp_path):
    store = tmp_path / "decisions.sqlite"

    def decide(rows, *options):
        table = saved("decision,title,artist,work_id\n" + rows, "decided.csv")
        assert musiclink("decisions", "import", store, table, saved(CATALOGUE), *options).exit_code == 0

    decide("accept,Low Tides,Voss,W1\nreject,Paper Moon,Salt,W3\nnot ours,Harbour Lights,Roe,\n")
    decide("accept,Harbour Lights,Ash,W4\n", "--votes", 2)
    assert merge(options=("--decisions", store))[1] == {"W1": "1", "W2": "0", "W3": "0"}
    assert merge("1,Paper Moon,Salt,W3\n", options=("--decisions", store))[1] == {"W1": "1", "W2": "0"}


def test_no_work_and_no_recording_is_on_two_sides(musiclink, society, saved, tmp_path):
    files, rng = society(0, 200), random.Random(0)
    works = read_table(files.catalogue).select("work_id", "title").rows()
    rows = [
        f"{int(other == work_id)},{title}{note},Voss,{other}\n"
        for work_id, title in works[:150]
        for note in ("", " Revisited")
        for other in {work_id, rng.choice(works)[0]}
    ]
    musiclink("pairs", files.catalogue, "--merge", saved(HEADER + "".join(rows)), "-o", tmp_path / "labels.csv")
    labels = read_table(tmp_path / "labels.csv")
    assert labels.filter(label="1")["split"].null_count() == 0
    placed = labels.drop_nulls("split")
    assert set(placed["split"]) == {"train", "valid", "test"} and len(placed) > 0.8 * len(rows)
    for key in ("work_id", "title"):
        assert placed.group_by(key).agg(pl.n_unique("split"))["split"].max() == 1


def test_it_either_lists_or_merges(musiclink, saved):
    assert musiclink("pairs", saved(CATALOGUE)).exit_code == 2
