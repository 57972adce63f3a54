"""A linker that is opened once, for programs that link again and again."""

import threading
import time
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from musiclink.api import as_given, settings_of
from musiclink.catalogue import Catalogue, is_on_cluster
from musiclink.catalogue.index import INDEX
from musiclink.core.progress import Progress, silent
from musiclink.formats.long_usage import LongLog
from musiclink.linking.explanation import explain
from musiclink.linking.pipeline import Linker
from musiclink.linking.run import match_with
from musiclink.linking.settings import open_linker, with_new_decisions
from musiclink.normalize import Normalizer
from musiclink.normalize.rules import load_rules
from musiclink.review.search import Found, WorkSearch
from musiclink.store.works import WorkFinder

SECONDS_BETWEEN_CLUSTER_CHECKS = 5


class LiveLinker:
    """Holds the catalogue and the model open. Each call sees the store's latest decisions and the index's updates.

    `catalogue` and `settings` are those of `link`. Several threads may share one. Methods raise `InputError`.
    """

    _linker: Linker

    def __init__(self, catalogue: Any, *, progress: Progress = silent, **settings: Any) -> None:
        self.settings, self._source, self._lock = settings_of(**settings), catalogue, threading.Lock()
        self._next_cluster_check = 0.0
        self.changes = 0  # rises whenever the same lines could get another answer
        self._open(self._index_version(), progress)

    def link(self, usage: Any) -> Any:
        """As `musiclink.link`. A list of dicts comes back as a list of dicts."""
        if isinstance(usage, list) and not usage:
            return []
        return as_given(usage, match_with(self.current(), LongLog(usage, self.settings.usage_options)))

    def lookup(self, title: str | None, **cells: str | None) -> dict[str, Any]:
        """What `musiclink lookup --json` prints. `cells` may be `artist`, `writers`, `isrc` and `iswc`."""
        return explain({"title": title, **cells}, self.current()).as_json()

    def works(self, work_ids: Iterable[str]) -> list[dict[str, str | None]]:
        """Those that the catalogue has, in the order given."""
        linker = self.current()
        rows = WorkFinder(linker.catalogue, linker.normalizer).rows_of(work_ids)
        return linker.catalogue.rows(pl.Series(rows.values(), dtype=pl.UInt32)).to_dicts()

    def search(self, text: str, start: int = 0, count: int = 20) -> Found:
        """By words of a title or a name, a work id, an ISWC or an ISRC."""
        self.current()
        return self.work_search.find(text, start, count)

    def current(self) -> Linker:
        with self._lock:
            if (version := self._index_version()) not in (None, self._version):
                self._open(version)
            if (linker := with_new_decisions(self._linker, self.settings)) is not self._linker:
                self._linker, self.changes = linker, self.changes + 1
            return self._linker

    def use_store(self, path: Path) -> None:
        """For a store that did not exist when this was opened."""
        self.settings = replace(self.settings, decisions=path)

    def _open(self, version: object, progress: Progress = silent) -> None:
        self._linker = open_linker(self._source, self.settings, progress)
        self._version: object = version
        self.changes += 1
        self.work_search = WorkSearch(self._linker.catalogue, is_on_cluster=is_on_cluster(self._source))

    def _index_version(self) -> object:
        """None where there is nothing new to tell. A file is read once: it could be caught half written."""
        source = self._source
        if is_on_cluster(source):
            if time.monotonic() < self._next_cluster_check:
                return None
            self._next_cluster_check = time.monotonic() + SECONDS_BETWEEN_CLUSTER_CHECKS
            return Catalogue.open(source, normalizer=Normalizer(load_rules(self.settings.rules))).version
        try:
            return INDEX.manifest(Path(source)).read_bytes() if isinstance(source, str | Path) else None
        except OSError:
            # Not an index, or one that is this moment being swapped for its update.
            return None
