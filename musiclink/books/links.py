"""Every recording that the books have met, with its link. Lines know theirs by its number."""

from collections.abc import Callable

import polars as pl

from musiclink.books.allocation import NO_WORK
from musiclink.books.buckets import EXCLUDED, IN_REVIEW, ON_HOLD, UNMATCHED
from musiclink.books.fingerprints import text_digests
from musiclink.books.schemas import GIVEN_LINK, LABEL, LINK, STANDING, shaped
from musiclink.books.standing import reopened, standing_of, work_ids
from musiclink.books.works import Works
from musiclink.core import schemas
from musiclink.core.frames import RECORDING
from musiclink.core.schemas import BY_PAYMENT, BY_PERSON, LINKED, LIST_SEPARATOR, RECORDING_COLUMNS
from musiclink.core.sums import detached
from musiclink.store.decisions import now
from musiclink.store.stored_decisions import StoredDecisions

# From rows of `link` and RECORDING to a GIVEN_LINK for each distinct recording.
LinkAgain = Callable[[pl.DataFrame], pl.DataFrame]

_IDENTITY = [name for name in GIVEN_LINK if name not in ("match_score", "match_reason")]
is_excluded = (pl.col("status") == schemas.UNMATCHED) & pl.col("method").eq_missing(BY_PERSON)
# Whose money it is. A change from review to unmatched moves none.
_OWNER = pl.when(is_excluded).then(pl.lit("")).otherwise(work_ids(pl.col("work_id")).list.join(LIST_SEPARATOR))


