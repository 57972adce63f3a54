import pytest

import musiclink

WORKS = [
    {"work_id": "A1", "title": "さくらの季節", "writers": "山田 花子"},
    {"work_id": "A2", "title": "أغنية البحر", "writers": "ليلى حسن"},
    {"work_id": "a3-x", "title": "Home and Dry", "writers": "McALLISTER PAUL JAMES", "iswc": "T9124015072"},
    {"work_id": "A4", "title": "Home", "writers": "GORSE MARTIN LEE", "isrcs": "ZZEXA2500014"},
    {"work_id": "A5", "title": "Homeward", "writers": "Rocío O'Hara", "alt_titles": "Северный причал"},
    {"work_id": "A6", "title": "Paul", "writers": "Ann Ash", "performers": "Bo Birch"},
    *({"work_id": f"N{number:03}", "title": f"Song {number}", "writers": "Wilma Nelsen"} for number in range(112)),
]


@pytest.fixture(scope="module")
def linker():
    return musiclink.LiveLinker(WORKS)


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("McAllister", ["a3-x"]),
        ("martin gorse", ["A4"]),
        ("home", ["A4", "a3-x", "A5"]),
        ("home gorse", ["A4"]),
        ("paul", ["A6", "a3-x"]),
        ("rocio ohara", ["A5"]),
        ("birch", ["A6"]),
        ("a4", ["A4"]),
        ("A3-X", ["a3-x"]),
        ("T-912.401.507-2", ["a3-x"]),
        ("zz-exa-25-00014", ["A4"]),
        ("さくら", ["A1"]),
        ("季節", ["A1"]),
        ("sakura", ["A1"]),
        ("بحر", ["A2"]),
        ("ПРИЧАЛ", ["A5"]),
        ("qqq'; --", []),
        ("(.*", []),
        ("", []),
    ],
)
def test_what_is_typed_finds_the_works(linker, text, found):
    result = linker.search(text)
    assert (result.works["work_id"].to_list(), result.total) == (found, len(found))


def test_all_are_counted_and_can_be_paged_through(linker):
    pages = [linker.search("Wilma Nelsen", start, 50) for start in (0, 50, 100)]
    assert [(len(page.works), page.total) for page in pages] == [(50, 112), (50, 112), (12, 112)]
    assert len({work_id for page in pages for work_id in page.works["work_id"]}) == 112


def test_a_typo_gives_the_closest_works_and_says_so(linker):
    result = linker.search("homewurd")
    assert (result.works["work_id"][0], result.total, result.is_similar) == ("A5", 0, True)
