"""Reads DDEX DSR flat files as a table with a line for each sale of a recording. Cell positions count from the type."""

import re
from collections import defaultdict
from dataclasses import dataclass

import polars as pl

from musiclink.core.errors import InputError
from musiclink.formats.ddex import syntax
from musiclink.formats.ddex.revenue import with_amounts
from musiclink.formats.options import ReadOptions
from musiclink.formats.sources import File
from musiclink.formats.table import PLACE, Problem, Table, check_cell_lengths, joined, place, refuse_any
from musiclink.formats.works import distinct_values

_HEAD = {"profile": 2, "message": 4, "number": 6, "count": 7, "start": 8, "sender": 10, "sender_name": 11}
_RESOURCE = {
    "block": 1,
    "resource": 2,
    "dsp_resource_id": 3,
    "isrc": 4,
    "title": 5,
    "subtitle": 6,
    "artist": 7,
    "duration": 9,
}
_RESOURCES = {"AS01": _RESOURCE, "AS02": _RESOURCE | {"iswc": 11, "writers": 12, "arrangers": 14, "sender_work_id": 20}}
_WORKS = {"MW01": {"block": 1, "iswc": 3, "work_titles": 4, "writers": 6, "arrangers": 8, "sender_work_id": 15}}
_RELEASES = {"RE01": {"block": 1, "release": 2, "album": 9}, "RE02": {"block": 1, "release": 2, "resources": 5}}
_SALE = {"block": 1, "summary_id": 2, "transaction_id": 3, "release": 4, "resource": 5, "royalty_bearing": 6}
_SALES = {
    "SU01": _SALE | {"usages": 8, "returns": 9, "price": 10},
    "SU02": _SALE | {"usages": 7, "price": 8},
    "SU03": {
        "block": 1,
        "transaction_id": 2,
        "summary_id": 3,
        "dsp_resource_id": 4,
        "usages": 5,
        "own_revenue": 6,
        "date": 7,
    },
    "SU05": {"block": 1, "summary_id": 2, "transaction_id": 3, "resource": 4, "royalty_bearing": 5, "usages": 6},
}

_BLOCK = ("file", "block")
_COLUMNS = (
    "title", "subtitle", "artist", "writers", "isrc", "iswc", "sender_work_id", "work_titles", "duration", "plays",
    "amount", "currency", "allocated_amount", "right", "territory", "date", "source", "use_type", "commercial_model",
    "dsp_resource_id", "block", "summary_id", "transaction_id", "album", "allocated_currency",
)  # fmt: skip


@dataclass(frozen=True)
class _Part:
    name: str
    head: dict[str, str]
    records: pl.DataFrame
    notes: list[str]


def is_dsr(file: File) -> bool:
    return re.match(r"(#.*\n\s*)*#?(HEAD|SRHE)\t", file.opening()) is not None


def read_reports(files: list[File], options: ReadOptions) -> dict[str, Table]:
    """A table for each report, under the name of its first file."""
    reports = defaultdict(list)
    for file in files:
        part = _read_part(file, options)
        # A report's files may differ in message id, but their names differ only from "1of2" on.
        stem = re.match(r"(.+)_\d+of\d+_", file.name)
        is_split = part.head["count"] not in (None, "1")
        key = (stem[1] if stem else (part.head["sender"], part.head["message"])) if is_split else file.name
        reports[key].append(part)
    return {parts[0].name: _read_report(_in_order(parts)) for parts in reports.values()}


def _read_part(file: File, options: ReadOptions) -> _Part:
    lines = syntax.records(file, options.encoding)
    records = lines.filter(~pl.col("text").str.starts_with("#")).with_columns(
        type=pl.when(pl.col("text").str.contains(r"^[A-Z]{2}[A-Z0-9]{2}(?:\.[0-9]+)?(?:\t|$)")).then(
            pl.col("text").str.head(4)
        ),
        version=pl.when(pl.col("text").str.slice(4, 1) == ".").then(pl.col("text").str.slice(5, 2)),
    )
    if records.is_empty():
        raise InputError(f"{file.name}: holds comments but no DSR records.")
    kind, position = pl.col("type"), pl.int_range(pl.len())
    refuse_any(records, kind.is_null(), "is not a DSR record. A cell above may hold a line break.")
    is_unknown_sale = kind.str.contains("^S[UR]") & ~kind.is_in(list(_SALES))
    refuse_any(records, is_unknown_sale, f"DSR {{type}} records are not read, only the sales in {', '.join(_SALES)}.")
    refuse_any(records, (kind == "HEAD") != (position == 0), "a DSR file has one HEAD record, which comes first.")
    if records["type"][-1] != "FOOT":
        raise InputError(f"{place(records, -1)}: the file ends here without its FOOT record, so it is cut off.")
    stated = syntax.cells(records[-1], {"lines": 1})["lines"][0]
    # Senders differ on whether comments count.
    agrees = stated in (None, str(lines.height), str(records.height))
    miscount = Problem.at(
        file.name, records["line"][-1], f"FOOT counts {stated} lines, but the file has {lines.height}"
    )
    notes: list[str] = [] if agrees else [miscount]
    return _Part(file.name, syntax.cells(records[0], _HEAD).row(0, named=True), records, notes)


