"""A negative line follows the line that it takes back: the same works, shares, rate and deductions.

So it costs whoever was paid, and nobody if nobody was. A line that it mirrors to the last unit is cancelled.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import date

import polars as pl

from musiclink.books.exact import exact_parts
from musiclink.books.schemas import LINE, NEW, REVERSAL, event, shaped
from musiclink.core.schemas import BY_PAYMENT, LINKED, RECORDING_COLUMNS
from musiclink.normalize import Normalizer
from musiclink.store.keys import text_keys

# Gives the lines that meet a condition.
Finder = Callable[[pl.Expr], Iterable[pl.DataFrame]]

_CAME = pl.coalesce("received", "amount")
_SAME_USE = ("recording", "came_in", "right", "territory")
_INHERITED = ("link", "split", "currency", "received_in", "first_day", "last_day", "is_dated", "terms")


@dataclass(frozen=True)
class Reversals:
    mirrors: pl.DataFrame  # LINE, split as their origins are, and each `origin`'s id
    followers: pl.DataFrame  # LINE: those that take back some other amount, split in the same way
    others: pl.DataFrame  # as they were given: the books know of no line behind them


def reversals_among(
    negatives: pl.DataFrame, links: pl.DataFrame, earlier: Sequence[Finder], this_run: Finder
) -> Reversals:
    """`earlier` has a finder for each distribution, the latest first. A line of this run can only be mirrored."""
    cells = links.select(RECORDING_COLUMNS)
    pairs = _pairs(negatives, cells.hash_rows(), links, earlier, [this_run], LINE.to_frame())
    left = negatives.join(pairs, on="id", how="anti", maintain_order="left")
    if left.height and earlier:
        # Failing the very same cells, those that a decision would take for the same recording.
        keys = cells.hash_rows()
        alike = _alike(links, left["link"])
        loose = text_keys(cells[alike], Normalizer())
        keys = keys.scatter(alike, loose.hash().zip_with(loose.is_not_null(), keys[alike]))
        pairs = pl.concat(
            [pairs, _pairs(left, keys, links, earlier, [], pairs.filter("is_mirror").select(id="origin"))]
        )
    lines = negatives.join(pairs, on="id", suffix="_then", maintain_order="left")
    came = lines.select(_CAME).to_series()
    lines = lines.with_columns(
        *(pl.col(f"{name}_then").alias(name) for name in _INHERITED),
        amount=exact_parts(came, lines["amount_then"], lines["came"]),
        received=pl.when(pl.col("received_in_then").is_not_null()).then(came),
        event=pl.when(pl.col("event") == NEW).then(event(REVERSAL)).otherwise("event"),
    )
    return Reversals(
        lines.filter("is_mirror").select(*LINE, "origin"),
        shaped(lines.filter(~pl.col("is_mirror")), LINE),
        negatives.join(pairs, on="id", how="anti", maintain_order="left"),
    )


def _alike(links: pl.DataFrame, numbers: pl.Series) -> pl.Series:
    """The links that could be of the same recordings as these. Working out the keys of all would take too long."""
    signs = links.select("work_id", "match_candidates", pl.col("title").str.to_lowercase())
    shared = (pl.col(name).is_in(signs[name].gather(numbers).drop_nulls().implode()) for name in signs.columns)
    return signs.select(pl.any_horizontal(shared)).to_series().arg_true()


def _pairs(
    negatives: pl.DataFrame,
    recordings: pl.Series,
    links: pl.DataFrame,
    earlier: Sequence[Finder],
    others: Sequence[Finder],
    taken: pl.DataFrame,
) -> pl.DataFrame:
    """Each negative line's `id`, its `origin`, what it inherits from that, and whether it `is_mirror`."""

    def keyed(lines: pl.DataFrame) -> pl.DataFrame:
        return lines.with_columns(
            recording=recordings.gather(lines["link"]),
            came=_CAME.abs(),
            came_in=pl.coalesce("received_in", "currency"),
            day=pl.when("is_dated").then("first_day"),
        )

    def found(finders: Sequence[Finder], wanted: pl.DataFrame, where: pl.Expr) -> pl.DataFrame:
        related = recordings.is_in(wanted["recording"].implode()).arg_true()
        where = pl.col("link").is_in(related.implode()) & where
        pieces = (
            keyed(piece).join(wanted, on=_SAME_USE, how="semi", nulls_equal=True).with_columns(age=age)
            for age, finder in enumerate(finders)
            for piece in finder(where)
        )
        lines = pl.concat([keyed(LINE.to_frame()).with_columns(age=0), *pieces])
        return lines.join(taken, on="id", how="anti").sort("age", "id", descending=[False, True])

    negatives = keyed(negatives)
    candidates = found([*earlier, *others], negatives, _CAME.is_in(negatives["came"].implode()))
    pairs = _mirrored(negatives, candidates)
    taken = pl.concat([taken.select("id"), pl.concat(pairs).select(id="origin")])

    # Where the recording was paid on several works, `link` has sent the line to review.
    is_in_doubt = links.select((pl.col("method") == BY_PAYMENT) & (pl.col("status") != LINKED)).to_series()
    left = negatives.filter(~is_in_doubt.gather(negatives["link"]).fill_null(False))
    for finder in earlier:
        if (left := left.join(pl.concat(pairs), on="id", how="anti")).is_empty():
            break
        pairs.append(_latest(left, found([finder], left, pl.col("amount") > 0)))
    return pl.concat(pairs)


def _mirrored(negatives: pl.DataFrame, candidates: pl.DataFrame) -> list[pl.DataFrame]:
    """One to one: first where the log dates both alike, then where the source is the same, then any."""
    pairs = []
    for also in (["source", "day"], ["day"], ["source"], []):
        keys = [*_SAME_USE, "came", *also]
        nth = pl.int_range(pl.len()).over(keys).alias("nth")
        # A line cannot take back a use that came after it.
        in_time = candidates.join(
            negatives.group_by(keys).agg(latest=pl.col("last_day").fill_null(date.max).max()),
            on=keys,
            nulls_equal=True,
            maintain_order="left",
        ).filter(pl.col("first_day").fill_null(date.min) <= pl.col("latest"))
        wanting = negatives.drop_nulls("day") if "day" in also else negatives
        found = wanting.select("id", *keys, nth).join(
            in_time.with_columns(nth).rename({"id": "origin"}), on=[*keys, "nth"], nulls_equal=True
        )
        pairs.append(_paired(found, is_mirror=True))
        negatives = negatives.join(found, on="id", how="anti", maintain_order="left")
        candidates = candidates.join(found, left_on="id", right_on="origin", how="anti", maintain_order="left")
    return pairs


def _latest(negatives: pl.DataFrame, candidates: pl.DataFrame) -> pl.DataFrame:
    """For each, the last use that is not after its own date."""
    use = pl.struct(_SAME_USE).hash().alias("use")
    wanting = negatives.select("id", use, until=pl.col("last_day").fill_null(date.max)).sort("until")
    candidates = candidates.with_columns(use, since=pl.col("first_day").fill_null(date.min)).sort("since", "id")
    found = wanting.join_asof(
        candidates.rename({"id": "origin"}), left_on="until", right_on="since", by="use", check_sortedness=False
    )
    return _paired(found.drop_nulls("origin"), is_mirror=False)


def _paired(found: pl.DataFrame, is_mirror: bool) -> pl.DataFrame:
    return found.select("id", "origin", "came", "amount", *_INHERITED).with_columns(is_mirror=is_mirror)
