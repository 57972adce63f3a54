"""Turns a sender's linked lines into the ledger's, each with its amount."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

import polars as pl

from musiclink.books.exact import MOST_MONEY, ONE, UNITS, as_decimal, part_of
from musiclink.books.fingerprints import content_digests
from musiclink.books.pools import Pools
from musiclink.books.schemas import GIVEN_LINK, LABEL, NUMBER
from musiclink.books.suspense import CARRIED_COLUMNS, OTHER_CELLS
from musiclink.books.terms import Rules, Terms, currency_code
from musiclink.core import schemas
from musiclink.core.errors import InputError
from musiclink.core.frames import RECORDING
from musiclink.core.sums import RunningSums
from musiclink.formats import UsageLog, canonical_right
from musiclink.formats.amounts import currency_codes
from musiclink.formats.columns import usage_candidates
from musiclink.formats.long_links import LongLinks
from musiclink.formats.long_usage import LongLog
from musiclink.formats.table import NO_TEXT, refuse_any, with_trimmed

_MATCHES = [name for name in GIVEN_LINK if name.startswith("match_")]
# So that no sum of weights overflows.
_MOST_WEIGHT = pl.lit(10**15 * ONE, UNITS)


@dataclass(frozen=True)
class Sender:
    """Logs that share their terms, and with them any pool."""

    terms: Terms
    logs: Sequence[LongLog | LongLinks]
    # The `match_` columns of a piece's lines. A links file has them among its own.
    matches: Callable[[UsageLog], pl.DataFrame] = lambda log: log.lines


def funded_lines(senders: Iterable[Sender], rules: Rules) -> Iterator[tuple[int, Sender, pl.DataFrame]]:
    """Each piece of each log, with its report's number in the run.

    A line has GIVEN_LINK, most of LINE, the digest of its `content`, and what a suspense file carries.
    """
    turnover, number = 0.0, 0
    for sender in senders:
        pools = _pools(sender.terms, sender.logs)
        for logs in sender.logs:
            for report, log in logs.numbered():
                lines = _typed(log, sender, rules, pools)
                # A float, since its job is to see an overflow coming.
                rate = _rate(rules).cast(pl.Float64).fill_null(ONE) / ONE
                sizes = lines.select(pl.col("amount").cast(pl.Float64).abs() / ONE * rate.clip(1)).to_series()
                too_much = sizes.cum_sum() + turnover >= MOST_MONEY
                refuse_any(lines, too_much, "the amounts add up to 10^25 or more by this line.")
                turnover += float(sizes.sum())
                yield number + report, sender, lines
            number += report + 1


def valued_totals(logs: LongLog, terms: Terms, rules: Rules) -> pl.DataFrame:
    """As `LongLog.totals`, with each line's source and money as the books will have them, all files as one."""
    sums, pools = RunningSums(*schemas.USAGE_TOTAL_KEYS), _pools(terms, [logs])
    for log in logs:
        amounts, currencies = log.royalties(terms.royalty_percent())
        lines = converted(_valued(log, terms, pools, amounts, _by_value(currencies, currency_codes)), rules)
        lines = lines.select(
            *log.fields.select(*RECORDING),
            pl.col("source", "currency").cast(pl.String),
            amount=as_decimal(pl.col("amount").abs().clip(0, _MOST_WEIGHT)),
            plays=_plays(log).abs(),
            file=NO_TEXT,
        )
        sums.add(lines, "plays", "amount")
    return sums.total()


def converted(lines: pl.DataFrame, rules: Rules, among: pl.Expr | bool = True) -> pl.DataFrame:
    """A line keeps what was first `received`, by which its reversal is known."""
    if not rules.rates:
        return lines
    rate = pl.when(among).then(_rate(rules))
    has_rate = rate.is_not_null()
    return lines.with_columns(
        received=pl.coalesce("received", pl.when(has_rate).then("amount")),
        received_in=pl.coalesce("received_in", pl.when(has_rate).then("currency")),
        amount=pl.coalesce(part_of(pl.col("amount"), rate, pl.lit(ONE, UNITS)), "amount"),
        currency=pl.when(has_rate).then(pl.lit(currency_code(rules.convert_to), LABEL)).otherwise("currency"),
    )


def _rate(rules: Rules) -> pl.Expr:
    if not rules.rates:
        return pl.lit(None, UNITS)
    return pl.col("currency").cast(pl.String).replace_strict(rules.rate_units(), default=None, return_dtype=UNITS)


def _pools(terms: Terms, logs: Sequence[LongLog | LongLinks]) -> Pools | None:
    return Pools(terms, (piece for log in logs for piece in log)) if terms.is_pool else None


def _valued(
    log: UsageLog, terms: Terms, pools: Pools | None, amounts: pl.Series, currencies: pl.Series
) -> pl.DataFrame:
    """Each line's source and money, from its royalty if it has one."""
    amounts = amounts.to_physical()
    sources = log.fields["source"] if terms.source is None else _stated_source(log)
    money = pl.DataFrame(
        {
            "amount": amounts.fill_null(pools.amounts(log)) if pools else amounts,
            "currency": _or(currencies, currency_code(terms.currency)),
            "source": _or(sources, terms.source or terms.named_after),
        }
    )
    if money["amount"].has_nulls():
        refuse_any(
            log.places,
            money["amount"].is_null() & log.is_revenue(),
            "has the service's revenue, which is no royalty. Give the percentage of it that is due with --royalty-rate"
            " or the fee with --pool, or either for its source in musiclink.toml.",
        )
        refuse_any(
            log.places,
            money["amount"].is_null(),
            "has no amount. Write 0 if it earned nothing; for a log without money, give the fee with --pool, or as its"
            " source's pool in musiclink.toml.",
        )
    return money.with_columns(received=pl.lit(None, UNITS), received_in=pl.lit(None, LABEL))


