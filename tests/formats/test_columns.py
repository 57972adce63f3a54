# ruff: noqa: E501
"""Real senders' headers, and what is said of the columns that were not understood."""

import json
from datetime import date
from decimal import Decimal

import pytest

from musiclink.formats import ReadOptions, read_catalogue, read_shares, read_usage
from musiclink.formats.problems import check_file

EXPORTS = {
    "a distributor's assets": (
        "Royalty ID,Asset ISRC,Asset Title,Asset Artist,Sale net receipts,Contract deal term,Reported Royalty,Sale Start date,Currency,Product Title,Product Artist\n"
        "8,ZZHS12500001,Dawn,Band,5.00,80%,4.00,2025-03-01,GBP,Mornings,Various Artists\n",
        {"artist": "Band", "amount": 4, "currency": "GBP", "album": "Mornings", "date": date(2025, 3, 1)},
    ),
    "a label's statement": (
        "Period;Activity Period;DMS;Artist Name;Release Name;Track Name;Label Share Net Receipts;Preferred Currency\n\n2025M6;2025M4;Web;Band;Mornings;Dawn;0,031207;EUR\n",
        {"amount": Decimal("0.031207"), "currency": "EUR", "date": date(2025, 4, 1), "source": "Web"},
    ),
    "a shop's sales": (
        "date,item type,item name,artist,currency,item price,quantity,sub total,item total,amount you received,net amount\n4/21/25 9:05pm,track,Dawn,Band,GBP,2,3,6,6,5.4,4.50\n".encode("utf-16"),
        {"artist": "Band", "plays": 3, "amount": 4.5, "date": date(2025, 4, 21)},
    ),
    "a German society's statement": (
        "Titel des Werkes;Werk-Nr.;Nutzungsanzahl;Ausschuettungsbetrag;Nutzer\nDawn;7654321;1.200;12,5000;Radio\n",
        {"sender_work_id": "7654321", "plays": 1200, "amount": 12.5, "source": "Radio"},
    ),
    "a Japanese report": (
        "ＪＡＳＲＡＣ作品コード\t原題名\t作詞者名\t作曲者名\tアーティスト名\tリクエスト回数\n00000009\tDawn\t山川　海\t空野　光\t朝\t7\n",
        {"sender_work_id": "00000009", "writers": "山川　海|空野　光", "artist": "朝", "plays": 7},
    ),
    "names that are on no list": (
        "Track_Title_Full,Lead Artist Credit,Total Audio Streams,Net Royalty Due\nDawn,Band,12,0.50\n",
        {"artist": "Band", "plays": 12, "amount": 0.5},
    ),
}  # fmt: skip


@pytest.mark.parametrize("sender", EXPORTS)
def test_an_export_is_read_with_no_option(saved, sender):
    content, expected = EXPORTS[sender]
    log = read_usage(path := saved(content))
    line = log.fields.with_columns(log.amounts(), log.plays(), log.dates()).row(0, named=True)
    assert {name: line[name] for name in ("title", *expected)} == {"title": "Dawn", **expected}
    assert check_file(path).problems.is_empty()


@pytest.mark.parametrize("indent", [None, 2])
def test_an_object_may_wrap_the_lines(saved, indent):
    plays = [{"track": {"title": title}, "date_play": f"2025-03-0{at} 10:04"} for at, title in enumerate("AB", 1)]
    log = read_usage(saved(json.dumps({"station": "One", "data": {"plays": plays}}, indent=indent)))
    assert list(zip(log.fields["title"], log.dates(), strict=True)) == [
        ("A", date(2025, 3, 1)),
        ("B", date(2025, 3, 2)),
    ]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("title,Tulot\nA,1.50\nB,2.25\n", 'looks like money. If it holds the amount, say --column "amount=Tulot"'),
        ("title,Päivä\nA,2025-01-02\n", '--column "date=Päivä"'),
        ("title,Koodi\nA,ZZHS12500001\n", '--column "isrc=Koodi"'),
        ("title,Laulaja\nA,Ann Lee\nB,Bo Ek\n", '--column "artist=Laulaja"'),
        ("title,amount,Maa\nA,1,DE\nB,1,FR\n", '--column "territory=Maa"'),
        ("title,Tulot,currency\nA,150,JPY\n", "there is a currency, but no amount"),
        ("title,Amount,Adjustment\nA,1.50,-0.50\n", '"Adjustment" is not used'),
        ("title,Gross,Your Part\nA,9.00,1.00\n", '"Your Part" is not used'),
        ("title,Mechanical Royalty,Performance Royalty\nA,1.50,2.00\n", '"Performance Royalty" is not used'),
        ("title,amount,currency\nA,1,EUR\nB,1,Taler\n", 'the currency "TALER" is not known'),
        ("work_id,title,Tekijät\nW1,A,Ann Lee / Bo Ek\n", '--catalogue-column "writers=Tekijät"'),
        ("Teos,title,writer,share\n100001,A,Ann Lee,100\n", '--catalogue-column "work_id=Teos"'),
    ],
)
def test_an_unused_column_that_may_matter_is_a_problem(saved, content, words):
    assert words in " ".join(check_file(saved(content)).problems["problem"])


