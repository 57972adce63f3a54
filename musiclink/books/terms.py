"""What the user says about a run, where the files do not."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal

import polars as pl

from musiclink.books.exact import MOST_RATE, ONE, units_of
from musiclink.books.territories import countries_in
from musiclink.core.errors import InputError
from musiclink.formats import ReadOptions, canonical_right, parse_dates
from musiclink.formats.amounts import currency_codes
from musiclink.formats.options import DEFAULTS
from musiclink.formats.table import numbered_from, places_in

Number = Decimal | int | str
# So that a share's weight times a deduction stays small.
DEDUCTION_DECIMALS = 4


@dataclass(frozen=True, kw_only=True)
class Terms:
    """How one sender's lines are valued and divided. docs/reference/books.md explains each, under its name."""

    source: str | None = None
    named_after: str | None = None  # the source of lines that state none, where the sender has no name
    publisher: bool = False
    right: str | None = None
    territory: str | None = None
    period: str | None = None
    currency: str | None = None
    royalty_rate: Number | None = None
    pool: Number | None = None
    pool_by: str = "plays"
    pool_per: str | None = None
    pool_column: str | None = None
    pools: Mapping[str, Number] = field(default_factory=dict)
    weights: Mapping[str, Mapping[str, Number]] = field(default_factory=dict)
    really_new: bool = False
    usage_options: ReadOptions = DEFAULTS

    def __post_init__(self) -> None:
        if self.pool_by not in ("plays", "duration"):
            raise InputError(f'A pool is spread by plays or by duration, not by "{self.pool_by}".')
        if self.territory:
            check_territory("--territory", self.territory)
        # Reading them here refuses a slip before the long work.
        self.days(), self.royalty_percent(), self.pool is None or to_units("--pool", self.pool)
        if self.is_pool and self.royalty_rate is not None:
            raise InputError("--royalty-rate: a log is valued by a rate or by a pool, not by both.")

    @property
    def is_pool(self) -> bool:
        return self.pool is not None or bool(self.pool_column or self.pools)

    def days(self) -> tuple[date | None, date | None]:
        """The period's first and last."""
        return days_of("--period", self.period, self.usage_options.date_order)

    def royalty_percent(self) -> Decimal | None:
        if self.royalty_rate is None:
            return None
        if not 0 < to_units("--royalty-rate", self.royalty_rate) <= 100 * ONE:
            raise InputError("--royalty-rate: takes a percentage above 0 and up to 100, such as 12.5.")
        return Decimal(self.royalty_rate)

    def default_right(self) -> str | None:
        return pl.select(canonical_right(pl.lit(self.right, pl.String))).item()

    def of_lines(self, rules: Rules) -> str:
        """What a line keeps of these terms, so that it is divided by them however late it is paid. As JSON."""
        return json.dumps({"publisher": self.publisher, "deductions": rules.deduction_units()})


@dataclass(frozen=True, kw_only=True)
class Rules:
    """What holds for a whole distribution."""

    convert_to: str | None = None
    rates: Mapping[str, Number] = field(default_factory=dict)
    deductions: Mapping[str, Number] = field(default_factory=dict)
    minimum_payout: Mapping[str, Number] = field(default_factory=dict)
    claw_back: bool = False
    release_before: str | None = None
    write_off: bool = False
    mlc_ids: str | None = None
    line_detail: bool = True
    dry_run: bool = False
    catalogue_options: ReadOptions = DEFAULTS

    def __post_init__(self) -> None:
        if bool(self.rates) != bool(self.convert_to):
            raise InputError("--rate and --convert-to go together: --convert-to EUR --rate USD=0.92.")
        self.rate_units(), self.deduction_units(), self.minimum_units(), self.release_day()

    def rate_units(self) -> dict[str | None, int]:
        return {
            currency_code(code): rate_units(f"--rate {code}", code, rate, self.convert_to)
            for code, rate in self.rates.items()
        }

    def deduction_units(self) -> dict[str, int]:
        return deduction_units("deductions", self.deductions)

    def minimum_units(self) -> dict[str | None, int]:
        return {currency_code(code): to_units(code, least) for code, least in self.minimum_payout.items()}

    def release_day(self) -> date | None:
        return days_of("--before", self.release_before)[0]


def days_of(option: str, period: str | None, order: str | None = None) -> tuple[date | None, date | None]:
    cells, place = pl.Series("period", [period], pl.String), places_in("", numbered_from(1, 1))
    try:
        return parse_dates(cells, place, order).item(), parse_dates(cells, place, order, last_day=True).item()
    except InputError as error:
        raise InputError(f'{option}: "{period}" is not like 2025-01, 2025Q1 or 2025-01-31.') from error


def check_territory(option: str, name: str) -> None:
    if countries_in(name) is None:
        raise InputError(f'{option}: "{name}" is not known. Give an ISO or TIS code, such as DE.')


def rate_units(option: str, currency: str, rate: Number, target: str | None) -> int:
    units = to_units(option, rate)
    if not 0 < units < MOST_RATE or currency_code(currency) == currency_code(target):
        raise InputError(f"{option}: takes a number above zero and below 10^14, for a currency other than {target}.")
    return units


def deduction_units(option: str, percentages: Mapping[str, Number]) -> dict[str, int]:
    units = {name: to_units(f"{option}.{name}", percent) for name, percent in percentages.items()}
    for name, percent in units.items():
        if percent < 0 or percent % (ONE // 10**DEDUCTION_DECIMALS):
            raise InputError(f"{option}.{name}: is no percentage of at most {DEDUCTION_DECIMALS} decimals, like 12.5.")
    if sum(units.values()) >= 100 * ONE:
        raise InputError(f"{option}: they add up to 100% or more, which leaves nothing to pay.")
    return {name: percent for name, percent in units.items() if percent}


def currency_code(name: str | None) -> str | None:
    return currency_codes(pl.Series([name], dtype=pl.String)).item()


def to_units(option: str, number: Number) -> int:
    text = format(number, "f") if isinstance(number, Decimal) else str(number)
    if isinstance(number, float):
        raise InputError(f"{option}: a float is not exact. Give a string or a Decimal.")
    if not re.fullmatch(r"-?[0-9]{1,20}(\.[0-9]{1,12})?", text):
        raise InputError(f'{option}: "{text}" is not a plain number such as 1250.50, with at most 12 decimals.')
    return units_of(Decimal(text))
