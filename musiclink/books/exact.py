"""Money as whole units of 10^-12, in 128 bits. Every rule here treats a negative amount as its positive mirrored."""

from decimal import Decimal

import polars as pl

from musiclink.core.currencies import OTHER_DECIMALS, USUAL_DECIMALS
from musiclink.formats.amounts import AMOUNT, DECIMALS

UNITS = pl.Int128
ONE = 10**DECIMALS
# Polars lets Int128 wrap round in silence, at 1.7e38 units. A run's amounts may add up to this, in currency.
MOST_MONEY = 1e25
# `part_of` multiplies a rate's units by up to ONE.
MOST_RATE = 10**14 * ONE
_MOST_PRODUCT = 1e38


def units_of(number: Decimal) -> int:
    """Not by multiplying Decimals, which keep only 28 digits."""
    numerator, denominator = number.as_integer_ratio()
    return numerator * ONE // denominator


def as_decimal(units: pl.Expr) -> pl.Expr:
    return units.cast(UNITS).reinterpret(dtype=AMOUNT)


def plain(rows: pl.DataFrame) -> pl.DataFrame:
    """For users: units as decimals, and categories as text."""
    labels = pl.selectors.categorical() | pl.selectors.enum()
    return rows.with_columns(as_decimal(pl.col(UNITS)), labels.cast(pl.String))


def as_text(units: pl.Expr) -> pl.Expr:
    """Without trailing zeros."""
    return as_decimal(units).cast(pl.String).str.strip_chars_end("0").str.strip_suffix(".")


def part_of(amount: pl.Expr, weight: pl.Expr, total: pl.Expr) -> pl.Expr:
    """amount × weight / total, cut towards zero. Dividing first keeps the product inside 128 bits."""
    size = amount.abs()
    wholes = size // total
    return amount.sign() * (wholes * weight + (size - wholes * total) * weight // total)


def exact_parts(amounts: pl.Series, weights: pl.Series, totals: pl.Series) -> pl.Series:
    """As `part_of`, for numbers of any size: where 128 bits may not do, Python's integers are used."""
    rows = pl.DataFrame({"amount": amounts, "weight": weights, "total": totals})
    amount, weight, total = map(pl.col, rows.columns)
    sizes = [amount.abs().max(), weight.max(), total.max()]
    most_amount, most_weight, most_total = (size or 0 for size in rows.select(sizes).row(0))
    # Dividing is what takes the time, and is done once where the product fits.
    part = (
        amount.sign() * (amount.abs() * weight // total)
        if most_amount * most_weight < _MOST_PRODUCT
        else part_of(amount, weight, total)
    )
    parts = rows.lazy().select(part).collect(engine="streaming").to_series()
    if min(most_amount, most_total) * most_weight < _MOST_PRODUCT:
        return parts
    product = pl.min_horizontal(amount.abs(), total).cast(pl.Float64) * weight.cast(pl.Float64)
    large = rows.select(product >= _MOST_PRODUCT).to_series().arg_true()
    exact = [abs(one) * share // whole * (-1 if one < 0 else 1) for one, share, whole in rows[large].iter_rows()]
    return parts.scatter(large, pl.Series(exact, dtype=UNITS))


def currency_decimals(currency: pl.Expr) -> pl.Expr:
    return currency.cast(pl.String).replace_strict(OTHER_DECIMALS, default=USUAL_DECIMALS, return_dtype=pl.Int64)


def currency_unit(currency: pl.Expr) -> pl.Expr:
    return pl.lit(10, pl.Int64).pow(DECIMALS - currency_decimals(currency)).cast(UNITS)


def rounded(amount: pl.Expr, unit: pl.Expr) -> pl.Expr:
    """To the nearest unit, and a half away from zero."""
    return amount.sign() * ((amount.abs() + unit // 2) // unit) * unit


def text_to(units: pl.Expr, decimals: pl.Expr) -> pl.Expr:
    """An amount that is already rounded, with that many decimals."""
    return as_decimal(units).cast(pl.String).str.head(decimals - DECIMALS).str.strip_suffix(".")


def with_rounded(rows: pl.DataFrame, group: list[str], target: pl.Expr) -> pl.DataFrame:
    """Adds `rounded`: each `amount` in its `currency`'s unit, so that each group adds up to its `target`.

    Amounts are cut towards zero. The units then missing go to the largest remainders, and among equals to the first.
    """
    amount, unit, cut, missing = pl.col("amount"), pl.col("unit"), pl.col("cut"), pl.col("missing")
    claim = (amount - cut) * missing.sign()
    return (
        rows.with_columns(unit=currency_unit(pl.col("currency")))
        .with_columns(cut=amount.sign() * (amount.abs() // unit) * unit)
        .with_columns(missing=((target - cut.sum().over(group)) // unit).cast(pl.Int64))
        .with_columns(place=claim.cast(pl.Int64).rank("ordinal", descending=True).over(group))
        .with_columns(rounded=cut + pl.when(pl.col("place") <= missing.abs()).then(missing.sign() * unit).otherwise(0))
        .drop("unit", "cut", "missing", "place")
    )
