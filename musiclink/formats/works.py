"""Makes one row per work out of a catalogue's entries, whichever format they came from."""

import hashlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import polars as pl

from musiclink.core import identifiers
from musiclink.core.schemas import LIST_SEPARATOR, RELATED_COLUMNS, WORK_COLUMNS
from musiclink.formats.table import joined, line_list, refuse_any

OTHER_ID_SCHEMA = {"work_id": pl.String, "issuer": pl.String, "other_id": pl.String}
RELATED_SCHEMA = dict.fromkeys(RELATED_COLUMNS, pl.String) | {"seconds": pl.Int32}
CONFLICT = 'the work id "{work_id}" is also on line {first_line}, with another title and other writers.'

_LISTS = ("alt_titles", "writers", "performers", "isrcs")


@dataclass(frozen=True)
class RawCatalogue:
    """What a catalogue's files say, before entries about the same work are merged."""

    name: str
    format: str
    # WORK_COLUMNS, `file` and `line`. Every entry has a work id.
    entries: pl.DataFrame
    # The shares as text, with `file` and `line`, and notes. Worked out on demand, since linking needs none.
    claims: Callable[[], tuple[pl.DataFrame, list[str]]]
    notes: list[str]
    other_ids: pl.DataFrame = field(default_factory=lambda: pl.DataFrame(schema=OTHER_ID_SCHEMA))
    related: pl.DataFrame = field(default_factory=lambda: pl.DataFrame(schema=RELATED_SCHEMA))
    has_own_ids: bool = True
    has_shares: bool = True


def merged_works(raw: RawCatalogue) -> tuple[pl.DataFrame, list[str]]:
    entries = raw.entries
    # Sorting takes one core, which leaves another to look for bars.
    with ThreadPoolExecutor(1) as aside:
        are_distinct = aside.submit(_are_surely_distinct, entries["work_id"])
        has_bar = entries["work_id"].cast(pl.Binary).bin.contains(LIST_SEPARATOR.encode())
    refuse_any(entries, has_bar, 'the work id "{work_id}" holds a "|", which separates the ids in a links file.')
    if are_distinct.result():
        # Selecting would copy every column, to line up its chunks with those of the line numbers.
        return pl.DataFrame([entries[name] for name in WORK_COLUMNS]), []
    entries = entries.with_row_index("order")
    is_repeated = entries["work_id"].is_duplicated()
    repeated = entries.filter(is_repeated)
    refuse_any(conflicts(repeated, "work_id"), pl.lit(True), CONFLICT)

    title = pl.col("title").drop_nulls().first()
    repeated = repeated.with_columns(is_retitled=_title_key() != _title_key().drop_nulls().first().over("work_id"))
    merged = (
        repeated.with_columns(
            alt_titles=joined([pl.col("alt_titles"), as_list_value(pl.when("is_retitled").then("title"))])
        )
        .group_by("work_id")
        .agg(
            pl.col("order").first(), title, pl.col("iswc").drop_nulls().first(), pl.col(_LISTS).str.join(LIST_SEPARATOR)
        )
    )
    merged = merged.with_columns(distinct_values(merged[name]) for name in _LISTS)
    works = pl.concat(frame.select("order", *WORK_COLUMNS) for frame in (entries.filter(~is_repeated), merged))
    notes = [f"{raw.name}: merged {repeated.height:,} rows into the {merged.height:,} works that they repeat."]
    if (retitled := repeated.filter("is_retitled")).height:
        notes.append(
            f"{raw.name}: took a repeated work's other title as an alternative ({line_list(retitled['line'])})."
        )
    return works.sort("order").drop("order"), notes


def _are_surely_distinct(ids: pl.Series) -> bool:
    """Sorting hashes is several times as quick as counting distinct strings."""
    hashes = ids.hash().to_numpy(writable=True)
    hashes.sort()
    return bool((hashes[1:] != hashes[:-1]).all())