def _typed(log: UsageLog, sender: Sender, rules: Rules, pools: Pools | None) -> pl.DataFrame:
    terms, fields = sender.terms, log.fields
    own = _columns(sender.matches(log), _MATCHES).hstack(_columns(log.lines, CARRIED_COLUMNS))
    lines = with_trimmed(own, ["match_status", "match_work_id", "match_method", *CARRIED_COLUMNS])
    lines = lines.hstack([*log.places.select("file", "line"), *fields.select(*RECORDING, "duration")])
    _check_statuses(lines)

    amounts, currencies = log.royalties(terms.royalty_percent())
    stated = pl.DataFrame(
        [
            _by_value(currencies, currency_codes),
            _by_value(fields["right"], lambda cells: pl.select(canonical_right(pl.lit(cells))).to_series()),
            fields["territory"],
            _stated_source(log),
        ]
    )
    money, plays = _valued(log, terms, pools, amounts, stated["currency"]), _plays(log)
    first_days, last_days = _days(log)
    # A report is the same report at any royalty rate.
    printed = (log.amounts() if terms.royalty_rate is not None else amounts).to_physical()
    content = content_digests(stated.with_columns(pools.names(log)) if pools else stated, printed, plays, first_days)
    # Money from an earlier run is not of this run's period.
    is_new = pl.col("suspense_id").is_null()
    first_day, last_day = (pl.when(is_new).then(pl.lit(day, pl.Date)) for day in terms.days())
    lines = lines.with_columns(
        *money,
        has_own_amount=amounts.is_not_null(),
        plays=plays,
        right=_or(stated["right"], terms.default_right()),
        territory=_or(stated["territory"], terms.territory),
        first_day=pl.coalesce(first_days, first_day),
        last_day=pl.coalesce(last_days, last_day),
        is_dated=first_days.is_not_null(),
        terms=pl.lit(terms.of_lines(rules), LABEL),
        file=pl.lit(log.places["file"].first(), LABEL),
        line=pl.col("line").cast(NUMBER),
        content=content,
    )
    return lines.hstack(_other_cells(log).get_columns())


def _check_statuses(lines: pl.DataFrame) -> None:
    status = pl.col("match_status")
    refuse_any(
        lines,
        ~status.is_in([schemas.LINKED, schemas.REVIEW, schemas.UNMATCHED]).fill_null(False),
        'the match_status "{match_status}" is not linked, review or unmatched.',
    )
    refuse_any(
        lines, (status == schemas.LINKED) & pl.col("match_work_id").is_null(), "is linked, but has no match_work_id."
    )


def _days(log: UsageLog) -> tuple[pl.Series, pl.Series]:
    """Each line's first and last. Only a first of the month can stand for more than one day."""
    first_days = log.dates()
    cells = log.fields["date"].filter(first_days.dt.day() == 1).unique()
    return first_days, first_days if cells.str.contains(r"^\d{4}-\d\d-\d\d").all() else log.dates(last_day=True)


def _plays(log: UsageLog) -> pl.Series:
    """Only to show on a statement, so a count that cannot be read stops nothing."""
    cells = log.fields["plays"]
    if (whole := cells.cast(pl.Int64, strict=False)).null_count() != cells.null_count():
        with suppress(InputError):
            return log.plays().cast(pl.Float64)
    return whole.cast(pl.Float64)


def _stated_source(log: UsageLog) -> pl.Series:
    """Among several files, the reader names a line's source after its file, which says nothing of the line."""
    sources = log.fields["source"]
    named_after_file = [name for name in sources.unique().drop_nulls() if log.places["file"][0].endswith(name)]
    return sources.replace(named_after_file, None) if named_after_file else sources


def _columns(frame: pl.DataFrame, names: Sequence[str]) -> pl.DataFrame:
    """A links file may come from elsewhere, with only the columns that matter."""
    return frame.with_columns(NO_TEXT.alias(name) for name in names if name not in frame).select(names)


def _other_cells(log: UsageLog) -> pl.DataFrame:
    """The log's columns that are no field, such as its own line ids, which a held line takes along."""
    used = {column for columns in usage_candidates(log.lines.columns).values() for column in columns}
    others = (name for name in log.lines.columns if name not in used and not name.startswith(("match_", "suspense_")))
    return log.lines.select(pl.col(name).alias(OTHER_CELLS + name) for name in others)


def _by_value(cells: pl.Series, read: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """Reads each of a column's few distinct values once."""
    distinct = cells.unique().drop_nulls()
    values = read(distinct)
    return cells if values.equals(distinct) else cells.replace(distinct, values)


def _or(cells: pl.Series, default: str | None) -> pl.Series:
    return (cells if default is None else cells.fill_null(default)).cast(LABEL)
