"""Posts one distribution: new lines, then reversals, then held money, then corrections of the past."""

import itertools
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import polars as pl

from musiclink.books import suspense
from musiclink.books.accounts import earnings
from musiclink.books.allocation import Allocator
from musiclink.books.buckets import EARNED, RELEASED, WRITTEN_OFF, is_held
from musiclink.books.fingerprints import Arrivals
from musiclink.books.intake import Sender, converted
from musiclink.books.ledger import Ledger, NewTables
from musiclink.books.links import LinkAgain, Links
from musiclink.books.payees import Payees
from musiclink.books.portions import NO_RIGHT
from musiclink.books.postings import Postings
from musiclink.books.release import shared_out
from musiclink.books.reversals import Finder, reversals_among
from musiclink.books.schemas import (
    CARRIED,
    CORRECTED,
    IDS_PER_DISTRIBUTION,
    LINE,
    LINK_COUNT,
    NEW,
    NUMBER,
    TABLES,
    event,
    shaped,
)
from musiclink.books.settlement import given_up, settled
from musiclink.books.share_changes import ShareChanges
from musiclink.books.splits import Splits
from musiclink.books.terms import Rules, Terms
from musiclink.books.uses import changed_uses
from musiclink.core.sums import detached
from musiclink.formats.table import refuse_any


