"""Reads a catalogue or its shares from a table: a row per work, per writer or per recording, or wide."""

from dataclasses import replace
from itertools import chain

import polars as pl

from musiclink.core.errors import InputError
from musiclink.core.schemas import LIST_SEPARATOR, WORK_COLUMNS
from musiclink.formats.amounts import amounts_if_read_with
from musiclink.formats.columns import (
    CATALOGUE_FIELDS,
    RIGHTS,
    SHARE_PARTS,
    Mapping,
    Party,
    catalogue_candidates,
    cells_of,
    chosen_columns,
    column_key,
    describe,
    find_parties,
    fitting_candidates,
    is_society_work_id,
    issuer_of,
    may_be_credit,
    no_column,
    unclaimed,
    usage_candidates,
    without_ties,
)
from musiclink.formats.contents import field_like, unused_notes
from musiclink.formats.options import ReadOptions
from musiclink.formats.shares import SHARE_TOLERANCE, role_kind
from musiclink.formats.table import Table, is_mostly_blank, joined, line_list, quoted, refuse_any, trimmed, with_trimmed
from musiclink.formats.tables import ARGUMENT_ORDER
from musiclink.formats.total_signs import Roles
from musiclink.formats.totals import find_totals
from musiclink.formats.works import OTHER_ID_SCHEMA, RawCatalogue, with_work_ids

_PARTY_PARTS = ("ipi", "member", "role", "controlled", "share")
_TERMS = ("right", "territory", "valid_from", "valid_to")
# The field that an unused column may hold, by the field of a log that it looks like.
_FIELDS_BY_LOOK = {
    **{"isrc": "isrcs", "iswc": "iswc", "sender_work_id": "work_id", "writers": "writers", "artist": "writers"},
    **{"amount": "share", "share": "share", "date": "valid_from"},
}
_RECORDING_FIELDS = ("alt_titles", "performers", "isrcs")


def read_raw_catalogue(table: Table, options: ReadOptions, needs_titles: bool) -> RawCatalogue:
    mapping, parties, misfits = _mapping_and_parties(table, options)
    if not any(mapping[name] for name in ("title", "iswc", "isrcs")):
        if needs_titles:
            raise no_column(table, "title, ISWC or ISRC column", "--catalogue-column title")
        if not mapping["work_id"]:
            raise no_column(table, "work id column", "--catalogue-column work_id")
    if not options.columns:
        _refuse_usage_log(table, mapping)
    shown = _columns_read(mapping, parties)
    naming = [column for name in ("title", *WORK_COLUMNS) for column in shown[name]]
    shares = [party.columns["share"] for party in parties if "share" in party.columns]
    table = find_totals(
        [table], table.rows.height, Roles(list(dict.fromkeys(naming)), shares[:1], by_shape=False)
    ).left_out_of(table)

    used = {*chain(*mapping.values(), *(party.columns.values() for party in parties))}
    unused = [name for name in table.rows.columns if name not in used and name not in misfits]
    has_shares = any(party.has_share for party in parties)
    table = replace(table, rows=with_trimmed(table.rows, used))
    cells = {name: cells_of(mapping.get(name, [])) for name in WORK_COLUMNS}
    for name, kind in (("writers", "writer"), ("performers", "performer")):
        if name not in mapping:
            cells[name] = joined([credit for party in parties if (credit := _credit(party, kind)) is not None])
    # Selecting from the whole would copy every column, to line up their chunks.
    named = table.rows.with_columns(**cells)
    entries = pl.DataFrame([*map(named.get_column, WORK_COLUMNS), *table.places])
    notes = [*table.notes, describe(table, shown | {"other_ids": mapping["other_ids"]}), *misfits.values()]
    notes += _unused_notes(table, unused, shown, has_shares, needs_titles)
    if needs_titles and not mapping["title"]:
        if is_mostly_blank(entries, ("iswc", "isrcs")):
            raise no_column(table, "title column, nor an ISWC or ISRC on most lines,", "--catalogue-column title")
        notes.append(f"{table.name}: has no title column, so only its identifiers can be matched.")
    if entries["work_id"].has_nulls():
        entries, id_notes = _with_ids(entries, table, mapping, parties)
        notes += id_notes
    return RawCatalogue(
        table.name,
        table.format,
        entries,
        lambda: (_claims(table, mapping, parties, entries), []),
        notes,
        _other_ids(table, entries, mapping["other_ids"]),
        has_own_ids=bool(mapping["work_id"]),
        has_shares=has_shares,
    )


