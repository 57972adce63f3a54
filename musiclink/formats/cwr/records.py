"""Reads the lines of CWR 2.1 and 2.2 files. Positions are CISAC's (CWR19-1070): start and length, counted from 1."""

import re

import polars as pl

from musiclink.core.errors import InputError
from musiclink.formats.sources import File, as_utf8, text_lines
from musiclink.formats.table import Problem, joined, place, refuse_any

TRANSACTION_TYPES = ("NWR", "REV", "ISW", "EXC", "ACK", "AGR")
WRITERS, PUBLISHERS = ("SWR", "OWR"), ("SPU", "OPU")

# A character that Unicode sets aside for internal use. It makes text as long as its bytes.
_FILLER = "\ufdd0"
# What must stand at fixed places after the first field that can hold accents.
_IN_PLACE = (
    r"^(?:NWR|REV|ISW|EXC).{139}(?:ORI|MOD)|^[SO]WR.{100}[ YN](?:C |A |CA|AR|AD|SR|SA|TR|PA)"
    r"|^[SO]PU.{72}[ YN](?:E |AM|SE|ES|AQ|PA)|^(?:ALT.{76}|NAT.{656})[A-Z]{2}|^NWN.{184} \S|^PER.{60} \S"
)


def is_cwr(file: File) -> bool:
    return re.match(r"HDR[A-Z0-9]{2}[^\t]{50}|(GRH[A-Z]{3}|NWR|REV)\d{5}", file.opening()) is not None


def field(start: int | pl.Expr, length: int) -> pl.Expr:
    """A field's text; null where it is blank or the line stops before it."""
    text = pl.col("text").str.slice(start - 1, length)
    return text.str.replace_all(_FILLER, "", literal=True).str.strip_chars().replace("", None)


def person(last: pl.Expr, first: pl.Expr) -> pl.Expr:
    return joined([first, last], " ")


def of_type(records: pl.DataFrame, *types: str) -> pl.DataFrame:
    return records.filter(pl.col("type").is_in(types))


def without_faulty(
    rows: pl.DataFrame, records: pl.DataFrame, faults: dict[str, pl.Expr], outcome: str
) -> tuple[pl.DataFrame, list[str]]:
    """The rows of those transactions whose `records` have none of the faults, and a problem for each of the others.

    A fault's words may name its record's cells in braces. If no transaction is left, the first stops the run.
    """
    fault = pl.coalesce(pl.when(is_wrong).then(pl.lit(words)) for words, is_wrong in faults.items())
    found = records.filter(pl.any_horizontal(faults.values())).with_columns(fault=fault)
    if found.is_empty():
        return rows, []
    found = found.filter(pl.col("transaction").is_first_distinct())
    problems = [(row["file"], row["line"], row["fault"].format_map(row)) for row in found.iter_rows(named=True)]
    sound = rows.join(found, on="transaction", how="anti", maintain_order="left")
    if sound.is_empty():
        raise InputError(Problem.at(*problems[0]))
    return sound, [Problem.at(file, line, f"{words}, so {outcome}") for file, line, words in problems]


def read_records(files: list[File], encoding: str | None) -> tuple[pl.DataFrame, list[str]]:
    """Every line, oldest file first, with its `type`, its `sender`, its `group`'s type and its `transaction`.

    A line `is_broken` if it is no record, and `is_shifted` if its fields are out of place.
    """
    read = [_read_file(file, encoding) for file in files]
    read.sort(key=lambda found: found[0].head(1).select(field(65, 14)).item() or "")
    records = pl.concat(lines for lines, _ in read)
    kind = pl.col("type")
    opens = kind.is_in([*TRANSACTION_TYPES, "HDR", "GRH", "GRT", "TRL"])
    records = records.with_columns(
        transaction=opens.cum_sum(),
        sender=pl.when(kind == "HDR").then(pl.col("text").str.slice(14, 45)).forward_fill(),
        group=pl.when(kind == "GRH").then(pl.col("text").str.slice(3, 3)).forward_fill(),
    )
    return records, [note for _, notes in read for note in notes]


def _read_file(file: File, encoding: str | None) -> tuple[pl.DataFrame, list[str]]:
    decoded = as_utf8(file, encoding or _declared_encoding(file))
    lines = text_lines(decoded).with_columns(type=pl.col("text").str.slice(0, 3))
    kind = pl.col("type")
    if lines.is_empty() or lines["type"][0] != "HDR":
        raise InputError(
            f"{file.name}, line 1: a CWR file opens with an HDR record, so the start of this one is missing."
        )
    groups = lines.filter(kind == "GRH").with_columns(version=field(12, 5))
    refuse_any(
        groups, pl.col("version").str.starts_with("03"), "this is CWR version 3, which is not read. Ask for 2.1 or 2.2."
    )
    refuse_any(
        groups,
        ~pl.col("version").fill_null("").str.starts_with("02"),
        'the CWR version is "{version}", not 02.10 or 02.20.',
    )
    if lines["type"][-1] not in ("TRL", "GRT"):
        raise InputError(f"{place(lines, -1)}: the file ends here without its GRT and TRL records, so it is cut off.")
    is_framing = kind.is_in(["HDR", "GRH", "GRT", "TRL"])
    lines = lines.with_columns(is_broken=~is_framing & ~pl.col("text").str.contains(r"^[A-Z]{3}[0-9 ]{16}"))
    refuse_any(
        lines,
        ~is_framing & ((kind == "GRH").cum_sum() == 0),
        "comes before any GRH record, which states the CWR version.",
    )

    notes = list(decoded.notes)
    stated = lines.tail(1).select(pl.when(kind == "TRL").then(field(17, 8))).item()
    if stated is None or stated.lstrip("0") != str(lines.height):
        miscount = f"TRL counts {stated and (stated.lstrip('0') or 0)} lines, but the file has {lines.height}"
        missing = "no TRL record counts the lines, so later groups may be missing"
        notes.append(Problem.at(file.name, lines["line"][-1], miscount if stated else missing))
    return _aligned(lines), notes


def _declared_encoding(file: File) -> str | None:
    """HDR names a character set other than ASCII. Big5 and GB are the two that CISAC lists beside Unicode."""
    declared = file.read(101)[86:].split(b"\n")[0].strip().upper()
    return {b"BIG5": "big5", b"GB": "gb18030", b"GB2312": "gb18030"}.get(declared)


def _aligned(lines: pl.DataFrame) -> pl.DataFrame:
    """Some programs pad fields in characters and some in bytes. Misjudged, an accent shifts the rest of its line."""
    text = pl.col("text")
    is_wide = text.str.len_bytes() > text.str.len_chars()
    wide = lines.filter(is_wide)
    if wide.is_empty():
        return lines.with_columns(is_shifted=False)
    in_utf8 = text
    for beyond in ("7f", "7ff", "ffff"):
        in_utf8 = in_utf8.str.replace_all(rf"[^\x00-\x{{{beyond}}}{_FILLER}]", "${0}" + _FILLER)
    in_double_bytes = text.str.replace_all(r"[^\x00-\x7f]", "${0}" + _FILLER)
    best = max((text, in_utf8, in_double_bytes), key=lambda way: wide.select(way.str.contains(_IN_PLACE).sum()).item())
    is_shifted = (
        pl.col("type").is_in(["NWR", "REV"]) & best.str.contains("^.{130,}(ORI|MOD)") & ~best.str.contains(_IN_PLACE)
    )
    return lines.with_columns(best, is_shifted=is_wide & is_shifted)
