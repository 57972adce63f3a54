"""A statement for each payee, as CSV and as a workbook. A currency's rows add up to what is paid now."""

import hashlib
import io
import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from anyascii import anyascii

from musiclink.books.accounts import ACCOUNT_KEYS
from musiclink.books.buckets import DEDUCTED, EARNED
from musiclink.books.exact import UNITS, as_text, currency_decimals, currency_unit, exact_parts, rounded, text_to
from musiclink.books.folder import STATEMENTS
from musiclink.books.schemas import CORRECTED, EVENTS, LABEL, NUMBER
from musiclink.books.sheets import Sheets, csv_cells
from musiclink.books.splits import Splits, slices_by, spread
from musiclink.books.suspense import plays_text
from musiclink.books.uses import USE_KEYS, period_text
from musiclink.core.folders import CHECKSUM
from musiclink.formats import write_table
from musiclink.formats.workbooks import EXCEL_ROWS

COLUMNS = (
    *("party", "work_id", "title", "iswc", "right", "share", "currency", "lines", "amount", "exact_amount", "entry"),
    *("recording", "artist", "isrc", "source", "plays", "territory", "period", "held", "note", "member", "ipi"),
)
# With more rows than this in all, the workbooks add up each work's uses.
MOST_WORKBOOK_ROWS = 500_000
ROWS_PER_BATCH, WORKBOOK_ROWS_PER_BATCH = 2**17, 2**15

_ENTRY_OF_EVENT = dict(zip(EVENTS, ("earned", "reversal", "earned earlier", "adjustment", "released"), strict=True))
_OPENING, _DEDUCTION, _CLOSING, _HELD = "opening balance", "deduction", "carried forward", "held"
_ENTRY = pl.Enum([_OPENING, *_ENTRY_OF_EVENT.values(), _DEDUCTION, _CLOSING, _HELD])
_USE_CELLS = ("link", "source", "right", "territory", "first_day", "last_day", "plays", "lines", "amount", "entry")
# Control characters have no place in a workbook, nor line breaks in a row.
_UNPRINTABLE = r"[\x00-\x1f\x{fffe}\x{ffff}]"
_WIDTHS = {"party": 28, "title": 36, "iswc": 14, "exact_amount": 20, "entry": 16, "recording": 36, "artist": 24}


@dataclass(frozen=True)
class Statements:
    """What the statements are made from."""

    accounts: pl.DataFrame  # the active ones
    sums: pl.DataFrame  # `Postings.sums`
    uses: pl.DataFrame  # `new_uses`
    moves: pl.DataFrame  # `Postings.moves`
    held: (
        pl.DataFrame
    )  # `payee`, `work_id`, `currency`, `reason`, `amount`: held on the works in which each has a share
    splits: Splits
    payees: pl.DataFrame
    links: pl.DataFrame
    works: pl.DataFrame

    def write(self, folder: Path) -> None:
        detailed = _Rows(self, self.uses, self.moves)
        index = self.payees[detailed.claims["payee"].unique(maintain_order=True)]
        names = dict(
            zip(detailed.claims["payee"].unique(maintain_order=True), map(file_name, index["party"]), strict=True)
        )
        folder.mkdir()
        # Compressing takes one core only.
        with ThreadPoolExecutor(1) as aside:
            is_long = detailed.count > MOST_WORKBOOK_ROWS
            workbooks = aside.submit(
                lambda: _write_workbooks(_Rows(self, *self._by_work()) if is_long else detailed, names, folder)
            )
            checksums = _write_csv_files(detailed, names, folder) | workbooks.result()
        index = index.select("party", pl.Series("statement", list(names.values()), pl.String), "member", "ipi")
        write_table(index, folder / "index.csv")
        STATEMENTS.write_manifest(folder, {}, checksums)

    def _by_work(self) -> tuple[pl.DataFrame, pl.DataFrame]:
        blank = [name for name in USE_KEYS if name not in ("event", "currency", "right")]

        def summed(rows: pl.DataFrame) -> pl.DataFrame:
            sums = rows.drop(blank).group_by(pl.exclude("amount", "plays", "lines"), maintain_order=True).sum()
            return sums.with_columns(pl.lit(None, rows.schema[name]).alias(name) for name in blank)

        return summed(self.uses), summed(self.moves)


