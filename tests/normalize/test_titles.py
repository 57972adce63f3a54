import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from musiclink.normalize import Normalizer
from musiclink.normalize.phrases import phrase_table, phrase_texts
from musiclink.normalize.titles import CLEAN, FRAGMENT, PIECE, RAW

TITLES = Normalizer().titles


def folded(*titles):
    return TITLES.fold(pl.Series(titles, dtype=pl.String))


def forms(*titles):
    phrases = TITLES.forms(pl.Series(titles, dtype=pl.String))
    return phrase_table(phrases).with_columns(text=phrase_texts(phrases))


def clean(title):
    return forms(title).filter(kind=CLEAN)["text"].item()


@pytest.mark.parametrize(
    "noise",
    [
        " (Karaoke Version) [Originally Performed By The Low Tides]",
        " (In the Style of Low Tides) [Karaoke with Background Vocals]",
        " - Live at the Corn Exchange, 3/4/1999",
        " (Live At Sun Hall / 2019)",
        " - Live - 2011 Remastered Version",
        " [2011 - Remaster]",
        " (DJ Moth X-tended, Clubhouse Mix)",
        " (Remix (Radio Edit))",
        " (Tribute to Low Tides)",
        " feat. Mira Okafor",
        " ft. Mira Okafor - Live",
        " (with Mira Okafor)",
        " (Official Music Video) [HD].mp4",
        " 【Official Video】",
        " videoclip oficial",
        " (En Vivo)",
        " – Ao Vivo no Rio",
        " (Dal Vivo)",
        " (Version Acoustique)",
        " (カラオケ)",
        " (sped up + reverb)",
        " (Live at the Corn Exch",
        ' - From "Harbour Nights" Soundtrack',
    ],
)
def test_notes_come_off_and_the_raw_title_stays(noise):
    assert clean(f"Glass Harbour{noise}") == "glass harbour"
    assert noise.endswith("mp4") or forms(f"Glass Harbour{noise}").filter(kind=RAW).height == 1


@pytest.mark.parametrize(
    ("title", "expected"),
    [
        ("Live Wire (Live)", "live wire"),
        ("Long May We Live", "long may we live"),
        ("Take Cover", "take cover"),
        ("Video Nights", "video nights"),
        ("Harbour (Stay with Me)", "harbour stay with me"),
        ("1987 - 2011 Remaster", "1987"),
        ("99 Kites", "99 kites"),
        ("Tides - With or Without Us", "tides with or without us"),
        ("Slow Train (Part 2 - Remastered)", "slow train part 2"),
        ("NULL", "null"),
        ("The", "the"),
    ],
)
def test_what_only_looks_like_a_note_stays(title, expected):
    assert clean(title) == expected


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Slow Train, Pt. II", "SLOW TRAIN (PART 2)"),
        ("Slow Train Part I", "Slow Train - Pt 1"),
        ("Seven Crowns", "7 Crowns"),
        ("Salt &amp; Smoke", "Salt and Smoke"),
        ("CorazÃ³n de Sal", "Corazón de Sal"),
        ("Mañana", "MANANA"),
        ("Breeze and Rain, The", "The Breeze & Rain"),
        ("Runnin' to U", "Running To You"),
        ("Love T.K.O.", "LOVE TKO"),
        ("Don’t Go", "DONT GO"),
        ("봄날의기차", "봄날의 기차"),
        ("Вечер", "Vecher"),
        ("Ｈｏｍｅ", "Ho\u200bme"),
        ("...", "..."),
    ],
)
def test_spellings_of_one_title_share_a_key(one, other):
    assert forms(one)["key"][0] == forms(other)["key"][0]


@pytest.mark.parametrize(
    "upload",
    [
        "Low Tides - Glass Harbour (Official Video)",
        "Glass Harbour | Low Tides",
        "Low Tides - Glass Harbour live 1999",
        'Low Tides "Glass Harbour"',
        "Glass Harbour by Low Tides",
        "Low Tides 03. Glass Harbour",
    ],
)
def test_an_upload_yields_its_song_as_a_piece(upload):
    assert "glass harbour" in forms(upload).filter(pl.col("kind").is_in([PIECE, FRAGMENT]))["text"]


def test_notes_name_acts():
    titles = folded("A [Originally Performed By Low Tides]", "A (Low Tides Cover)", "A feat. Mira - Live", "A (Live)")
    assert TITLES.named_acts(titles).to_list() == ["low tides", "low tides", "mira", ""]


@pytest.mark.parametrize("title", ["Track 07", "Untitled", "[Unknown]", "  ", None])
def test_a_placeholder_is_no_title(title):
    assert forms(title).is_empty()


def test_marks_are_read_alike_in_any_style():
    titles = folded(
        "Sonata No. 2 in E-Flat Minor, Op. 9 No. 3: IV. Lento", "X: Sonata No.2 in E flat minor, Op.9, No.3 - 4."
    )
    for marks in TITLES.mark_values(titles).drop("row").to_dicts():
        found = {name: value for name, value in marks.items() if value}
        assert found == {
            "opus": "9",
            "number_in_opus": "3",
            "movement": "4",
            "number": "2",
            "key": "e-flat",
            "mode": "minor",
        }


@pytest.mark.parametrize(
    ("title", "parts"),
    [
        ("Medley: River Song / Night Jig (Live)", ["river song", "night jig"]),
        ("Medley (River Song, Night Jig, Reel)", ["river song", "night jig", "reel"]),
        ("River Song/Night Jig", ["river song", "night jig"]),
        ("24/7 (Live / 2001)", None),
        ("River Song, Night Jig", None),
    ],
)
def test_medley_parts(title, parts):
    assert TITLES.medley_parts(folded(title)).to_list() == [parts]


signs = st.lists(st.sampled_from([*"ab1 .-|/()[]'\"\n\t\x01\x00&;é夜", " live", " feat. ", "the", " - "])).map("".join)
any_titles = st.lists(st.none() | st.text(max_size=30) | signs, max_size=8)


@given(any_titles)
def test_any_title_is_read_the_same_alone_as_among_others(titles):
    together = forms(*titles)
    for row, title in enumerate(titles):
        assert together.filter(row=row).drop("row").equals(forms(title).drop("row"))
    assert together["text"].str.contains("^[a-z0-9]+( [a-z0-9]+)*$").all()
