# ruff: noqa: E501
from datetime import date, timedelta
from decimal import Decimal

import polars as pl
import pytest

from musiclink.core.errors import InputError
from musiclink.formats import ReadOptions, read_links, read_usage, write_table

# Each header is followed by "=field" where it should be chosen.
REPORTS = {
    "Apple": "Storefront Name=territory,Apple Identifier,Quantity=plays,Net Royalty,Net Royalty Total=amount,ISRC=isrc,Item_Title=title,Item_Artist=artist",
    "YouTube": "Day=date,Country=territory,Asset ID,Asset Title=title,Custom ID,ISWC=iswc,HFA Song Code=sender_work_id,Writers=writers,Owned Views=plays,Partner Revenue : Auction,Partner Revenue=amount",
    "DistroKid": "Reporting Date,Sale Month=date,Store=source,Artist=artist,Title=title,Quantity=plays,Team Percentage,Song/Album,Country of Sale=territory,Songwriter Royalties Withheld,Earnings (USD)=amount",
    "TuneCore": "Sales Period=date,Posted Date,Store Name=source,Artist=artist,Release Title=album,Song Title=title,TC Song ID,Optional ISRC=isrc,# Units Sold=plays,Net Sales,Net Sales Currency,Total Earned=amount,Currency=currency",
    "CD Baby": "Report Date,Sales Date=date,Quantity=plays,Price,Subtotal=amount,Isrc=isrc,Album Name=album,Artist Name=artist,Track Name=title,Partner Name=source",
    "Believe": "Reporting month=date,Artist Name=artist,Track title=title,Net Revenue=amount,Client Payment Currency=currency",
    "ASCAP": "Distribution Date=date,Country Name=territory,Licensor=source,Party Name,Work Title=title,Work ID=sender_work_id,Member Share,$ Amount=amount",
    "BMI": "PERIOD,PARTICIPANT NAME,IP #,TITLE NAME=title,TITLE #=sender_work_id,PERF SOURCE=source,PARTICIPANT %,PERF COUNT=plays,ROYALTY AMOUNT=amount,PERF PERIOD=date",
    "SESAC": "Year,Qtr,Song #=sender_work_id,Song Title=title,%Shares,Artist=artist,Earnings=amount",
    "PRS": "Record Number,CAE Number,Work Title=title,IP1=writers,IP2=writers,Amount (performance revenue)=amount,Work No=sender_work_id,Number of Perfs=plays",
    "MLC": "Work Primary Title=title,Work Writer List=writers,MLC Song Code=sender_work_id,Recording Title,Recording Display Artist Name=artist,DSP Name=source,Number of Usages=plays,Distributed Amount=amount",
    "SoundExchange": "NAME_OF_SERVICE=source,FEATURED_ARTIST=artist,SOUND_RECORDING_TITLE=title,ALBUM_TITLE=album,ACTUAL_TOTAL_PERFORMANCES=plays,PLAY_FREQUENCY",
    "SUISA": "Sender=source,Titel des Musikwerks=title,Name des Komponisten=writers,Interpret(en)=artist,Sendedatum=date,Sendedauer (hh:mm:ss)=duration,Sendezeit",
    "Exportify, French": "Nom du titre=title,Nom(s) de l'artiste=artist,Nom de l'album=album",
    "Exportify, Turkish": "Parça Adı=title,Sanatçı Adı=artist",
    "Exportify, Greek": "Όνομα κομματιού=title,Όνομα/τα καλλιτέχνη=artist",
    "iTunes": "Name=title,Artist=artist,Album Artist,Composer=writers,Work,Plays=plays",
    "all kinds of writer": "Titre=title,Compositeur=writers,Auteur=writers,Lyricist 2=writers,Composer IPI,Publisher",
}


@pytest.mark.parametrize("report", REPORTS)
def test_columns_are_found_by_their_usual_names(report):
    columns = [column.partition("=") for column in REPORTS[report].split(",")]
    expected = {}
    for position, (_, _, field) in enumerate(columns):
        if field:
            expected[field] = f"{expected[field]}|{position}" if field in expected else str(position)
    fields = read_usage(pl.DataFrame({name: str(position) for position, (name, _, _) in enumerate(columns)})).fields
    found = {field: value for field, value in fields.row(0, named=True).items() if value not in (None, "USD")}
    assert found == expected


def test_two_equally_good_columns_need_a_choice(saved):
    path = saved("Song Title,Track Name,Artist\na,b,c\n")
    with pytest.raises(InputError, match='"Song Title", "Track Name" could each be the title'):
        read_usage(path)
    log = read_usage(path, ReadOptions(columns={"title": "track name", "artist": ""}))
    assert log.fields.select("title", "artist").rows() == [("b", None)]
    assert 'title from "Track Name"' in log.notes[0]


