"""Gives each line of a DSR report the service's revenue, and what is allocated to the rights controllers."""

from collections.abc import Iterator, Sequence
from decimal import Decimal
from itertools import accumulate, pairwise

import polars as pl

from musiclink.core.frames import text_schema
from musiclink.formats.amounts import AMOUNT, DECIMALS, amount_text
from musiclink.formats.ddex import syntax
from musiclink.formats.ddex.summaries import DETAILS, Summary, read_summaries
from musiclink.formats.table import Problem, refuse_any

_ALLOCATIONS = {"LI01": {"block": 1, "summary_id": 2, "right": 7, "own_allocation": 9}}
_WEIGHING = ("royalty_bearing", "sale_plays", "price", "own_revenue")
# Summaries are rounded, and so are exchange rates.
_TOLERANCE = Decimal("0.005")


def with_amounts(records: pl.DataFrame, sales: pl.DataFrame, sold: pl.DataFrame) -> tuple[pl.DataFrame, list[str]]:
    """A row for each recording `sold` and each right, with its money and the cells of its sale and summary."""
    sales = syntax.with_numbers(sales, "usages", "returns", "price", "own_revenue")
    refuse_any(sales, pl.col("usages").is_null(), "this sale does not say how many usages it had.")
    sales = sales.with_columns(plays=pl.col("usages") - pl.col("returns").fill_null(0)).drop("dsp_resource_id")
    parts, notes = _allocated_parts(sales, syntax.with_numbers(syntax.typed(records, _ALLOCATIONS), "own_allocation"))
    summaries = read_summaries(records, set(parts["summary_id"].unique()))
    parts = _with_summaries(parts, summaries)
    lines = parts.join(sold, on="sale", maintain_order="left_right").with_row_index("row")

    # A sale's own figures are divided equally among its lines, and a summary's by what each sale weighs.
    amounts, allocated = _divided(lines, "own_revenue", "sale"), _divided(lines, "own_allocation", "part")
    shared = lines.select("row", "sale", "summary_id", "right", "revenue_of", "type", "own_allocation", *_WEIGHING)
    for _, group in shared.filter(pl.col("type") != "SU03").drop_nulls("revenue_of").group_by("revenue_of"):
        amounts = _spread(summaries[group["summary_id"][0]].revenue, group, amounts)
    if lines["own_allocation"].count():
        allocated = allocated.fill_null(0)
    else:
        for (summary_id, right), group in shared.drop_nulls("revenue_of").group_by("summary_id", "right"):
            allocated = _spread(summaries[summary_id].rights.get(right), group, allocated)
    lines = _with_currencies(lines.with_columns(amount=amounts, allocated_amount=allocated), summaries)

    notes += _disagreements(lines, summaries)
    name = lines["file"][0]
    owed = "A royalty rate or a pool" if lines["allocated_amount"].has_nulls() else "Its allocated_amount"
    notes.append(f"{name}: its amounts are the service's revenue. {owed} says what is owed on it.")
    plays = lines["plays"].cast(pl.String).str.strip_chars_end("0").str.strip_suffix(".")
    return lines.with_columns(plays, amount_text(lines["allocated_amount"]), amount_text(lines["amount"])), notes


def _allocated_parts(sales: pl.DataFrame, allocations: pl.DataFrame) -> tuple[pl.DataFrame, list[str]]:
    """A row for each sale and each right that the LI01 records under it name. Those may alone name the summary."""
    above = sales.select("order", "sale", sale_block="block", sale_file="file")
    placed = allocations.join_asof(above, on="order")
    has_sale = ((pl.col("block") == pl.col("sale_block")) & (pl.col("file") == pl.col("sale_file"))).fill_null(False)
    strays = placed.filter(~has_sale).select("file", "line").head(10).rows()
    parts = (
        placed.filter(has_sale)
        .group_by("sale", "right", maintain_order=True)
        .agg(pl.sum("own_allocation"), own_summary=pl.col("summary_id").drop_nulls().first())
    )
    sales = sales.join(parts, on="sale", how="left", maintain_order="left_right")
    cause = "this LI01 follows no sale in its block, and is on no line"
    notes: list[str] = [Problem.at(file, line, cause) for file, line in strays]
    return sales.with_columns(summary_id=pl.coalesce("summary_id", "own_summary")), notes


