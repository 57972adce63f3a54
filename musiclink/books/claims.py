"""The shares as claims on money: whose they are, and which can be paid."""

import polars as pl

from musiclink.books.exact import ONE, units_of
from musiclink.books.terms import Terms
from musiclink.books.territories import WORLD, countries_in
from musiclink.core.errors import InputError
from musiclink.core.resources import shipped_rules
from musiclink.formats.shares import SHARE_TOLERANCE

WHOLE = 100 * ONE
TOLERANCE = units_of(SHARE_TOLERANCE)
# Fewer works at 200% may well be plain over-claims.
_WORKS_THAT_SHOW_A_SCALE = 5
_NOBODY = f"(?i)^(?:{'|'.join(shipped_rules('values')['placeholders'])})$"


def claims_in(shares: pl.DataFrame, name: str, terms: Terms) -> pl.DataFrame:
    """The rows of `read_shares` that money can follow. `share` is in units; a null `territory` is the world."""
    if terms.publisher and not shares["controlled"].any():
        raise InputError(f"{name}: no party is marked as controlled, which --publisher needs.")
    is_collection = pl.col("basis") == "collection"
    worldwide = [text for text in shares["territory"].drop_nulls().unique() if countries_in(text) == WORLD]
    claims = shares.filter((pl.col("basis") == "ownership") | (is_collection & pl.col("share").is_not_null())).select(
        "work_id",
        "holder",
        "included",
        "disputed",
        "valid_from",
        "valid_to",
        is_collection=is_collection,
        party=_payee(),
        share=pl.col("share").to_physical(),
        controlled=pl.col("controlled").fill_null(False),
        claimed_right="right",
        claimed_territory=pl.when(~pl.col("territory").is_in(worldwide)).then("territory"),
    )
    if terms.catalogue_options.share_scale is None:
        _refuse_if_counted_to_200(claims, name)
    return claims


def _payee() -> pl.Expr:
    """The name, with the IPI number where two parties go by it. Null for "Unknown Writer" and its like."""
    name = pl.col("party")
    number = pl.col("ipi").str.replace_all(r"[^0-9]", "").str.strip_chars_start("0").replace("", None)
    has_namesake = number.drop_nulls().n_unique().over(name) > 1
    numbered = pl.when(has_namesake).then(pl.format("{} (IPI {})", name, number.str.zfill(11)))
    return pl.when(~name.str.contains(_NOBODY)).then(pl.coalesce(numbered, name))


def _refuse_if_counted_to_200(claims: pl.DataFrame, name: str) -> None:
    """On that scale, a work with only its writers' half registered would pass for whole."""
    totals = (
        claims.filter("included")
        .group_by("work_id", "is_collection", "claimed_right", "claimed_territory", "valid_from", "valid_to")
        .agg(pl.sum("share"))
    )
    doubled = totals.filter((pl.col("share") - 2 * WHOLE).abs() <= 2 * TOLERANCE)["work_id"].n_unique()
    if doubled >= _WORKS_THAT_SHOW_A_SCALE and 2 * doubled > totals["work_id"].n_unique():
        raise InputError(
            f"{name}: the shares of most works add up to 200. Say with --share-scale 200 that this is a whole work, or"
            " with --share-scale 100 that they are over-claimed."
        )
