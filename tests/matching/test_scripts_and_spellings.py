"""What the shipped model makes of other scripts, other spellings, and titles that have parts. All are made up."""

import pytest

from musiclink import link
from tests.matching.lines import catalogue_of, log_of

CATALOGUE = catalogue_of(
    ("BRIDGE", "云桥上的灯", "郑海东", "许梦兰"),
    ("RAIN", "ガラスの雨音", "森田ゆきの", "森田ゆきの"),
    ("BEER", "ビールの街", "川瀬とおる", "川瀬とおる"),
    ("SPRING", "桜の約束", "高野 真一", "高野 真一"),
    ("RIBBON", "ミッドナイト・リボン", "ハルカゼ", "ハルカゼ"),
    ("HARBOUR", "ميناء القمر", "سليم الحداد", "سليم الحداد"),
    ("GARDEN", "Grüße aus dem Möwengarten", "Jörg Hallweg", "Jörg Hallweg"),
    ("EYES", "Mắt Huyền Sông Xa", "Trần Khải Lâm", "Trần Khải Lâm"),
    ("RIVER", "Тихая переправа", "Юрий Щеглов", "Юрий Щеглов"),
    ("NAINA", "Naina Dhoondhe Saanjh Savere Piya Ki Galiyaan", "Ravi Mehrotra", "Kavita Sarin"),
    ("FILM", "Sitaron Ka Safar", "Ravi Mehrotra", "Kavita Sarin"),
    ("NIGHT", "Eine Nacht am Kanal", "Lore Brandt", "Lore Brandt"),
    ("ELDER", "Home", "Walter Pike Sr."),
    ("SONATA", "Violin Sonata in D minor, Op. 4", "Ilka Szendrey"),
    ("GLASS", "Glass Harbour", "Mira Okafor", "The Low Tides"),
    ("COOK", "Kettle Weather", "Robert Ferriby"),
    ("SELF", "The Low Tides", "Mira Okafor"),
)
LINKED = {
    "traditional characters": ("BRIDGE", "雲橋上的燈", "許夢蘭"),
    "half-width kana": ("RAIN", "ｶﾞﾗｽの雨音", "森田ゆきの"),
    "kanji by their Japanese reading": ("SPRING", "Sakura no Yakusoku", "高野 真一"),
    "a loanword": ("RIBBON", "Midnight Ribbon", "Harukaze"),
    "Arabic vowel marks": ("HARBOUR", "مِينَاءُ الْقَمَر", "سليم الحداد"),
    "umlauts written out": ("GARDEN", "Gruesse aus dem Moewengarten", "Joerg Hallweg"),
    "dropped accents": ("EYES", "Mat Huyen Song Xa", "Tran Khai Lam"),
    "Cyrillic, romanised": ("RIVER", "Tihaja pereprava", "Jurij Shcheglov"),
    "a first line, cut short and respelled": ("NAINA", "Naina Dhundhe Sanjh Savere Piya", "Kavita Sarin"),
    "title and artist swapped": ("GLASS", "The Low Tides ", "Glass Harbour"),
    "a nickname": ("COOK", "Kettle Weather", "Quay Singers", "Bob Ferriby"),
}
NOT_LINKED = {
    "a long vowel in kana": ("ビルの街", "川瀬とおる"),
    "Vietnamese tones": ("Mất Huyền Sông Xa", "Trần Khải Lâm"),
    "a film's name": ("Dil Ki Dor Full Song | Sitaron Ka Safar | Kavita Sarin", "Filmi Tarang"),
    "another real word": ("Keine Nacht am Kanal", "Lore Brandt"),
    "a son": ("Home", "Walter Pike Jr.", "Walter Pike Jr."),
    "another instrument": ("Cello Sonata in D minor, Op. 4", "Duo Tarn", "Ilka Szendrey"),
    "another key, in German": ("Violin Sonata in D-Dur, Op. 4", "Duo Tarn", "Ilka Szendrey"),
    "an artist who is also a title": ("Salt and Cinders", "The Low Tides", "Mira Okafor"),
}


@pytest.fixture(scope="module")
def links():
    lines = {kind: line[1:] for kind, line in LINKED.items()} | NOT_LINKED
    return dict(zip(lines, link(log_of(*lines.values()), CATALOGUE[:-1]).to_dicts(), strict=True))


@pytest.mark.parametrize("kind", LINKED)
def test_the_same_song_written_otherwise_is_linked(links, kind):
    assert links[kind]["match_work_id"] == LINKED[kind][0], links[kind]["match_reason"]


@pytest.mark.parametrize("kind", NOT_LINKED)
def test_another_song_that_looks_the_same_is_not(links, kind):
    assert links[kind]["match_status"] != "linked", links[kind]["match_reason"]


def test_shared_writers_do_not_make_an_artist_the_title():
    log = log_of(("Mira Okafor Band", "The Low Tides", "Mira Okafor"), ("Quay Singers", "The Low Tides", "Mira Okafor"))
    works = CATALOGUE.vstack(catalogue_of(("OTHER", "Tin Roof", "Al Brandt", "Quay Singers")))
    assert link(log, works)["match_work_id"][1] is None
