"""Takes a run's texts through the stages, a batch at a time. What the whole run teaches is worked out between them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from musiclink.core.batch_store import BatchStore, Tables, fingerprint
from musiclink.core.frames import NO_PAIRS, PAIR, ROW
from musiclink.core.progress import Progress, silent
from musiclink.linking import stages
from musiclink.linking.engines import Engine, Load, on_threads
from musiclink.linking.stages import Compared, Judged, Stage, Tools
from musiclink.matching.candidates import CandidatePairs, RecordingKeys
from musiclink.matching.context import Background, outline, run_context, with_context
from musiclink.matching.matchers import is_alive
from musiclink.matching.memory import Memory
from musiclink.matching.merged import NO_MERGES
from musiclink.matching.model import Model
from musiclink.matching.trees import Trees

RECORDINGS_PER_BATCH = 12_000


@dataclass(frozen=True)
class ComparedRun(CandidatePairs):
    """All of a run's pairs at once, as training needs them."""

    keys: RecordingKeys
    background: Background

    def screened(self, screen: Trees) -> ComparedRun:
        return replace(self, pairs=self.pairs.with_columns(screen=screen.log_odds(self.pairs)))

    def alive_in_context(self, model: Model) -> pl.DataFrame:
        """The pairs that their `screen` score lets through, as `judge` would see them."""
        alive = self.pairs.filter(is_alive)
        return with_context(alive, run_context(outline(alive), self.keys, self.background, self.catalogue, model))


class BatchPipeline:
    """Call `compare`; then either `context` and `judge`, or `whole`."""

    def __init__(
        self,
        texts: pl.DataFrame,
        tools: Tools,
        progress: Progress = silent,
        engine: Engine = on_threads,
        batch_store: BatchStore | None = None,
    ) -> None:
        self.texts, self.tools, self.progress, self.engine = texts, tools, progress, engine
        self.batch_store = {} if batch_store is None else batch_store
        self.size = RECORDINGS_PER_BATCH
        self.starts = range(0, max(len(texts), 1), self.size)

    def compare(self, identified: pl.DataFrame = NO_PAIRS, merges: pl.DataFrame = NO_MERGES) -> BatchPipeline:
        """The `identified` pairs are compared whether blocking finds them or not."""
        identified = _in_order(identified)
        # Named by what they were made from, so that a run on other input finds nothing to resume from.
        self._compared = f"compared-{self.size}-{fingerprint(self.texts, identified, merges)}"
        given = self._loader(identified=identified)
        self._run(
            stages.compare, "Comparing candidates", self._compared, lambda start: {**given(start), "merges": merges}
        )
        return self

    def context(self, background: Background, model: Model) -> tuple[pl.DataFrame, RecordingKeys]:
        reads_context = self.tools.matcher is not None and self.tools.matcher.reads_context
        self.progress("Learning from the whole log", 0, None)
        outlined, keys = self._all_compared(
            lambda pairs: outline(pairs.filter(is_alive)) if reads_context else NO_PAIRS
        )
        context = run_context(outlined, keys, background, self.tools.catalogue, model) if reads_context else NO_PAIRS
        self.progress("Learning from the whole log", 1, 1)
        return context, keys

    def judge(self, context: pl.DataFrame, rejected: pl.DataFrame) -> Judged:
        rejected = _in_order(rejected)
        name = f"judged-{self._compared}-{fingerprint(context, rejected)}"
        given = self._loader(context=context, rejected=rejected)
        self._run(
            stages.judge, "Weighing the evidence", name, lambda start: {**given(start), "pairs": self._pairs(start)}
        )
        return Judged(**self._joined(self.batch_store[f"{name}-{start}"] for start in self.starts))

    def whole(self) -> ComparedRun:
        background = Background.of_one_source(len(self.texts), Memory(self.tools.normalizer))
        return ComparedRun(self.texts, self.tools.catalogue, *self._all_compared(lambda pairs: pairs), background)

    def _run(self, stage: Stage, label: str, name: str, load: Load) -> None:
        waiting = [start for start in self.starts if f"{name}-{start}" not in self.batch_store]
        done = [start for start in self.starts if start not in waiting]

        def keep(start: int, tables: Tables) -> None:
            self.batch_store[f"{name}-{start}"] = tables
            done.append(start)
            self.progress(label, len(done), len(self.starts))

        self.progress(label, len(done), len(self.starts))
        # A lone batch can show how far it has got itself.
        tools = replace(self.tools, progress=self.progress) if len(self.starts) == 1 else self.tools
        self.engine(stage, tools, waiting, load, keep)

    def _loader(self, **tables: pl.DataFrame) -> Load:
        """Gives a batch's texts, and its rows of these tables, which are in order of `recording`."""

        def rows_of(table: pl.DataFrame, start: int) -> pl.DataFrame:
            first, stop = table["recording"].to_numpy().searchsorted(np.array([start, start + self.size], np.uint32))
            return _shifted(table[first:stop], -start)

        return lambda start: {
            "texts": self.texts.slice(start, self.size),
            **{name: rows_of(table, start) for name, table in tables.items()},
        }

    def _pairs(self, start: int) -> pl.DataFrame:
        return Compared(**self.batch_store[f"{self._compared}-{start}"]).pairs

    def _all_compared(self, kept_of: Callable[[pl.DataFrame], pl.DataFrame]) -> tuple[pl.DataFrame, RecordingKeys]:
        batches = (Compared(**self.batch_store[f"{self._compared}-{start}"]) for start in self.starts)
        whole = Compared(**self._joined(batch._replace(pairs=kept_of(batch.pairs))._asdict() for batch in batches))
        return whole.pairs, RecordingKeys(whole.songs, whole.acts, whole.writers)

    def _joined(self, batches: Iterable[Tables]) -> dict[str, pl.DataFrame]:
        numbered = [
            {name: _shifted(table, start) for name, table in batch.items()}
            for start, batch in zip(self.starts, batches, strict=True)
        ]
        return {name: pl.concat((batch[name] for batch in numbered), rechunk=True) for name in numbered[0]}


def _in_order(pairs: pl.DataFrame) -> pl.DataFrame:
    return pairs[PAIR].unique().sort(PAIR) if len(pairs) else NO_PAIRS


def _shifted(table: pl.DataFrame, by: int) -> pl.DataFrame:
    return table.with_columns((pl.col("recording").cast(pl.Int64) + by).cast(ROW)) if by else table
