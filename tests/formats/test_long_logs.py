"""A log that is read in pieces must give what it gives when read whole."""

import gzip

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import musiclink
from musiclink import InputError, ReadOptions
from musiclink.core.schemas import RECORDING_COLUMNS, USAGE_FIELDS, USAGE_TOTALS
from musiclink.formats import pieces, read_usage, sources
from musiclink.formats.long_usage import LongLog

ROWS = [f"Song {at},Act {at % 7},{at}.50" for at in range(60)]
SUM = "1800.00"


def csv(*lines, header="title,artist,amount"):
    return "\n".join([header, *lines, ""])


LOGS = {
    "title rows": "Statement\nCurrency: EUR\n\n" + csv(*ROWS),
    "a total in the title column": csv(*ROWS, f"Total,,{SUM}"),
    "an unlabelled total": csv(*ROWS, f",,{SUM}"),
    "subtotals": csv(*ROWS[:30], "Total for Radio,,450.00", *ROWS[30:], "Total for TV,,1350.00", f"Total,,{SUM}"),
    "songs called Total": csv(*(row for at in range(40) for row in (ROWS[at], "Total,,7.00")), ROWS[0]),
    "a total on top": csv(f"Total,,{SUM}", *ROWS),
    "a summary": csv(*ROWS, "", "By store,,", "Web,,1000.00", "TV,,800.00"),
    "one refund far down": csv(*["Song,Stream,1.50"] * 250, "Song,Refund,0.50", header="title,type,amount"),
    "a row of units": csv(",,EUR", *ROWS),
    "line breaks and quotes in cells": csv(*(f'"Song\n{at} ""Mix""",Act,1.50' for at in range(60))),
    "stray inch marks": csv(*(f'Song {at} 12" Mix,Act,1.50' for at in range(61))),
    "a decimal comma shown only at the end": csv(
        *["Song;Act;1,234"] * 60, "Song;Act;0,5", header="title;artist;amount"
    ),
    "plays with decimals shown only at the start": csv("Song,0.5", *["Long Song,1.234"] * 60, header="title,plays"),
    "a day shown only at the end": csv(*["Song,01/02/2024"] * 60, "Song,31/01/2024", header="title,date"),
    "a second title column, the only one in use": csv(
        *[",,Act"] * 90, ",Song,Act", header="track title,song title,artist"
    ),
    "a currency printed only once": csv(*ROWS, "Song,Act,€1.50"),
    "an unnamed column that fills late": csv(
        *(f"{row}," for row in ROWS), "Song,Act,1.50,x", header="title,artist,amount,"
    ),
    "a repeated header": csv(*ROWS, "title,artist,amount", *ROWS),
    "artist and title in one column": csv(*["Only A Title"] * 60, "Act - Song", header="Artist - Title"),
    "JSON Lines": '{"title": "Song", "amount": 1.234}\n' * 40 + '{"title": "Song", "isrc": "x"}\n',
    "UTF-16": csv(*ROWS, "Café,Act,1.50").encode("utf-16"),
    "Windows-1252 after much ASCII": csv(*ROWS, "Café de la Côte,Hélène Müller,1.50").encode("cp1252"),
    "old Mac line ends": csv(*ROWS).replace("\n", "\r"),
    "gzip": gzip.compress(csv(*ROWS).encode()),
}


def in_pieces(monkeypatch, size=200):
    monkeypatch.setattr(pieces, "PIECE_BYTES", size)
    monkeypatch.setattr(pieces, "PIECE_ROWS", 7)
    monkeypatch.setattr(pieces, "HELD_BYTES", 1000)


def contents(logs):
    return [
        pl.concat(parts)
        for parts in zip(
            *(
                (
                    log.lines,
                    log.fields,
                    log.places,
                    pl.DataFrame({"a": log.amounts(), "p": log.plays(), "d": log.dates()}),
                )
                for log in logs
            ),
            strict=True,
        )
    ]


def assert_same(paths, monkeypatch, size=200):
    whole = read_usage(paths)
    in_pieces(monkeypatch, size)
    long = LongLog(paths, ReadOptions(), {})
    assert len(list(long)) > len(paths)
    for found, expected in zip(contents(long), contents([whole]), strict=True):
        assert found.equals(expected)
    recordings = [set(frame.select(RECORDING_COLUMNS).rows()) for frame in (long.totals, whole.fields)]
    assert recordings[0] == recordings[1]
    return long, whole