class Bookkeeper:
    """Call `take_in` for each piece of the logs, then `settle`, then go through `held`."""

    def __init__(
        self,
        ledger: Ledger,
        shares: pl.DataFrame,
        payees: Payees,
        links: Links,
        splits: Splits,
        postings: Postings,
        rules: Rules,
        scratch: Path,
    ) -> None:
        self.ledger, self.shares, self.payees, self.links = ledger, shares, payees, links
        self.splits, self.postings, self._rules = splits, postings, rules
        self.tables, self.arrivals = NewTables(scratch / "tables"), Arrivals()
        self.suspense_taken: list[str] = []
        self.recounts = [LINK_COUNT.to_frame()]
        self._allocator = Allocator(shares, payees.parties(), splits)
        self._share_changes = ShareChanges(ledger.state("shares"), shares, payees.parties(), splits)
        self._waiting = NewTables(scratch / "waiting")
        self._next_id = len(ledger.past) * IDS_PER_DISTRIBUTION
        self._negatives, self._from_suspense = [LINE.to_frame()], list[pl.DataFrame]()
        self._cancelled = TABLES["cancelled"].to_frame()

    def take_in(self, number: int, sender: Sender, rows: pl.DataFrame) -> None:
        """A piece from `funded_lines`. Negative lines wait, as the line that one takes back may be anywhere."""
        rows = rows.with_columns(link=self.links.number(rows), event=event(NEW))
        if (is_carried := rows.select(suspense.is_carried).to_series()).any():
            self._from_suspense.append(
                detached(rows.filter(is_carried).select(pl.exclude(f"^{suspense.OTHER_CELLS}.*$")))
            )
            rows = rows.filter(~is_carried)
        targets = self.links.targets(rows["link"])
        self.arrivals.add(number, rows, targets["digest"], sender.terms.really_new)
        rows = self._numbered(converted(rows, self._rules))
        rows = rows.with_columns(self._allocator.due(rows, targets), before=pl.lit(None, NUMBER))
        if len(undecided := self.splits.having(pl.col("reason") == NO_RIGHT)):
            refuse_any(
                rows.with_columns(targets["works"]),
                pl.col("split").is_in(undecided.implode()) & (pl.col("amount") >= 0),
                'the shares of "{works}" differ by right, and the line names none. Say which with --right, or as its'
                " source's right in musiclink.toml.",
            )
        is_negative = rows["amount"] < 0
        held = rows.filter(is_negative | self.splits.holds_money(rows["split"]))
        held = shaped(held.with_columns(suspense.other_cells(held)), LINE)
        self._negatives.append(detached(held.filter(pl.col("amount") < 0)))
        lines = shaped(rows, LINE)
        self._enter(lines.filter(~is_negative) if is_negative.any() else lines, held.filter(pl.col("amount") >= 0))

    def settle(self, link_again: LinkAgain, sources: list[Terms], *, any_held: bool, as_they_were_linked: bool) -> None:
        """The flags are those of `Links.retry`."""
        relinked, imported = self._take_in_suspense()
        waiting = self.ledger.state("held", columns=["link"])["link"].unique()
        self.links.retry(waiting, link_again, any_held=any_held, as_they_were_linked=as_they_were_linked)
        self._reverse(imported)
        earlier = (piece for last in self.ledger.past[-1:] for piece in self.ledger.pieces(last.number, "held"))
        for piece in itertools.chain(earlier, [imported]):
            self._retry(piece, self._told_since(piece, relinked, sources))
        self._correct()
        if self._rules.release_before and not self._rules.write_off:
            self._share_out()

    def held(self) -> Iterator[pl.DataFrame]:
        """At least one piece of the lines that still hold money."""
        for piece in itertools.chain([LINE.to_frame()], self._waiting.pieces("held")):
            yield piece.filter(~self._is_cancelled())

    def _enter(self, lines: pl.DataFrame, held: pl.DataFrame) -> None:
        self.tables.add("lines", lines)
        self.postings.enter(lines)
        self._hold(held)

    def _hold(self, lines: pl.DataFrame) -> None:
        self._waiting.add("held", lines.filter(self.splits.holds_money(lines["split"])))

    def _numbered(self, lines: pl.DataFrame) -> pl.DataFrame:
        first, self._next_id = self._next_id, self._next_id + lines.height
        return lines.with_columns(id=pl.int_range(first, self._next_id, dtype=pl.UInt64, eager=True))

    def _take_in_suspense(self) -> tuple[pl.DataFrame, pl.DataFrame]:
        """The rows that these books hold, each with its `id`; and LINE for those that they do not."""
        if not self._from_suspense:
            return LINE.to_frame(), LINE.to_frame()
        rows = pl.concat(self._from_suspense)
        self.suspense_taken = rows["suspense_run"].drop_nulls().unique().sort().to_list()
        ours, others = suspense.sorted_out(rows, self.ledger, self.splits)
        others = self._numbered(others).with_columns(event=event(CARRIED))
        imported = converted(suspense.imported(others, self.shares, self.payees, self.splits), self._rules)
        if imported.height:
            self.tables.add("lines", imported)
            self.tables.add("imported", imported)
            self._recount(imported, 1)
        return ours, imported

    def _reverse(self, imported: pl.DataFrame) -> None:
        if (negatives := pl.concat(self._negatives)).is_empty():
            return
        earlier: list[Finder] = [partial(self.ledger.lines, place) for place in reversed(range(len(self.ledger.past)))]
        if imported.height:
            earlier.insert(0, lambda where: [imported.filter(where)])
        found = reversals_among(
            negatives,
            self.links.rows(),
            earlier,
            lambda where: self.tables.pieces("lines", where & (pl.col("event") == NEW)),
        )
        self._cancelled = found.mirrors.select(id="origin", reversal="id")
        self.tables.add("cancelled", self._cancelled)
        # One that takes back only a part stays with its line, whatever becomes of that from now on.
        followers = self._settled(self._converted_if_unpaid(found.followers))
        followers = followers.with_columns(found.followers["event"], found.followers["before"])
        lines = pl.concat([shaped(found.mirrors, LINE), followers, found.others]).sort("id")
        self._enter(lines, lines)

    def _told_since(self, held: pl.DataFrame, relinked: pl.DataFrame, sources: list[Terms]) -> pl.DataFrame:
        """With a right or territory that was missing, and with the link that a suspense file has been given.

        A line that has paid somebody keeps its link, unless a person has named another or money may be clawed back.
        """
        for terms in sources:
            is_its = pl.col("source") == terms.source
            stated = {"right": terms.default_right(), "territory": terms.territory}
            held = held.with_columns(
                pl.coalesce(name, pl.when(is_its).then(pl.lit(value, LINE[name])))
                for name, value in stated.items()
                if value
            )
        if relinked.is_empty():
            return held
        given = held.select("id").join(relinked, on="id", how="left", maintain_order="left")
        link = given["link"].fill_null(held["link"])
        is_free = ~self._has_paid() | self._rules.claw_back | self.links.targets(link)["by_person"]
        is_free |= self.links.targets(held["link"])["works"].is_null()
        return held.with_columns(
            link=pl.when(is_free).then(link).otherwise("link"),
            right=pl.coalesce("right", given["right"]),
            territory=pl.coalesce("territory", given["territory"]),
        )

    def _retry(self, was: pl.DataFrame, lines: pl.DataFrame) -> None:
        """Held lines as they were, and with what has been told of them since."""
        is_cancelled = was.select(self._is_cancelled()).to_series()
        if is_cancelled.any():
            self.postings.carry(
                was.filter(is_cancelled).with_columns(before="split", event=event(CARRIED)), self._relinked()
            )
            was, lines = was.filter(~is_cancelled), lines.filter(~is_cancelled)
        lines = self._settled(self._converted_if_unpaid(lines))
        if (day := self._rules.release_day()) and len(old := (lines["last_day"] < day).arg_true()):
            ended = given_up(lines["split"][old], self.splits, WRITTEN_OFF if self._rules.write_off else RELEASED)
            lines = lines.with_columns(lines["split"].scatter(old, ended))
        if (is_converted := lines["currency"].ne_missing(was["currency"])).any():
            self.tables.add("exchanges", was.filter(is_converted).with_columns(pl.col("amount") * -1))
            self.tables.add("exchanges", lines.filter(is_converted))
        if (is_relinked := lines["link"] != was["link"]).any():
            self._recount(was.filter(is_relinked), -1)
            self._recount(lines.filter(is_relinked), 1)
        is_changed = is_converted | is_relinked
        for name in ("split", "right", "territory"):
            is_changed |= lines[name].ne_missing(was[name])
        self._carry(lines, lines.filter(is_changed))

    def _correct(self) -> None:
        """Lines that hold no money are looked at again only if their link or its work's dated shares have changed."""
        works = self.links.rows()["works"]
        suspects = pl.concat([self.links.corrected(), self._share_changes.touch(works).arg_true()])
        if suspects.is_empty():
            return
        is_suspect = pl.col("link").is_in(suspects.implode()) & ~pl.col("split").is_in(
            self.splits.having(is_held).implode()
        )
        for place in range(len(self.ledger.past)):
            for piece in self.ledger.lines(place, is_suspect):
                if (piece := piece.filter(~self._is_cancelled())).height:
                    changed = self._settled(piece).filter(pl.col("split") != pl.col("before"))
                    self._carry(changed, changed)

    def _carry(self, lines: pl.DataFrame, changed: pl.DataFrame) -> None:
        self.postings.carry(lines, self._relinked())
        self._hold(lines)
        if changed.height:
            self.tables.add("changes", changed)
            self.tables.add("uses", changed_uses(changed.filter(pl.col("split") != pl.col("before"))))

    def _settled(self, lines: pl.DataFrame) -> pl.DataFrame:
        """With the `split` that each has from now on, the one that it had `before`, and the `event`."""
        targets = self.links.targets(lines["link"])
        cases = lines.with_columns(targets["by_person"], due=self._allocator.due(lines, targets))
        is_corrected = lines["link"].is_in(self.links.corrected().implode()) | self._share_changes.reach(cases, targets)
        is_open = is_corrected | self.splits.holds_money(lines["split"])
        cases = cases.with_columns(is_corrected=is_corrected, due=pl.when(is_open).then("due").otherwise("split"))
        outcome = settled(cases, self.splits, self._rules.claw_back)
        return lines.with_columns(
            outcome["split"],
            before="split",
            event=pl.when(outcome["takes_back"]).then(event(CORRECTED)).otherwise(event(CARRIED)),
        )

    def _converted_if_unpaid(self, lines: pl.DataFrame) -> pl.DataFrame:
        """A line that has paid somebody stays in that currency, so that its reversal takes back just what they had."""
        if not self._rules.rates:
            return lines
        is_unpaid = ~pl.col("split").is_in(self.splits.having(~is_held).implode())
        return converted(lines, self._rules, is_unpaid)

    def _share_out(self) -> None:
        each = [
            *(self.ledger.table(one.number, "accounts") for one in self.ledger.past),
            earnings(self.postings.sums()),
        ]
        lines = self._numbered(shared_out(self.postings.moves(), each, self.splits, self._rules.deduction_units()))
        self._enter(lines, lines.clear())

    def _recount(self, lines: pl.DataFrame, sign: int) -> None:
        self.recounts.append(lines.group_by("link", "source").agg(lines=pl.len().cast(pl.Int64) * sign))

    def _relinked(self) -> pl.Series:
        return pl.concat([self.links.corrected(), *(counts["link"] for counts in self.recounts)])

    def _has_paid(self) -> pl.Expr:
        return pl.col("split").is_in(self.splits.having(pl.col("bucket").is_in(EARNED)).implode())

    def _is_cancelled(self) -> pl.Expr:
        return pl.col("id").is_in(pl.concat([self._cancelled["id"], self._cancelled["reversal"]]).implode())
