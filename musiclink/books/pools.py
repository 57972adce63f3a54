"""Spreads a licence fee over a log without money: one fee for all its lines, or one for each concert or station."""

from collections import Counter
from collections.abc import Iterable, Mapping

import polars as pl

from musiclink.books.exact import ONE, UNITS
from musiclink.books.terms import Number, Terms, currency_code, to_units
from musiclink.core.errors import InputError
from musiclink.formats import UsageLog, parse_amounts
from musiclink.formats.columns import SUSPENSE_ID, column_key
from musiclink.formats.table import refuse_any

ANY_OTHER = "*"


class Pools:
    """A fee goes to all new lines, whether linked or not. Lines from a suspense file have their money.

    The sums are in Python's integers, as a fee times a running count of plays can outgrow 128 bits.
    """

    def __init__(self, terms: Terms, logs: Iterable[UsageLog]) -> None:
        self._terms = terms
        self._fees: dict[str, int] = {}
        self._totals: Counter[str] = Counter()
        self._reached: Counter[str] = Counter()
        currencies, counted, uncounted, file = set(), False, None, "The log"
        for log in logs:
            is_new, names = _is_new(log), self.names(log)
            refuse_any(
                log.places,
                is_new & log.royalties()["amount"].is_not_null(),
                "has an amount, but a pool is for a log without money.",
            )
            self._note_fees(log, names, is_new)
            for name, weight in zip(names.filter(is_new), self._weights(log, is_new), strict=True):
                self._totals[name] += weight
            stated = log.currencies().fill_null(currency_code(terms.currency) or "")
            currencies |= set(pl.DataFrame([names, stated]).filter(is_new).unique().rows())
            plays = log.fields["plays"]
            counted |= plays.filter(is_new).count() > 0
            if uncounted is None and (is_new & plays.is_null()).any():
                uncounted = log.places.filter(is_new & plays.is_null())
            file = str(log.places["file"].first() or file)
        # A radio log has a line for each play and no count; a blank among counts is a gap.
        if counted and uncounted is not None:
            refuse_any(uncounted, pl.lit(True), "has no plays, while other lines have, so a pool cannot weigh it.")
        if len(currencies) > len(self._totals):
            raise InputError(f"{file}: a pool is one fee in one currency, but the lines name several.")
        listed = [name.strip().lower() for name in terms.pools if name != ANY_OTHER]
        for name in [*self._totals, *listed] or [""]:
            if self._totals[name] <= 0:
                pool = f'the pool of "{name}"' if name else "the pool"
                raise InputError(f"{file}: {pool} has nothing to be spread over: its lines' plays add up to nothing.")

    def names(self, log: UsageLog) -> pl.Series:
        """Which pool each line is in."""
        if not self._terms.pool_per:
            return pl.repeat("", log.lines.height, eager=True).alias("pool")
        names = _cells(log, self._terms.pool_per).alias("pool")
        refuse_any(log.places, _is_new(log) & names.is_null(), "has nothing in the column that names its pool.")
        return names

    def amounts(self, log: UsageLog) -> pl.Series:
        """To be called once for each piece, in order. Cutting the running total leaves no remainder."""
        is_new, amounts = _is_new(log), []
        for name, weight in zip(self.names(log).filter(is_new), self._weights(log, is_new), strict=True):
            fee, total, before = self._fees[name], self._totals[name], self._reached[name]
            self._reached[name] = before + weight
            size = abs(fee) * (before + weight) // total - abs(fee) * before // total
            amounts.append(-size if fee < 0 else size)
        nothing = pl.repeat(None, len(is_new), dtype=UNITS, eager=True)
        return nothing.scatter(is_new.arg_true(), pl.Series(amounts, dtype=UNITS))

    def _note_fees(self, log: UsageLog, names: pl.Series, is_new: pl.Series) -> None:
        terms = self._terms
        if terms.pool_column:
            cells = _cells(log, terms.pool_column).str.to_uppercase().alias("fee")
            fees = parse_amounts(cells, log.places, log.options.decimal_mark).to_physical()
            # The fee may stand on a concert's first line only.
            for row in (
                log.places.with_columns(names, fees)
                .filter(is_new)
                .drop_nulls("fee")
                .unique(["pool", "fee"], maintain_order=True)
                .iter_slices(1)
            ):
                name, fee = row["pool"].item(), row["fee"].item()
                refuse_any(row, pl.lit(self._fees.setdefault(name, fee) != fee), 'gives "{pool}" a second fee.')
        else:
            listed = terms.pools if terms.pool is None else {ANY_OTHER: terms.pool, **terms.pools}
            fees = _looked_up(log, names, is_new, listed, "fee")
            self._fees |= dict(pl.DataFrame([names, fees]).filter(is_new).unique().iter_rows())
        unpaid = log.places.with_columns(names).filter(is_new)
        refuse_any(unpaid, ~pl.col("pool").is_in(list(self._fees)), '"{pool}" has no fee.')

    def _weights(self, log: UsageLog, is_new: pl.Series) -> list[int]:
        factors = [log.plays().to_physical().fill_null(ONE)]
        if self._terms.pool_by == "duration":
            factors.append(log.durations().to_physical())
            refuse_any(log.places, is_new & factors[-1].is_null(), "has no duration, which a pool by duration needs.")
        for column, weights in self._terms.weights.items():
            factors.append(_looked_up(log, _cells(log, column), is_new, weights, "weight"))
        products, *others = (factor.filter(is_new).to_list() for factor in factors)
        for factor in others:
            products = [one * other for one, other in zip(products, factor, strict=True)]
        return products


def _is_new(log: UsageLog) -> pl.Series:
    blank = pl.repeat(None, log.lines.height, eager=True)
    return log.lines.get_column(SUSPENSE_ID, default=blank).is_null()


def _cells(log: UsageLog, column: str) -> pl.Series:
    """Without case or spaces at the ends."""
    name = next((name for name in log.lines.columns if column_key(name) == column_key(column)), None)
    if name is None:
        raise InputError(
            f'{log.places["file"].first()!s}: has no column "{column}", which its source\'s settings name.'
        )
    return log.lines[name].str.strip_chars().str.to_lowercase().replace("", None)


def _looked_up(log: UsageLog, cells: pl.Series, is_new: pl.Series, table: Mapping[str, Number], what: str) -> pl.Series:
    units = {name.strip().lower(): to_units(name, number) for name, number in table.items()}
    found = cells.replace_strict(units, default=None, return_dtype=UNITS).alias(what)
    if ANY_OTHER in units:
        found = found.fill_null(pl.Series([units[ANY_OTHER]], dtype=UNITS))
    cause = f'the settings give "{{cell}}" no {what}. List it, or give one for "{ANY_OTHER}", which is any other.'
    refuse_any(log.places.with_columns(cell=cells.fill_null("")), is_new & found.is_null(), cause)
    return found
