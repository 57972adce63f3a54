"""A whole log through the pipeline: on threads or on Spark, and resumed if it was stopped."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import polars as pl

from musiclink.core.batch_store import FolderBatchStore, WorkFolder
from musiclink.core.progress import Progress
from musiclink.formats import UsageLog
from musiclink.formats.long_usage import LongLog
from musiclink.linking.engines import Engine, on_threads
from musiclink.linking.matches import Matches
from musiclink.linking.pipeline import Linker
from musiclink.linking.settings import Settings, identity, open_linker


@dataclass(frozen=True)
class Run:
    log: LongLog
    linker: Linker
    matches: Matches
    notes: list[str]

    def pieces(self) -> Iterator[tuple[UsageLog, pl.DataFrame]]:
        """Each piece of the log, and MATCH_COLUMNS for its lines."""
        return ((piece, self.linker.for_log(piece, self.matches)) for piece in self.log)


def match_with(linker: Linker, log: LongLog, *, keeps_pairs: bool = False) -> Run:
    """For a linker that is already open, and a log that fits in memory."""
    return Run(log, linker, linker.match(log.totals, totals=log.totals, keeps_pairs=keeps_pairs), log.notes)


def match_log(
    log: LongLog, catalogue: Any, settings: Settings, folder: WorkFolder, progress: Progress, session: Any = None
) -> Run:
    """`session` is a Spark session to match on."""
    linker = open_linker(catalogue, settings, progress, next(iter(log)))
    batch_store = FolderBatchStore(folder.matched / identity(linker, settings) if folder.matched else folder.scratch)
    with ExitStack() as stack:
        engine: Engine = on_threads
        if session or settings.spark:
            from musiclink.linking.spark import spark_engine

            engine = stack.enter_context(spark_engine(linker, catalogue, settings, folder.scratch, session))
        matches = linker.match(
            log.totals, progress, totals=log.totals, engine=engine, batch_store=batch_store, keeps_pairs=False
        )
    resumed = [f"Resumed: {batch_store.found} step(s) of matching were kept from a run that did not finish."]
    return Run(log, linker, matches, [*log.notes, *linker.catalogue.notes, *(resumed if batch_store.found else [])])
