import polars as pl

from musiclink.formats import read_table
from musiclink.linking.duplicates import find_duplicates
from musiclink.linking.settings import Settings, open_linker

CATALOGUE = """work_id,iswc,title,writers,performers
A1,,Salt Road Lullaby,Odile Farrant|Dario Quintero,
A2,,SALT ROAD LULLABY,FARRANT ODILE|QUINTERO DARIO,
A3,,Salt Road Lullaby (Radio Edit),O. Farrant|D. Quintero,
B1,T9124001372,Lanterns on the Estuary,Maren Voss,
B2,T-912.400.137-2,Faroles del Estuario,Maren Voss,
C1,,Home,Odile Farrant,The Garden Party Quartet
C2,,Home,Bram Teller,The Garden Party Quartet
D1,,"Slow Train to Marrowgate, Part 1",Bram Teller,
D2,,"Slow Train to Marrowgate, Part 2",Bram Teller,
D3,,Slow Train to Marrowgate,Bram Teller,
E1,,"Twelve Studies for Piano, Op. 4: Prelude in C minor",Ilka Szendrey,
E2,,"Twelve Studies for Piano, Op. 4: Fugue in C minor",Ilka Szendrey,
F1,,The Thistledown Reel,Traditional,
F2,,The Thistledown Reel,Traditional,
G1,,Marrowgate (Main Title),Bram Teller,
G2,,Marrowgate (The Chase),Bram Teller,
"""


def groups(found):
    return sorted(found.group_by("group").agg("work_id")["work_id"].to_list())


def test_twins_are_grouped_and_namesakes_and_parts_are_not(musiclink, saved, tmp_path):
    result = musiclink("duplicates", saved(CATALOGUE), "-o", tmp_path / "found.csv")
    assert "2 group(s)" in result.output
    found = read_table(tmp_path / "found.csv")
    assert found.columns == ["group", "work_id", "title", "writers", "score", "reason"]
    assert groups(found) == [["A1", "A2", "A3"], ["B1", "B2"]]
    assert found.filter(work_id="B2")["reason"].item() == "It and B1 have the same ISWC."


def test_the_search_can_be_limited_to_some_works(saved):
    linker = open_linker(saved(CATALOGUE), Settings())
    assert groups(find_duplicates(linker, pl.Series(["B2", "C1", "unknown", None]))) == [["B1", "B2"]]
    assert find_duplicates(linker, pl.Series([], dtype=pl.String)).is_empty()


def test_an_index_is_listed_on_the_terminal(musiclink, examples, tmp_path):
    musiclink("index", examples / "catalogue.csv", "-o", tmp_path / "index")
    listed = musiclink("duplicates", tmp_path / "index").output
    assert "W017" in listed
    assert "1 group(s) of probable duplicates among 18 works" in listed
