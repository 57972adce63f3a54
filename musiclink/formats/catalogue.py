"""Reads a catalogue's works and shares from a table, CWR or BWARM."""

import os
from dataclasses import dataclass, replace

import polars as pl

from musiclink.core.errors import InputError
from musiclink.formats import catalogue_tables, cwr
from musiclink.formats.columns import vocabulary
from musiclink.formats.ddex import bwarm, dsr
from musiclink.formats.options import DEFAULTS, ReadOptions
from musiclink.formats.shares import typed_shares
from musiclink.formats.sources import File
from musiclink.formats.tables import ARGUMENT_ORDER, Part, Source, only_table, parts_of
from musiclink.formats.usage import UsageLog
from musiclink.formats.works import RawCatalogue, merged_works


@dataclass(frozen=True)
class WorkTable:
    # One row for each work: WORK_COLUMNS, as text.
    works: pl.DataFrame
    notes: list[str]
    # The numbers that societies gave the works: work_id, issuer, other_id.
    other_ids: pl.DataFrame
    has_own_ids: bool
    # RELATED_COLUMNS: the parts of registered medleys, and the originals of versions.
    related: pl.DataFrame


@dataclass(frozen=True)
class ShareTable:
    # One row for each party, right and territory. `shares.typed_shares` has the columns.
    shares: pl.DataFrame
    notes: list[str]


def read_catalogue(source: Source, options: ReadOptions = DEFAULTS) -> WorkTable:
    raw = raw_catalogue_in(source_name(source), parts_of(source), options, needs_titles=True)
    if raw.entries.is_empty():
        raise InputError(f"{raw.name}: holds no works.")
    works, notes = merged_works(raw)
    return WorkTable(works, raw.notes + notes, raw.other_ids, raw.has_own_ids, raw.related)


def read_shares(source: Source, options: ReadOptions = DEFAULTS) -> ShareTable:
    """The shares in a shares table or a catalogue, under the work ids that `read_catalogue` gives."""
    raw = raw_catalogue_in(source_name(source), parts_of(source), options, needs_titles=False)
    claims, notes = raw.claims()
    return ShareTable(typed_shares(claims, options), raw.notes + notes)


def check_not_swapped(usage: UsageLog, catalogue: WorkTable) -> None:
    """Catches the mix-up that neither file shows alone: only the log has work ids, and it has nothing of a log."""
    has_ids = usage.fields.height > 0 and not usage.fields["sender_work_id"].has_nulls()
    has_usage = any(usage.fields[name].count() for name in ("plays", "amount", "date", "source"))
    if has_ids and not has_usage and not catalogue.has_own_ids and not usage.options.columns:
        raise InputError(
            f"{usage.places['file'][0]}: has work ids and no plays or amounts, while the catalogue has no ids."
            f" {ARGUMENT_ORDER} If this is the log, say so with --column title=NAME."
        )


def source_name(source: Source) -> str:
    return str(source) if isinstance(source, str | os.PathLike) else "the data frame"


def raw_catalogue_in(name: str, parts: list[Part], options: ReadOptions, needs_titles: bool) -> RawCatalogue:
    files = [part for part in parts if isinstance(part, File)]
    if bwarm.is_bwarm(files):
        return bwarm.read_raw_catalogue(name, files, options)
    if registrations := [file for file in files if cwr.is_cwr(file)]:
        raw = cwr.read_raw_catalogue(name, registrations, options)
        skipped = [f"{file.name}: left out, as it is not CWR." for file in files if not cwr.is_cwr(file)]
        return replace(raw, notes=skipped + raw.notes)
    if reports := [file for file in files if dsr.is_dsr(file)]:
        raise InputError(f"{reports[0].name}: is a usage report (DSR), not a catalogue. {ARGUMENT_ORDER}")
    return catalogue_tables.read_raw_catalogue(only_table(parts, vocabulary(options), options), options, needs_titles)
