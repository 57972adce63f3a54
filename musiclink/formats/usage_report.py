"""One sender's report, whose pieces are each read as they would be were the report read whole."""

from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from musiclink.formats.columns import SUSPENSE_ID, no_column
from musiclink.formats.contents import SAMPLE_ROWS
from musiclink.formats.dates import order_shown_by
from musiclink.formats.format_samples import SAMPLE_PICKERS, format_samples, stacked
from musiclink.formats.options import ReadOptions
from musiclink.formats.pieces import Pieces
from musiclink.formats.signs import is_debit
from musiclink.formats.table import Table, is_mostly_blank
from musiclink.formats.total_signs import Roles
from musiclink.formats.totals import find_totals
from musiclink.formats.usage_columns import usage_mapping
from musiclink.formats.usage_fields import Reading, copied_fields, read_fields

_IDENTIFIERS = ("isrc", "iswc", "sender_work_id")
_NAMING_FIELDS = ("title", *_IDENTIFIERS, "artist", "writers")


class Report:
    """`among_others` says that the lines will be mixed with those of reports that may write numbers differently."""

    def __init__(self, pieces: Pieces, options: ReadOptions, among_others: bool) -> None:
        self._pieces, self._options, self._among_others = pieces, options, among_others
        sample = pieces[0] if pieces.is_whole else pieces.sample
        self.format, self.columns = sample.format, pieces.columns
        mapping, notes = usage_mapping(sample, options)
        self.mapping = mapping
        if not any(mapping[name] for name in ("title", *_IDENTIFIERS)):
            raise no_column(sample, "title or identifier column", "--column title")
        roles = Roles(
            naming=list(dict.fromkeys(column for name in _NAMING_FIELDS for column in mapping[name])),
            figures=list(dict.fromkeys(mapping["amount"] + mapping["plays"])),
            settled=[column for column in ("match_status", SUSPENSE_ID) if column in self.columns],
            is_debit=is_debit(mapping["sign"]),
            currency=next(iter(mapping["currency"]), None),
        )
        self._totals = find_totals(pieces, pieces.height, roles)
        self.line_count = pieces.height - self._totals.rows.height
        if not mapping["title"]:
            if all(is_mostly_blank(copied_fields(table, mapping)[1], _IDENTIFIERS) for table in self._lines()):
                raise no_column(sample, "title column, nor an identifier on most lines,", "--column title")
            notes.append(f"{sample.name}: has no title column, so only its identifiers can be matched.")

        pickers = {column: pick for name, pick in SAMPLE_PICKERS.items() for column in mapping[name]}
        # What holds for the whole report is read from its only piece, or else from its format samples.
        self._sample = next(self._lines()) if pieces.is_whole else format_samples(self._lines(), pickers)
        if mapping["date"] and not options.date_order:
            others = (sample.rows[name].head(SAMPLE_ROWS) for name in self.columns if name not in mapping["date"])
            self._options = replace(options, date_order=order_shown_by(others, self._sample.rows[mapping["date"][0]]))
        self._reading = self._read(self._sample)
        self.notes = [*self._sample.notes, *notes, *self._reading.notes]
        self.format_samples = None if pieces.is_whole else (self._reading.fields, self._sample.places)

    def __iter__(self) -> Iterator[tuple[Table, pl.DataFrame]]:
        """Each piece, and its USAGE_FIELDS."""
        if self._pieces.is_whole:
            yield self._sample, self._reading.fields
            return
        for table in self._lines():
            both = stacked([table, self._sample])
            # Refuses two columns for one field that differ only in this piece.
            usage_mapping(both, self._options)
            yield table, self._read(both).fields.head(table.rows.height)

    def is_lost(self, field: str, found_again: list[str]) -> bool:
        """Whether a reader of the links file, who takes the field from those columns, would not get it back."""
        if field in self._reading.worked_out:
            return True
        own = self.mapping[field]
        return found_again != own if own else any(column in self.columns for column in found_again)

    def _lines(self) -> Iterator[Table]:
        return (self._totals.left_out_of(table, piece) for piece, table in enumerate(self._pieces))

    def _read(self, table: Table) -> Reading:
        return read_fields(table, self.mapping, self._options, self._among_others)
