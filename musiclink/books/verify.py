"""Proves the books: nothing recorded has changed, and every figure follows again from the lines."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from musiclink.books.accounts import ACCOUNT_KEYS, earnings
from musiclink.books.buckets import is_held
from musiclink.books.folder import changed_files
from musiclink.books.ledger import Ledger, sealed
from musiclink.books.schemas import CARRIED, LABELS, TOTAL
from musiclink.books.splits import Splits
from musiclink.store import ledger as stored
from musiclink.store.ledger import Distribution

_FILES_NAMED = 5
_POSTING = pl.Schema(
    {
        "event": TOTAL["event"],
        "currency": TOTAL["currency"],
        "bucket": LABELS["bucket"],
        "payee": LABELS["payee"],
        "amount": TOTAL["amount"],
    }
)


@dataclass(frozen=True)
class Verdict:
    distributions: pl.DataFrame  # name, state, drafted_at, last_decision, seal
    problems: list[str]
    notes: list[str]


def verify(ledger: Ledger, with_folders: bool = True) -> Verdict:
    assert ledger.store
    problems = [
        f"{ledger.store.path}: is damaged: {row}"
        for (row,) in ledger.store.rows("PRAGMA quick_check(3)")
        if row != "ok"
    ]
    problems = problems or [*_altered(ledger)] or [*_unbalanced(ledger)]
    notes = []
    for one in ledger.past if with_folders else ():
        folder = ledger.folder_of(one)
        if not folder.exists() or any(later.folder == one.folder for later in ledger.past if later.number > one.number):
            notes.append(f"{one.name}: its folder is no longer in {_short(folder)}, so its files were not checked.")
        elif changed := changed_files(folder, one):
            more = f" and {len(changed) - _FILES_NAMED:,} more" if len(changed) > _FILES_NAMED else ""
            problems.append(f"{one.name}: missing or changed: {', '.join(map(_short, changed[:_FILES_NAMED]))}{more}.")
    rows = [(one.name, one.state, one.drafted_at, one.record["last_decision"], one.seal) for one in ledger.past]
    columns = {
        "name": pl.String,
        "state": pl.String,
        "drafted_at": pl.String,
        "last_decision": pl.Int64,
        "seal": pl.String,
    }
    return Verdict(pl.DataFrame(rows, columns, orient="row"), problems, notes)


def _altered(ledger: Ledger) -> Iterator[str]:
    """Each seal covers the one before it, so no distribution can be changed, dropped or put between unnoticed."""
    assert ledger.store
    before = ""
    for one in ledger.past:
        if sealed(one.record, before) != one.seal or one.record["name"] != one.name:
            yield f"{one.name}: its record, or that of a distribution before it, has been altered."
        before = one.seal
        for name in {*one.record["tables"], *stored.table_names(ledger.store, one.number)}:
            found = [hashlib.sha256(piece).hexdigest() for piece in stored.pieces(ledger.store, one.number, name)]
            if found != one.record["tables"].get(name):
                yield f"{one.name}: its table of {name} has been altered."


def _unbalanced(ledger: Ledger) -> Iterator[str]:
    splits = ledger.splits()
    held_before, accounts_before = _POSTING.to_frame(), ledger.table(0, "accounts")
    for one in ledger.past:
        totals, accounts = ledger.table(one.number, "totals"), ledger.table(one.number, "accounts")
        came, posted, held = _replayed(ledger, one, splits)
        brought = [held_before, came, ledger.table(one.number, "exchanges")]
        after = pl.sum_horizontal("opening", "earned", "adjusted") - pl.col("deducted") - pl.col("paid")
        figures = ["earned", "adjusted", "deducted"]
        checks = {
            "its buckets do not add up to the money that came in": (brought, totals, ["currency"], ["amount"]),
            "its buckets are not what its lines come to": ([posted, held], totals, ["currency", "bucket"], ["amount"]),
            "its accounts are not what its lines come to": ([earnings(posted)], accounts, ACCOUNT_KEYS, figures),
            "its opening balances are not the closing ones before it": (
                [accounts_before.with_columns(opening="closing")], accounts, ACCOUNT_KEYS, ["opening"],
            ),
            "its accounts do not add up": ([accounts.with_columns(closing=after)], accounts, ACCOUNT_KEYS, ["closing"]),
        }  # fmt: skip
        yield from (f"{one.name}: {fault}." for fault, sides in checks.items() if _differ(*sides))
        held_before, accounts_before = held, accounts


def _replayed(ledger: Ledger, one: Distribution, splits: Splits) -> tuple[pl.DataFrame, ...]:
    """What came in, what was posted outside suspense, and what is held afterwards."""

    def sums(lines: pl.DataFrame, split: str, only: pl.Expr, sign: int = 1) -> list[pl.DataFrame]:
        rows = lines.select("event", "currency", pl.col("amount") * sign, split=split)
        return [
            splits.divided(batch, only).select(*_POSTING).group_by(pl.exclude("amount")).sum()
            for batch in splits.batches(rows)
        ]

    came, posted, held = ([_POSTING.to_frame()] for _ in range(3))
    columns = ["event", "currency", "amount", "split", "before"]
    for lines in ledger.pieces(one.number, "lines", columns=columns):
        new, imported = (lines.filter((pl.col("event") == CARRIED) == wanted) for wanted in (False, True))
        came += [new.group_by("currency").agg(pl.sum("amount")), *sums(imported, "split", is_held)]
        posted += sums(new, "split", ~is_held)
    for lines in ledger.pieces(one.number, "changes", columns=columns):
        posted += [*sums(lines, "split", ~is_held), *sums(lines, "before", ~is_held, -1)]
    for lines in ledger.pieces(one.number, "held", columns=columns):
        held += sums(lines, "split", is_held)
    return tuple(pl.concat(parts, how="diagonal") for parts in (came, posted, held))


def _differ(parts: list[pl.DataFrame], recorded: pl.DataFrame, keys: list[str], figures: list[str]) -> bool:
    both = pl.concat([*(part.select(*keys, *figures) for part in parts), recorded.select(*keys, pl.col(figures) * -1)])
    return both.group_by(keys).sum().select(pl.any_horizontal(pl.col(figures) != 0).any()).item()


def _short(path: Path) -> str:
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)
