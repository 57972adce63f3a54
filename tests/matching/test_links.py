"""What the shipped model makes of each kind of line."""

import polars as pl
import pytest

from musiclink import link
from tests.matching.lines import catalogue_of, log_of

WORKS = [
    ("GLASS", "GLASS HARBOUR", "OKAFOR MIRA|LINDQVIST TEO", "The Low Tides", "T9124001372", "ZZAAA2400001"),
    ("MOON", "Copper Moon", "Dario Quintero", "Quintero & the Nine Sparrows", "T9124002740", "ZZAAA2400002"),
    ("HOME1", "Home", "Odile Farrant", "Odile Farrant", None, "ZZAAA2400003"),
    ("HOME2", "Home", "Bram Teller", "Northern Aviary", None, "ZZAAA2400003"),
    ("TRAIN1", "Slow Train, Part 1", "Bram Teller", "Northern Aviary", None, "ZZAAA2400004"),
    ("TRAIN2", "Slow Train, Part 2", "Bram Teller", "Northern Aviary"),
    ("SONATA1", "Sonata No. 2 in E minor, Op. 9: I. Allegro", "Ilka Szendrey"),
    ("SONATA2", "Sonata No. 2 in E minor, Op. 9: II. Adagio", "Ilka Szendrey"),
    ("REEL", "Thistledown Reel", "Orla Devaney", "Orla Devaney", None, "ZZAAA2400005"),
    ("KETTLE", "Kettle on the Hob", "Fintan Rourke", "Orla Devaney", None, "ZZAAA2400005"),
    ("SUITE", "Ferry Song / Lantern Waltz", "Orla Devaney", "Orla Devaney"),
    ("TWICE1", "Salt Road Lullaby", "Odile Farrant|Dario Quintero"),
    ("TWICE2", "SALT ROAD LULLABY", "FARRANT ODILE|QUINTERO DARIO"),
    ("TRAD", "The Wintergreen Hornpipe of Ballyvaughan", "Trad.|arr. Fintan Rourke"),
    ("FARO", "LA NINA DEL FARO", "IBANEZ ROCIO", None, None, None, "The Lighthouse Girl"),
    ("PIER", "Северный причал", "Пётр Осокин"),
    ("LOVE", "爱", "Lin Yuhan", "Lin Yuhan"),
    ("CUT", "THE NIGHT THAT ALL THE FERRIES STAYED AT HOME AND NOBODY WEN", "DEVANEY ORLA"),
    ("NEON", "Neon Orchard", "Philippa Strand"),
    ("CROWNS", "Paper Crowns", "Kwame Ashby", "Kingston After School Hours"),
    ("CASH", "Velvet Engine", "Lio Tanaka", "Ca$hmere P!ke"),
    ("BOLT", "Thunder Parade", "Angus Reilly", "AM/PM"),
    ("CUE", "Interlude (Rain)", "Lio Tanaka", "Lio Tanaka"),
    ("FILM", 'Main Title (From "Star Tide")', "Lio Tanaka", "Lio Tanaka"),
    ("ETUDE", "Étude in B♭ major", "Ilka Szendrey"),
    ("STUDY", "Study A", "Ilka Szendrey"),
    ("UNTITLED", None, "Lio Tanaka", None, "T9124004111"),
]
CATALOGUE = catalogue_of(*WORKS)

