"""Gives each line of a DSR report its amount. Most profiles state revenue only in their summary records."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

import polars as pl

from musiclink.formats.amounts import AMOUNT, DECIMALS, amount_text, parse_amounts
from musiclink.formats.table import refuse_any


def with_amounts(
    sales: pl.DataFrame, allocations: pl.DataFrame, summaries: pl.DataFrame, sold: pl.DataFrame
) -> tuple[pl.DataFrame, list[str]]:
    """A row for each recording `sold`, with `plays`, `amount` and the cells of its sale and summary; and notes."""
    sales = _with_numbers(sales, "usages", "returns", "price", "own_revenue")
    refuse_any(sales, pl.col("usages").is_null(), "this sale does not say how many usages it had.")
    sales, notes = _with_allocations(sales, _with_numbers(allocations, "allocated_amount"))
    summaries = _one_per_id(_with_numbers(summaries, "revenue", "total_usages"))
    sales = sales.with_columns(plays=pl.col("usages") - pl.col("returns").fill_null(0))
    lines = (
        sold.join(sales.drop("dsp_resource_id"), on="sale", maintain_order="left")
        .join(summaries, on="summary_id", how="left", maintain_order="left")
        .with_row_index("row")
    )
    shared = lines.filter(pl.col("type") != "SU03")
    amounts = lines["own_revenue"].clone()
    for (summary_id,), group in shared.group_by("summary_id", maintain_order=True):
        spread, note = _spread(group)
        notes += [f"summary {summary_id} {note}"] if note else []
        amounts = amounts if spread is None else amounts.scatter(group["row"], spread)
    if shared.height:
        notes.append("each summary's net revenue is spread over its sales by their usages.")
        unsold = summaries.filter(pl.col("revenue") != 0).join(shared, on="summary_id", how="anti")
        for summary in unsold.with_columns(amount_text(unsold["revenue"])).iter_rows(named=True):
            notes.append(
                "summary {summary_id} has no sales, so its {revenue} {currency} is on no line.".format(**summary)
            )
    elif lines["currency"].has_nulls():
        notes.append("some sales have no summary record of a type that is read, so their currency is unknown.")
    plays = lines["plays"].cast(pl.String).str.strip_chars_end("0").str.strip_suffix(".")
    return lines.with_columns(plays, amount_text(lines["allocated_amount"]), amount=amount_text(amounts)), notes


def _with_numbers(records: pl.DataFrame, *names: str) -> pl.DataFrame:
    numbers = records.with_columns(parse_amounts(records[name], records, ".") for name in names)
    too_large = pl.any_horizontal(pl.col(names).abs() >= 10**15)
    refuse_any(numbers, too_large, "holds a number of more than 15 digits, which no report has.")
    return numbers


def _with_allocations(sales: pl.DataFrame, allocations: pl.DataFrame) -> tuple[pl.DataFrame, list[str]]:
    """An LI01 record gives one rights controller's part of the sale above it, and may alone name the summary."""
    above = sales.select("order", "sale", sale_block="block", sale_file="file")
    placed = allocations.join_asof(above, on="order").filter(
        (pl.col("block") == pl.col("sale_block")) & (pl.col("file") == pl.col("sale_file"))
    )
    per_sale = placed.group_by("sale").agg(pl.col("allocated_amount").sum(), fallback=pl.col("summary_id").first())
    sales = sales.join(per_sale, on="sale", how="left", maintain_order="left")
    strays = allocations.height - placed.height
    notes = [f"{strays} LI01 record(s) follow no sale in their block, and are on no line."] if strays else []
    return sales.with_columns(summary_id=pl.coalesce("summary_id", "fallback")), notes


def _one_per_id(summaries: pl.DataFrame) -> pl.DataFrame:
    """A summary is repeated for each rights controller and in each file. Only what the repeats agree on is kept."""

    def agreed(name: str) -> pl.Expr:
        return pl.when(pl.col(name).drop_nulls().n_unique() == 1).then(pl.col(name).drop_nulls().first())

    details = ("commercial_model", "use_type", "territory", "currency", "right", "total_usages", "revenue")
    return summaries.group_by("summary_id", maintain_order=True).agg(*map(agreed, details))


def _spread(lines: pl.DataFrame) -> tuple[pl.Series | None, str | None]:
    """One summary's revenue over its lines, adding up exactly; and what the user should know of it."""
    revenue = lines["revenue"].head(1)
    if revenue[0] is None:
        return None, "is missing, or states no single net revenue, so its sales have no amount."
    sales = lines.with_columns(tracks=pl.len().over("sale")).unique("sale", keep="first", maintain_order=True)
    bears_royalty = sales["royalty_bearing"].str.to_lowercase().ne_missing("false")
    weights = [plays * bears for plays, bears in zip(_units(sales["plays"]), bears_royalty, strict=True)]
    # An album costs more than a track.
    if sales["price"].filter(bears_royalty).null_count() == 0 and (sales["price"] > 0).any():
        weights = [weight * price for weight, price in zip(weights, _units(sales["price"].fill_null(0)), strict=True)]
    if revenue[0] != 0 and not 0 < sum(map(abs, weights)) <= abs(sum(weights)) * 10**6:
        return None, "has revenue but no usages to spread it over, so its sales have no amount."
    per_sale = _apportion(_units(revenue)[0], weights)
    units = [
        part
        for total, tracks in zip(per_sale, sales["tracks"], strict=True)
        for part in ([total] if tracks == 1 else _apportion(total, [1] * tracks))
    ]
    stated, listed = lines["total_usages"][0], sales["plays"].sum()
    agrees = stated in (None, listed, sales["usages"].sum())
    note = (
        None
        if agrees
        else f"counts {stated:,.0f} usages, but its sales list {listed:,.0f}, which share all its revenue."
    )
    return pl.Series([f"{unit}e-{DECIMALS}" for unit in units]).cast(AMOUNT), note


def _units(numbers: pl.Series) -> list[int]:
    """Python's integers, because revenue times usages times price outgrows 128 bits."""
    return numbers.cast(AMOUNT).to_physical().to_list()


def _apportion(total: int, weights: Sequence[int]) -> list[int]:
    """Whole parts in proportion. Rounding the running total keeps each within one of its due, and the sum exact."""
    whole, sign = sum(weights) or 1, -1 if total < 0 else 1
    marks = (abs(total) * so_far // whole for so_far in accumulate(weights, initial=0))
    return [sign * (after - before) for before, after in pairwise(marks)]
