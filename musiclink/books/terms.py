"""What the user says about a run, where the files do not."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal

import polars as pl

from musiclink.books.exact import MOST_RATE, units_of
from musiclink.books.territories import countries_in
from musiclink.core.errors import InputError
from musiclink.formats import ReadOptions, canonical_right, parse_dates
from musiclink.formats.amounts import currency_codes
from musiclink.formats.options import DEFAULTS
from musiclink.formats.table import numbered_from, places_in

Number = Decimal | int | str


@dataclass(frozen=True, kw_only=True)
class Terms:
    """docs/reconcile.md explains each, under the option of the same name."""

    publisher: bool = False
    right: str | None = None
    territory: str | None = None
    period: str | None = None
    currency: str | None = None
    pool: Number | None = None
    pool_by: str = "plays"
    convert_to: str | None = None
    rates: Mapping[str, Number] = field(default_factory=dict)
    claw_back: bool = False
    mlc_ids: str | None = None
    line_detail: bool = True
    usage_options: ReadOptions = DEFAULTS
    catalogue_options: ReadOptions = DEFAULTS

    def __post_init__(self) -> None:
        if self.pool_by not in ("plays", "duration"):
            raise InputError(f'A pool is spread by plays or by duration, not by "{self.pool_by}".')
        if bool(self.rates) != bool(self.convert_to):
            raise InputError("--rate and --convert-to go together: --convert-to EUR --rate USD=0.92.")
        if self.territory and countries_in(self.territory) is None:
            raise InputError(f'--territory: "{self.territory}" is not known. Give an ISO or TIS code, such as DE.')
        # Reading them here refuses a slip before the long work.
        self.pool_units(), self.rate_units(), self.first_day()

    def pool_units(self) -> int | None:
        return None if self.pool is None else _units("--pool", self.pool)

    def rate_units(self) -> dict[str | None, int]:
        rates = {currency_code(code): _units(f"--rate {code}", rate) for code, rate in self.rates.items()}
        if not all(0 < rate < MOST_RATE for rate in rates.values()) or currency_code(self.convert_to) in rates:
            raise InputError(
                f"--rate takes a number above zero and below 10^14, for a currency other than {self.convert_to}."
            )
        return rates

    def first_day(self) -> date | None:
        cells = pl.Series("period", [self.period], pl.String)
        try:
            return parse_dates(cells, places_in("", numbered_from(1, 1)), self.usage_options.date_order).item()
        except InputError as error:
            raise InputError(f'--period: "{self.period}" is not like 2025-01, 2025Q1 or 2025-01-31.') from error

    def default_right(self) -> str | None:
        return pl.select(canonical_right(pl.lit(self.right, pl.String))).item()


def currency_code(name: str | None) -> str | None:
    return currency_codes(pl.Series([name], dtype=pl.String)).item()


def _units(option: str, number: Number) -> int:
    text = format(number, "f") if isinstance(number, Decimal) else str(number)
    if isinstance(number, float):
        raise InputError(f"{option}: a float is not exact. Give a string or a Decimal.")
    if not re.fullmatch(r"-?[0-9]{1,20}(\.[0-9]{1,12})?", text):
        raise InputError(f'{option}: "{text}" is not a plain number such as 1250.50, with at most 12 decimals.')
    return units_of(Decimal(text))