NOT_LINKED = "anything but linked"
LINES = {
    "karaoke": ("GLASS", "Glass Harbour (Karaoke) [Originally Performed By Low Tides]", "Singalong Studio"),
    "upload": ("GLASS", "The Low Tides - Glass Harbour (Official Video)", "coastalclips"),
    "typo": ("GLASS", "Glass Harbuor", "The Low Tides"),
    "misspelled act": ("HOME2", "Home", "Northen Aviary"),
    "number as a word": ("MOON", "Copper Moon", "9 Sparrows"),
    "lead performer": ("GLASS", "Glass Harbour", "Jo Vance & The Low Tides"),
    "stylised": ("CASH", "Velvet Engine", "Cashmere Pike"),
    "acronym": ("CROWNS", "Paper Crowns", "K.A.S.H."),
    "initials": ("GLASS", "Glass Harbour", "Trio Sol", "M. Okafor/T. Lindqvist"),
    "surname first": ("HOME1", "HOME", "FARRANT, ODILE"),
    "broken encoding": ("FARO", "La NiÃ±a del Faro", "Trio Sol", "RocÃ\xado IbÃ¡Ã±ez"),
    "transliterated": ("PIER", "Severny prichal", "Volna", "Petr Osokin"),
    "alternative title": ("FARO", "Lighthouse Girl", "Trio Sol", "Rocio Ibanez"),
    "cut by CWR": ("CUT", "The Night That All the Ferries Stayed at Home and Nobody Went Out to Sea", "Orla Devaney"),
    "part": ("TRAIN2", "Slow Train Pt. II (Live)", "Northern Aviary"),
    "missing part": (NOT_LINKED, "Slow Train, Part 3", "Northern Aviary", "Bram Teller"),
    "movement": ("SONATA2", "Piano Sonata No.2 in E minor, Op.9: 2. Adagio", "Anselm Roake", "I. Szendrey"),
    "missing movement": (NOT_LINKED, "Sonata No. 2 in E minor, Op. 9: III. Allegro", "Anselm Roake", "Ilka Szendrey"),
    "another key": (NOT_LINKED, "Etude in B major", "Anselm Roake", "Ilka Szendrey"),
    "the same key": ("ETUDE", "Etude in B-Flat Major", "Anselm Roake", "Ilka Szendrey"),
    "another letter": (NOT_LINKED, "Study B", "Anselm Roake", "Ilka Szendrey"),
    "another subtitle": (NOT_LINKED, "Interlude (Snow)", "Lio Tanaka"),
    "another film": (NOT_LINKED, 'Main Title (From "Dune Sea")', "Lio Tanaka"),
    "the same film": ("FILM", 'Main Title - From "Star Tide"', "Lio Tanaka"),
    "a sequel": (NOT_LINKED, "Glass Harbour 2", "The Low Tides"),
    "an intro": (NOT_LINKED, "Glass Harbour - Intro", "The Low Tides"),
    "only a given name in common": (NOT_LINKED, "Velvet Engine", "Volna", "Lio Marsh"),
    "common title alone": (NOT_LINKED, "Home", "Quay Singers"),
    "other writers": (NOT_LINKED, "Home", "Garden Party", "Wendell Marsh"),
    "placeholder names": (NOT_LINKED, "Home", "Various Artists", "Unknown Writer"),
    "the act's other song": ("unmatched", "Glass Slippers", "The Low Tides"),
    "traditional": (NOT_LINKED, "The Wintergreen Hornpipe of Ballyvaughan", "Trio Sol", "Traditional"),
    "homophone": (NOT_LINKED, "哀", "Lin Yuhan"),
    "parody": (NOT_LINKED, 'Brass Barber (Parody of "Glass Harbour" by The Low Tides)', "Funny Al"),
    "registered twice": ("review", "Salt Road Lullaby", "Trio Sol", "Farrant, Quintero"),
    "medley": ("REEL|KETTLE", "Medley: Thistledown Reel / Kettle on the Hob", "Orla Devaney"),
    "medley with an unknown part": ("review", "Thistledown Reel / The Unlisted Jig", "Orla Devaney"),
    "medley that lists no parts": ("review", "Thistledown Reel (Medley)", "Orla Devaney"),
    "medley too long to read": ("review", "Kettle on the Hob / " + "Thistledown Reel / " * 20 + "Jig", "Orla Devaney"),
    "registered medley": ("SUITE", "Ferry Song/Lantern Waltz", "Orla Devaney"),
    "part of a registered medley": (NOT_LINKED, "Lantern Waltz", "Orla Devaney"),
    "a slash in the act": ("BOLT", "AM/PM - Thunder Parade", "rockclips"),
    "no title": ("unmatched", None, "The Low Tides"),
    "ISRC alone": ("GLASS", "Track 07", "The Low Tides", None, "zz-aaa-24-00001"),
    "ISWC and title": ("MOON", "Copper Moon", "Trio Sol", None, None, "T-912.400.274-0"),
    "ISWC of an untitled work": ("UNTITLED", "Anything", None, None, None, "T9124004111"),
    "ISRC against the title": ("review", "Copper Moon", "Dario Quintero", None, "ZZAAA2400001"),
    "ISRC against the part": ("review", "Slow Train, Part 2", "Northern Aviary", None, "ZZAAA2400004"),
    "ISWC against the writers": ("review", "Copper Moon", "Garden Party", "Wendell Marsh", None, "T9124002740"),
    "ISRC against ISWC": ("review", None, None, None, "ZZAAA2400001", "T9124002740"),
    "another ISWC": ("review", "Copper Moon", "Dario Quintero", None, None, "T0345246801"),
    "dummy identifiers": ("MOON", "Copper Moon", "Dario Quintero", None, "000000000000", "T0000000009"),
    "ISRC on two works, text decides": ("HOME1", "Home", "Odile Farrant", None, "ZZAAA2400003"),
    "ISRC on two works, no text": ("review", None, None, None, "ZZAAA2400003"),
    "ISRC of a medley": ("REEL|KETTLE", "Thistledown Reel / Kettle on the Hob", "Orla Devaney", None, "ZZAAA2400005"),
    "ISRC of half a medley": ("review", "Glass Harbour / The Unlisted Jig", "The Low Tides", None, "ZZAAA2400001"),
}