@pytest.mark.parametrize(
    ("columns", "cause"), [({"title": "Lied"}, 'no column "Lied"'), ({"song": "a"}, 'no field "song"')]
)
def test_a_wrong_choice_is_refused(saved, columns, cause):
    with pytest.raises(InputError, match=cause):
        read_usage(saved("title,a\nb,c\n"), ReadOptions(columns=columns))


def test_artist_and_title_are_parted_only_where_the_header_says_so(saved):
    def read(header):
        return read_usage(saved(f"{header}\nJay-Z - Encore - Live\n")).fields.select("title", "artist").row(0)

    assert read("Artist - Title") == ("Encore - Live", "Jay-Z")
    assert read("Title") == ("Jay-Z - Encore - Live", None)


def test_a_writer_in_two_columns_is_one_name(saved):
    assert (
        read_usage(saved("Title,Composer Surname,Composer First Name\na,Bush,Kate\n")).fields["writers"][0]
        == "Kate Bush"
    )


def test_a_duration_takes_its_unit_from_the_header(saved):
    assert read_usage(saved("Title,Duration (ms)\na,200500\n")).durations()[0] == timedelta(seconds=200.5)


MONEY = {
    "preamble": (
        ["Currency,EUR\nStart Date,x\nItem Title,Quantity,Net Royalty Total\na,1,2.50\n"],
        {},
        [("2.5", "EUR")],
    ),
    "header": (["Title,Earnings (USD),Price,Currency\na,2.50,380.00,JPY\n"], {}, [("2.5", "USD")]),
    "cells": (["Title,Amount\na,€2.50\nb,-£1.00\nc,$3\n"], {}, [("2.5", "EUR"), ("-1", "GBP"), ("3", None)]),
    "sum": (["Work Title,Dollars,Premium Dollars\na,1.2,0.034\nb,1.5,\n"], {}, [("1.234", None), ("1.5", None)]),
    "chosen": (
        ["Title,Net Sales,Net Sales Currency,Total Earned,Currency\na,100,JPY,1,USD\n"],
        {"columns": {"amount": "Net Sales"}},
        [("100", "JPY")],
    ),
    "mark": (["Title;Amount\na;1.234\n"], {"decimal_mark": ","}, [("1234", None)]),
    "several": (
        ["Song;Betrag;Währung\na;1.234;eur\nb;0,5;EUR\n", "Track Name,Earnings (USD)\nc,1.234\nd,0.5\n"],
        {},
        [("1234", "EUR"), ("0.5", "EUR"), ("1.234", "USD"), ("0.5", "USD")],
    ),
}


@pytest.mark.parametrize("ending", ["csv", "xlsx", "parquet"])
@pytest.mark.parametrize("case", MONEY)
def test_a_links_file_gives_back_the_money_without_options(saved, tmp_path, case, ending):
    contents, options, money = MONEY[case]
    log = read_usage([saved(content, f"{n}.csv") for n, content in enumerate(contents)], ReadOptions(**options))
    links = tmp_path / f"links.{ending}"
    write_table(log.lines.with_columns(match_status=pl.lit("linked"), match_work_id=pl.lit("W1")), links)
    for again in (log, read_links(links), read_usage(links)):
        assert list(zip(again.amounts(), again.currencies(), strict=True)) == [(Decimal(a), c) for a, c in money]
        assert again.fields["title"].equals(log.fields["title"])
    assert read_usage(links).lines.columns == log.lines.columns


def test_a_plain_log_gains_no_columns(saved):
    logs = [saved("Track,Amount,Currency\na,2.50,EUR\n", name) for name in ("1.csv", "2.csv")]
    assert read_usage(logs).lines.columns == ["Track", "Amount", "Currency"]


def test_each_log_keeps_its_own_date_order(saved):
    logs = [
        saved("title,date\na,31/01/2024\nb,01/02/2024\n", "1.csv"),
        saved("title,date\nc,01/31/2024\nd,01/02/2024\n", "2.csv"),
    ]
    assert read_usage(logs).dates().to_list()[1::2] == [date(2024, 2, 1), date(2024, 1, 2)]


def test_pasted_reports_in_two_currencies_are_refused(saved):
    with pytest.raises(InputError, match="EUR and USD"):
        read_usage(saved("".join(f"Currency,{code}\ntitle,artist,amount\na,b,1\n" for code in ("EUR", "USD"))))


def test_a_log_given_twice_is_refused(saved):
    path = saved("title\na\n")
    with pytest.raises(InputError, match="given twice"):
        read_usage([path.parent, path])


def test_a_log_is_not_a_links_file(saved):
    with pytest.raises(InputError, match="no match_status"):
        read_links(saved("title\na\n"))
