# ruff: noqa: E501
from datetime import date
from decimal import Decimal

import pytest

from musiclink.core.errors import InputError
from musiclink.core.schemas import WORK_COLUMNS
from musiclink.formats import ReadOptions, check_not_swapped, read_catalogue, read_shares, read_usage

SHAPES = {
    "row per work": "work_id,title,writers,isrcs\nW1,Dawn,Ann Lee|Bo Ek,X1|X2\n 007 ,1999,Cy Ray,\n",
    "row per writer": "Work No,Title,Name,Role,Share,ISRC\nW1,Dawn,Ann Lee,C,25,X1|X2\n007,1999,Cy Ray,CA,100,\nW1,DAWN,Bo Ek,A,25,\nW1,Dawn,Big Music,E,50,\n",
    "merged cells": "Werknummer;Titel;Urheber;ISRC\nW1;Dawn;Ann Lee;X1\n;;Bo Ek;X2\n007;1999;Cy Ray;\n",
    "row per recording": "Work ID,Work Title,Composer,Lyricist,ISRC\nW1,Dawn,Ann Lee,Bo Ek,X1\nW1,Dawn,Ann Lee,Bo Ek,X2\n007,1999,Cy Ray,,\nTotal: 3,,,,\n",
    "wide": "ID,Song,Writer 1 Last,Writer 1 First,Writer 1 Publisher Name,Writer 2 Last,Writer 2 First,Recording 1 ISRC,Recording 2 ISRC\nW1,Dawn,Lee,Ann,Big Music,Ek,Bo,X1,X2\n007,1999,Ray,Cy\n",
}


@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_gives_a_row_per_work(saved, shape):
    works = read_catalogue(saved(SHAPES[shape])).works
    assert tuple(works.columns) == WORK_COLUMNS
    assert works.rows() == [
        ("W1", None, "Dawn", None, "Ann Lee|Bo Ek", None, "X1|X2"),
        ("007", None, "1999", None, "Cy Ray", None, None),
    ]


def test_a_derived_id_depends_on_nothing_but_the_work(saved):
    def ids(rows):
        return read_catalogue(saved("title,writers,iswc\n" + rows)).works["work_id"].to_list()

    dawn, other_dawn, dusk = ids("Dawn,Ann Lee|Bo Ek,\nDawn,Cy Ray,T1234567894\nDusk,Cy Ray,T-034.524.680-1\n")
    assert ids("New,Di Fox,\nDAWN,EK BO | LEE ANN,\n")[1] == dawn == "ML30576B76ECB5D633"
    assert other_dawn not in (dawn, "T1234567894")
    assert dusk == "T0345246801"
    assert len(set(ids("Dawn,Ann Lee,T0345246801\nDusk,Cy Ray,T0345246801\n"))) == 2


def test_without_ids_a_work_ends_where_its_shares_are_complete(saved):
    path = saved("Title,Writer,Share\nLove,Ann Lee,50\nLove,Bo Ek,50\nLove,Cy Ray,100\n")
    works = read_catalogue(path).works
    assert works["writers"].to_list() == ["Ann Lee|Bo Ek", "Cy Ray"]
    assert read_shares(path).shares["work_id"].to_list() == works["work_id"].gather([0, 0, 1]).to_list()


def test_a_repeated_work_keeps_its_other_title(saved):
    catalogue = read_catalogue(saved("work_id,title,writers\nW1,Dawn,Ann Lee\nW1,Aube,Ann Lee\n"))
    assert catalogue.works.select("title", "alt_titles").rows() == [("Dawn", "Aube")]
    assert "line 3" in catalogue.notes[-1]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("work_id,title,writers\nW1,Dawn,Ann Lee\nW1,Dusk,Cy Ray\n", 'line 3: the work id "W1" is also on line 2'),
        ("work_id,title\nW|1,Dawn\n", "line 2: the work id"),
        ("work_id,writers\nW1,Ann Lee\n", "no title"),
        ("work_id,title\n", "holds no works"),
        ("title,writers\n,Ann Lee\n", "line 2: has no work id, title or ISWC"),
        ("title,artist,plays\nDawn,Band,3\n", "like a usage log"),
    ],
)
def test_a_bad_catalogue_is_refused(saved, content, cause):
    with pytest.raises(InputError, match=cause):
        read_catalogue(saved(content))


def test_swapped_files_are_caught_together(saved):
    log, catalogue = saved("title,artist\nDawn,Band\n", "log.csv"), saved(SHAPES["row per work"])
    check_not_swapped(read_usage(log), read_catalogue(catalogue))
    with pytest.raises(InputError, match="usage log comes first"):
        check_not_swapped(read_usage(catalogue), read_catalogue(log))


def test_a_shares_table(saved):
    header = "work_id;party;share;ipi;role;right;territory;valid_from;valid_to;controlled\n"
    shares = read_shares(saved(header + "W1;Ann Lee;33,333;199;C;PR;DE;01.02.2024;;Yes\nW1;Big Music;50%\n")).shares
    assert shares.rows()[0][:10] == (
        "W1",
        "Ann Lee",
        Decimal("33.333"),
        "199",
        "C",
        "performing",
        "DE",
        date(2024, 2, 1),
        None,
        True,
    )
    assert shares.rows()[1][:10] == ("W1", "Big Music", 50, *[None] * 7)


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        ("Work ID,Name,Share\nW1,A,50\nW1,A,50\n", {}, [("A", 50, None), ("A", 50, None)]),
        ("ID,Title,Writer 1,Share 1,Writer 2,Share 2\nW1,a,A,60,B,40\n", {}, [("A", 60, None), ("B", 40, None)]),
        ("ID,Title,Writer,Share,ISRC\nW1,a,A,100,X1\nW1,a,A,100,X2\n", {}, [("A", 100, None)]),
        (
            "ID,Title,Writer 1 Last,Writer 1 Share,Writer 1 PR Share,Writer 1 MR Share\nW1,a,A,100,50,0\nW2,b,B,100,,\n",
            {},
            [("A", 50, "performing"), ("A", 0, "mechanical"), ("B", 100, None)],
        ),
        ("work_id,party,share\nW1,A,0.25\nW1,B,75%\n", {"share_scale": 1}, [("A", 25, None), ("B", 75, None)]),
        ("work_id,party,share\nW1,A,200\n", {"share_scale": 200}, [("A", 100, None)]),
        ("work_id,who,cut\nW1,A,100\n", {"columns": {"party": "who", "share": "cut"}}, [("A", 100, None)]),
    ],
)
def test_shares_in_any_shape(saved, content, options, expected):
    assert (
        read_shares(saved(content), ReadOptions(**options)).shares.select("party", "share", "right").rows() == expected
    )


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("work_id,party,share\nW1,A,0.5\nW1,B,0.5\n", "line 2.*--share-scale"),
        ("work_id,party,share\nW1,A,half\n", "line 2.*not a number"),
        ("work_id,party,share\nW1,A,-50\n", "line 2.*not a percentage"),
        ("work_id,party,share,controlled\nW1,A,50,maybe\n", "line 2.*neither yes nor no"),
        ("work_id,writers,share\nW1,A|B,100\n", "line 2.*several parties"),
        ("work_id,composer,lyricist,share\nW1,A,B,100\n", 'no one party that "share" belongs to'),
        ("work_id,title,writers\nW1,a,A\n", "no share column"),
    ],
)
def test_doubtful_shares_are_refused(saved, content, cause):
    with pytest.raises(InputError, match=cause):
        read_shares(saved(content))