class _Rows:
    """Each row is a `claim` on one of a run of `uses`. So there are rows only for a batch at a time."""

    def __init__(self, given: Statements, uses: pl.DataFrame, moves: pl.DataFrame) -> None:
        others = _other_entries(given, moves).with_row_index("first", uses.height)
        claims = pl.concat(
            [
                _claims_on(uses, given.splits),
                others.select(
                    *ACCOUNT_KEYS, "work_id", "share", "first", "order", "held", "note", "target",
                    count=pl.lit(1, NUMBER), weight=pl.lit(1, UNITS), total=pl.lit(1, UNITS),
                ),
            ],
            how="diagonal",
        )  # fmt: skip
        self.claims = _described(claims, given)
        self.count = int(self.claims["count"].sum())
        uses = pl.concat(
            [uses.with_columns(entry=_entry_of_event()).select(_USE_CELLS), others.select(_USE_CELLS)],
            how="vertical_relaxed",
        )
        self._uses = _with_cells(uses)
        self._recordings = _printable(given.links.select("artist", "isrc", recording="title"))

    def batches(self, most: int, as_csv: bool = False) -> Iterator[pl.DataFrame]:
        """COLUMNS and `payee`. The running total is rounded and not each row, so the rows add up."""
        claims, uses, recordings = (
            csv_cells(table) if as_csv else table for table in (self.claims, self._uses, self._recordings)
        )
        reached = 0
        for batch in slices_by(claims, claims["count"], most):
            pairs = spread(batch["first"], batch["count"], "use")
            rows = batch.drop("first", "count")[pairs["row"]].hstack(uses[pairs["use"]])
            rows = rows.with_columns(
                amount=exact_parts(rows["amount"], rows["weight"], rows["total"]),
                target=pl.when(pairs["row"].ne_missing(pairs["row"].shift(-1))).then("target"),
            )
            # A use is divided as a sum, and may differ in the last digits from its lines. A `target` takes that up.
            so_far = pl.col("amount").cum_sum() + pl.lit(reached, UNITS)
            rows = rows.with_columns(after=so_far + (pl.col("target") - so_far).forward_fill().fill_null(0))
            before = pl.when(entry=_OPENING).then(0).otherwise(pl.col("after").shift(fill_value=pl.lit(reached, UNITS)))
            after, unit = pl.col("after"), pl.col("unit")
            reached = rows["after"][-1] if rows.height else reached
            rows = rows.with_columns(amount=rounded(after, unit) - rounded(before, unit), exact_amount=after - before)
            rows = rows.filter((pl.col("entry") != _OPENING) | (pl.col("exact_amount") != 0))
            rows = rows.with_columns(text_to(pl.col("amount"), pl.col("decimals")), as_text(pl.col("exact_amount")))
            yield rows.hstack(recordings[rows["link"]]).select(*COLUMNS, "payee")


def _claims_on(uses: pl.DataFrame, splits: Splits) -> pl.DataFrame:
    """For each run of uses with one split and currency, each payee's weight in it, before deductions."""
    runs = uses.select(pl.struct("split", "currency").rle()).unnest("split").unnest("value").rename({"len": "count"})
    runs = runs.with_columns(first=pl.col("count").cum_sum() - pl.col("count"))
    portions = splits.portions.filter(pl.col("bucket").is_in(EARNED)).join(runs, on="split", how="semi")
    claims = portions.group_by("split", "work_id", "payee", "share").agg(pl.sum("weight"), pl.first("total"))
    return claims.join(runs, on="split").drop("split").with_columns(order=pl.lit(1, pl.Int32))


def _other_entries(given: Statements, moves: pl.DataFrame) -> pl.DataFrame:
    """The rows that are no share of a new use. `order` is their place in an account."""
    accounts, amount = given.accounts, pl.col("amount")
    moved = (
        moves.filter(pl.col("bucket").is_in(EARNED))
        .group_by(*USE_KEYS, "payee", "work_id", "share", maintain_order=True)
        .agg(pl.sum("amount"), pl.max("plays", "lines"))
    )
    deductions = given.sums.filter(bucket=DEDUCTED).group_by(*ACCOUNT_KEYS, note="reason").agg(amount.sum() * -1)
    held = given.held.select(*ACCOUNT_KEYS, "work_id", note="reason", held=amount, amount=pl.lit(0, UNITS))
    # Every account opens with a row, from which its running total starts.
    opening = pl.concat([accounts.select(*ACCOUNT_KEYS, amount="opening"), held.select(*ACCOUNT_KEYS, "amount")])
    opening = opening.group_by(ACCOUNT_KEYS).sum()
    parts = [
        (opening.with_columns(target=amount), 0, _OPENING),
        (deductions.filter(amount != 0).sort("note"), 3, _DEDUCTION),
        (accounts.select(*ACCOUNT_KEYS, amount=pl.col("closing") * -1).filter(amount != 0), 4, _CLOSING),
        (held.sort("note"), 5, _HELD),
    ]
    entries = (
        rows.with_columns(order=pl.lit(order, pl.Int32), entry=pl.lit(entry, _ENTRY)) for rows, order, entry in parts
    )
    moved = moved.with_columns(order=(pl.col("event") == CORRECTED).cast(pl.Int32) + 1, entry=_entry_of_event())
    return pl.concat([moved, *entries], how="diagonal")


