"""Why a payee, a work or a recording was paid what it was, or was not. It reads the ledger, and no other file."""

from dataclasses import dataclass

import polars as pl

from musiclink.books.buckets import EARNED, EXCLUDED, GIVEN_UP, is_held
from musiclink.books.exact import as_text, currency_unit, plain
from musiclink.books.ledger import Ledger
from musiclink.books.payees import name_keys
from musiclink.books.schemas import ACCOUNT_FIGURES, USE
from musiclink.books.splits import Splits
from musiclink.core.errors import InputError
from musiclink.core.schemas import LIST_SEPARATOR

KINDS = PAYEE, WORK, RECORDING = ("payee", "work", "recording")
_LINK_CELLS = ["title", "artist", "isrc", "status", "work_id", "work_title", "method", "score", "reason"]
_SUGGESTIONS = 5


@dataclass(frozen=True)
class Account:
    """The story of one payee, work or recording. Amounts are decimals, exact to about ten places."""

    kind: str
    name: str
    balances: pl.DataFrame  # a payee's: distribution, state, currency, opening, earned, ..., closing, unpaid_because
    # Before deductions: distribution, event, party, work_id, share, recording, artist, source, currency, amount, plays,
    # and the link's `why`
    earnings: pl.DataFrame
    # Held now, ruled not ours or given up: recording, artist, work_id, bucket, reason, currency, amount, why
    unpaid: pl.DataFrame
    shares: pl.DataFrame  # today's: work_id, party, share, role, right, territory, valid_from, valid_to


def explain(ledger: Ledger, query: str, kind: str | None = None, period: str | None = None) -> list[Account]:
    """`query` is a payee's name, member number or IPI; a work's id or title; or a recording's title or ISRC."""
    if not ledger.past:
        raise InputError("Nothing has been distributed yet.")
    if period and not ledger.named(period):
        raise InputError(f"There is no distribution {period}. There are: {', '.join(one.name for one in ledger.past)}.")
    books, query = _Books(ledger, period), query.strip()
    finders = {PAYEE: books.payees_called, WORK: books.works_called, RECORDING: books.recordings_called}
    found = [account for name, finder in finders.items() if kind in (None, name) for account in finder(query)]
    if not found:
        names = pl.concat([books.payees["party"], books.links["title"], books.links["work_title"]]).drop_nulls()
        alike = names.filter(names.str.to_lowercase().str.contains(query.lower(), literal=True)).unique().sort()
        hint = (
            " Did you mean " + " or ".join(f'"{name}"' for name in alike.head(_SUGGESTIONS)) + "?" if len(alike) else ""
        )
        raise InputError(f'The books know no {kind or "payee, work or recording"} "{query}".{hint}')
    return found