def _in_order(parts: list[_Part]) -> list[_Part]:
    """All files of a split report: one alone would take the whole report's revenue for its own lines."""
    count = parts[0].head["count"] or "1"
    parts = sorted(parts, key=lambda part: (part.head["number"] or "").zfill(9))
    numbers = [(part.head["number"] or "1").lstrip("0") for part in parts]
    if count.lstrip("0") != str(len(parts)) or numbers != [str(n) for n in range(1, len(parts) + 1)]:
        raise InputError(
            f"{parts[0].name}, line {parts[0].head['line']}: the report has {count} file(s), but the numbers of those"
            f" given are {', '.join(numbers)}. Give each of them once, or their folder."
        )
    return parts


def _read_report(parts: list[_Part]) -> Table:
    name, head = parts[0].name, parts[0].head
    records = pl.concat(part.records for part in parts).with_row_index("order")
    sales = syntax.typed(records, _SALES).with_row_index("sale")
    if sales.is_empty():
        raise InputError(f"{name}: the DSR report holds no sales records ({', '.join(_SALES)}), so no usage.")
    sales, notes = with_amounts(records, sales, _recordings_sold(records, sales))
    lines = sales.with_columns(
        *map(syntax.single, ("title", "subtitle", "artist", "album")),
        date=pl.coalesce("date", pl.lit(head["start"], pl.String)),
        source=pl.lit(head["sender_name"], pl.String),
    )
    rows = lines.select(_COLUMNS).rename({"block": "block_id"})
    check_cell_lengths(rows, lines)
    notes = [note for part in parts for note in part.notes] + notes
    return Table(
        name,
        f"a DDEX DSR report ({head['profile']})",
        rows,
        lines.select(PLACE),
        numeric=frozenset(["allocated_amount"]),
        notes=notes,
    )


def _recordings(records: pl.DataFrame) -> pl.DataFrame:
    """Each resource, with what the MW01 records after it say of its works."""
    lists = ("iswc", "writers", "arrangers", "sender_work_id", "work_titles")
    both = syntax.typed(records, _RESOURCES | _WORKS).with_columns(syntax.several(name) for name in (*lists, "isrc"))
    is_resource = pl.col("type") != "MW01"
    owner = pl.when(is_resource).then("order")
    # Under an LI01, a work is the rights controller's own, and does not say which of several resources it is in.
    after_allocation = records.filter(pl.col("type").shift() == "LI01", type="MW01")["order"]
    if len(after_allocation):
        both = both.filter(~pl.col("order").is_in(after_allocation.implode()) | (is_resource.sum().over(_BLOCK) == 1))
    both = both.with_columns(
        # A work that comes before any resource belongs to the block's first.
        owner=owner.forward_fill().backward_fill().over(_BLOCK),
        writers=joined([pl.col("writers"), pl.col("arrangers")]),
    )
    resources = both.filter(is_resource).drop(lists)
    refuse_any(
        resources,
        ~pl.struct(*_BLOCK, "resource").is_first_distinct(),
        "block {block} has the resource {resource} twice.",
    )
    works = both.group_by("owner").agg(pl.col(lists).str.join("|"))
    works = works.with_columns(distinct_values(works[name]) for name in lists)
    return resources.join(works, on="owner", how="left", maintain_order="left").drop("line", "order", "type", "version")


def _recordings_sold(records: pl.DataFrame, sales: pl.DataFrame) -> pl.DataFrame:
    """A row for each `sale` and recording. The sale of a release is one of every track on it."""
    recordings = _recordings(records)
    keys = recordings.select(*_BLOCK, "owner", "resource", "dsp_resource_id")
    releases = syntax.typed(records, _RELEASES)
    listed = releases.filter(pl.col("type") == "RE02").select(
        *_BLOCK, "release", resource=pl.col("resources").str.split("|")
    )
    whole = releases.filter(pl.col("type") == "RE01").select(*_BLOCK, "release").unique()
    tracks = pl.concat(
        [listed.explode("resource").join(keys, on=[*_BLOCK, "resource"]), whole.join(keys, on=_BLOCK)], how="diagonal"
    )

    sales = sales.select("sale", *PLACE, "type", "block", "resource", "release", "dsp_resource_id")
    by_release = sales.filter(pl.col("resource").is_null())
    user_generated = sales.filter(pl.col("type") == "SU03")
    named = user_generated.join(
        keys.unique([*_BLOCK, "dsp_resource_id"], keep="first"), on=[*_BLOCK, "dsp_resource_id"]
    )
    found = [
        sales.join(keys, on=[*_BLOCK, "resource"]),
        by_release.join(tracks, on=[*_BLOCK, "release"]),
        named,
        # The id is usually the video's, which uses every resource in its block.
        user_generated.join(named, on="sale", how="anti").join(keys, on=_BLOCK),
    ]
    sold = pl.concat(frame.select("sale", "owner") for frame in found).unique().sort("sale", "owner")
    refuse_any(
        sales.join(sold, on="sale", how="anti", maintain_order="left"),
        pl.lit(True),
        "this sale names a recording or release that block {block} does not describe.",
    )
    albums = releases.filter(type="RE01").select(*_BLOCK, "album").unique(_BLOCK, keep="first")
    recordings = recordings.join(albums, on=_BLOCK, how="left")
    return sold.join(recordings.drop(*_BLOCK, "resource"), on="owner", maintain_order="left")
