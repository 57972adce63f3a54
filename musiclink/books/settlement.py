"""What becomes of a line that has been divided before, now that it is due another split."""

from collections import defaultdict
from fractions import Fraction

import polars as pl

from musiclink.books.buckets import EARNED, GIVEN_UP, HELD, ON_HOLD, PAYABLE, is_held
from musiclink.books.shares import TOLERANCE, WHOLE
from musiclink.books.splits import Labels, Parts, Splits

OVERPAID = "an earlier run paid a party more than it is now due"
# Shares may move within the tolerance, from 99.94% to 100.06%, which shrinks those already paid a little.
_SLACK = Fraction(2 * TOLERANCE, WHOLE)
# A suspense file's payments were cut at 12 decimals, which is no ground to pay any more.
_CUT = Fraction(1, 10**9)


def settled(lines: pl.DataFrame, splits: Splits, claw_back: bool) -> pl.DataFrame:
    """For lines with their `split` and the one that is `due`: the next `split`, and whether that `takes_back` money.

    A line that `is_corrected` gets what is due, whatever it has paid. So does one that a person has moved to other
    works (`by_person`). Any other pays only out of what it still holds.
    """
    has_paid = pl.col("split").is_in(splits.having(pl.col("bucket").is_in(EARNED)).implode())
    has_given_up = pl.col("split").is_in(splits.having(pl.col("bucket").is_in(GIVEN_UP)).implode())
    cases = lines.select("split", "due", "is_corrected", "by_person")
    hard = cases.filter(pl.col("split") != pl.col("due"), has_given_up | (has_paid & ~pl.col("is_corrected")))
    hard = hard.unique(maintain_order=True)
    parts = splits.parts(pl.concat([hard["split"], hard["due"]]))
    targets = [
        _next(parts[split], parts[due], corrected, by_person, claw_back)
        for split, due, corrected, by_person in hard.iter_rows()
    ]
    hard = hard.with_columns(
        next=splits.add_parts([parts for parts, _ in targets]),
        is_whole=pl.Series([is_whole for _, is_whole in targets], dtype=pl.Boolean),
    )
    found = cases.join(hard, on=cases.columns, how="left", maintain_order="left")
    had_left_suspense = pl.col("split").is_in(splits.having(~is_held).implode())
    return found.select(
        split=pl.coalesce("next", "due"),
        takes_back=pl.col("is_whole").fill_null(pl.col("split") != pl.col("due")) & had_left_suspense,
    )


def given_up(numbers: pl.Series, splits: Splits, bucket: str) -> pl.Series:
    """The splits with their held portions put in that bucket. No other portion's cut moves."""
    parts = splits.parts(numbers)
    changed = [
        [(Labels(None, bucket) if labels.bucket in HELD else labels, part) for labels, part in split]
        for split in parts.values()
    ]
    return numbers.replace(list(parts), splits.add_parts(changed))


def _next(now: Parts, due: Parts, is_corrected: bool, by_person: bool, claw_back: bool) -> tuple[Parts, bool]:
    """The next split, and whether it is the one that is due in place of what was paid."""
    gone = [(labels, part) for labels, part in now if labels.bucket in GIVEN_UP]
    if gone:
        left = 1 - sum(part for _, part in gone)
        due = [(labels, part * left) for labels, part in due if left] + gone
    paid = [(labels, part) for labels, part in now if labels.bucket in EARNED]
    is_moved = not {labels.work_id for labels, _ in paid} <= {labels.work_id for labels, _ in due}
    if is_corrected or (by_person and is_moved):
        return due, True
    # What was paid stays first and in order, so that none of its cuts moves by even a unit.
    kept, had, owed = paid + gone, _sums(paid + gone), _sums(due)
    available = 1 - sum(had.values())
    if any(owed.get(key, 0) < part * (1 - _SLACK) for key, part in had.items()):
        waiting = next((labels for labels, _ in due if labels.bucket == ON_HOLD), None)
        if all(labels.work_id is None for labels, _ in due):
            waiting = due[0][0]
        if claw_back and waiting is None:
            return due, True
        work = next((labels.work_id for labels, _ in due), None)
        rest = [(waiting or Labels(work, ON_HOLD, reason=OVERPAID), Fraction(available))]
    else:
        rest = _topped_up(due, had, owed, Fraction(available))
    target = kept + [(labels, part) for labels, part in rest if part]
    return now if _sums(target) == _sums(now) else target, False


def _topped_up(due: Parts, had: dict[Labels, Fraction], owed: dict[Labels, Fraction], available: Fraction) -> Parts:
    """Brings each party from what it has had up to what it is owed, as far as the held money goes."""
    more = {}
    for key, part in owed.items():
        if (gap := min(part - had.get(key, 0), available)) > had.get(key, 0) * _CUT:
            more[key] = gap
            available -= gap
    last = next(reversed(more or owed))
    more[last] = more.get(last, 0) + available
    return [(labels, more[key] * part / owed[key]) for labels, part in due if (key := _key(labels)) in more and part]


def _key(labels: Labels) -> Labels:
    """A party's deductions count as its own, since a suspense file from other books may have had none."""
    return Labels(labels.work_id, PAYABLE, labels.payee) if labels.bucket in EARNED else labels._replace(share=None)


def _sums(parts: Parts) -> dict[Labels, Fraction]:
    sums: dict[Labels, Fraction] = defaultdict(Fraction)
    for labels, part in parts:
        sums[_key(labels)] += part
    return dict(sums)
