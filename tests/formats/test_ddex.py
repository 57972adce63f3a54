# ruff: noqa: E501
import gzip
from datetime import date
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from musiclink.core.errors import InputError
from musiclink.formats import read_catalogue, read_shares, read_usage
from musiclink.formats.problems import check_file


def tabbed(*lines):
    return "".join(line.replace(";", "\t") + "\n" for line in lines)


def dsr(*lines, part="1;1"):
    head = f"HEAD;dsrf/30;BasicAudioProfile;1.2;M1;2024-02-01T00:00:00Z;{part};2024-01-01;2024-01-31;P1;Streamer"
    return tabbed(head, "#a comment", *lines, f"FOOT;{len(lines) + 3}")


def summary(revenue, usages=""):
    return f"SY02.02;S1;;;SubscriptionModel;OnDemandStream;DE;;{usages};;EUR;{revenue}"


def track(block, streams, bears_royalty="true"):
    return [
        f"AS01.01;{block};R1;D{block};;Song {block};;Band",
        f"SU02;{block};S1;T{block};;R1;{bears_royalty};{streams}",
    ]


def test_basic_audio(saved):
    log = read_usage(
        saved(
            dsr(
                summary("10.00", 4),
                'AS02.02;1;R1;D1;USRC17607839;"A\\\\|B\\\\\\C\\;D;Live;Band;;PT3M20S;SoundRecording;T0345246801;Ann\\\\|Lee|Bo Ek',
                "SU02;1;S1;T1;;R1;true;3",
                "AS01.01;2;R1;D2;;Medley;;Band",
                "MW01.01;2;;T0345246801;Dawn;;Ann Lee",
                "MW01.01;2;;T9109247316;Dusk;;Cy Ray|Ann Lee",
                "DE01;2;private",
                "SU02;2;S1;T2;;R1;true;1",
                *track(3, 50, bears_royalty="false"),
            )
        )
    )
    assert log.fields.select("title", "writers", "iswc", "plays", "amount").rows() == [
        ('"A|B\\C D (Live)', "Ann/Lee|Bo Ek", "T0345246801", "3", "7.5"),
        ("Medley", "Ann Lee|Cy Ray", "T0345246801|T9109247316", "1", "2.5"),
        ("Song 3", None, None, "50", "0"),
    ]
    assert set(log.fields.select("currency", "territory", "date", "source").rows()) == {
        ("EUR", "DE", "2024-01-01", "Streamer")
    }
    assert log.places["line"].to_list() == [5, 10, 12]


def test_an_album_sale_is_shared_by_its_tracks_and_weighs_its_price(saved):
    block = ["RE01;1;L1", "AS01;1;R1;;;One", "AS01;1;R2;;;Two", "RE02;1;L2;;;R2"]
    sales = ["SU01;1;S1;T1;L1;;true;false;2;1;8.00", "SU01;1;S1;T2;L2;;true;false;2;0;1.00"]
    log = read_usage(saved(dsr(summary(100), *block, *sales)))
    assert log.fields.select("title", "plays", "amount").rows() == [
        ("One", "1", "40"),
        ("Two", "1", "40"),
        ("Two", "2", "20"),
    ]


@given(st.decimals(-(10**9), 10**9, places=6), st.lists(st.integers(1, 10**10), min_size=1, max_size=6))
def test_spread_revenue_adds_up_exactly(tmp_path_factory, revenue, streams):
    path = tmp_path_factory.getbasetemp() / "report.tsv"
    path.write_text(
        dsr(summary(revenue), *(line for block, count in enumerate(streams) for line in track(block, count)))
    )
    amounts = read_usage(path).amounts()
    assert sum(amounts) == revenue
    assert all(
        abs(amount - revenue * count / sum(streams)) < Decimal("1.1e-12")
        for amount, count in zip(amounts, streams, strict=True)
    )


def test_revenue_that_reaches_no_line_is_reported(saved):
    log = read_usage(saved(dsr(summary(5), summary(6), summary(7).replace("S1", "S2"), *track(1, 1))))
    assert log.amounts().to_list() == [None]
    assert "summary S1 states no single net revenue" in log.notes[0]
    assert "summary S2 has no sales, so its 7 EUR is on no line" in " ".join(log.notes)


def test_user_generated_sales_have_their_own_revenue(saved):
    allocations = ["LI01.02;1;S1;PUB;;;50;MechanicalRight;0.6;0.25", "LI01.02;1;S1;SOC;;;50;PerformingRight;0.6;0.125"]
    log = read_usage(saved(dsr(summary(99), "AS01;1;R1;D1;;One", "SU03.02;1;T1;;D1;7;1.234;20240105", *allocations)))
    assert (log.amounts().sum(), log.currencies()[0], log.dates()[0]) == (Decimal("1.234"), "EUR", date(2024, 1, 5))
    assert log.lines["allocated_amount"].to_list() == ["0.25", "0.125"]


SONG = "AS02.02;1;R1;D1;;Dawn;;Band"
STREAMS = "SU02;1;S1;T1;;R1;true;40"
CONTEXT = ";;SubscriptionModel;OnDemandStream;DE"


