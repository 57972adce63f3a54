# ruff: noqa: E501
import gzip
import io
import json
import subprocess
import sys
import zipfile
from datetime import date, time
from decimal import Decimal

import pandas as pd
import polars as pl
import pytest
import xlsxwriter

from musiclink.core.errors import InputError
from musiclink.formats import ReadOptions, read_usage
from musiclink.formats.sources import File
from musiclink.formats.table import with_trimmed

HEADER = ("title", "artist", "id", "amount")
ROWS = [
    ("1999", "Prince", "007", "1.50"),
    ("NULL", "Beyoncé", "12345678901234567890", "-2.25"),
    ("Hello, Goodbye", "The Beatles", "3", "4.00"),
]
CLEAN = 'title,artist,id,amount\n1999,Prince,007,1.50\nNULL,Beyoncé,12345678901234567890,-2.25\n"Hello, Goodbye",The Beatles,3,4.00\n'
FRAME = pl.DataFrame(ROWS, schema=HEADER, orient="row")


def separated(separator, quote=""):
    return "".join(separator.join(f"{quote}{cell}{quote}" for cell in row) + "\n" for row in [HEADER, *ROWS])


def zipped(members):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return data.getvalue()


def workbook(**sheets):
    data = io.BytesIO()
    with xlsxwriter.Workbook(data, {"default_date_format": "yyyy-mm-dd"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    return data.getvalue()


def parquet():
    FRAME.write_parquet(data := io.BytesIO())
    return data.getvalue()


AS_SAVED = {
    "clean": CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "bom": "\ufeff" + CLEAN,
    "bom before a quote": "\ufeff" + separated(",", '"'),
    "utf-16": separated("\t").encode("utf-16"),
    "utf-16 without a bom": separated("\t").encode("utf-16-le"),
    "windows-1252": CLEAN.encode("cp1252"),
    "semicolons": separated(";"),
    "bars": separated("|"),
    "carets": separated("|", "^"),
    "spaced": separated(", ", '"'),
    "sep line": "sep=;\n" + separated(";"),
    "title rows": "Statement,,,\nTitle,Spring,,\n,,,\n" + CLEAN,
    "short title rows": 'Statement\n\n"Two\nlines"\n' + CLEAN,
    "empty rows": CLEAN.replace("1.50\n", "1.50\n\n  \n,,,\n") + "\n\n",
    "empty last column": CLEAN.replace("\n", ",\n"),
    "separator after each row": CLEAN.replace("\n", ",\n").replace("amount,", "amount"),
    "repeated header": "Page\n" + CLEAN.replace("1.50\n", "1.50\nPage\ntitle,artist,id,amount\n"),
    "units row": CLEAN.replace("amount\n", "amount\n,,,(net)\n"),
    "total": CLEAN + "Total,,,3.25",
    "unlabelled total": CLEAN + ",,,3.25\n",
    "subtotals": CLEAN.replace("-2.25\n", "-2.25\nSubtotal,,,-0.75\n") + ",,Grand total,3.25\nEnd of report",
    "gzip": gzip.compress(CLEAN.encode()),
    "zip": zipped({"log.csv": CLEAN, "__MACOSX/._log.csv": "x"}),
    "xlsx": workbook(Cover=[["Statement"]], Lines=[["Spring"], [], HEADER, *ROWS, ["Total", "", "", 3.25]]),
    "parquet": parquet(),
    "json lines": FRAME.write_ndjson(),
    "json": json.dumps(FRAME.to_dicts(), indent=1),
}


@pytest.mark.parametrize("way", AS_SAVED)
def test_a_log_reads_the_same_however_it_was_saved(saved, way):
    assert read_usage(saved(AS_SAVED[way])).lines.equals(FRAME)


REFUSED = {
    "": "is empty",
    "\n,,\n": "is empty",
    "who,what\nx,y\n": 'line 1: no title or identifier column among "who", "what"',
    "artist,isrc\nPrince,\n": "no title column, nor an identifier on most lines",
    CLEAN + "Hello, Goodbye,The Beatles,4,1\n": "line 5: has 5 cells",
    CLEAN + "Hello, Goodbye,The Beatles,4,\n": "line 5: has 5 cells",
    CLEAN + "Help,The Bea": "line 5: the file stops after 2 of 4 cells",
    CLEAN + '"Help, Me': "line 5: a quotation mark",
    CLEAN.replace("1999", '"1999'): "line 2: a quotation mark",
    CLEAN.replace("1999", '"1999').replace("NULL", 'NULL 12"'): "line 2: a quotation mark",
    CLEAN + "artist,title,id,amount\n": "line 5: a second header",
    CLEAN + "x" * 100_001 + ",a,1,1\n": "line 5: a cell is longer",
    CLEAN + "x" * 200_000 + ',12" a,1,1\n': "line 5: a cell is longer",
    "title" + ",x" * 2_000: "2,001 columns",
    '{"title": "a"}\n{"title": "b': "line 2: the JSON is broken",
    '{"title": "a"}\n3\n': "line 2: is not a JSON object",
    gzip.compress(CLEAN.encode())[:-9]: "cut off",
    AS_SAVED["zip"][:-30]: "cut off",
    AS_SAVED["parquet"][:-9]: "cut off",
    zipped({"xl/workbook.xml": "no"}): "damaged",
    zipped({"log.csv": bytes(65 * 2**20)}): "unpacks to more than 64 MB",
    workbook(May=[HEADER, *ROWS], June=[HEADER, *ROWS]): '"May", "June" could each be meant',
    b"\xd0\xcf\x11\xe0\xa1\xb1": "old or password-protected Excel",
    bytes(range(256)) * 9: "not text",
}


@pytest.mark.parametrize(("content", "cause"), REFUSED.items(), ids=list(REFUSED.values()))
def test_a_bad_file_is_refused_with_its_cause(saved, content, cause):
    with pytest.raises(InputError, match=f"file.csv.*{cause}"):
        read_usage(saved(content))


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"nowhere\.csv: cannot be read"):
        read_usage(tmp_path / "nowhere.csv")


@pytest.mark.parametrize(
    ("content", "titles", "lines"),
    [
        ('title,artist\nBlue 12" Mix,A\nB,C\nRed 7" Mix,D\n', ['Blue 12" Mix', "B", 'Red 7" Mix'], [2, 3, 4]),
        ('title\tartist\n"Heroes" (Live)\tA\n"Open\tC\n', ['"Heroes" (Live)', '"Open'], [2, 3]),
        ('Report\ntitle,artist\n"Two\nlines",A\n\nB,C\n', ["Two\nlines", "B"], [3, 6]),
        ("title,artist,isrc\nA,B,\nC\nD,E,\n", ["A", "C", "D"], [2, 3, 4]),
        ("title\nMoney\nSong\nTotal\n", ["Money", "Song", "Total"], [2, 3, 4]),
    ],
)
def test_no_line_is_lost_or_merged(saved, content, titles, lines):
    log = read_usage(saved(content))
    assert (log.fields["title"].to_list(), log.places["line"].to_list()) == (titles, lines)


@pytest.mark.parametrize(
    "row", ["Total,Some Band,4,3.25", "Kissing You,Total,4,3.25", "Total Control,,4,9", "Total,,x4,9", ",,4,9"]
)
def test_a_line_that_only_resembles_a_total_is_kept(saved, row):
    assert read_usage(saved(f"{CLEAN}{row}\nHelp,The Beatles,5,1\n")).lines.height == 5


@pytest.mark.parametrize(
    ("rows", "kept"),
    [
        ("A,1 B,1 Total,2", "A B"),
        ("A,1 B,1 Total,5", "A B Total"),
        ("A,1 B,1 Total_Control,2", "A B Total_Control"),
        ("A,1 B,1 ,2 C,1", "A B None C"),
        ("A,1 Total,7 B,1 Total,9", "A Total B"),
        ("A,1 A,2 A_Total,3 B,1 B_Total,1 Grand_Total,4", "A A B"),
        ("A,€1 B,£2 Total,€1 Total,£2", "A B"),
    ],
)
def test_with_titles_alone_the_figures_tell_totals_from_songs(saved, rows, kept):
    log = read_usage(saved("title,amount\n" + rows.replace(" ", "\n").replace("_", " ")))
    assert " ".join(str(title).replace(" ", "_") for title in log.fields["title"]) == kept


def test_what_is_left_out_is_reported(saved):
    notes = " ".join(read_usage(saved("Spring\n" + CLEAN + "TOTAL EUR,,,99\n")).notes)
    assert "1 title row(s)" in notes
    assert "total or closing rows (line 6)" in notes


def test_the_encoding_can_be_named(saved):
    path = saved("title\nКино\n".encode("cp1251"))
    assert read_usage(path, ReadOptions(encoding="cp1251")).fields["title"].to_list() == ["Кино"]
    with pytest.raises(InputError, match="line 2: this is not utf-8"):
        read_usage(path, ReadOptions(encoding="utf-8"))


@pytest.mark.parametrize(
    ("encoding", "line"),
    [
        ("cp1252", "Déjà Vu;Beyoncé"),
        ("cp1252", "DÉJÀ VU;IBÁÑEZ"),
        ("cp1252", "Sólarlag;Guðrún Þórsdóttir"),
        ("cp1250", "Cichą łąką;Michał Wiśniewski"),
        ("cp1250", "Přístav světel;Jiří Dvořák"),
        ("cp1251", "Белый берег;Ночной поезд"),
        ("cp1253", "Το λιμάνι της νύχτας;Μαρία"),
        ("cp1254", "Yağmurlu Akşam;Barış Yıldırım"),
        ("cp932", "朝の港;ひかりの歌"),
        ("cp949", "아침 바다;김하늘"),
    ],
)
def test_a_code_page_is_recognised_and_named(saved, encoding, line):
    log = read_usage(saved(f"title;artist\n{line}\nDawn;Band\n".encode(encoding)))
    assert ";".join(log.lines.row(0)) == line
    assert "--encoding" in log.notes[0]


def test_an_accent_far_down_a_file_is_decoded(saved):
    path = saved(("title,artist\n" + "Help,The Beatles\n" * 20_000 + "Déjà Vu,Beyoncé\n").encode("cp1252"))
    assert read_usage(path).lines.row(-1) == ("Déjà Vu", "Beyoncé")


def test_fields_are_trimmed_and_lines_are_not(saved):
    log = read_usage(saved("title,artist,isrc\nHelp\u00a0, The Beatles, \n"))
    assert log.fields.select("title", "artist", "isrc").rows() == [("Help", "The Beatles", None)]
    assert log.lines.rows() == [("Help\u00a0", " The Beatles", " ")]


def test_excel_cells_keep_their_values(saved):
    header = ["title", "amount", "date", "duration"]
    path = saved(workbook(A=[["x"]], B=[header, [1999, 0.0012345678912, date(2024, 1, 31), time(0, 3, 20)]]))
    log = read_usage(path, ReadOptions(sheet="B"))
    assert log.lines.rows() == [("1999", "0.0012345678912", "2024-01-31", "00:03:20")]


def test_a_stored_number_is_never_ambiguous(saved):
    for source in (
        saved(workbook(A=[["title", "amount"], ["a", 1.234]])),
        pl.DataFrame({"title": "a", "amount": 1.234}),
    ):
        assert read_usage(source).amounts().to_list() == [Decimal("1.234")]


@pytest.mark.parametrize("make", [pl.DataFrame, pl.LazyFrame, pd.DataFrame])
def test_frames_become_text(make):
    log = read_usage(make({"Track": [1999, None], "Writers": [["A", "B"], None], "Plays": [3.0, None]}))
    assert log.fields.select("title", "writers", "plays").rows() == [("1999", "A|B", "3"), (None, None, None)]


def test_standard_input_and_light_imports():
    script = (
        "import sys; from musiclink.formats import read_usage; print(read_usage('-').lines.height,"
        " {'pandas', 'pyarrow', 'fastexcel', 'xlsxwriter', 'chardet', 'numba'} & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, "-c", script], input=CLEAN.encode(), capture_output=True, check=True)
    assert done.stdout.split() == [b"3", b"set()"]


@pytest.mark.parametrize(
    ("content", "lines"), [(b"a\nb", 2), (b"\n\na,b\r\n\r\n", 4), (b'a\n"b\nc"\n', 3), (b"a\xff\nb,c\n", 2)]
)
def test_lines_are_counted_whatever_they_hold(content, lines):
    assert File("log.csv", content).count_lines() == lines


def test_any_kind_of_space_is_trimmed_from_a_column_that_is_otherwise_clean():
    spaces = [letter for letter in map(chr, range(0x20, 0x10000)) if letter.isspace()]
    cells = [cell for space in spaces for cell in (f"{space}a", f"a{space}")]
    rows = pl.DataFrame({str(at): [cell] for at, cell in enumerate(cells)})
    assert set(with_trimmed(rows, rows.columns).row(0)) == {"a"}
