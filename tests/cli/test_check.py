import polars as pl
import pytest
from click.testing import CliRunner

from musiclink.cli import main


@pytest.fixture
def check(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(content, *options):
        (tmp_path / "file.csv").write_text(content, encoding="utf-8")
        return CliRunner().invoke(main, ["check", "file.csv", *options])

    return run


def missing(result, *expected):
    return [text for text in expected if text not in result.output]


def test_a_usage_log(check):
    result = check(
        "Track;Composer;ISRC;ISWC;Amount (EUR)\nDawn;Unknown;USRC176;T0345246802;1,50\n"
        "Dusk;Ann Lee;000000000000;T0345246801;\nDusk;Ann Lee;;;2\nTotal;;;;3,50\n"
    )
    assert result.exit_code == 0
    assert not missing(
        result,
        "a usage log, in text separated by semicolons",
        'title from "Track"',
        "total or closing rows (line 5)",
        "usage lines: 3",
        "total in EUR: 3.5\n",
        "5 problem(s)",
        'line 2: the ISRC "USRC176" is malformed',
        'line 2: the ISWC "T0345246802" has a wrong check digit',
        'line 2: "Unknown" in writers looks like a placeholder',
        'line 3: the ISRC "000000000000" is a placeholder',
        "line 3: has no amount",
    )


def test_a_catalogue(check):
    result = check(
        "Work ID,Title,ISWC,Writer,IPI,Share\nW1,Dawn,T0345246801,Ann Lee,199,60\nW1,Dawn,,Bo Ek,198,60\n"
        "W2,Dusk,T0345246801,Cy Ray,,99.97\nW3,Noon,,Di Fox,,50\nW3,Night,,Ed Orr,,50\n",
        *("-o", "problems.csv"),
    )
    assert not missing(result, "a catalogue", "works: 3")
    assert pl.read_csv("problems.csv").select("line", "problem").rows() == [
        (2, 'the ownership shares of "W1" add up to 120%'),
        (3, 'the IPI number "198" fails its check'),
        (4, 'the ISWC T0345246801 is also on the work "W1"'),
        (6, 'the work id "W3" is also on line 5, with another title and other writers'),
    ]


def test_a_repeated_row_and_a_shares_table(check):
    assert not missing(check("work_id,title\nW1,Dawn\nW1,Dawn\n"), 'line 3: the work id "W1" is repeated from line 2')
    assert not missing(check("work_id,party,share\nW1,A,50\nW1,B,50\n"), "a shares table", "No problems")


def test_territories_are_those_of_cisac_and_iso(check):
    result = check("title,country\nA,JE\nB,GG\nC,RE\nD,CW\nE,Benelux\nF,Bluegrass\n")
    assert not missing(result, "1 problem(s)", 'line 7: the territory "Bluegrass" is not known')


def test_an_ambiguous_amount_is_settled_by_an_option(check):
    assert not missing(check("title,amount\na,1.234\n"), "line 2", "--decimal-mark")
    assert not missing(check("title,amount\na,1.234\n", "--decimal-mark", ","), ": 1234\n")


def test_a_column_option_beats_the_saved_mapping(check, tmp_path):
    (tmp_path / "mapping.toml").write_text('[usage]\ntitle = "a"\nwriters = ["b", "c"]\n')
    result = check("a,b,c,d\n1,2,3,4\n", "--mapping", "mapping.toml", "--column", "title=d")
    assert not missing(result, 'title from "d"', 'writers from "b", "c"')


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        ([], 1, "Error: file.csv, line 1: no title"),
        (["--column", "title"], 2, "FIELD=NAME"),
        (["--mapping", "file.csv"], 1, "TOML"),
        (["--encoding", "klingon"], 1, 'no encoding called "klingon"'),
        (["--as", "shares", "--share-scale", "1"], 1, "no work id column"),
    ],
)
def test_bad_input_gets_one_message(check, options, status, message):
    result = check("a,b\n1,2\n", *options)
    assert (result.exit_code, missing(result, message)) == (status, [])