def subscription(revenue, subscribers="Individual", start=""):
    return f"SY04.01;S1;{CONTEXT};Premium;{subscribers};9;{start};;;40;EUR;;;9.99;{revenue}"


def allocation(summary_id, right, amount):
    return f"SY05.02;{summary_id};{CONTEXT};Premium;Soc;;{right};40;40;;800;{amount};;EUR"


def ads(summary_id, right, more=""):
    return f"SY02.02;{summary_id};{CONTEXT};Ads;40;;EUR;50;Soc;;;;;{right};Music;{more}"


# Each line's currency, revenue, right and royalty.
SUMMARIES = {
    "SY03": ([f"SY03;S1;{CONTEXT};Premium;40;9;EUR;800", SONG, STREAMS], [("EUR", 800, None, None)]),
    "equal sub-periods": (
        [subscription(400, start="2024-01-01"), subscription(400, start="2024-01-16"), SONG, STREAMS],
        [("EUR", 800, None, None)],
    ),
    "subscriber types": (
        [subscription(500), subscription(300, "Family"), allocation("S1", "MechanicalRight", 90), SONG, STREAMS],
        [("EUR", 800, "MechanicalRight", 90)],
    ),
    "an SY05 with its own id": (
        [subscription(800), allocation("S2", "MechanicalRight", 90), SONG, STREAMS.replace("S1", "S2")],
        [("EUR", 800, "MechanicalRight", 90)],
    ),
    "an SY05 for each right": (
        [
            subscription(800),
            allocation("S2", "MechanicalRight", 30),
            allocation("S3", "PerformingRight", 60),
            SONG,
            STREAMS,
        ],
        [("EUR", 400, "MechanicalRight", 30), ("EUR", 400, "PerformingRight", 60)],
    ),
    "the older SY05": (
        [subscription(800), f"SY05;S1;{CONTEXT};Premium;Soc;;PerformingRight;40;40;;90;800", SONG, STREAMS],
        [("EUR", 800, "PerformingRight", 90)],
    ),
    "SY07": (
        [f"SY07;S1;{CONTEXT};MechanicalRight;Premium;40;;EUR;50;Soc;;;6;50", SONG, "SU03.01;1;T1;S1;D1;40;50"],
        [("EUR", 50, "MechanicalRight", 6)],
    ),
    "SY08": (
        ["SY08;S1;;;Radio;FM;AdvertisementSupportedModel;Broadcast;DE;40;;7;EUR;800", SONG, "SU05;1;S1;T1;R1;true;40"],
        [("EUR", 800, None, None)],
    ),
    "SY09": (
        [
            subscription(50),
            "SY09;S2;SubscriptionModel;OnDemandStream;DE;Premium;Individual;Soc;;PerformingRight;40;40;50;;;EUR",
            *(SONG, "SU03.02;1;T1;;D1;40;50", "LI01.02;1;S2;Soc;;;100;PerformingRight;50;6"),
        ],
        [("EUR", 50, "PerformingRight", 6)],
    ),
    "sales in another currency": (
        [ads("S1", "PerformingRight", "JPY;150"), SONG, "SU03.02;1;T1;S1;D1;40;7500"],
        [("JPY", 7500, "PerformingRight", None)],
    ),
    "two resources in a video": (
        [ads("S1", "PerformingRight"), SONG, "AS02.02;1;R2;D2;;Dusk;;Band", "SU03.02;1;T1;S1;VIDEO;40;50"],
        [("EUR", 25, "PerformingRight", None)] * 2,
    ),
    "two rights in a sale": (
        [
            *(ads("S1", "PerformingRight"), ads("S2", "MechanicalRight"), SONG, "SU03.02;1;T1;;D1;40;50"),
            *("LI01.02;1;S1;Soc;;;100;PerformingRight;50;2", "LI01.02;1;S2;Soc;;;100;MechanicalRight;50;3"),
        ],
        [("EUR", 25, "PerformingRight", 2), ("EUR", 25, "MechanicalRight", 3)],
    ),
}


@pytest.mark.parametrize("kind", SUMMARIES)
def test_every_summary_gives_its_sales_their_money(saved, kind):
    records, expected = SUMMARIES[kind]
    log = read_usage(path := saved(dsr(*records)))
    found = zip(log.currencies(), log.amounts(), log.fields["right"], log.royalties()["amount"], strict=True)
    assert list(found) == expected
    assert (set(log.fields["territory"]), log.plays().sum()) == ({"DE"}, 40 * log.fields["title"].n_unique())
    assert check_file(path).problems.is_empty()


def test_a_rate_gives_the_royalty_only_where_nothing_is_allocated(saved):
    logs = [saved(dsr(*SUMMARIES[kind][0]), f"{kind}.tsv") for kind in ("SY03", "SY07")]
    log = read_usage([*logs, saved("title,amount\nDawn,7.00\n")])
    assert log.royalties(Decimal("12.5"))["amount"].to_list() == [100, 6, 7]


