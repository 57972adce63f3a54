"""The flow of a run: normalize, block, match, decide."""

from dataclasses import dataclass

import polars as pl

from musiclink.catalogue import Catalogue
from musiclink.errors import InputError
from musiclink.formats import UsageLog
from musiclink.matching.claims import claims_of, with_claims
from musiclink.matching.decision import PRECISION
from musiclink.matching.matchers import MATCHERS, Matcher
from musiclink.matching.medleys import medley_verdicts, with_parts
from musiclink.matching.model import Model
from musiclink.matching.survey import survey
from musiclink.matching.verdicts import text_verdicts
from musiclink.normalize import Normalizer
from musiclink.progress import Progress, silent
from musiclink.records import BY_FEATURES, LINKED, LIST_SEPARATOR, MATCH_COLUMNS, RECORDING_COLUMNS, TEXT_COLUMNS
from musiclink.review.precedents import Orders, Precedents
from musiclink.review.reversals import reversal_verdicts


@dataclass(frozen=True)
class Matches:
    recordings: pl.DataFrame  # the distinct ones: RECORDING_COLUMNS, `recording` (their text's number), MATCH_COLUMNS
    pairs: pl.DataFrame  # `recording`, `work` (a row of the catalogue), `log_odds` and the features

    def for_lines(self, fields: pl.DataFrame) -> pl.DataFrame:
        """MATCH_COLUMNS, row for row with the lines that were matched."""
        keys = list(RECORDING_COLUMNS)
        found = fields.select(keys).join(self.recordings, on=keys, how="left", nulls_equal=True, maintain_order="left")
        return found.select(MATCH_COLUMNS)


@dataclass(frozen=True)
class Linker:
    catalogue: Catalogue
    normalizer: Normalizer
    model: Model
    matcher: str | Matcher = "cascade"
    precision: float = PRECISION
    sender_ids: str | None = None  # whose numbers the log's `sender_work_id` are
    precedents: Precedents | None = None

    def __post_init__(self) -> None:
        if isinstance(self.matcher, str) and self.matcher not in MATCHERS:
            raise InputError(f'"{self.matcher}" is not a matcher. There are: {", ".join(MATCHERS)}.')
        if not 0 < self.precision <= 1:
            raise InputError(f"The precision is a share, such as 0.99; {self.precision} is not.")

    def match_lines(self, log: UsageLog, progress: Progress = silent) -> pl.DataFrame:
        """MATCH_COLUMNS for each line: its recording's match, unless the line reverses a payment."""
        matches = self.match(log.fields, progress).for_lines(log.fields)
        reversals = reversal_verdicts(log, self.precedents) if self.precedents else None
        if reversals is None:
            return matches
        reversals = self._written_out(reversals).select("row", *MATCH_COLUMNS)
        return matches.with_row_index("row").update(reversals, on="row", include_nulls=True).drop("row")

    def match(self, fields: pl.DataFrame, progress: Progress = silent) -> Matches:
        """`fields` has RECORDING_COLUMNS. Each distinct text is matched once, and sorted first, so no order matters."""
        catalogue = self.catalogue
        matcher = MATCHERS[self.matcher](self.model) if isinstance(self.matcher, str) else self.matcher
        recordings = fields.select(RECORDING_COLUMNS).unique().sort(RECORDING_COLUMNS).with_row_index("row")
        orders = self.precedents.orders(recordings) if self.precedents else Orders.none(recordings)
        recordings = recordings.with_columns(ruling=orders.rulings).with_columns(
            recording=pl.struct(*TEXT_COLUMNS, "ruling").rle_id().cast(pl.UInt32)
        )
        texts, parts = with_parts(
            recordings.filter(pl.col("recording").is_first_distinct())[TEXT_COLUMNS], self.normalizer
        )
        claims = orders.allowed(claims_of(recordings, catalogue, self.sender_ids), recordings, parts)

        found = survey(
            texts,
            catalogue,
            self.normalizer,
            self.model.rarity,
            screen=matcher.screen,
            identified=claims,
            confirmed=orders.confirmed(recordings),
            progress=progress,
        )
        # Judged first, so that a candidate looks no surer for having lost a rival.
        pairs = orders.allowed(matcher.judge(found, progress), recordings, parts)

        verdicts = medley_verdicts(text_verdicts(pairs, found), parts)
        verdicts = recordings.join(verdicts, on="recording", how="left")
        verdicts = with_claims(verdicts, claims, pairs, catalogue)
        verdicts = verdicts.with_columns(has_title=pl.col("recording").is_in(found.songs["recording"].implode()))
        matches = self._written_out(orders.decide(verdicts.sort("row"), self.precision))
        return Matches(matches.select(*RECORDING_COLUMNS, "recording", *MATCH_COLUMNS), pairs)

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