def test_other_unused_columns_are_only_listed(saved):
    findings = check_file(saved("title,artist,amount,Price,Label,Local\nA,X,1.50,0.99,Big Music,no\n"))
    assert findings.problems.is_empty()
    assert 'not used: "Price" (like money: --column "amount=Price"), "Label" (like names' in findings.notes[-1]


@pytest.mark.parametrize(
    ("field", "column"),
    [
        ("territory", "country,True,False"),
        ("territory", "country,0,0"),
        ("territory", "country,0.25,0.75"),
        ("artist", "artist,101,102"),
        ("amount", "royalty,15%,20%"),
        ("right", "rights,© 2020 Big Music,© 2021 Big Music"),
    ],
)
def test_a_column_whose_values_do_not_fit_is_mapped_only_on_request(saved, field, column):
    header, *values = column.split(",")
    path = saved(f"title,{header}\nA,{values[0]}\nB,{values[1]}\n")
    assert read_usage(path).fields[field].count() == 0
    assert f"is not read as the {field}" in check_file(path).problems["problem"][0]
    assert read_usage(path, ReadOptions(columns={field: header})).fields[field].to_list() == values


def test_norway_is_a_territory(saved):
    assert read_usage(saved("title,country\nA,NO\n")).fields["territory"][0] == "NO"


@pytest.mark.parametrize(
    ("title", "version", "expected"),
    [
        ("Dawn", "Part 2", "Dawn (Part 2)"),
        ("Dawn", "[Reprise]", "Dawn (Reprise)"),
        ("Alive", "Live", "Alive (Live)"),
        ("Dawn - Part 2", "part 2", "Dawn - Part 2"),
        ("Dawn (Live)", "Live", "Dawn (Live)"),
        *(("Dawn", plain, "Dawn") for plain in ("", "Original Mix", "Album Version", "-", "1.0", "myns::4534")),
    ],
)
def test_a_telling_version_joins_the_title(saved, title, version, expected):
    log = read_usage(saved(f"Track Title,Mix,Album\n{title},{version},Mornings\n"))
    assert log.fields.select("title", "version", "album").row(0) == (expected, version or None, "Mornings")
    assert log.lines.columns == ["Track Title", "Mix", "Album"]
    assert read_usage(log.fields).fields["title"][0] == expected


MEMBER_EXPORTS = [
    "Party ID:,Member Name:,Work Title,ASCAP Work ID,Interested Parties,IPI Number,Role,Society,Own%,Collect%,ISWC Number\n\n"
    '7,BIG MUSIC,DAWN,880000001,"LEE, ANN",00000000199,CA,ASCAP,50.00%,50.00%,T0345246801\n'
    "7,BIG MUSIC,DAWN,880000001,BIG MUSIC,00000000297,E,ASCAP,50.00%,50.00%,T0345246801\n",
    'TitleNumber,Title,Participant,WtrPubIndicator,CAENumber,Share\n880000001,DAWN,"LEE, ANN",W,00000000199,50\n'
    "880000001,DAWN,BIG MUSIC,P,00000000297,50\n",
]


@pytest.mark.parametrize("content", MEMBER_EXPORTS)
def test_a_members_export_is_a_catalogue_with_shares(saved, content):
    path = saved(content)
    assert read_catalogue(path).works.select("work_id", "title", "writers").rows() == [
        ("880000001", "DAWN", "LEE, ANN")
    ]
    shares = read_shares(path).shares.select("party", "ipi", "share").rows()
    assert shares == [("LEE, ANN", "00000000199", 50), ("BIG MUSIC", "00000000297", 50)]
    findings = check_file(path)
    assert (findings.kind, findings.problems.height) == ("catalogue", 0)


def test_contributors_are_writers(saved):
    assert read_catalogue(saved("title,contributors\nDawn,Ann Lee|Bo Ek\n")).works["writers"][0] == "Ann Lee|Bo Ek"


def test_societies_work_numbers_are_columns(saved):
    header = "work_id,title,BMI Work #,GEMA-Werknummer,Tunecode,sacem_id,MLC Song Code,Acme Work No\n"
    numbers = read_catalogue(saved(header + "W1,Dawn,11|12,21,31AB,41,D5100,61\n")).other_ids
    assert numbers.drop("work_id").rows() == [
        *[("BMI", "11"), ("BMI", "12"), ("GEMA", "21"), ("PRS", "31AB")],
        *[("SACEM", "41"), ("The MLC", "D5100"), ("Acme", "61")],
    ]
