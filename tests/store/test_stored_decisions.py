"""What `link --decisions` makes of people's decisions."""

import pytest

HEADER = "title,artist,writers,isrc\n"
DECISIONS = "title,artist,writers,isrc,decision,work_id,reviewer\n"
LULLABY = "Salt Road Lullaby,Trío Marejada,Farrant/Quintero,"
LANTERNS = "Lanterns on the Estuary,The Tidewater Saints,,ZZEXA2500001"
MEDLEY = "Medley: The Thistledown Reel / Ferryman's Jig,Orla Devaney,,"
IN_REVIEW, UNMATCHED = ("review", None), ("unmatched", None)


def by_person(links):
    return (links["match_method"] == "person").to_list()


def test_an_accepted_work_beats_the_model_and_an_identifier(society):
    society.decide(f"{DECISIONS}{LANTERNS},accept,W003,first\n{LULLABY},accept,W017|W004,first")
    links = society.link(f"{HEADER}{LANTERNS}\n{LULLABY}")
    assert links.select("match_status", "match_work_id", "match_method", "match_score").rows() == [
        ("linked", "W003", "person", 1),
        ("linked", "W017|W004", "person", 1),
    ]
    assert links["match_reason"][0].startswith("first on 2")


def test_a_decision_covers_other_spellings_and_no_other_recording(society):
    covered = {
        "Suite 2 (From Tides),The Low Band,Ann Ash / Bo Birch,ZZEXA2500077": True,
        "SUITE 2 [from TIDES] - 2011 Remaster,Low Band,BIRCH BO & ASH ANN,": True,
        "Suíte 2 (From Tides) (Live),The Low Band,Ann Ash / Bo Birch,ZZEXA2500078": True,
        "Suite 3 (From Tides),The Low Band,Ann Ash / Bo Birch,ZZEXA2500077": False,
        "Suite 2 (From Dunes),The Low Band,Ann Ash / Bo Birch,ZZEXA2500077": False,
        "Suite 2 (From Tides),The High Band,Ann Ash / Bo Birch,ZZEXA2500077": False,
        "Suite 2 (From Tides),The Low Band,Ann Ash,ZZEXA2500077": False,
        ",,,ZZEXA2500077": False,
    }
    society.decide(f"{DECISIONS}{next(iter(covered))},accept,W003,first")
    assert by_person(society.link(HEADER + "\n".join(covered))) == list(covered.values())


@pytest.mark.parametrize(
    ("decided", "other"),
    [
        ("Track 04,Wendell Marsh,,ZZEXA2500077", "Track 04,Wendell Marsh,,ZZEXA2500078"),
        ("Track 04,Wendell Marsh,,ZZEXA2500077", "Track 04,Wendell Marsh,,"),
        (",Wendell Marsh,,ZZEXA2500077", ",Wendell Marsh,,"),
        ("Intro,Unknown Artist,,ZZEXA2500077", "Intro,Unknown Artist,,ZZEXA2500078"),
        ("Fly (In the Style of Ash),Singalong,,", "Fly (In the Style of Birch),Singalong,,"),
        ("Waltz in E♭,Wendell Marsh,,", "Waltz in E,Wendell Marsh,,"),
        ("Waltz in C#,Wendell Marsh,,", "Waltz in C,Wendell Marsh,,"),
        ("事实,Wendell Marsh,,", "逝世,Wendell Marsh,,"),
    ],
)
def test_lines_that_only_look_alike_are_decided_apart(society, decided, other):
    society.decide(f"{DECISIONS}{decided},accept,W003,first")
    assert by_person(society.link(f"{HEADER}{decided}\n{other}")) == [True, False]


@pytest.mark.parametrize("line", ["Track 04,Wendell Marsh,,", "Track 04,,,ZZEXA2500077", ",,,ZZEXA2500077"])
def test_a_line_that_cannot_be_told_from_others_takes_no_decision(society, line):
    result = society.decide(f"{DECISIONS}{line},accept,W003,first")
    assert result.exit_code == 1
    assert "table.csv, line 2: this line has no real title" in result.output


def test_a_rejected_work_is_neither_linked_nor_offered(society):
    medley = "Medley: The Thistledown Reel / Kettle on the Hob,Orla Devaney,,"
    society.decide(f"{DECISIONS}{LANTERNS},reject,W001,first\n{medley},reject,W013,first")
    links = society.link(f"{HEADER}{LANTERNS}\n{medley}\nLanterns on the Estuary,Maren Voss,Maren Voss,")
    assert links["match_work_id"].to_list() == [None, None, "W001"]
    assert "W001" not in (links["match_candidates"][0] or "")
    assert "W013" not in links["match_candidates"][1]
    assert links["match_reason"][0].startswith("Review ruled out W001.")


def test_a_rejected_work_is_not_linked_under_a_new_id(society):
    society.decide(f"{DECISIONS}{LANTERNS},reject,W001,first")
    society.edit_catalogue("W001,", "W901,")
    assert society.outcomes(HEADER + LANTERNS) == [IN_REVIEW]


def test_only_not_ours_is_unmatched_by_a_person(society):
    society.decide(f"{DECISIONS}{LANTERNS},not ours,,first\n{LULLABY},not in catalogue,,first")
    links = society.link(f"{HEADER}{LANTERNS}\n{LULLABY}")
    assert links["match_status"].to_list() == ["unmatched", "unmatched"]
    assert by_person(links) == [True, False]