class Links:
    def __init__(self, stored: pl.DataFrame, works: Works, decisions: StoredDecisions | None, revision: int) -> None:
        """`revision` is the store's when the last distribution was drafted."""
        self._works, self._decisions = works, decisions
        self._table = self._judged(stored)
        is_for_good = self._table.select(_OWNER.is_not_null()).to_series()
        # That a paid work has since left the catalogue does not make its payment wrong.
        was_unlinked = self._targets_of(stored)["unlinked"].eq_missing(ON_HOLD)
        self._corrected = _owners_differ(stored, self._table) & (is_for_good | ~was_unlinked)
        self._reopened = reopened(stored, decisions, revision)
        self._seen = [pl.Series(dtype=pl.UInt32)]
        self._index()

    def number(self, given: pl.DataFrame) -> pl.Series:
        """The link of each line that has GIVEN_LINK, as text."""
        hashes = given.select(_IDENTITY).hash_rows().to_frame("hash")
        numbers = self._numbers_of(hashes)
        if numbers.has_nulls():
            firsts = hashes.with_row_index().filter(numbers.is_null()).unique("hash", maintain_order=True, keep="first")
            new = detached(given.select(*GIVEN_LINK)[firsts["index"]])
            new = new.with_columns(
                pl.col("match_score").cast(pl.Float64, strict=False),
                digest=text_digests(new.select(RECORDING_COLUMNS)),
                paid_at=pl.lit(None, pl.String),
                last_decision=pl.lit(None, pl.Int64),
            )
            self._table = pl.concat([self._table, self._judged(new)])
            self._index(firsts.select("hash"))
            numbers = self._numbers_of(hashes)
        self._seen.append(numbers.unique())
        return numbers

    def targets(self, numbers: pl.Series) -> pl.DataFrame:
        """For each: its `works`, or else the bucket for which it is `unlinked`; `by_person`; and its `digest`."""
        return self._targets[numbers]

    def corrected(self) -> pl.Series:
        """The earlier links whose money a person has moved since the last distribution."""
        return self._corrected.arg_true()

    def retry(self, held: pl.Series, link_again: LinkAgain, *, any_held: bool, as_they_were_linked: bool) -> None:
        """Links again what people have ruled out and, with `any_held`, what is `held` for want of a work.

        Unless that is done `as_they_were_linked`, a held line's new verdict counts only if other works are on offer.
        """
        seen, earlier = pl.concat(self._seen).unique(), len(self._corrected)
        links = self._table.with_row_index("link")
        is_waiting = pl.col("link").is_in(held.implode()) & (pl.col("unlinked") != EXCLUDED) & any_held
        wanted = (
            links.head(earlier)
            .with_columns(is_forced=pl.col("is_void") | (self._reopened & pl.col("method").ne_missing(BY_PERSON)))
            .filter(pl.col("is_forced") | is_waiting, pl.col("match_method").ne_missing(BY_PAYMENT))
            .filter(~pl.col("link").is_in(seen.implode()))
        )
        if wanted.is_empty():
            return
        today = links[seen if as_they_were_linked else []].filter(pl.col("match_method").ne_missing(BY_PAYMENT))
        found = self._verdicts(wanted.select("link", *RECORDING), shaped(today, GIVEN_LINK), link_again)
        is_gone = pl.col("unlinked").eq_missing(ON_HOLD)
        # The model's own link is kept under a rejection, so that undoing the rejection restores it.
        is_kept = (pl.col("match_status") == LINKED) & pl.col("match_method").ne_missing(BY_PERSON) & ~is_gone
        has_news = pl.col("match_candidates").ne_missing(found["match_candidates"]) | is_gone | pl.col("is_forced")
        counts = wanted.select((has_news | as_they_were_linked) & (~is_kept | (found["match_status"] == LINKED)))
        wanted, found = wanted.filter(counts.to_series()), found.filter(counts.to_series())
        renewed = self._judged(wanted.with_columns(found))
        is_moved = wanted["is_forced"] & _owners_differ(wanted, renewed)
        self._corrected = self._corrected.scatter(wanted["link"].filter(is_moved), True)
        self._table = links.update(renewed.with_columns(wanted["link"]), on="link", include_nulls=True).drop("link")
        self._index()

    def rows(self) -> pl.DataFrame:
        self._table = self._table.rechunk()
        return self._table

    def table(self, last_decision: int) -> pl.DataFrame:
        is_seen = pl.int_range(pl.len()).is_in(pl.concat(self._seen).implode())
        return shaped(self._table, LINK).with_columns(
            paid_at=pl.when(is_seen).then(pl.lit(now())).otherwise("paid_at"),
            last_decision=pl.when(is_seen).then(last_decision).otherwise("last_decision"),
        )

    @staticmethod
    def _verdicts(recordings: pl.DataFrame, today: pl.DataFrame, link_again: LinkAgain) -> pl.DataFrame:
        """A recording that is also in today's logs has been linked already."""
        cells = RECORDING.names()
        today = today.unique(cells, keep="first", maintain_order=True)
        others = recordings.join(today, on=cells, how="anti", nulls_equal=True)
        known = pl.concat([today, shaped(link_again(others), GIVEN_LINK)]) if others.height else today
        return recordings.join(known, on=cells, how="left", nulls_equal=True, maintain_order="left").drop("link")

    def _judged(self, links: pl.DataFrame) -> pl.DataFrame:
        standing = standing_of(links, self._decisions, self._works.rows)
        links = shaped(links.with_columns(standing.select(*STANDING)), LINK).with_columns(standing["is_void"])
        return links.hstack(self._targets_of(links))

    def _targets_of(self, links: pl.DataFrame) -> pl.DataFrame:
        links = links.select(*STANDING, is_gone=self._works.are_gone(links))
        works = links.select(works=pl.when(~pl.col("is_gone")).then("work_id")).to_series()
        if len(medleys := links["work_id"].str.contains(LIST_SEPARATOR, literal=True).arg_true()):
            # A links file joins a medley's titles and writers, so only whether each id is there can be told.
            there = pl.when(pl.element().is_in(self._works.rows["work_id"].implode())).then(pl.element())
            parts = work_ids(pl.col("work_id")).list.eval(there.fill_null(NO_WORK)).list.join(LIST_SEPARATOR)
            works = works.scatter(medleys, links[medleys].select(parts).to_series())
        unlinked = (
            pl.when(works.is_not_null())
            .then(None)
            .when(status=LINKED)
            .then(pl.lit(ON_HOLD))
            .when(status=schemas.REVIEW)
            .then(pl.lit(IN_REVIEW))
            .otherwise(pl.when(is_excluded).then(pl.lit(EXCLUDED)).otherwise(pl.lit(UNMATCHED)))
        )
        is_final = (pl.col("status") == LINKED) & works.is_not_null() | is_excluded
        return links.select(
            works=works.cast(LABEL),
            unlinked=unlinked.cast(LABEL),
            by_person=pl.col("method").eq_missing(BY_PERSON) & is_final,
        )

    def _index(self, added: pl.DataFrame | None = None) -> None:
        if added is None:
            hashes = self._table.select(_IDENTITY).hash_rows().to_frame("hash").with_row_index("link")
            self._by_hash = hashes.unique("hash", keep="first")
        else:
            self._by_hash = pl.concat([self._by_hash, added.with_row_index("link", self._table.height - added.height)])
        self._targets = self._table.select("works", "unlinked", "by_person", "digest").rechunk()

    def _numbers_of(self, hashes: pl.DataFrame) -> pl.Series:
        return hashes.join(self._by_hash, on="hash", how="left", maintain_order="left")["link"]


def _owners_differ(then: pl.DataFrame, today: pl.DataFrame) -> pl.Series:
    return then.select(_OWNER).to_series().ne_missing(today.select(_OWNER).to_series())