def conflicts(entries: pl.DataFrame, key: str) -> pl.DataFrame:
    """Where entries with the same `key` differ in both title and writers: they are two works."""
    titled = (
        entries.filter(pl.col("title").is_not_null(), pl.col("writers").is_not_null(), pl.col(key).is_not_null())
        .group_by(key, _title_key(), maintain_order=True)
        .agg(pl.col("file", "line").first(), pl.col("writers").str.join(" "))
        .filter(pl.len().over(key) > 1)
        .with_columns(_writers_key(), first_line=pl.col("line").first().over(key))
    )
    return titled.filter(pl.col("writers") != pl.col("writers").first().over(key))


def with_work_ids(entries: pl.DataFrame) -> pl.DataFrame:
    """Gives entries without an id their ISWC, or else an id that depends on the title and writers alone.

    Entries with the same `unit` are known to be one work.
    """
    units = (
        entries.filter(pl.col("work_id").is_null())
        .with_columns(identifiers.iswc(pl.col("iswc")))
        .group_by("unit", maintain_order=True)
        .agg(pl.col("file", "line", "title", "iswc").drop_nulls().first(), pl.col("writers", "isrcs").str.join(" "))
        .with_columns(pl.col("writers").replace("", None))
    )
    is_shared = pl.col("iswc").is_in(conflicts(units, "iswc")["iswc"].implode())
    units = units.with_columns(
        iswc=pl.when(~is_shared).then("iswc"),
        key=pl.concat_str(pl.coalesce(_title_key(), "isrcs"), _writers_key(), separator="|", ignore_nulls=True),
    )
    # Polars does not promise the same hash from one version to the next.
    digests = pl.Series(
        [hashlib.sha256(key.encode()).hexdigest()[:16].upper() for key in units["key"]], dtype=pl.String
    )
    ids = units.select("unit", derived=pl.coalesce("iswc", "ML" + digests))
    entries = entries.join(ids, on="unit", how="left", maintain_order="left")
    return entries.with_columns(work_id=pl.coalesce("work_id", "derived")).drop("derived")


def distinct_values(cells: pl.Series) -> pl.Series:
    """List cells without blanks and repeats. Lists are slow to work on, so each distinct one is done once."""
    lists = cells.filter(cells.str.contains(LIST_SEPARATOR, literal=True)).unique()
    values = lists.str.split(LIST_SEPARATOR).list.eval(pl.element().str.strip_chars().replace("", None))
    tidy = values.list.drop_nulls().list.unique(maintain_order=True).list.join(LIST_SEPARATOR)
    return cells.replace(lists, tidy).replace("", None)


def as_list_value(cell: pl.Expr) -> pl.Expr:
    return cell.str.replace_all(LIST_SEPARATOR, "/", literal=True)


def with_lists(works: pl.DataFrame, key: str, **values: pl.DataFrame) -> pl.DataFrame:
    """Adds a list column for each frame of `key` and `value`."""
    for name, frame in values.items():
        lists = (
            frame.select(key, as_list_value(pl.col("value")).alias(name))
            .drop_nulls()
            .unique(maintain_order=True)
            .group_by(key)
            .agg(pl.col(name).str.join(LIST_SEPARATOR))
        )
        works = works.join(lists, on=key, how="left", maintain_order="left")
    return works


def _words(name: str) -> pl.Expr:
    return pl.col(name).str.normalize("NFKC").str.to_lowercase().str.extract_all(r"[\p{L}\p{M}\p{N}]+")


def _title_key() -> pl.Expr:
    """Plainer than the matcher's normalising on purpose: derived ids must not change when that improves."""
    return pl.coalesce(_words("title").list.join(" ").replace("", None), "title")


def _writers_key() -> pl.Expr:
    """The same for "LENNON JOHN" and "John Lennon", and for any order of writers."""
    return _words("writers").list.unique().list.sort().list.join(" ")
