"""Turns the shares that a catalogue states into exact, typed rows."""

from decimal import Decimal

import polars as pl

from musiclink.core.errors import InputError
from musiclink.core.resources import shipped_rules
from musiclink.formats.amounts import AMOUNT, parse_amounts
from musiclink.formats.dates import parse_dates
from musiclink.formats.options import ReadOptions
from musiclink.formats.table import NO_TEXT, PLACE, place, refuse_any

# CWR lets a work's shares miss 100% by this many points.
SHARE_TOLERANCE = Decimal("0.06")

SHARE_COLUMNS = (
    "work_id",
    "party",
    "share",
    "ipi",
    "role",
    "right",
    "territory",
    "valid_from",
    "valid_to",
    "controlled",
    "member",
)
# What CWR and BWARM add to those, and what it is for a plain table.
_DEFAULTS = {
    # "ownership", "collection" or "licensing". Shares on different bases must never be added together.
    "basis": pl.lit("ownership"),
    # False where the row takes a territory away from the rows above it with the same `holder`.
    "included": pl.lit(True),
    # Tells apart two claims of one party on a work, such as a publisher's for each of two writers.
    "holder": pl.int_range(pl.len(), dtype=pl.UInt32),
    "disputed": pl.lit(False),
}
_RULES = shipped_rules("values")


def typed_shares(claims: pl.DataFrame, options: ReadOptions) -> pl.DataFrame:
    defaults = dict.fromkeys(SHARE_COLUMNS, NO_TEXT) | _DEFAULTS
    claims = claims.with_columns(**{name: default for name, default in defaults.items() if name not in claims})
    flag = pl.col("controlled").str.to_lowercase()
    controlled = (
        pl.when(flag.is_in(_RULES["controlled"]["yes"]))
        .then(True)
        .when(flag.is_in(_RULES["controlled"]["no"]))
        .then(False)
    )
    refuse_any(
        claims, flag.is_not_null() & controlled.is_null(), 'controlled is "{controlled}", which is neither yes nor no.'
    )
    starts_and_ends = pl.concat([claims["valid_from"], claims["valid_to"]]).alias("date")
    places = pl.concat([claims.select(PLACE)] * 2)
    starts, ends = (parse_dates(starts_and_ends, places, options.date_order, last_day=last) for last in (False, True))
    # A catalogue has few distinct shares and rights, so each is read once.
    firsts, rights = claims.select(*PLACE, "share")[claims["share"].arg_unique()], claims["right"].unique()
    percentages = _percentages(firsts, options.share_scale)
    return claims.with_columns(
        share=claims["share"].replace_strict(firsts["share"], percentages).cast(AMOUNT),
        right=claims["right"].replace(rights, pl.select(canonical_right(pl.lit(rights))).to_series()),
        valid_from=starts.head(claims.height),
        valid_to=ends.slice(claims.height),
        controlled=controlled,
    ).select(*defaults, *PLACE)


def canonical_right(cell: pl.Expr) -> pl.Expr:
    """`performing`, `mechanical` or `sync` for their usual names and codes; any other in small letters."""
    name = cell.str.to_lowercase()
    return pl.coalesce(
        *(pl.when(name.str.contains(pattern)).then(pl.lit(right)) for right, pattern in _RULES["rights"].items()), name
    )


def role_kind(role: pl.Expr) -> pl.Expr:
    """`publisher`, `performer`, or else `writer`."""
    kinds = (
        pl.when(role.str.contains(f"(?i){pattern}")).then(pl.lit(kind)) for kind, pattern in _RULES["roles"].items()
    )
    return pl.coalesce(*kinds, pl.lit("writer"))


def _percentages(claims: pl.DataFrame, scale: int | None) -> pl.Series:
    text = claims["share"]
    has_sign = text.str.ends_with("%").fill_null(False)
    # No share reaches a thousand, so a comma is a decimal mark.
    numbers = parse_amounts(text.str.strip_suffix("%").str.replace(",", ".", literal=True), claims, ".")
    refuse_any(claims, (numbers < 0) | (numbers > 1000), 'the share "{share}" is not a percentage.')
    bare = ~has_sign & (numbers > 0)
    if scale is None and bare.any() and not (numbers.filter(bare) > 1).any():
        row = bare.arg_true()[0]
        raise InputError(
            f'{place(claims, row)}: the share "{text[row]}" could be a fraction or a percentage, and none without a'
            " percent sign is above 1. Say with --share-scale 1 or --share-scale 100."
        )
    scaled = (numbers * 100 / (scale or 100)).cast(AMOUNT)
    # Those who count to 200 print percent signs too; a fraction never has one.
    return numbers.zip_with(has_sign, scaled) if scale == 1 else scaled
