import json
import zipfile
from decimal import Decimal
from xml.etree import ElementTree

import fastexcel
import polars as pl
import pytest

import musiclink
from musiclink import Catalogue, InputError
from musiclink.formats import LongLog, pieces

SHARES = "work_id,party,share / W1,Ann,100 / W2,Bo,50"
HOSTILE = ["=1+1", "@SUM(A1)", "../../etc/x", "CON", "<b>&amp;", "a_x0041_b", "Åsa", "Аса", "A.sa", "李"]


def test_names_stay_text_in_statements_and_file_names(month):
    shares = [{"work_id": "W1", "party": party, "share": "10"} for party in HOSTILE]
    run = month("work,amount / W1,10.5", shares, catalogue=[{"work_id": "W1", "title": "=cmd\x07|\nx"}])
    index = run.rows("statements/index.csv")
    assert len(list((run.folder / "statements").glob("*.xlsx"))) == len({row["statement"] for row in index}) == 10
    for row in index:
        path, party = run.folder / "statements" / f"{row['statement']}.xlsx", row["party"].removeprefix("'")
        sheet = fastexcel.read_excel(path).load_sheet(0).to_polars()
        assert sheet.select("party", "title", "amount").rows() == [(party, "=cmd | x", 1.05)]
        with zipfile.ZipFile(path) as book:
            tags = {
                node.tag.split("}")[1] for name in book.namelist() for node in ElementTree.XML(book.read(name)).iter()
            }
        assert "f" not in tags


def test_no_csv_cell_opens_as_a_formula(month):
    lines = "title,work,amount,currency,source,=note / =1+1,+W,10,@X,-x,=y"
    run = month(lines, "work_id,party,share / +W,=Ann,50", catalogue="work_id,title / +W,@One")
    tables = [run.rows(path) for path in run.folder.rglob("*.csv")]
    cells = {cell for rows in tables for row in rows for cell in row.values()}
    assert {"'=1+1", "'=Ann", "'+W", "'@One", "'@X"} <= cells
    assert not any(cell.startswith(("=", "+", "@", "-")) for cell in cells)


def test_an_amount_too_long_for_excel_keeps_its_digits(month):
    run = month("work,amount / W1,1234567890123456.78", SHARES)
    sheet = fastexcel.read_excel(next(run.folder.glob("statements/*.xlsx"))).load_sheet(0).to_polars()
    assert sheet["amount"].item() == "1234567890123456.78"


def test_pairs_and_the_mlc_file_hold_only_sure_links(month):
    lines = (
        "work,amount,isrc / W1,1,zz-aaa-25-00001 / W1,1,ZZAAA2500001 / ?,1,ZZAAA2500002 / W1|W2,1,ZZAAA2500003"
        " / W2,1,ZZAAA2500004 / W1,1,n/a"
    )
    run = month(lines, SHARES, catalogue="work_id,title,iswc / W1,One,T-034.524.680-1 / W2,Two,", mlc_ids="catalogue")
    assert [(row["isrc"], row["iswc"]) for row in run.rows("isrc_iswc.csv")] == [
        ("ZZAAA2500001", "T0345246801"),
        ("ZZAAA2500003", "T0345246801"),
    ]
    assert (run.folder / "mlc_bulk_match.csv").read_text() == "ISRC,MLC Song Code\nZZAAA2500001,W1\nZZAAA2500004,W2\n"
    coded = month(lines, SHARES, catalogue="work_id,title,MLC Song Code / W1,One,AB12CD / W2,Two,")
    assert coded.rows("mlc_bulk_match.csv") == [{"ISRC": "ZZAAA2500001", "MLC Song Code": "AB12CD"}]


def test_a_run_may_be_repeated_in_its_folder_but_not_wipe_out_other_money(month):
    first = month("work,amount / W1,1 / ?,2", SHARES)
    again = month("work,amount / W2,1 / W2,2", SHARES, output=first.folder)
    assert [path.name[:2] for path in again.folder.glob("statements/*.xlsx")] == ["bo"]
    with pytest.raises(InputError, match="suspense file of a run over other lines"):
        month("work,amount / W1,5", SHARES, output=first.folder)
    assert again.payable == {"Bo": Decimal("1.5")}