def _other_ids(table: Table, entries: pl.DataFrame, columns: list[str]) -> pl.DataFrame:
    if not columns:
        return pl.DataFrame(schema=OTHER_ID_SCHEMA)
    numbers = pl.concat(
        entries.select("work_id", issuer=pl.lit(issuer_of(column) or column), other_id=table.rows[column])
        for column in columns
    )
    numbers = numbers.with_columns(pl.col("other_id").str.split(LIST_SEPARATOR)).explode("other_id")
    return numbers.with_columns(trimmed(pl.col("other_id"))).drop_nulls().unique(maintain_order=True)


def _mapping_and_parties(table: Table, options: ReadOptions) -> tuple[Mapping, list[Party], dict[str, str]]:
    """And a problem for each column whose values do not fit its name."""
    chosen = chosen_columns(table, options, [*CATALOGUE_FIELDS, "writers", "performers", "party", *_PARTY_PARTS])
    found, misfits = fitting_candidates(table, unclaimed(table, chosen), catalogue_candidates, "--catalogue-column")
    if not found["work_id"] and "work_id" not in chosen:
        # A member's export from a society knows its works by that society's numbers alone.
        societies = filter(is_society_work_id, found["other_ids"])
        found["work_id"] = sorted(societies, key=lambda name: table.rows[name].null_count())[:1]
    mapping = without_ties(table, found, chosen, "--catalogue-column")
    free = unclaimed(table, {name: columns for name, columns in mapping.items() if name != "writers"})
    # Beside a share that nobody else owns, "Name" is the party's and not the work's.
    is_ownerless = any("share" in party.columns and not party.name_columns for party in find_parties(free))
    if is_ownerless and "title" not in options.columns and list(map(column_key, mapping["title"])) == ["name"]:
        free, mapping["title"] = free + mapping["title"], []
    parties = [party for party in find_parties(free) if not party.could_be_anybody]
    parts = {part: mapping[part][0] for part in ("party", *_PARTY_PARTS) if mapping.get(part)}
    if parts:
        if "party" in parts:
            parts["name"] = parts.pop("party")
        main = next((party for party in parties if party.kind in ("party", "writer")), Party("party", {}))
        kept = {
            part: name
            for part, name in main.columns.items()
            if "name" not in parts or part not in ("first", "middle", "last")
        }
        parties = [Party(main.kind, kept | parts), *(party for party in parties if party is not main)]
    return mapping, parties, misfits


def _unused_notes(table: Table, unused: list[str], shown: Mapping, has_shares: bool, needs_titles: bool) -> list[str]:
    def is_missed(column: str, field: str) -> bool:
        if field == "share":
            return not has_shares and (not needs_titles or field_like(table, column) == "share")
        return needs_titles and not shown.get(field, True) and (field != "writers" or may_be_credit(column))

    return unused_notes(table, unused, "--catalogue-column", _FIELDS_BY_LOOK, is_missed)


def _columns_read(mapping: Mapping, parties: list[Party]) -> Mapping:
    def names_of(*kinds: str) -> list[str]:
        return [column for party in parties if party.kind in kinds for column in party.name_columns]

    found = {"writers": names_of("writer", "party"), "performers": names_of("performer")} | mapping
    return {name: found[name] for name in WORK_COLUMNS}


def _refuse_usage_log(table: Table, mapping: Mapping) -> None:
    usage = usage_candidates(table.rows.columns)
    figures = usage["amount"] + usage["plays"]
    if figures and (not mapping["work_id"] or (usage["amount"] and usage["plays"])):
        raise InputError(
            f"{table.name}: has {quoted(figures)}, like a usage log. {ARGUMENT_ORDER} If this"
            " is the catalogue, say so with --catalogue-column title=NAME."
        )


def _credit(party: Party, kind: str) -> pl.Expr | None:
    """The party's name on the rows where it is a writer, or a performer."""
    if not party.name_columns:
        return None
    if party.kind in ("writer", "party") and "role" in party.columns:
        return pl.when(role_kind(party.cell("role")) == kind).then(party.name())
    return party.name() if kind == party.kind.replace("party", "writer") else None


