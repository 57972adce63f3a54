"""The registered shares: whose they are, and which can be paid."""

import polars as pl

from musiclink.books.exact import ONE, units_of
from musiclink.books.payees import Payees
from musiclink.books.schemas import SHARE, shaped
from musiclink.books.territories import WORLD, countries_in
from musiclink.core.errors import InputError
from musiclink.core.resources import shipped_rules
from musiclink.formats import ReadOptions
from musiclink.formats.shares import SHARE_TOLERANCE

WHOLE = 100 * ONE
TOLERANCE = units_of(SHARE_TOLERANCE)
# Fewer works at 200% may well be plain over-claims.
_WORKS_THAT_SHOW_A_SCALE = 5
_NOBODY = f"(?i)^(?:{'|'.join(shipped_rules('values')['placeholders'])})$"


def usable_shares(table: pl.DataFrame, name: str, options: ReadOptions, known: Payees) -> pl.DataFrame:
    """SHARE: the rows of `read_shares` that money can follow. Their parties are added to the `known` payees."""
    is_collection = pl.col("basis") == "collection"
    worldwide = [text for text in table["territory"].drop_nulls().unique() if countries_in(text) == WORLD]
    rows = table.filter((pl.col("basis") == "ownership") | (is_collection & pl.col("share").is_not_null()))
    rows = rows.with_columns(
        is_collection=is_collection,
        party=pl.when(~pl.col("party").str.contains(_NOBODY)).then("party"),
        share=pl.col("share").to_physical(),
        role=pl.col("role").str.to_lowercase(),
        controlled=pl.col("controlled").fill_null(False),
        for_right="right",
        for_territory=pl.when(~pl.col("territory").is_in(worldwide)).then("territory"),
    )
    if options.share_scale is None:
        _refuse_if_counted_to_200(rows, name)
    return shaped(rows.with_columns(payee=known.register(rows)), SHARE)


def _refuse_if_counted_to_200(shares: pl.DataFrame, name: str) -> None:
    """On that scale, a work with only its writers' half registered would pass for whole."""
    totals = (
        shares.filter("included")
        .group_by("work_id", "is_collection", "for_right", "for_territory", "valid_from", "valid_to")
        .agg(pl.sum("share"))
    )
    doubled = totals.filter((pl.col("share") - 2 * WHOLE).abs() <= 2 * TOLERANCE)["work_id"].n_unique()
    if doubled >= _WORKS_THAT_SHOW_A_SCALE and 2 * doubled > totals["work_id"].n_unique():
        raise InputError(
            f"{name}: the shares of most works add up to 200. Say with --share-scale 200 that this is a whole work, or"
            " with --share-scale 100 that they are over-claimed."
        )
