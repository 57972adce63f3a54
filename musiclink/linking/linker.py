"""The flow of a run: normalize, block, match, decide."""

from dataclasses import dataclass
from functools import cached_property

import polars as pl

from musiclink.catalogue import Catalogue
from musiclink.core.batch_store import BatchStore
from musiclink.core.compiled import in_parallel
from musiclink.core.errors import InputError
from musiclink.core.progress import Progress, silent
from musiclink.core.schemas import BY_FEATURES, LINKED, LIST_SEPARATOR, MATCH_COLUMNS, RECORDING_COLUMNS, TEXT_COLUMNS
from musiclink.formats import UsageLog
from musiclink.linking.batches import BatchPipeline
from musiclink.linking.engines import Engine, on_threads
from musiclink.linking.reversals import reversal_verdicts
from musiclink.linking.steps import Steps
from musiclink.matching.candidates import NO_PAIRS, PAIR
from musiclink.matching.decision import PRECISION
from musiclink.matching.identifier_hits import claims_of, with_claims
from musiclink.matching.matchers import MATCHERS, Matcher
from musiclink.matching.medleys import medley_verdicts, with_parts
from musiclink.matching.model import Model
from musiclink.normalize import Normalizer
from musiclink.store.stored_decisions import RunDecisions, StoredDecisions

ROWS_PER_BATCH = 100_000


@dataclass(frozen=True)
class Matches:
    recordings: pl.DataFrame  # the distinct ones: RECORDING_COLUMNS, `recording` (their text's number), MATCH_COLUMNS
    pairs: pl.DataFrame  # if asked for: `recording`, `work` (a row of the catalogue), `log_odds` and the features

    def for_lines(self, fields: pl.DataFrame) -> pl.DataFrame:
        """MATCH_COLUMNS, row for row with the lines that were matched."""
        lines, hashes = fields.select(RECORDING_COLUMNS), self._by_hash["hash"]
        # Narrowed down first, so that a piece of a log costs the same however long the log is.
        wanted = lines.hash_rows().unique().sort()
        first, stop = (hashes.search_sorted(wanted, side) for side in ("left", "right"))
        places = pl.int_ranges(first, stop, eager=True).explode()
        near = self.recordings[self._by_hash["row"].gather(places)]
        found = lines.join(near, on=RECORDING_COLUMNS, how="left", nulls_equal=True, maintain_order="left")
        return found.select(MATCH_COLUMNS)

    @cached_property
    def _by_hash(self) -> pl.DataFrame:
        hashes = self.recordings.select(RECORDING_COLUMNS).hash_rows()
        return hashes.to_frame("hash").with_row_index("row").sort("hash")


@dataclass(frozen=True)
class Linker:
    catalogue: Catalogue
    normalizer: Normalizer
    model: Model
    matcher: str | Matcher = "cascade"
    precision: float = PRECISION
    sender_ids: str | None = None  # whose numbers the log's `sender_work_id` are
    decisions: StoredDecisions | None = None

    def __post_init__(self) -> None:
        if isinstance(self.matcher, str) and self.matcher not in MATCHERS:
            raise InputError(f'"{self.matcher}" is not a matcher. There are: {", ".join(MATCHERS)}.')
        if not 0 < self.precision <= 1:
            raise InputError(f"The precision is a share, such as 0.99; {self.precision} is not.")

    def for_log(self, log: UsageLog, recordings: Matches) -> pl.DataFrame:
        """MATCH_COLUMNS for each line: its recording's match, unless the line reverses a payment."""
        matches = recordings.for_lines(log.fields)
        reversals = reversal_verdicts(log, self.decisions) if self.decisions else None
        if reversals is None:
            return matches
        reversals = self._written_out(reversals).select("row", *MATCH_COLUMNS)
        return matches.with_row_index("row").update(reversals, on="row", include_nulls=True).drop("row")

    def match(
        self,
        fields: pl.DataFrame,
        progress: Progress = silent,
        *,
        engine: Engine = on_threads,
        batch_store: BatchStore | None = None,
        keeps_pairs: bool = True,
    ) -> Matches:
        """`fields` has RECORDING_COLUMNS. Each distinct text is matched once, and sorted first, so no order matters."""
        recordings = fields.select(RECORDING_COLUMNS).unique().sort(RECORDING_COLUMNS).with_row_index("row")
        orders = self.decisions.for_recordings(recordings) if self.decisions else RunDecisions.none(recordings)
        recordings = recordings.with_columns(decision=orders.rows).with_columns(
            recording=pl.struct(*TEXT_COLUMNS, "decision").rle_id().cast(pl.UInt32)
        )
        texts, parts = with_parts(
            recordings.filter(pl.col("recording").is_first_distinct())[TEXT_COLUMNS], self.normalizer
        )
        ruled_out = orders.rejected_pairs(recordings, parts)
        claims = claims_of(recordings, self.catalogue, self.sender_ids).join(ruled_out, on=PAIR, how="anti")

        passes = BatchPipeline(self.steps(keeps_pairs), engine, {} if batch_store is None else batch_store, progress)
        judged = passes.judge(texts, claims, orders.confirmed(recordings), ruled_out)

        progress("Deciding", 0, None)
        verdicts = recordings.join(medley_verdicts(judged.pop("verdicts"), parts), on="recording", how="left")
        verdicts = with_claims(verdicts, claims, judged["claims"], self.catalogue)
        verdicts = verdicts.with_columns(has_title=pl.col("recording").is_in(judged["songs"]["recording"].implode()))
        verdicts = orders.decide(verdicts.sort("row"), self.precision)
        matches = in_parallel(
            lambda start, stop: self._written_out(verdicts[start:stop]), len(verdicts), ROWS_PER_BATCH
        )
        progress("Deciding", 1, 1)
        columns = (*RECORDING_COLUMNS, "recording", *MATCH_COLUMNS)
        return Matches(pl.concat(matches).select(columns).rechunk(), judged.get("pairs", NO_PAIRS))

    def steps(self, keeps_pairs: bool = False) -> Steps:
        matcher = MATCHERS[self.matcher](self.model) if isinstance(self.matcher, str) else self.matcher
        return Steps(self.catalogue, self.normalizer, self.model.rarity, matcher, keeps_pairs)

    def _written_out(self, verdicts: pl.DataFrame) -> pl.DataFrame:
        linked = self._named(verdicts.filter(status=LINKED), "works", ("work_id", "iswc", "title", "writers"))
        offered = self._named(verdicts, "offered", ("work_id",)).rename({"match_work_id": "match_candidates"})
        return (
            verdicts.join(linked, on="row", how="left", maintain_order="left")
            .join(offered, on="row", how="left", maintain_order="left")
            .with_columns(
                match_status="status",
                match_score=pl.col("probability").fill_null(0).round(4),
                match_method=pl.col("method").fill_null(BY_FEATURES),
                match_reason="reason",
            )
        )

    def _named(self, verdicts: pl.DataFrame, works: str, columns: tuple[str, ...]) -> pl.DataFrame:
        """For each `row`, those columns of its works. An empty cell keeps its place, so a medley's lists line up."""
        each = verdicts.select("row", work=works).explode("work").drop_nulls()
        cells = self.catalogue.rows(each["work"]).select(pl.col(columns).fill_null(""), row=each["row"])
        joined = cells.group_by("row").agg(pl.col(columns).str.join(LIST_SEPARATOR).name.prefix("match_"))
        text = pl.exclude("row")
        return joined.with_columns(pl.when(text.str.strip_chars(LIST_SEPARATOR) != "").then(text))
