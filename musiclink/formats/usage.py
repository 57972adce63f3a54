"""A usage log, or a piece of one: its lines as given, and their canonical fields."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from functools import partial

import polars as pl

from musiclink.core.errors import InputError
from musiclink.formats.amounts import (
    AMOUNT,
    could_be_thousands,
    currency_codes,
    likely_amounts,
    parse_amounts,
    parse_counts,
)
from musiclink.formats.columns import DSR_COLUMNS, SUSPENSE_ID
from musiclink.formats.dates import parse_dates, parse_durations
from musiclink.formats.options import DEFAULTS, ReadOptions


@dataclass(frozen=True)
class UsageLog:
    """Three frames with one row for each usage line, in order."""

    # Every input column as text, and any `musiclink_` columns that it takes to find the fields again.
    lines: pl.DataFrame
    # USAGE_FIELDS.
    fields: pl.DataFrame
    notes: list[str]
    # The `file` and `line` that each row came from.
    places: pl.DataFrame
    options: ReadOptions = DEFAULTS
    # For a piece of a longer file: the fields and places of the whole file's format samples.
    format_samples: tuple[pl.DataFrame, pl.DataFrame] | None = None

    def amounts(self) -> pl.Series:
        """Decimals at 12 places. Here and below, a blank cell or a missing column gives null, never zero."""
        return self._parsed("amount", parse_amounts)

    def is_revenue(self) -> pl.Series:
        """Whether each amount is a service's revenue from a DSR report, and so not yet a royalty."""
        # A line from a suspense file has its royalty already.
        is_sale = self._own("block_id").is_not_null() & self._own(SUSPENSE_ID).is_null()
        return is_sale & (set(DSR_COLUMNS) <= set(self.lines.columns))

    def royalties(self, rate: Decimal | None = None) -> pl.DataFrame:
        """The `amount` to distribute, and its `currency`.

        Of a service's revenue that is what the report allocates, or else `rate` percent, or else null.
        """
        money = pl.DataFrame([self.amounts(), self.currencies()])
        if not (is_revenue := self.is_revenue()).any():
            return money
        allocated = parse_amounts(self._own("allocated_amount").filter(is_revenue), self.places.filter(is_revenue), ".")
        allocated = money["amount"].clear(money.height).scatter(is_revenue.arg_true(), allocated)
        at_rate = (pl.col("amount") * pl.lit(rate, AMOUNT) / 100).cast(AMOUNT)
        return money.select(
            amount=pl.when(is_revenue).then(pl.coalesce(allocated, at_rate)).otherwise("amount"),
            currency=pl.coalesce(pl.when(allocated.is_not_null()).then(self._own("allocated_currency")), "currency"),
        )

    def currencies(self) -> pl.Series:
        return currency_codes(self.fields["currency"])

    def plays(self) -> pl.Series:
        return self._parsed("plays", parse_counts, is_in_doubt=could_be_thousands(self.fields["plays"]))

    def dates(self, last_day: bool = False) -> pl.Series:
        return self._parsed("date", partial(parse_dates, order=self.options.date_order, last_day=last_day))

    def durations(self) -> pl.Series:
        return parse_durations(self.fields["duration"], self.places)

    def weights(self) -> pl.DataFrame:
        """Absolute `plays` and `amount`, to weigh lines by and never to pay: an unreadable figure is null."""
        columns = []
        for name, parse in (("plays", self.plays), ("amount", self.amounts)):
            try:
                columns.append(parse().abs().clip(0, 10**15).alias(name))
            except InputError:
                columns.append(likely_amounts(self.fields[name]).abs().alias(name))
        return pl.DataFrame(columns)

    def _own(self, column: str) -> pl.Series:
        return self.lines[column] if column in self.lines else self.fields["title"].clear(self.lines.height)

    def _parsed(
        self, name: str, parse: Callable[[pl.Series, pl.DataFrame], pl.Series], is_in_doubt: bool = False
    ) -> pl.Series:
        """A piece that cannot tell how its cells are meant asks the rest of its file."""
        cells = self.fields[name]
        if self.format_samples is None or cells.is_null().all():
            return parse(cells, self.places)
        if not is_in_doubt:
            with suppress(InputError):
                return parse(cells, self.places)
        fields, places = self.format_samples
        return parse(pl.concat([cells, fields[name]]), pl.concat([self.places, places])).head(len(cells))
