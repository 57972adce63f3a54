import os
import zipfile

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from musiclink.core.errors import InputError
from musiclink.formats import check_output, read_table, replacing, write_table

RISKY = ["=1+1", "+44", "-ism", "@home", "'=quoted", "''-5", "-1+2", "'Til", "-5", "-1.234,56", "-$1.620", "007"]


def test_no_csv_cell_runs_as_a_formula(tmp_path):
    write_table(pl.DataFrame({"=title": RISKY}), tmp_path / "links.csv")
    guarded = ["'" + cell for cell in ["=title", *RISKY[:7]]]
    assert (tmp_path / "links.csv").read_text().splitlines() == [
        *guarded,
        "'Til",
        "-5",
        '"-1.234,56"',
        "-$1.620",
        "007",
    ]


@pytest.mark.parametrize("ending", ["csv", "TSV", "xlsx", "parquet"])
def test_our_files_read_back_unchanged(tmp_path, ending):
    frame = pl.DataFrame(
        {"=title": RISKY, "amount": "-0.0012345678", "plays": "412.000", "link": "https://example.org"}
    )
    write_table(frame, tmp_path / f"links.{ending}")
    assert read_table(tmp_path / f"links.{ending}").equals(frame)


@given(st.lists(st.tuples(*[st.text("'=+-@\",;\t\n é1", min_size=1, max_size=6)] * 2), min_size=1, max_size=6))
def test_any_text_reads_back_from_csv(tmp_path_factory, cells):
    frame = pl.DataFrame([("x", *row, "y") for row in cells], schema=["a", "b", "c", "d"], orient="row")
    path = tmp_path_factory.getbasetemp() / "any.csv"
    write_table(frame, path)
    assert read_table(path).equals(frame)


@pytest.mark.parametrize("space", ["\t", "\r\n", " "])
def test_a_formula_behind_white_space_is_guarded_too(tmp_path, space):
    frame = pl.DataFrame({"title": [f"{space}=1+1"], "artist": "Band"})
    write_table(frame, tmp_path / "links.csv")
    assert pl.read_csv(tmp_path / "links.csv")["title"][0] == f"'{space}=1+1"
    assert read_table(tmp_path / "links.csv").equals(frame)


def test_in_excel_amounts_are_numbers_and_nothing_is_a_formula(tmp_path):
    write_table(pl.DataFrame({"title": ["=1+1", "1999"], "amount": ["-2.5", "1"]}), tmp_path / "links.xlsx")
    sheet = zipfile.ZipFile(tmp_path / "links.xlsx").read("xl/worksheets/sheet1.xml").decode()
    assert all(part in sheet for part in ("<t>=1+1</t>", "<t>1999</t>", "<v>-2.5</v>"))
    assert "<f>" not in sheet


def test_a_failed_write_leaves_the_old_file(saved):
    path = saved("old")
    with pytest.raises(KeyboardInterrupt), replacing(path) as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert [file.read_text() for file in path.parent.iterdir()] == ["old"]


def test_too_long_a_cell_for_excel_is_refused(tmp_path):
    with pytest.raises(InputError, match="Write CSV or Parquet"):
        write_table(pl.DataFrame({"title": "x" * 40_000}), tmp_path / "links.xlsx")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("log.csv", "also an input"),
        ("alias.csv", "also an input"),
        ("cwr/links.csv", "inside the input folder"),
        ("cwr", "is a folder"),
        ("nowhere/links.csv", "no folder"),
        ("links.xls", "cannot write .xls"),
    ],
)
def test_a_bad_output_path_is_refused_early(saved, tmp_path, name, cause):
    log, folder = saved("title\n", "log.csv"), saved("HDR", "cwr/a.V21").parent
    os.link(log, tmp_path / "alias.csv")
    with pytest.raises(InputError, match=cause):
        check_output(tmp_path / name, [log, folder, "-"])
