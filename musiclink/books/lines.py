"""Turns links files into batches of typed lines."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import polars as pl

from musiclink.books.buckets import EXCLUDED, IN_REVIEW, UNMATCHED, bucket
from musiclink.books.suspense import CARRIED_COLUMNS, OTHER_CELLS
from musiclink.books.terms import Terms, currency_code
from musiclink.core import schemas
from musiclink.core.batch_store import FolderBatchStore, work_folder
from musiclink.formats import LongLog, UsageLog, canonical_right, parse_dates
from musiclink.formats.amounts import currency_codes
from musiclink.formats.columns import usage_candidates
from musiclink.formats.table import NO_TEXT, PLACE, refuse_any, with_trimmed
from musiclink.formats.tables import Source

_FIELDS = (*schemas.RECORDING_COLUMNS, "plays", "duration", "currency", "right", "territory", "date", "source")
_MATCHES = ("match_status", "match_work_id", "match_title", "match_writers", "match_method", "match_reason")


@dataclass
class Links:
    """The links files of a run. They can be gone through more than once."""

    sources: list[Source]
    terms: Terms
    notes: dict[str, None] = field(default_factory=dict)

    def batches(self) -> Iterator[tuple[UsageLog, pl.DataFrame]]:
        """Each piece as read, and its lines.

        A line has its `row` in the run, its `file` and `line`, the log's fields and what the suspense file carries.
        `amount` is in units. `date` is the day that picks the shares, and `stated_date` the line's own. `unlinked` is
        the bucket of a line that has no `work_id`.
        """
        rows = 0
        for source in self.sources:
            with work_folder() as folder:
                for log in LongLog(source, self.terms.usage_options, FolderBatchStore(folder.scratch), links=True):
                    self.notes |= dict.fromkeys(log.notes)
                    yield log, _typed(log, self.terms).with_row_index("row", rows)
                    rows += log.lines.height


def _typed(log: UsageLog, terms: Terms) -> pl.DataFrame:
    dates = log.dates()
    own = _columns(log.lines, (*_MATCHES, *CARRIED_COLUMNS))
    lines = with_trimmed(own, ["match_status", "match_work_id", "match_method", *CARRIED_COLUMNS]).hstack(
        [*log.places.select(PLACE), *log.fields.select(_FIELDS), *_other_cells(log)]
    )
    status, is_new = pl.col("match_status"), pl.col("suspense_id").is_null()
    refuse_any(
        lines,
        ~status.is_in([schemas.LINKED, schemas.REVIEW, schemas.UNMATCHED]).fill_null(False),
        'the match_status "{match_status}" is not linked, review or unmatched.',
    )
    refuse_any(
        lines, (status == schemas.LINKED) & pl.col("match_work_id").is_null(), "is linked, but has no match_work_id."
    )
    rights = _by_value(lines["right"], lambda cells: pl.select(canonical_right(pl.lit(cells))).to_series())
    # Money from an earlier run is not of this run's period.
    period = pl.when(is_new).then(pl.lit(terms.first_day(), pl.Date))
    return lines.with_columns(
        amount=log.amounts().to_physical(),
        currency=_or(_by_value(lines["currency"], currency_codes), currency_code(terms.currency)),
        right=_or(rights, terms.default_right()),
        territory=_or(lines["territory"], terms.territory),
        stated_date=dates,
        date=pl.coalesce(dates, parse_dates(lines["suspense_period"], lines), period)
        if lines["suspense_period"].count()
        else pl.coalesce(dates, period),
        work_id=pl.when(status == schemas.LINKED).then("match_work_id"),
        unlinked=pl.when(status == schemas.REVIEW)
        .then(bucket(IN_REVIEW))
        .when(status == schemas.UNMATCHED)
        .then(pl.when(pl.col("match_method") == schemas.BY_PERSON).then(bucket(EXCLUDED)).otherwise(bucket(UNMATCHED))),
    )


def _columns(frame: pl.DataFrame, names: tuple[str, ...]) -> pl.DataFrame:
    return frame.with_columns(NO_TEXT.alias(name) for name in names if name not in frame).select(names)


def _other_cells(log: UsageLog) -> pl.DataFrame:
    """The log's columns that are no field, such as its own line ids, which a held line takes along."""
    found = usage_candidates(log.lines.columns)
    used = {column for name in (*_FIELDS, "amount") for column in found[name]}
    others = (name for name in log.lines.columns if name not in used and not name.startswith(("match_", "suspense_")))
    return log.lines.select(pl.col(name).alias(OTHER_CELLS + name) for name in others)


def _by_value(cells: pl.Series, read: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """Reads each of a column's few distinct values once."""
    distinct = cells.unique().drop_nulls()
    values = read(distinct)
    return cells if values.equals(distinct) else cells.replace(distinct, values)


def _or(cells: pl.Series, default: str | None) -> pl.Series:
    return (cells if default is None else cells.fill_null(default)).cast(pl.Categorical)
