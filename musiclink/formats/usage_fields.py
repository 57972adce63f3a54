"""Works out the canonical fields of one report from its columns, its header and the rows above it."""

import re
from dataclasses import dataclass, replace
from itertools import chain

import polars as pl

from musiclink.core.resources import shipped_rules
from musiclink.core.schemas import USAGE_FIELDS
from musiclink.formats.columns import Mapping, cells_of, find_parties, is_named
from musiclink.formats.dates import canonical_dates
from musiclink.formats.money_fields import amount_cells, currency_cells
from musiclink.formats.options import ReadOptions
from musiclink.formats.signs import signed
from musiclink.formats.table import Table, joined, trimmed, with_trimmed

_NO_VERSION = f"(?i)^(?:{'|'.join(shipped_rules('values')['no_version'])})$"
_DURATION_UNIT = re.compile(r"(?:^|[ _(\[])(ms|min)(?:s|utes)?(?:[)\]]|_played)?$", re.IGNORECASE)


@dataclass(frozen=True)
class Reading:
    fields: pl.DataFrame
    # The fields that are more than a copy of their columns.
    worked_out: set[str]
    notes: list[str]


def copied_fields(table: Table, mapping: Mapping) -> tuple[Table, pl.DataFrame]:
    """The table with the fields' columns trimmed, and the fields as they stand there."""
    tidy = replace(table, rows=with_trimmed(table.rows, chain(*mapping.values())))
    return tidy, tidy.rows.select(**{name: cells_of(mapping[name]) for name in USAGE_FIELDS})


def read_fields(table: Table, mapping: Mapping, options: ReadOptions, among_others: bool) -> Reading:
    tidy, copied = copied_fields(table, mapping)
    if len(mapping["writers"]) > 1 and "writers" not in options.columns:
        names = [party.name() for party in find_parties(mapping["writers"])]
        copied = copied.with_columns(tidy.rows.select(writers=joined(names)))
    by_header = _split_title(copied, mapping) | _duration_with_unit(copied, table, mapping)
    changes, notes = {}, []
    if mapping["amount"]:
        changes["amount"] = amount_cells(tidy, mapping["amount"], options, among_others)
        if (currency := currency_cells(tidy, mapping, "currency" in options.columns)) is not None:
            changes["currency"] = currency
            notes.append(f"{table.name}: amounts are in {', '.join(currency.drop_nulls().unique().sort())}.")
    by_header |= signed(copied.with_columns(**changes), tidy, mapping)
    if mapping["date"] and (among_others or options.date_order):
        changes["date"] = canonical_dates(copied["date"], table.places, options.date_order)
    worked_out = {*by_header, *(name for name, cells in changes.items() if not cells.equals(copied[name]))}
    if "sign" in options.columns:
        worked_out.add("amount")
    worked_out -= {name for name in ("amount", "plays") if not mapping[name]}
    fields = copied.with_columns(**changes | by_header)
    return Reading(fields.with_columns(_with_version()) if mapping["version"] else fields, worked_out, notes)


def _with_version() -> pl.Expr:
    """ "Night Ferry (Part 2)": in the title, a version reaches the matcher and gets decisions of its own."""
    title, version = pl.col("title"), pl.col("version").str.replace(r"^[(\[]([^()\[\]]*)[)\]]$", "$1")

    def words(text: pl.Expr) -> pl.Expr:
        return " " + text.str.to_lowercase().str.replace_all(r"[\W_]+", " ").str.strip_chars() + " "

    says_nothing = version.str.contains(_NO_VERSION) | words(title).str.ends_with(words(version))
    return pl.when(~says_nothing).then(pl.format("{} ({})", title, version)).otherwise(title).alias("title")


def _split_title(fields: pl.DataFrame, mapping: Mapping) -> dict[str, pl.Series]:
    """Parts "Artist - Title" where the header says that the column holds both."""
    column = "".join(mapping["title"])
    artist_first = is_named(column, "artist_and_title")
    if not artist_first and not is_named(column, "title_and_artist"):
        return {}
    # Titles hold dashes ("Help - Live") more often than artists do.
    pattern = (
        r"(?s)^(?<artist>.+?)\s+[-–—]\s+(?<title>.+)$"
        if artist_first
        else r"(?s)^(?<title>.+)\s+[-–—]\s+(?<artist>.+)$"
    )
    parts = pl.col("title").str.extract_groups(pattern).struct
    artist = pl.coalesce("artist", parts["artist"])
    return fields.select(title=trimmed(pl.coalesce(parts["title"], "title")), artist=artist).to_dict()


def _duration_with_unit(fields: pl.DataFrame, table: Table, mapping: Mapping) -> dict[str, pl.Series]:
    unit = _DURATION_UNIT.search("".join(f"{name} {table.units.get(name, '')}".strip() for name in mapping["duration"]))
    return {"duration": fields["duration"].str.replace(r"^([0-9.,]+)$", f"$1 {unit[1].lower()}")} if unit else {}