def _with_summaries(parts: pl.DataFrame, summaries: dict[str, Summary]) -> pl.DataFrame:
    """A sale without rights of its own gets a part for each right that its summary allocates money to."""
    rows = [
        (summary_id, summary.revenue_of, _rights_of(summary), *(summary.details[name] for name in DETAILS))
        for summary_id, summary in summaries.items()
    ]
    schema = text_schema("summary_id", "revenue_of", "rights", *DETAILS)
    schema["rights"] = pl.List(pl.String)
    details = pl.DataFrame(rows, schema, orient="row")
    rights = pl.when(pl.col("right").is_null() & pl.col("own_allocation").is_null()).then("rights")
    parts = (
        parts.join(details, on="summary_id", how="left", maintain_order="left")
        .with_columns(only=pl.when(pl.col("rights").list.len() == 1).then(pl.col("rights").list.first()), rights=rights)
        .explode("rights")
        .with_columns(right=pl.coalesce("right", "rights", "only"), sale_plays="plays")
        .with_row_index("part")
    )
    # A stream is one play, however many rights it uses.
    return parts.with_columns(plays=_divided(parts, "plays", "sale"))


def _rights_of(summary: Summary) -> list[str | None]:
    is_allocated = any(allocated is not None for allocated in summary.rights.values())
    rights = [right for right, allocated in summary.rights.items() if allocated is not None or not is_allocated]
    return rights if is_allocated or len(rights) == 1 else [None]