def test_a_missing_work_is_not_asked_about_until_the_catalogue_has_it(society):
    log = f"{HEADER}{MEDLEY}\nHome,The Garden Party Quartet,Wendell Marsh,"
    society.decide(DECISIONS + "".join(f"{line},not in catalogue,,first\n" for line in log.splitlines()[1:]))
    assert society.outcomes(log) == [UNMATCHED, UNMATCHED]
    society.register("W019,,Ferryman's Jig,,Orla Devaney,Orla Devaney,")
    society.register("W020,,Home,,Wendell Marsh,The Garden Party Quartet,")
    assert society.outcomes(log) == [("linked", "W012|W019"), ("linked", "W020")]


@pytest.mark.parametrize(
    ("now", "outcome"),
    [
        ("W903,T9124004111,Live Wire Heart,,Dario Quintero,", "has left the catalogue"),
        ("W003,T9124004111,Dead Calm,,Dario Quintero,", "has another title or other writers"),
        ("W003,T9124004111,Live Wire Heart,,Wendell Marsh,", "has another title or other writers"),
        ("W003,T9124004111,LIVE WIRE HEART,,QUINTERO DARIO|PELL JOSIE,", "linked this recording to W003"),
    ],
)
def test_a_decision_lapses_with_its_work(society, now, outcome):
    society.decide(f"{DECISIONS}{LANTERNS},accept,W003,first")
    society.edit_catalogue("W003,T9124004111,Live Wire Heart,,Dario Quintero,", now)
    link = society.link(HEADER + LANTERNS).row(0, named=True)
    assert outcome in link["match_reason"]
    assert link["match_status"] == ("linked" if outcome.startswith("linked") else "review")


def test_decisions_that_disagree_go_to_review_until_one_overrules_or_is_undone(society, musiclink):
    result = society.decide(f"{DECISIONS}{LANTERNS},accept,W001,first\n{LANTERNS},accept,W002,first")
    assert "1 recording(s) have decisions that disagree" in result.output
    assert society.outcomes(HEADER + LANTERNS) == [IN_REVIEW]
    society.decide(f"{DECISIONS}{LANTERNS},accept,W003,second", "--overrule")
    assert society.outcomes(HEADER + LANTERNS) == [("linked", "W003")]
    assert musiclink("decisions", "undo", society.store, "1", "3-3").output == "2 decision(s) undone.\n"
    assert society.outcomes(HEADER + LANTERNS) == [("linked", "W002")]


def test_a_table_does_not_overrule_the_store_until_it_is_told_to(society):
    society.decide(f"{DECISIONS}{LANTERNS},accept,W002,first")
    for options, outcome in (((), IN_REVIEW), (("--overrule",), ("linked", "W003"))):
        society.decide(f"{DECISIONS}{LANTERNS},accept,W003,first", *options)
        assert society.outcomes(HEADER + LANTERNS) == [outcome]


def test_three_votes_take_three_people(society):
    for reviewer, outcome in (("a", IN_REVIEW), ("A ", IN_REVIEW), ("b", IN_REVIEW), ("c", ("linked", "W017"))):
        # Only the first vote asks for three: the later ones must not get round it.
        society.decide(f"{DECISIONS}{LULLABY},accept,W017,{reviewer}", "--votes", 3 if reviewer == "a" else 1)
        assert society.outcomes(HEADER + LULLABY) == [outcome]


@pytest.mark.parametrize(
    ("vote", "outcome"),
    [
        ("accept,W001", ("linked", "W001")),
        ("accept,W002", IN_REVIEW),
        ("reject,W001", IN_REVIEW),
        ("not ours,", IN_REVIEW),
    ],
)
def test_one_vote_of_three_holds_a_link_back_only_if_it_objects(society, vote, outcome):
    society.decide(f"{DECISIONS}{LANTERNS},{vote},first", "--votes", 3)
    assert society.outcomes(HEADER + LANTERNS) == [outcome]


def test_stored_aliases_join_those_of_the_option(society, musiclink, saved):
    society.decide("title,artist,alias,decision,work_id\n,Midnight Arcade,Pippa Volt,alias,")
    aliases = saved("name,alias\nMidnight Arcade,Philippa Strand", "aliases.csv")
    options = ("--artist", "Midnight Arcade", "--decisions", society.store, "--aliases", aliases)
    shown = musiclink("lookup", "Neon Orchard", society.catalogue, *options).output
    assert "pippa volt" in shown
    assert "philippa strand" in shown
    assert "linked W018" in shown


def test_a_mistyped_store_stops_the_run(musiclink, examples, tmp_path):
    files = (examples / "usage_log.csv", examples / "catalogue.csv", "-o", tmp_path / "links.csv")
    result = musiclink("link", *files, "--decisions", tmp_path / "decisons.sqlite")
    assert result.exit_code == 1
    assert "no such decisions store" in result.output
    assert not list(tmp_path.iterdir())


def test_accepted_songs_vouch_for_their_acts_other_titles(society):
    sung = ["Opening Number,Pippa Lux,,", "Second Number,Pippa Lux,,"]
    society.register("W091,,Static Bloom,,Philippa Strand,,", "W092,,Wire Garden,,Philippa Strand,,")
    log = HEADER + "\n".join(["Neon Orchard,Pippa Lux,,", *sung])
    assert "no name is in common" in society.link(log)["match_reason"][0]
    society.decide(f"{DECISIONS}{sung[0]},accept,W091,first\n{sung[1]},accept,W092,first")
    assert "other credits or links tie the artist to its writers" in society.link(log)["match_reason"][0]