@pytest.mark.parametrize("name", ["notes.txt", "statements/notes.txt"])
def test_a_users_file_in_the_folder_is_never_removed(month, name):
    folder = month("work,amount / W1,1", SHARES).folder
    (folder / name).write_text("mine")
    with pytest.raises(InputError, match=r"notes\.txt"):
        month("work,amount / W1,1", SHARES, output=folder)
    assert (folder / name).read_text() == "mine"


@pytest.fixture
def reconciled(saved, tmp_path):
    catalogue = saved("work_id,title,party,share\nW1,One,Ann,100\nW2,Two,Bo,50\n", "catalogue.csv")

    def run(links, folder="out", catalogue=catalogue, **settings):
        return musiclink.reconcile(links, catalogue, tmp_path / folder, **settings)

    run.catalogue = catalogue
    return run


def long_links(count=60):
    """The first days could be read either way, and some cells hold line breaks."""
    return pl.DataFrame(
        {
            "title": f'Song "{at}"' + "\nof two lines" * (at % 7 == 0),
            "amount": f"{at - 5}.25",
            "date": f"{1 + at // 3:02}/02/2025",
            "match_status": "linked",
            "match_work_id": f"W{1 + at % 2}",
        }
        for at in range(count)
    )


@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_reading_in_pieces_changes_nothing(reconciled, tmp_path, monkeypatch, kind):
    path = tmp_path / f"links.{kind}"
    getattr(long_links(), f"write_{kind}")(path)
    reconciled(path, "whole/out")
    monkeypatch.setattr(pieces, "PIECE_BYTES", 500)
    monkeypatch.setattr(pieces, "PIECE_ROWS", 13)
    assert len(list(LongLog(path, batch_store={}, links=True))) > 3
    reconciled(path, "pieces/out")
    for name in ("lines.csv", "suspense.csv", "payable.csv", "totals.csv", "report.html"):
        assert (tmp_path / "pieces/out" / name).read_text() == (tmp_path / "whole/out" / name).read_text()


@pytest.mark.parametrize("bad", ["Song,lots,,linked,W1", "Song,1,,maybe,W1", "Song,1,,linked,", "So,ng,1,,linked,W1"])
def test_a_bad_line_in_a_later_piece_is_named(reconciled, saved, monkeypatch, bad):
    monkeypatch.setattr(pieces, "PIECE_BYTES", 500)
    text = long_links().write_csv()
    with pytest.raises(InputError, match=f"file.csv, line {text.count(chr(10)) + 1}: "):
        reconciled(saved(f"{text}{bad}\n"))


def test_a_later_piece_that_is_in_doubt_is_read_by_the_whole_file(reconciled, saved, monkeypatch):
    monkeypatch.setattr(pieces, "PIECE_BYTES", 100)
    header, line = "title,amount,match_status,match_work_id\n", "Song,{},linked,W1\n".format
    plain = header + line("1.25") * 8
    assert reconciled(saved(plain + line("1.250") * 20)).payable["amount"].item() == 35
    with pytest.raises(InputError, match="decimal comma"):
        reconciled(saved(plain + line('"1,25"') * 20))


def test_a_copy_of_a_links_file_is_not_paid_again(reconciled, saved):
    text = long_links().write_csv()
    with pytest.raises(InputError, match=r"copy\.csv: is given twice"):
        reconciled([saved(text), saved(text, "copy.csv")])


def test_a_links_file_without_lines_gives_empty_results(reconciled, saved, tmp_path):
    assert reconciled(saved(long_links().clear().write_csv())).totals.is_empty()
    assert (
        tmp_path / "out/payable.csv"
    ).read_text() == "party,currency,amount,member,ipi,opening,earned,adjusted,deducted,closing\n"


def test_an_index_serves_as_the_catalogue(reconciled, tmp_path):
    Catalogue.open(reconciled.catalogue).save(tmp_path / "index")
    indexed = reconciled(long_links(), catalogue=tmp_path / "index", shares=reconciled.catalogue, line_detail=False)
    manifest = json.loads((tmp_path / "out/musiclink-reconciliation.json").read_text())
    assert "lines.csv" not in manifest["files"]
    assert indexed.payable.equals(reconciled(long_links()).payable)
    with pytest.raises(InputError, match="--shares"):
        reconciled(long_links(), catalogue=tmp_path / "index")
