import json
import subprocess
import sys

import polars as pl
import pytest

from musiclink.core.schemas import MATCH_COLUMNS


def read(path):
    return pl.read_csv(path, infer_schema=False)


@pytest.fixture
def link(musiclink, examples, tmp_path):
    def run(*options, usage=examples / "usage_log.csv", catalogue=examples / "catalogue.csv"):
        return musiclink("link", usage, catalogue, "-o", tmp_path / "links.csv", *options)

    return run


def test_the_examples_link_with_no_wrong_link(link, musiclink, examples, tmp_path):
    result = link()
    assert "20 lines against 18 works" in result.stderr
    log = read(examples / "usage_log.csv")
    assert read(tmp_path / "links.csv").drop(MATCH_COLUMNS).equals(log)
    figures = json.loads(musiclink("evaluate", tmp_path / "links.csv", examples / "truth.csv", "--json").stdout)
    assert (figures["wrong"], figures["recall_after_review"]) == (0, 1)
    assert figures["recall"] >= 14 / 18


def test_an_empty_log_gives_a_header(link, saved, tmp_path):
    assert link(usage=saved("title,artist\n")).exit_code == 0
    assert (tmp_path / "links.csv").read_text() == ",".join(["title", "artist", *MATCH_COLUMNS]) + "\n"


def test_a_missing_file_or_column_gets_one_message_and_no_output(link, saved, tmp_path):
    for usage, cause in ((tmp_path / "absent.csv", "absent.csv"), (saved("artist,plays\nVolna,1\n"), "title")):
        result = link(usage=usage)
        assert result.exit_code == 1
        assert cause in result.stderr and result.stderr.count("\n") == 1
        assert not (tmp_path / "links.csv").exists()


def test_a_report_is_written_beside_the_links_and_never_over_them(link, tmp_path):
    assert "need a file each" in link("--report", tmp_path / "links.csv").stderr
    assert not (tmp_path / "links.csv").exists()
    assert link("--report", tmp_path / "report.html").exit_code == 0
    assert "Salt Road Lullaby" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_a_reader_that_stops_early_causes_no_traceback(examples, saved):
    log = saved("title,artist\n" + "Home,Odile Farrant\n" * 5000)
    command = [sys.executable, "-c", "from musiclink.cli import main; main()", "link", log, examples / "catalogue.csv"]
    with subprocess.Popen([*command, "-q", "-o", "-"], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as run:
        assert run.stdout.readline().startswith(b"title,artist,match_status")
        run.stdout.close()
        assert run.stderr.read() == b""


def test_wrong_usage_exits_with_2(link):
    assert link("--precision", "99").exit_code == 2


def test_help_imports_nothing_heavy():
    code = "import sys, musiclink.cli; print({'polars', 'numba', 'numpy', 'rich'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"


class TestIndex:
    @pytest.fixture
    def index(self, musiclink, examples, tmp_path):
        assert musiclink("index", examples / "catalogue.csv", "-o", tmp_path / "index").exit_code == 0
        return tmp_path / "index"

    def test_it_gives_the_links_of_its_catalogue(self, link, index, tmp_path):
        link()
        expected = (tmp_path / "links.csv").read_bytes()
        assert link(catalogue=index).exit_code == 0
        assert (tmp_path / "links.csv").read_bytes() == expected

    def test_under_other_rules_it_still_opens(self, link, index, saved, tmp_path):
        rules = saved("[spellings]\nlanterns = 'lamps'\n", "rules/titles.toml").parent
        assert "other rules" in link("--rules", rules, catalogue=index).stderr
        assert read(tmp_path / "links.csv")["match_work_id"][0] == "W001"

    def test_it_can_be_rebuilt_from_itself(self, musiclink, link, index):
        assert musiclink("index", index, "-o", index).exit_code == 0
        assert link(catalogue=index).exit_code == 0

    def test_a_cut_off_file_is_noticed(self, link, index):
        (index / "titles.works.npy").write_bytes(b"cut")
        assert "damaged: titles.works.npy" in link(catalogue=index).stderr

    def test_a_later_format_is_refused(self, link, index):
        manifest = index / "musiclink-index.json"
        manifest.write_text(manifest.read_text().replace('"format": 1', '"format": 2'))
        assert "from a later musiclink" in link(catalogue=index).stderr

    def test_it_never_replaces_other_files(self, musiclink, examples, index):
        (index / "notes.txt").write_text("mine")
        assert "holds notes.txt" in musiclink("index", examples / "catalogue.csv", "-o", index).stderr
        assert (index / "notes.txt").read_text() == "mine"


def test_lookup_shows_forms_candidates_and_the_verdict(musiclink, examples, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    shown = musiclink("lookup", "Home [live]", examples / "catalogue.csv", "--artist", "Farrant, Odile").stdout
    for expected in (
        "title, clean   home",
        "farrant odile",
        "W005",
        "the artist is one of its performers",
        "linked W004",
    ):
        assert expected in shown


def test_lookup_without_candidates(musiclink, examples):
    assert "unmatched" in musiclink("lookup", "Zzyzx", examples / "catalogue.csv").stdout


def test_evaluate_counts_by_the_definitions(musiclink, saved):
    header = "usage_id,match_status,match_work_id,match_candidates\n"
    links = saved(header + "1,linked,A,A\n2,linked,A,A\n3,linked,T,T\n4,review,,X|B\n5,unmatched,,\n6,unmatched,,C\n")
    truth = saved("usage_id,work_id,tolerated\n1,A,\n2,B,\n3,C,T\n4,B,\n5,,\n6,C,\n", "truth.csv")
    assert json.loads(musiclink("evaluate", links, truth, "--json").stdout) == {
        "rows": 5,
        "wrong": 1,
        "precision": 0.5,
        "recall": 0.25,
        "f1": 0.3333,
        "recall_at_p99": None,
        "review_share": 0.2,
        "recall_after_review": 0.5,
    }
    assert "usage_id 7" in musiclink("evaluate", links, saved("usage_id,work_id\n7,A\n", "more.csv")).stderr