@pytest.fixture(scope="module")
def links():
    return dict(zip(LINES, link(log_of(*(line[1:] for line in LINES.values())), CATALOGUE).to_dicts(), strict=True))


@pytest.mark.parametrize("kind", LINES)
def test_each_kind_of_line(links, kind):
    found, expected = links[kind], LINES[kind][0]
    if expected == NOT_LINKED:
        assert found["match_status"] != "linked"
    else:
        assert (found["match_work_id"] or found["match_status"]) == expected, found["match_reason"]


def test_every_line_keeps_the_contract(links):
    for found in links.values():
        assert (found["match_work_id"] is not None) == (found["match_status"] == "linked")
        assert found["match_status"] != "linked" or found["match_score"] >= 0.9
        assert found["match_status"] != "review" or 1 <= len(found["match_candidates"].split("|")) <= 3
        assert found["match_reason"][0].isupper() and found["match_reason"].endswith(".")


def test_a_conflict_offers_both_works_and_says_why(links):
    found = links["ISRC against the title"]
    assert (found["match_candidates"][:10], found["match_method"]) == ("GLASS|MOON", "identifier")
    assert found["match_reason"] == "The catalogue has this ISRC on GLASS; but the title or the writers contradict it."


def test_an_alias_ties_a_stage_name_to_a_writer():
    log = log_of(("Neon Orchard", "Pippa Volt"))
    aliases = pl.DataFrame({"Name": ["Strand, Philippa"], "Alias": ["Phil S|Pippa Volt"]})
    assert link(log, CATALOGUE)["match_work_id"].item() is None
    assert link(log, CATALOGUE, aliases=aliases)["match_work_id"].item() == "NEON"


def test_an_acts_other_songs_vouch_for_a_title_alone():
    line = ("Neon Orchard", "Pippa Volt")
    others = [(title, "Pippa Volt", "Philippa Strand") for title in ("Static Bloom", "Wire Garden", "Amber Signal")]
    found = link(log_of(line, *others), CATALOGUE).row(0, named=True)
    assert found["match_work_id"] == "NEON"
    assert "other credits or links tie the artist to its writers" in found["match_reason"]


def test_a_senders_work_number_counts_only_when_it_is_said_to_be_ours():
    log = pl.DataFrame({"title": ["Home"], "sender_work_id": ["HOME2"], "plays": [1]})
    assert link(log, CATALOGUE)["match_work_id"].item() is None
    assert link(log, CATALOGUE, sender_ids="catalogue")["match_work_id"].item() == "HOME2"


def test_the_transformer_alone_tells_a_work_from_its_namesake():
    found = link(log_of(("Home", "Odile Farrant"), ("Home", "Northern Aviary")), CATALOGUE, matcher="transformer")
    assert found["match_candidates"].str.head(5).to_list() == ["HOME1", "HOME2"]
    assert found["match_method"].to_list() == ["transformer"] * 2