def _divided(lines: pl.DataFrame, figure: str, key: str) -> pl.Series:
    """The figure that neighbouring lines with one `key` repeat, in equal parts."""
    if lines[figure].null_count() == lines.height or lines[key].n_unique() == lines.height:
        return lines[figure].clone()
    runs, units = lines[key].rle().struct["len"], pl.col(figure).cast(AMOUNT).to_physical()
    counts = pl.select(pl.int_ranges(runs).explode().alias("nth"), runs.alias("count").repeat_by(runs).explode())
    before, after = (units.abs() * (pl.col("nth") + step) // pl.col("count") for step in (0, 1))
    parts = counts.with_columns(lines[figure]).select((after - before) * units.sign())
    return _decimals(parts.to_series()).alias(figure)


def _spread(total: Decimal | None, lines: pl.DataFrame, into: pl.Series) -> pl.Series:
    """Puts a summary's figure on its lines, adding up exactly, unless they weigh nothing."""
    if total is None:
        return into
    sales = lines.filter(pl.col("sale").is_first_distinct())
    bears_royalty = sales["royalty_bearing"].str.to_lowercase().ne_missing("false")
    figures = sales["own_revenue"] if (sales["own_revenue"] != 0).any() else sales["sale_plays"]
    weights = [units * bears for units, bears in zip(_units(figures.fill_null(0)), bears_royalty, strict=True)]
    # An album costs more than a track.
    if sales["price"].filter(bears_royalty).null_count() == 0 and (sales["price"] > 0).any():
        weights = [weight * price for weight, price in zip(weights, _units(sales["price"].fill_null(0)), strict=True)]
    if total != 0 and not 0 < sum(map(abs, weights)) <= abs(sum(weights)) * 10**6:
        return into
    wholes = _decimals(pl.Series(_apportion(_units(pl.Series([total]))[0], weights), dtype=pl.Int128))
    repeated = pl.DataFrame({"sale": lines["sale"], "whole": wholes[lines["sale"].rle_id()]})
    return into.scatter(lines["row"], _divided(repeated, "whole", "sale"))


def _with_currencies(lines: pl.DataFrame, summaries: dict[str, Summary]) -> pl.DataFrame:
    """From SU03.02 on, a sale is in the currency of its transactions, which need not be that of the report.

    The schema does not say which of the two an LI01's amount is in. It is taken for the sale's, like the cell beside
    it, unless the amounts add up to what the summary allocates.
    """
    is_local = (pl.col("type") == "SU03") & (pl.col("version") >= "02").fill_null(False)
    of_sale = pl.when(is_local).then(pl.coalesce("sales_currency", "currency")).otherwise("currency")
    sums = lines.drop_nulls(["revenue_of", "own_allocation"]).group_by("summary_id").agg(pl.sum("own_allocation"))
    as_reported = [name for name, total in sums.rows() if _agree(total, _allocated(summaries[name]))]
    is_reported = pl.col("own_allocation").is_null() | pl.col("summary_id").is_in(as_reported)
    allocated = pl.when(is_reported).then("currency").otherwise(of_sale)
    return lines.with_columns(
        currency=of_sale, allocated_currency=pl.when(pl.col("allocated_amount").is_not_null()).then(allocated)
    )


def _disagreements(lines: pl.DataFrame, summaries: dict[str, Summary]) -> Iterator[str]:
    """Where the sales do not add up to their summary, or money reaches no line."""
    unknown = lines.filter(pl.col("revenue_of").is_null()).unique("summary_id", keep="first", maintain_order=True)
    for file, line, name in unknown.select("file", "line", "summary_id").rows():
        yield Problem.at(file, line, f"summary {name} is missing, so its sales have no currency or territory")
    sums = {
        row["summary_id"]: row
        for row in lines.group_by("summary_id")
        .agg(
            pl.sum("allocated_amount"),
            pl.first("currency", "allocated_currency"),
            pl.col("usages", "sale_plays", "own_revenue").filter(pl.col("sale").is_first_distinct()).sum(),
            has_amounts=pl.col("amount").count() > 0,
            is_own=(pl.col("type") == "SU03").any(),
        )
        .to_dicts()
    }
    reached = {name for sold in sums.keys() & summaries.keys() for name in summaries[sold].revenue_of.split("|")}
    contexts = {
        tuple(summaries[sold].details[name] for name in DETAILS[:3])
        for sold in sums.keys() & summaries.keys()
        if sums[sold]["is_own"]
    }
    for name, summary in summaries.items():
        sold, details, found = sums.get(name), summary.details, []
        currency, owed = details["currency"], _allocated(summary)
        if sold is None:
            # User-generated sales carry their own money, and name one of the several summaries for their service.
            is_covered = tuple(details[name] for name in DETAILS[:3]) in contexts
            if (money := owed or (name not in reached and summary.revenue)) and not is_covered:
                found.append(f"has no sales, so its {money.normalize():f} {currency} is on no line")
        elif not sold["has_amounts"]:
            found.append(
                "states no single net revenue, or has no usages to spread it over, so its sales have no amount"
            )
        else:
            if details["usages"] not in (None, sold["usages"], sold["sale_plays"]):
                found.append(f"counts {details['usages']:,.0f} usages, but its sales list {sold['sale_plays']:,.0f}")
            revenue = summary.revenue if sold["is_own"] else None
            for what, stated, total, code in (
                ("a revenue of", revenue, sold["own_revenue"], sold["currency"]),
                ("an allocation of", owed, sold["allocated_amount"], sold["allocated_currency"] or currency),
            ):
                # Senders differ on which way round a rate goes.
                rates = [Decimal(1)] if code == currency else [rate, 1 / rate] if (rate := details["rate"]) else []
                if stated is not None and rates and not any(_agree(total * rate, stated) for rate in rates):
                    listed = f"{total.normalize():f} {code}"
                    found.append(f"states {what} {stated.normalize():f} {currency}, but its sales list {listed}")
        yield from (Problem.at(summary.file, summary.line, f"summary {name} {text}") for text in found)


def _allocated(summary: Summary) -> Decimal | None:
    stated = [allocated for allocated in summary.rights.values() if allocated is not None]
    return sum(stated, Decimal(0)) if stated else None


def _agree(total: Decimal, stated: Decimal | None) -> bool:
    return stated is not None and abs(total - stated) <= max(abs(stated) * _TOLERANCE, Decimal("0.01"))


def _units(numbers: pl.Series) -> list[int]:
    """Python's integers, because revenue times usages times price outgrows 128 bits."""
    return numbers.cast(AMOUNT).to_physical().to_list()


def _decimals(units: pl.Series) -> pl.Series:
    return units.cast(pl.Decimal(38, 0)) * pl.Series([Decimal(10) ** -DECIMALS], dtype=AMOUNT)


def _apportion(total: int, weights: Sequence[int]) -> list[int]:
    """Whole parts in proportion. Rounding the running total keeps each within one of its due, and the sum exact."""
    whole, sign = sum(weights) or 1, -1 if total < 0 else 1
    marks = (abs(total) * so_far // whole for so_far in accumulate(weights, initial=0))
    return [sign * (after - before) for before, after in pairwise(marks)]