@pytest.mark.parametrize("kind", LOGS)
@pytest.mark.parametrize("among_others", [False, True])
def test_pieces_change_nothing(saved, monkeypatch, kind, among_others):
    others = [saved("Track,Royalty\nOther,2.5\n", "other.csv")] * among_others
    long, whole = assert_same([saved(LOGS[kind]), *others], monkeypatch)
    assert long.notes == whole.notes


def test_a_second_table_may_go_on_over_pieces(saved, monkeypatch):
    long, _ = assert_same([saved(csv(*ROWS, "", "Store,Amount", *["Web,30.00"] * 60))], monkeypatch)
    assert long.line_count == 60


@settings(max_examples=15)
@given(st.integers(60, 600))
def test_no_cut_changes_which_rows_are_totals(tmp_path_factory, size):
    path = tmp_path_factory.mktemp("log") / "log.csv"
    path.write_text(csv(*ROWS[:30], "Total,,7.00", "Total for Radio,,450.00", *ROWS[30:], "Total,,1807.00"))
    with pytest.MonkeyPatch.context() as monkeypatch:
        assert assert_same([path], monkeypatch, size)[0].line_count in (61, 62)


@pytest.mark.parametrize("kind", ["gzip", "UTF-16", "old Mac line ends"])
def test_what_is_too_long_to_hold_goes_through_a_file_that_is_removed(saved, monkeypatch, tmp_path, kind):
    expected = read_usage(path := saved(LOGS[kind])).lines
    (folder := tmp_path / "temporary").mkdir()
    monkeypatch.setattr(sources.tempfile, "tempdir", str(folder))
    monkeypatch.setattr(sources, "HELD_BYTES", 600)
    assert read_usage(path).lines.equals(expected)
    assert not list(folder.iterdir())


@pytest.mark.parametrize("bad", ["Song,Act,1,too many", '"Song,Act,1'])
def test_a_bad_line_in_a_later_piece_is_named(saved, monkeypatch, bad):
    in_pieces(monkeypatch)
    with pytest.raises(InputError, match=r"file\.csv, line 64: "):
        LongLog(saved("Statement\n\n" + csv(*ROWS, bad)), ReadOptions(), {})


@pytest.mark.parametrize("ending", ["csv", "parquet", "xlsx"])
def test_the_links_file_is_the_same(examples, tmp_path, monkeypatch, ending):
    log = tmp_path / "log.parquet"
    pl.read_csv(examples / "usage_log.csv").write_parquet(log)
    written = []
    for name in ("whole", "pieces"):
        output, report = tmp_path / f"{name}.{ending}", tmp_path / f"{name}.html"
        musiclink.link_to_file(log, examples / "catalogue.csv", output, report=report)
        written.append((musiclink.formats.read_table(output).rows(), report.read_bytes()))
        in_pieces(monkeypatch)
    assert written[0] == written[1]


def test_totals_weigh_each_recording_and_never_stop_the_run(saved, monkeypatch):
    lines = ["Tide,Live,3,-2.50,eur", "Tide,Live,-1,lots,EUR", "Tide,,x,1,EUR"] * 20
    path = saved(csv(*lines, header="title,mix,plays,amount,currency"))
    in_pieces(monkeypatch)
    totals = LongLog(path, batch_store={}).totals
    assert tuple(totals.columns) == USAGE_TOTALS
    found = totals.select("version", "currency", "lines", "plays", "amount").sort("lines").rows()
    assert found == [(None, "EUR", 20, 0, 20), ("Live", "EUR", 40, 80, 50)]


def test_every_field_is_there_and_each_file_is_a_source(saved):
    paths = [saved("title\nTide\n", name) for name in ("a/jan.csv", "b/jan.csv", "feb.csv")]
    assert read_usage(paths[0]).fields.schema == dict.fromkeys(USAGE_FIELDS, pl.String)
    assert read_usage(paths[0]).fields["source"].to_list() == [None]
    frames = [pl.DataFrame({"title": "Tide"}), pl.DataFrame({"title": "Tide", "store": [None, "Deezer"]})]
    sources = read_usage(paths + frames).fields["source"].to_list()
    assert sources == [*map(str, paths[:2]), "feb.csv", "the data frame 4", "the data frame 5", "Deezer"]
