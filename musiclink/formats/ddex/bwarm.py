"""Reads a folder of The MLC's bulk feed (DDEX BWARM) as a catalogue."""

import re
from pathlib import PurePath

import polars as pl

from musiclink.core.errors import InputError
from musiclink.core.schemas import WORK_COLUMNS
from musiclink.formats.ddex import syntax
from musiclink.formats.options import ReadOptions
from musiclink.formats.shares import role_kind
from musiclink.formats.sources import File
from musiclink.formats.table import NO_TEXT, PLACE, joined, refuse_any
from musiclink.formats.works import OTHER_ID_SCHEMA, RawCatalogue, with_lists

# For each file, its names in versions 1 and 2. For each cell, its position in version 1, which has no header, and
# how its name ends in a header. A cell marked "?" may be absent from a header.
_WORK, _PARTY, _RECORDING = "Work(Record)?Id", "Party(Record)?Id", "(Resource|Recording)(Record)?Id"
_FILES = {
    "works": "(musical)?works",
    "titles": "(musical)?workalternativetitles|alternativemusicalworktitles",
    "identifiers": "(musical)?workidentifiers",
    "parties": "parties",
    "shares": "(musical)?workrightshares",
    "recordings": "recordings|resources",
    "links": "works?recordings|workresourcelinks",
}
_CELLS = {
    "works": {"work_id": (0, _WORK), "iswc": (1, "ISWC"), "title": (2, "WorkTitle"), "disputed?": (6, "InDispute")},
    "titles": {"work_id": (1, _WORK), "value": (2, "Title")},
    "identifiers": {"work_id": (1, _WORK), "other_id": (2, "Identifier|ProprietaryId"), "party_id": (3, _PARTY)},
    "parties": {
        "party_id": (0, _PARTY),
        "ipi?": (2, "IpiNameNumber"),
        "party": (5, "FullName"),
        "first?": (6, "NamesBeforeKeyName"),
        "last?": (7, "^KeyName"),
    },
    "shares": {
        "work_id": (1, _WORK),
        "party_id": (2, _PARTY),
        "role": (3, "PartyRole"),
        "share": (4, "Percentage"),
        "basis?": (5, "RightShareType"),
        "right?": (6, "RightsType"),
        "valid_from?": (7, "StartDate"),
        "valid_to?": (8, "EndDate"),
        "territory?": (10, "TerritoryCode"),
    },
    "recordings": {"recording_id": (0, _RECORDING), "isrc": (1, "ISRC"), "artist": (4, "DisplayArtistName")},
    "links": {"work_id": (1, _WORK), "recording_id": (2, _RECORDING)},
}
_BASES = {"(?i)manuscript": "ownership", "(?i)collection": "collection", "(?i)licensing": "licensing"}


def is_works_file(file: File) -> bool:
    """Anybody's table may be called works.tsv, but only BWARM's has no ordinary header."""
    first_line = file.opening().split("\n")[0]
    is_feed = re.match(r"#\w*Work\w*Id\t", first_line) or re.match(r"[^\t]+\t(T\d{10})?\t[^\t]", first_line)
    return _kind(file) == "works" and bool(is_feed)


def is_bwarm(files: list[File]) -> bool:
    kinds = {_kind(file) for file in files}
    return any(map(is_works_file, files)) or {"works", "shares"} <= kinds


def read_raw_catalogue(name: str, files: list[File], options: ReadOptions) -> RawCatalogue:
    tables = {kind: _read(kind, [file for file in files if _kind(file) == kind], options) for kind in _FILES}
    missing = [kind for kind in _FILES if kind not in set(map(_kind, files))]
    notes = [f"{name}: has no BWARM file of {', '.join(missing)}."] if missing else []
    works, parties = tables["works"], tables["parties"].drop(PLACE).unique("party_id", keep="last")
    refuse_any(
        works,
        pl.col("work_id").is_null() | pl.col("title").is_null(),
        "a work needs an id and a title, so the line is cut off or is not BWARM.",
    )
    parties = parties.with_columns(party=pl.coalesce("party", joined([pl.col("first"), pl.col("last")], " ")))
    shares = tables["shares"].join(parties, on="party_id", how="left", maintain_order="left")
    shares = shares.join(works.select("work_id", "disputed").unique("work_id"), on="work_id", maintain_order="left")
    if unlisted := shares.join(parties, on="party_id", how="anti").height:
        notes.append(f"{name}: {unlisted:,} shares belong to parties that the feed does not list.")
    recordings = tables["links"].join(tables["recordings"], on="recording_id", maintain_order="left")
    entries = with_lists(
        works,
        "work_id",
        alt_titles=tables["titles"],
        writers=shares.filter(role_kind(pl.col("role")) == "writer").with_columns(value="party"),
        performers=recordings.with_columns(value="artist"),
        isrcs=recordings.with_columns(value="isrc"),
    )
    other_ids = tables["identifiers"].join(parties, on="party_id", how="left", maintain_order="left")
    other_ids = other_ids.with_columns(issuer=pl.coalesce("party", "party_id")).select(*OTHER_ID_SCHEMA)
    return RawCatalogue(
        name, "a BWARM feed", entries.select(*WORK_COLUMNS, *PLACE), lambda: (_claims(shares), []), notes, other_ids
    )


def _kind(file: File) -> str | None:
    name = PurePath(file.name).name.lower()
    return next((kind for kind, names in _FILES.items() if re.fullmatch(rf"({names})\.tsv(\.gz)?", name)), None)


def _read(kind: str, files: list[File], options: ReadOptions) -> pl.DataFrame:
    names = [name.rstrip("?") for name in _CELLS[kind]]
    if len(files) > 1:
        raise InputError(f"{files[0].name} and {files[1].name}: a BWARM feed has one file of {kind}.")
    if not files or not files[0].opening():
        return pl.DataFrame(schema={"file": pl.String, "line": pl.UInt32} | dict.fromkeys(names, pl.String))
    lines = syntax.records(files[0], options.encoding)
    first = lines["text"].first()
    header = first.lstrip("#").split("\t") if isinstance(first, str) and re.match(r"#.*\t", first) else None
    positions = {}
    for name, (position, ending) in _CELLS[kind].items():
        found = (
            [position]
            if header is None
            else [at for at, column in enumerate(header) if re.search(f"(?i)(?:{ending})$", column.strip())]
        )
        if found:
            positions[name.rstrip("?")] = found[0]
        elif not name.endswith("?"):
            raise InputError(f"{files[0].name}, line 1: the BWARM header has no column whose name ends in {ending}.")
    table = syntax.cells(lines.filter(~pl.col("text").str.starts_with("#")), positions)
    return table.with_columns(syntax.single(name) if name in positions else NO_TEXT.alias(name) for name in names)


def _claims(shares: pl.DataFrame) -> pl.DataFrame:
    """A row for each right and territory that a share lists."""
    bases = (pl.when(pl.col("basis").str.contains(pattern)).then(pl.lit(basis)) for pattern, basis in _BASES.items())
    claims = shares.with_row_index("holder").with_columns(
        pl.col("right", "territory").str.split("|"),
        share=pl.col("share").str.strip_suffix("%") + "%",
        # Where no type is stated, a writer is taken to own the share and a publisher to collect it.
        basis=pl.coalesce(
            *bases, pl.when(role_kind(pl.col("role")) == "writer").then(pl.lit("ownership")), pl.lit("collection")
        ),
        disputed=pl.col("disputed").str.to_lowercase().eq_missing("true"),
    )
    return claims.explode("right").explode("territory")
