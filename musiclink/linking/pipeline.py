"""The flow of a run: normalize, block, match, apply decisions, decide."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from musiclink.catalogue import Catalogue
from musiclink.core.batch_store import BatchStore
from musiclink.core.errors import InputError
from musiclink.core.frames import NO_PAIRS, PAIR, RECORDING, without_pairs
from musiclink.core.progress import Progress, silent
from musiclink.formats import UsageLog
from musiclink.linking.batches import BatchPipeline, ComparedRun
from musiclink.linking.engines import Engine, on_threads
from musiclink.linking.matches import Matches, match_columns
from musiclink.linking.recordings import Texts, distinct_recordings, stakes_of
from musiclink.linking.reversals import reversal_verdicts
from musiclink.linking.stages import Tools
from musiclink.matching.context import Background
from musiclink.matching.decision import PRECISION, decide
from musiclink.matching.identifier_hits import identifier_hits, with_identifier_hits
from musiclink.matching.matchers import Matcher
from musiclink.matching.medleys import medley_verdicts
from musiclink.matching.memory import Memory
from musiclink.matching.merged import as_kept
from musiclink.matching.model import Model
from musiclink.matching.swaps import swap_verdicts
from musiclink.normalize import Normalizer
from musiclink.store.stored_decisions import RunDecisions, StoredDecisions


@dataclass(frozen=True)
class Linker:
    catalogue: Catalogue
    normalizer: Normalizer
    model: Model
    matcher: Matcher
    precision: float = PRECISION
    sender_ids: str | None = None  # whose numbers the log's `sender_work_id` are
    decisions: StoredDecisions | None = None

    def __post_init__(self) -> None:
        if not 0 < self.precision <= 1:
            raise InputError(f"The precision is a share, such as 0.99; {self.precision} is not.")

    @cached_property
    def memory(self) -> Memory:
        return self.decisions.memory if self.decisions else Memory(self.normalizer)

    def match(
        self,
        fields: pl.DataFrame,
        progress: Progress = silent,
        *,
        totals: pl.DataFrame | None = None,
        engine: Engine = on_threads,
        batch_store: BatchStore | None = None,
        keeps_pairs: bool = True,
    ) -> Matches:
        """`fields` has a line for each recording at least. A log's `totals` say what each earns, in which source."""
        recordings = distinct_recordings(fields)
        decided = self.decisions.for_recordings(recordings) if self.decisions else RunDecisions.none(recordings)
        memory = self.memory
        run = Texts.of(recordings, decided.rows, self.catalogue)
        stakes, source_names = stakes_of(run.recordings, totals)
        rejected = run.of_every_reading(decided.rejected_pairs(run.recordings, run.parts))
        hits = identifier_hits(run.recordings, self.catalogue, self.sender_ids, memory)
        hits = without_pairs(as_kept(hits, decided.merges), rejected)

        batches = BatchPipeline(run.texts, self.tools(keeps_pairs), progress, engine, batch_store)
        batches.compare(hits[PAIR].vstack(memory.suggested(run.texts)), decided.merges)
        background = Background(run.sources(stakes), source_names, decided.confirmed(run.recordings), memory)
        context, keys = batches.context(background, self.model)
        judged = batches.judge(context, rejected)

        progress("Deciding", 0, None)
        verdicts = medley_verdicts(swap_verdicts(judged.verdicts, run.swaps), run.parts)
        verdicts = run.recordings.join(verdicts, on="recording", how="left")
        verdicts = with_identifier_hits(verdicts, hits, judged.hit_evidence, self.catalogue).sort("row")
        has_title = np.isin(verdicts["recording"].to_numpy(), keys.songs["recording"].to_numpy())
        verdicts = verdicts.hstack([pl.Series("has_title", has_title)])
        verdicts = decided.with_last_word(decide(decided.with_vetoes(verdicts), stakes, self.precision))
        found = run.recordings[[*RECORDING, "recording"]].hstack(match_columns(verdicts, self.catalogue))
        progress("Deciding", 1, 1)
        return Matches(found, judged.pairs)

    def candidates(
        self, texts: pl.DataFrame, identified: pl.DataFrame = NO_PAIRS, progress: Progress = silent
    ) -> ComparedRun:
        """The first half of `match`, with no pair screened out. `texts` has TEXT, and keeps its order."""
        tools = Tools(self.catalogue, self.normalizer, self.model.rarity)
        return BatchPipeline(texts, tools, progress).compare(identified).whole()

    def for_log(self, log: UsageLog, recordings: Matches) -> pl.DataFrame:
        """MATCH for each line: its recording's match, unless the line reverses a payment."""
        matches = recordings.for_lines(log.fields)
        reversals = reversal_verdicts(log, self.decisions) if self.decisions else None
        if reversals is None:
            return matches
        reversals = match_columns(reversals, self.catalogue).with_columns(reversals["row"])
        return matches.with_row_index("row").update(reversals, on="row", include_nulls=True).drop("row")

    def tools(self, keeps_pairs: bool = False) -> Tools:
        model = self.model
        return Tools(
            self.catalogue, self.normalizer, model.rarity, self.matcher, keeps_pairs, is_format_1=model.is_format_1
        )