def _with_ids(
    entries: pl.DataFrame, table: Table, mapping: Mapping, parties: list[Party]
) -> tuple[pl.DataFrame, list[str]]:
    """Finds the rows that go on with the work above them, and gives the remaining works ids."""
    unnamed = pl.all_horizontal(pl.col("work_id", "iswc", "title").is_null())
    # Without an id column, an ISRC alone may be all that is known of a work.
    goes_on = entries.select(unnamed & (pl.col("isrcs").is_null() | bool(mapping["work_id"]))).to_series()
    refuse_any(entries.head(1), goes_on.head(1), "has no work id, title or ISWC.")
    starts = ~goes_on
    shares = [party.columns["share"] for party in parties if "share" in party.columns]
    if len(shares) == 1:
        starts &= ~_completes_work_above(entries, table.rows[shares[0]])
    entries = entries.with_columns(unit=starts.cum_sum()).with_columns(pl.col("work_id").first().over("unit"))
    notes = []
    if goes_on.any():
        lines = line_list(entries["line"].filter(goes_on))
        notes.append(f"{table.name}: rows with no id or title go on with the work above ({lines}).")
    if count := entries.filter(pl.col("work_id").is_null())["unit"].n_unique():
        notes.append(
            f"{table.name}: {count:,} works have no id, and get their ISWC or one derived from title and writers."
        )
    return with_work_ids(entries).drop("unit"), notes


def _completes_work_above(entries: pl.DataFrame, shares: pl.Series) -> pl.Series:
    """With a row per writer and no ids, a run of one title is one work until its shares are complete."""
    numbers = amounts_if_read_with(shares.str.strip_chars(" %").str.replace(",", ".", literal=True), ".").clip(0, 200)
    whole = 100 if (numbers > 1).any() else 1
    rows = entries.with_columns(
        share=numbers.fill_null(0) * (100 // whole), run=pl.struct("work_id", "iswc", "title").rle_id()
    )
    before = (pl.col("share").cum_sum() - pl.col("share")).over("run")
    work = pl.struct("run", ((before + SHARE_TOLERANCE) / 100).floor())
    return rows.select(~work.is_first_distinct() & pl.col("work_id").is_null()).to_series()


def _claims(table: Table, mapping: Mapping, parties: list[Party], entries: pl.DataFrame) -> pl.DataFrame:
    slots = [
        _claims_in(table, mapping, party, part).with_columns(entries["work_id"])
        for party in parties
        for part in SHARE_PARTS
        if party.kind != "performer" and part in party.columns
    ]
    if not slots:
        raise no_column(table, "share column", "--catalogue-column share")
    is_new = _is_not_a_repeat(slots, entries)
    claims = pl.concat(slot.hstack(table.places).filter(is_new, "applies") for slot in slots)
    claims = claims.filter(pl.col("party").is_not_null() | pl.col("share").is_not_null())
    several = pl.col("party").str.contains(LIST_SEPARATOR, literal=True)
    refuse_any(claims, several, '"{party}" is several parties with one share. Give each a row or columns of its own.')
    if any("collection" in party.columns for party in parties):
        # Collection that merely repeats a work's ownership adds nothing.
        is_repeat = pl.struct("line", "party", "share").is_duplicated().all().over("work_id")
        claims = claims.filter((pl.col("basis") == "ownership") | ~is_repeat)
    return claims.sort("line", maintain_order=True)


def _claims_in(table: Table, mapping: Mapping, party: Party, part: str) -> pl.DataFrame:
    """One share column's claims, row for row. Shares by right, where given, replace the overall one."""
    if not party.name_columns:
        raise no_column(table, f'one party that "{party.columns[part]}" belongs to', "--catalogue-column party")
    by_right = pl.any_horizontal(party.cell(right).is_not_null() for right in RIGHTS)
    cells = {name: cells_of(mapping[name]) for name in _TERMS} | {
        "party": party.name(),
        "share": party.cell(part),
        "ipi": party.cell("ipi"),
        "member": party.cell("member"),
        "role": party.cell("role") if party.kind == "party" else party.cell("role").fill_null(party.kind),
        "controlled": party.cell("controlled"),
        "basis": pl.lit("collection" if part == "collection" else "ownership"),
        "applies": ~by_right,
    }
    if part in RIGHTS:
        cells |= {"right": pl.lit(part), "applies": by_right}
    return table.rows.with_columns(**cells).select(*cells)


def _is_not_a_repeat(slots: list[pl.DataFrame], entries: pl.DataFrame) -> pl.Series:
    """With a row per recording, each repeats the work's shares. Two like rows for one recording are two shares."""
    claims = pl.DataFrame([slot.to_struct(str(number)) for number, slot in enumerate(slots)]).to_struct("claims")
    nth = pl.int_range(pl.len()).over("claims", "title", *_RECORDING_FIELDS)
    return entries.with_columns(claims).select(pl.struct("claims", nth.alias("nth")).is_first_distinct()).to_series()
