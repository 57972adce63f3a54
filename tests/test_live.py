"""`LiveLinker`, lists of dicts, and `lookup --json`."""

import json
import shutil

import pytest

import musiclink as package
from musiclink import live
from musiclink.formats import read_table

HOME = {"title": "Home", "artist": "Northern Aviary"}


def linked(linker, line=HOME):
    return linker.link([line])[0]["match_work_id"]


def test_it_gives_what_link_gives_in_the_form_that_it_was_given(examples):
    usage, catalogue = read_table(examples / "usage_log.csv"), examples / "catalogue.csv"
    linker, expected = package.LiveLinker(catalogue), package.link(usage, catalogue)
    assert linker.link(usage).equals(expected)
    assert linker.link(usage.to_dicts()) == package.link(usage.to_dicts(), catalogue) == expected.to_dicts()
    assert linker.link([]) == []
    first, second = linker.link([HOME | {"plays": 3}, {"title": "Kettle on the Hob"}])
    assert (first["plays"], first["match_work_id"], "plays" in second) == (3, "W005", False)
    with pytest.raises(package.InputError, match="line 2: is not a JSON object"):
        linker.link([HOME, "Home"])


def test_it_follows_decisions_undos_and_a_restored_store(society, tmp_path):
    society.decide("title,artist,work_id\nKettle,Act,W013")
    shutil.copy(society.store, tmp_path / "backup")
    linker = package.LiveLinker(society.catalogue, decisions=society.store)
    assert linker.current() is linker.current()
    society.decide("title,artist,work_id\nHome,Northern Aviary,W003")
    assert linked(linker) == "W003"
    society.run("decisions", "undo", society.store, 2)
    assert linked(linker) == "W005"

    shutil.copy(tmp_path / "backup", society.store)
    society.decide("title,artist,work_id\nHome,Northern Aviary,W002")
    society.decide("title,artist,work_id\nReel,Act,W012")
    assert linked(linker) == "W002"


def test_what_it_learns_decision_by_decision_is_what_link_reads_at_once(society):
    lines = [{"title": "Hob Song", "artist": "Quay Singers", "isrc": f"ZZEXA250009{at}"} for at in range(3)]
    society.decide("title,artist,work_id\nKettle,Act,W013")
    linker, found = package.LiveLinker(society.catalogue, decisions=society.store), []
    for step in (
        "Hob Song,One,ZZEXA2500090,W013",
        "Hob Song,Two,ZZEXA2500091,W012",
        2,
        "Hob Song,Two,ZZEXA2500091,W013",
    ):
        if isinstance(step, int):
            society.run("decisions", "undo", society.store, step)
        else:
            society.decide(f"title,artist,isrc,work_id\n{step}", "--overrule")
        answers = linker.link(lines)
        assert answers == package.link(lines, society.catalogue, decisions=society.store)
        found.append([one["match_work_id"] for one in answers if one["match_method"] == "identifier"])
    assert found == [["W013"], ["W013", "W012"], ["W012"], ["W013"]]


def test_it_follows_an_index(examples, tmp_path):
    package.Catalogue.open(examples / "catalogue.csv").save(tmp_path / "index")
    linker, line = package.LiveLinker(tmp_path / "index"), {"title": "Ferryman's Jig", "writers": "Orla Devaney"}
    assert (linked(linker, line), linker.search("ferryman").total) == (None, 0)
    package.update_index(tmp_path / "index", [line | {"work_id": "W019"}])
    assert (linked(linker, line), linker.search("ferryman").total) == ("W019", 1)


def test_it_follows_and_searches_a_cluster(society, on_cluster, monkeypatch):
    monkeypatch.setattr(live, "SECONDS_BETWEEN_CLUSTER_CHECKS", 0)
    linker = package.LiveLinker(on_cluster(society.catalogue, "followed"))
    assert linker.search("szendrey").works["work_id"].to_list() == ["W009", "W010"]
    assert linker.search("home okoro").works["work_id"].to_list() == ["W005"]
    society.edit_catalogue("W005,", "W905,")
    on_cluster(society.catalogue, "followed")
    assert linked(linker) == "W905"


def test_lookup_prints_json(musiclink, examples):
    printed = musiclink("lookup", "Home", examples / "catalogue.csv", "--artist", "Northern Aviary", "--json").stdout
    answer = json.loads(printed)
    assert answer.items() >= package.link([HOME], examples / "catalogue.csv")[0].items()
    assert answer.items() >= package.LiveLinker(examples / "catalogue.csv").lookup(**HOME).items()
    assert answer["candidates"][0].items() >= {"work_id": "W005", "performers": "Northern Aviary"}.items()
    assert {"as": "act", "text": "northern aviary"} in answer["readings"]