class _Books:
    def __init__(self, ledger: Ledger, period: str | None) -> None:
        self._ledger = ledger
        self._asked = [one for one in ledger.past if period in (None, one.name)]
        self.payees, self._shares = ledger.state("payees"), ledger.state("shares")
        self.links = ledger.state("links", columns=[*_LINK_CELLS, "match_candidates"])
        self._portions = ledger.journal("portions")

    def payees_called(self, query: str) -> list[Account]:
        number = query.lstrip("0")
        is_named = pl.any_horizontal(name_keys(pl.col(name)) == name_keys(pl.lit(query)) for name in ("party", "name"))
        is_numbered = pl.any_horizontal(pl.col("member", "ipi").str.strip_chars_start("0") == number)
        return [self._of_payee(payee) for payee in self.payees.select(is_named | is_numbered).to_series().arg_true()]

    def works_called(self, query: str) -> list[Account]:
        titled = self.links.filter(_is(pl.col("work_title"), query))["work_id"]
        ids = pl.concat([self._shares["work_id"], self.links["work_id"]]).unique().drop_nulls()
        ids = ids.filter(ids.is_in(titled.implode()) | (ids.str.to_lowercase() == query.lower()))
        return [self._of_work(work_id) for work_id in ids.sort() if LIST_SEPARATOR not in work_id]

    def recordings_called(self, query: str) -> list[Account]:
        code = pl.col("isrc").str.replace_all(r"[- ]", "").str.to_uppercase() == query.replace("-", "").upper()
        numbers = self.links.select(_is(pl.col("title"), query) | code).to_series().arg_true()
        is_its = pl.col("link").is_in(numbers.implode())
        every = pl.lit(True)
        story = (
            self._earnings(is_its, every),
            self._unpaid(is_its, every),
            self._shares_of(self.links["work_id"][numbers]),
        )
        return [Account(RECORDING, query, pl.DataFrame(), *story)] if len(numbers) else []

    def _of_payee(self, payee: int) -> Account:
        is_theirs = pl.col("payee") == payee
        works = self._shares.filter(is_theirs)["work_id"].unique()
        accounts = pl.concat(
            self._ledger.table(one.number, "accounts", is_theirs).select(
                pl.lit(one.name).alias("distribution"), pl.lit(one.state).alias("state"), "currency", *ACCOUNT_FIGURES
            )
            for one in self._asked
        )
        closing = pl.col("closing")
        because = pl.when(closing < 0).then(pl.lit("a debt")).otherwise(pl.lit("under the minimum payout"))
        is_more_than_rounding = closing.abs() >= currency_unit(pl.col("currency"))
        balances = plain(accounts.with_columns(unpaid_because=pl.when(is_more_than_rounding).then(because)))
        party, _, member, ipi = self.payees.row(payee)
        name = ", ".join(filter(None, [party, member and f"member {member}", ipi and f"IPI {ipi}"]))
        earnings = self._earnings(self._under(is_theirs), is_theirs)
        return Account(PAYEE, name, balances, earnings, self._unpaid_on(works), self._shares_of(works, is_theirs))

    def _of_work(self, work_id: str) -> Account:
        is_its, works = pl.col("work_id") == work_id, pl.Series([work_id])
        title = self.links.filter(is_its)["work_title"].last()
        story = (self._earnings(self._under(is_its), is_its), self._unpaid_on(works), self._shares_of(works))
        return Account(WORK, f"{work_id}, {title!s}" if title else work_id, pl.DataFrame(), *story)

    def _earnings(self, uses: pl.Expr, portions: pl.Expr) -> pl.DataFrame:
        rows = pl.concat(
            self._ledger.table(one.number, "uses", uses).with_columns(place=place)
            for place, one in enumerate(self._asked)
        )
        # A line's plays are counted once, and not again for each deduction.
        rows = self._divided(rows, portions & pl.col("bucket").is_in(EARNED))
        rows = rows.with_columns(plays=pl.when(bucket=EARNED[0]).then("plays"))
        keys = ("place", "event", "payee", "work_id", "share", "link", "source", "currency")
        rows = _summed(rows, keys, "plays").sort(pl.col("place") * -1, pl.col("amount").abs() * -1, *keys[1:])
        names = pl.Series([one.name for one in self._asked])
        return plain(
            rows.with_columns(
                self._cells(rows),
                distribution=names.gather(rows["place"]),
                party=self.payees["party"].gather(rows["payee"]),
            ).select(
                "distribution",
                "event",
                "party",
                "work_id",
                "share",
                "recording",
                "artist",
                "source",
                "currency",
                "amount",
                "plays",
                "why",
            )
        )

    def _unpaid_on(self, works: pl.Series) -> pl.DataFrame:
        """Also what waits for a person with one of the works on offer, or was ruled out."""
        is_theirs = pl.col("work_id").is_in(works.implode())
        offers = self.links.select("work_id", "match_candidates").with_row_index().filter(pl.col("work_id").is_null())
        offers = offers.select("index", work_id=pl.col("match_candidates").str.split(LIST_SEPARATOR)).explode("work_id")
        is_offered = pl.col("link").is_in(offers.filter(is_theirs)["index"].implode())
        return self._unpaid(self._under(is_theirs & is_held) | is_offered, is_theirs | pl.col("work_id").is_null())

    def _unpaid(self, lines: pl.Expr, portions: pl.Expr) -> pl.DataFrame:
        columns, is_gone = ["link", "split", "currency", "amount"], pl.col("bucket").is_in([EXCLUDED, *GIVEN_UP])
        held = self._divided(self._ledger.state("held", lines, columns), portions & is_held)
        gone = (
            [self._ledger.table(one.number, "uses", lines & self._under(is_gone), columns) for one in self._ledger.past]
            if self._portions.filter(is_gone).height
            else []
        )
        rows = pl.concat([held, self._divided(pl.concat([USE.to_frame()[columns], *gone]), portions & is_gone)])
        keys = ("link", "work_id", "bucket", "reason", "currency")
        rows = _summed(rows, keys).sort(pl.col("amount").abs() * -1, *keys)
        return plain(rows.with_columns(self._cells(rows)).select("recording", "artist", *keys[1:], "amount", "why"))

    def _shares_of(self, works: pl.Series, among: pl.Expr | bool = True) -> pl.DataFrame:
        rows = self._shares.filter(pl.col("work_id").is_in(works.implode()), among)
        return rows.select(
            *("work_id", self.payees["party"].gather(rows["payee"]), as_text(pl.col("share")), "role"),
            *(pl.col("for_right").alias("right"), pl.col("for_territory").alias("territory"), "valid_from", "valid_to"),
        )

    def _under(self, portion: pl.Expr) -> pl.Expr:
        return pl.col("split").is_in(self._portions.filter(portion)["split"].unique().implode())

    def _divided(self, rows: pl.DataFrame, only: pl.Expr) -> pl.DataFrame:
        """By these rows' own splits, numbered afresh, as preparing all of them takes longer than the answer."""
        numbers = rows["split"].unique().sort()
        renumbered = pl.lit(numbers).search_sorted(pl.col("split")).alias("split")
        splits = Splits(self._portions.filter(pl.col("split").is_in(numbers.implode())).with_columns(renumbered))
        return splits.divided(rows.with_columns(renumbered), only)

    def _cells(self, rows: pl.DataFrame) -> pl.DataFrame:
        return self.links[rows["link"]].select("artist", recording="title", why="reason")


def _summed(rows: pl.DataFrame, keys: tuple[str, ...], *figures: str) -> pl.DataFrame:
    """A sum of lines is divided here, so what was taken back may differ in the last digits from what was paid."""
    return rows.group_by(keys).agg(pl.sum("amount", *figures)).filter(pl.col("amount").abs() > 1000)


def _is(cell: pl.Expr, query: str) -> pl.Expr:
    return cell.str.to_lowercase() == query.lower()