def _described(claims: pl.DataFrame, given: Statements) -> pl.DataFrame:
    """In the statements' order, with their cells. An account's last earning has what all of them come to."""
    payees = _printable(given.payees.select("party", "member", "ipi"))
    works = _printable(given.works.join(claims, on="work_id", how="semi").select("title", "iswc", key="work_id"))
    claims = claims.sort(
        pl.lit(given.payees["party"].rank("ordinal")).gather(pl.col("payee")),
        pl.col("currency").cast(pl.String),
        *("order", "work_id", "first", "share"),
    )
    gross = given.accounts.select(*ACCOUNT_KEYS, gross=pl.sum_horizontal("opening", "earned", "adjusted"))
    claims = claims.join(gross, on=ACCOUNT_KEYS, how="left", nulls_equal=True, maintain_order="left")
    is_earning = pl.col("order").is_in([1, 2])
    claims = claims.with_columns(
        _printable(claims.select("work_id", "note", pl.col("currency").cast(pl.String))),
    ).with_columns(
        target=pl.when(is_earning & ~is_earning.shift(-1, fill_value=False)).then("gross").otherwise("target"),
        unit=currency_unit(pl.col("currency")),
        decimals=currency_decimals(pl.col("currency")),
    )
    claims = claims.with_columns(text_to(rounded(pl.col("held"), pl.col("unit")), pl.col("decimals")).alias("held"))
    claims = claims.join(works.unique("key"), left_on="work_id", right_on="key", how="left", maintain_order="left")
    return claims.drop("order", "gross").hstack(payees[claims["payee"]])


def _with_cells(uses: pl.DataFrame) -> pl.DataFrame:
    spans = uses.select("first_day", "last_day")
    periods = spans.unique().with_columns(period=period_text().cast(LABEL))
    period = spans.join(periods, on=spans.columns, how="left", nulls_equal=True, maintain_order="left")["period"]
    plays = pl.when(pl.col("plays") != 0).then("plays")
    is_whole = (uses["plays"] == uses["plays"].round()).all() and (uses["plays"].abs() < 2**62).all()
    uses = uses.drop(spans.columns).with_columns(period, plays.cast(pl.Int64) if is_whole else plays_text(plays))
    return _printable(uses).rechunk()


def _printable(rows: pl.DataFrame) -> pl.DataFrame:
    texts = rows.select(pl.col(pl.String))
    labels = (cells.unique().cast(pl.String) for cells in rows.select(pl.col(pl.Categorical)))
    dirty = [cells.name for cells in (*texts, *labels) if cells.str.contains(_UNPRINTABLE).any()]
    return rows.with_columns(pl.col(dirty).cast(pl.String).str.replace_all(_UNPRINTABLE, " "))


def _entry_of_event() -> pl.Expr:
    return pl.col("event").replace_strict(_ENTRY_OF_EVENT, return_dtype=_ENTRY)


def _write_csv_files(rows: _Rows, names: dict[int, str], folder: Path) -> dict[str, str]:
    """Returns their checksums, which saves reading them again."""
    header = memoryview(",".join(COLUMNS).encode() + b"\n")
    digests: dict[str, Any] = {}
    for batch in rows.batches(ROWS_PER_BATCH, as_csv=True):
        batch.drop("payee").write_csv(content := io.BytesIO(), include_header=False, quote_style="never")
        text = memoryview(content.getvalue())
        line_ends = np.flatnonzero(np.frombuffer(text, np.uint8) == ord("\n")) + 1
        payees, start = batch["payee"].rle().struct.unnest(), 0
        for payee, stop in zip(payees["value"], line_ends[payees["len"].cum_sum().to_numpy() - 1], strict=True):
            name = f"{names[payee]}.csv"
            parts = [text[start:stop]] if name in digests else [header, text[start:stop]]
            with (folder / name).open("ab") as file:
                file.writelines(parts)
            for part in parts:
                digests.setdefault(name, CHECKSUM()).update(part)
            start = stop
    return {name: digest.hexdigest() for name, digest in digests.items()}


def _write_workbooks(rows: _Rows, names: dict[int, str], folder: Path) -> dict[str, str]:
    """Returns their checksums."""
    digests = {}
    for batch in _of_whole_payees(rows.batches(WORKBOOK_ROWS_PER_BATCH)):
        sheets, start = Sheets(batch.drop("payee"), ("share", "lines", "amount", "plays", "held"), _WIDTHS), 0
        for count, payee in batch["payee"].rle().struct.unnest().iter_rows():
            for part, first in enumerate(range(start, start + count, EXCEL_ROWS - 1), 1):
                name = f"{names[payee]}.xlsx" if part == 1 else f"{names[payee]}-{part}.xlsx"
                (folder / name).write_bytes(book := sheets.workbook(first, min(start + count - first, EXCEL_ROWS - 1)))
                digests[name] = CHECKSUM(book).hexdigest()
            start += count
    return digests


def _of_whole_payees(batches: Iterator[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    rest = next(batches)
    for batch in batches:
        rows = pl.concat([rest, batch])
        is_last = pl.col("payee") == pl.last("payee")
        yield rows.filter(~is_last)
        rest = rows.filter(is_last)
    yield rest


def file_name(party: str) -> str:
    """Safe on any system and the same every month. The digest keeps apart names that are spelt alike in ASCII."""
    words = re.sub(r"[^a-z0-9]+", "-", anyascii(party).lower())[:60].strip("-")
    return f"{words or 'party'}-{hashlib.sha256(party.encode()).hexdigest()[:12]}"