def test_sales_are_compared_with_their_summary(saved):
    path = saved(dsr(ads("S1", "PerformingRight", "JPY;150"), SONG, "SU03.02;1;T1;S1;D1;39;50"))
    assert check_file(path).problems["problem"].to_list() == [
        "summary S1 counts 40 usages, but its sales list 39",
        "summary S1 states a revenue of 50 EUR, but its sales list 50 JPY",
    ]


def test_a_split_report_needs_all_its_files(saved):
    first = saved(dsr(summary(9), *track(1, 1), part="1;2"), "in/DSR_A_B_1of2_2024.tsv")
    with pytest.raises(InputError, match="has 2 file"):
        read_usage(first)
    saved(gzip.compress(dsr(summary(9), *track(1, 2), part="2;2").encode()), "in/DSR_A_B_2of2_2024.tsv.gz")
    assert read_usage(first.parent).amounts().to_list() == [3, 6]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (dsr(*track(1, 1)).rsplit("FOOT")[0], "line 4.*cut off"),
        (dsr(*track(1, "many")), 'line 4: the usages "many"'),
        (dsr(*track(1, "")), "line 4.*how many usages"),
        (dsr(track(1, 1)[0], track(2, 1)[1]), "line 4.*block 2 does not describe"),
        (dsr("SR01;1"), "line 3: DSR SR01 records are not read"),
        (dsr(*track(1, 1), "half a title;Band"), "line 5: is not a DSR record"),
        (dsr(summary(1)), "no sales records"),
    ],
)
def test_a_bad_report_is_refused_with_its_cause(saved, content, cause):
    with pytest.raises(InputError, match=cause):
        read_usage(saved(content))


def test_a_report_is_not_a_catalogue(saved):
    with pytest.raises(InputError, match="is a usage report"):
        read_catalogue(saved(dsr(*track(1, 1))))


FEEDS = {
    1: {
        "works": ["W1;T0345246801;Dawn\\\\|Day;;;;true", "W2;;1999"],
        "workalternativetitles": ["1;W1;Aube"],
        "workidentifiers": ["1;W1;X77;P2"],
        "parties": ["P1;;00000000199;;;Ann Lee", "P2;;;;;Big Music"],
        "workrightshares": [
            "1;W1;P1;Composer",
            "2;W1;P2;OriginalPublisher;0.5;MusicalWorkCollectionShare;MechanicalRight;2020-01-01;;;US",
        ],
        "recordings": ["R1;USRC17607839;Dawn;;The Band"],
        "worksrecordings": ["1;W1;R1"],
    },
    2: {
        "musicalworks": [
            "#MusicalWorkRecordId;MusicalWorkTitle;ISWC;HasRightShareInDispute",
            "W1;Dawn\\\\|Day;T0345246801;TRUE",
            "W2;1999",
        ],
        "musicalworkalternativetitles": ["#AlternativeTitleRecordId;MusicalWorkRecordId;AlternativeTitle", "1;W1;Aube"],
        "musicalworkidentifiers": ["#Id;MusicalWorkRecordId;Identifier;AllocatingPartyRecordId", "1;W1;X77;P2"],
        "parties": ["#PartyRecordId;FullName", "P1;Ann Lee", "P2;Big Music"],
        "musicalworkrightshares": [
            "#MusicalWorkRightShareRecordId;MusicalWorkRecordId;PartyRecordId;PartyRole;RightSharePercentage;RightsType;TerritoryCode;ValidityStartDate",
            "1;W1;P1;Composer",
            "2;W1;P2;OriginalPublisher;0.5;MechanicalRight;US;2020-01-01",
        ],
        "resources": [
            "#ResourceRecordId;ResourceType;ISRC;DisplayArtistName",
            "R1;SoundRecording;USRC17607839;The Band",
        ],
        "workresourcelinks": ["#LinkRecordId;MusicalWorkRecordId;ResourceRecordId", "1;W1;R1"],
    },
}


@pytest.mark.parametrize("version", FEEDS)
def test_a_bwarm_feed(saved, tmp_path, version):
    for name, lines in FEEDS[version].items():
        saved(tabbed(*lines), f"{name}.tsv")
    catalogue = read_catalogue(tmp_path)
    assert catalogue.works.rows() == [
        ("W1", "T0345246801", "Dawn|Day", "Aube", "Ann Lee", "The Band", "USRC17607839"),
        ("W2", None, "1999", None, None, None, None),
    ]
    assert catalogue.other_ids.rows() == [("W1", "Big Music", "X77")]
    shares = read_shares(tmp_path).shares.select(
        "party", "share", "basis", "right", "territory", "valid_from", "disputed"
    )
    assert shares.row(1) == ("Big Music", Decimal("0.5"), "collection", "mechanical", "US", date(2020, 1, 1), True)


def test_an_ordinary_table_may_be_called_works(saved):
    assert read_catalogue(saved(tabbed("work_id;iswc;title", "W1;;Dawn"), "works.tsv")).works["work_id"].to_list() == [
        "W1"
    ]
