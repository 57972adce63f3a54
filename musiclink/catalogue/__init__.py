"""The works to link to, with their search index."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from musiclink.catalogue.blocking import Blocker
from musiclink.catalogue.blocking.bm25 import Bm25
from musiclink.catalogue.index import INDEX, storage
from musiclink.catalogue.index.identifiers import ISRC, ISWC, NO_CODES, IdentifierTables
from musiclink.catalogue.parts import Identifiers, Indexed, Works, in_order_of_id
from musiclink.core.errors import InputError
from musiclink.formats import ReadOptions, WorkTable, read_catalogue
from musiclink.normalize import Normalizer


@dataclass(frozen=True, eq=False)
class Catalogue:
    """Works are known by their row. Rows are in order of `work_id`, so that the file's own order changes no result."""

    works: pl.DataFrame | Works
    blocker: Blocker
    normalizer: Normalizer
    identifiers: Identifiers
    notes: Sequence[str] = ()
    # Of a saved index or one on a cluster: differs whenever the works do.
    version: str | None = None

    @classmethod
    def open(cls, source: Any, options: ReadOptions | None = None, normalizer: Normalizer | None = None) -> Catalogue:
        """From a file, a frame, a folder that `save` wrote, or the address of an index on a cluster."""
        if isinstance(source, Catalogue):
            return source._under(normalizer or source.normalizer, source.normalizer.fingerprint)
        normalizer = normalizer or Normalizer()
        if is_on_cluster(source):
            from musiclink.catalogue.elastic import open_on_cluster

            return cls._indexed(open_on_cluster(source, normalizer), normalizer)
        if is_indexed(source):
            return cls._indexed(storage.load(Path(source), normalizer), normalizer)
        table = source if isinstance(source, WorkTable) else read_catalogue(source, options or ReadOptions())
        return replace(cls.of(table.works, normalizer, table.other_ids), notes=table.notes)

    @classmethod
    def of(cls, works: pl.DataFrame, normalizer: Normalizer, other_ids: pl.DataFrame | None = None) -> Catalogue:
        """From works that have the canonical columns."""
        works = in_order_of_id(works.rechunk())
        return cls(works, Bm25.build(works, normalizer), normalizer, IdentifierTables.of(works, other_ids))

    def __len__(self) -> int:
        return len(self.works)

    def rows(self, works: pl.Series | np.ndarray | None = None) -> pl.DataFrame:
        """Those works, or all of them."""
        if works is None and isinstance(self.works, pl.DataFrame):
            return self.works
        return self.works[np.arange(len(self)) if works is None else np.asarray(works)]

    def identified(self, kind: str, codes: pl.Series) -> pl.DataFrame:
        """`code` and `work`, for the works that have one of these identifiers."""
        if kind not in self.identifiers.kinds:
            issuers = ", ".join(name for name in self.identifiers.kinds if name not in (ISWC, ISRC))
            raise InputError(f'The catalogue has no work numbers of "{kind}". It has those of: {issuers}.')
        if codes.is_empty():
            return NO_CODES
        return self.identifiers.find(kind, codes)

    def pinned(self, address: str) -> str:
        """The address on a cluster of this very index, where `address` may name an alias that moves."""
        return f"{address.rstrip('/').rpartition('/')[0]}/{self.version}"

    def save(self, folder: str | Path) -> None:
        storage.save(self.rows(), self.blocker, self.identifiers, self.normalizer, Path(folder))

    @classmethod
    def _indexed(cls, index: Indexed, normalizer: Normalizer) -> Catalogue:
        opened = cls(index.works, index.blocker, normalizer, index.identifiers, version=index.version)
        return opened._under(normalizer, index.rules)

    def _under(self, normalizer: Normalizer, indexed_with: str) -> Catalogue:
        if indexed_with == normalizer.fingerprint:
            return self
        note = (
            "The index was built with other rules, so its works were indexed afresh. `musiclink index` saves that time."
        )
        return replace(self, blocker=Bm25.build(self.rows(), normalizer), normalizer=normalizer, notes=[note])


def is_on_cluster(source: Any) -> bool:
    return isinstance(source, str) and source.lower().startswith(("http://", "https://"))


def is_indexed(source: Any) -> bool:
    is_saved = isinstance(source, str | Path) and INDEX.manifest(Path(source)).is_file()
    return isinstance(source, Catalogue) or is_on_cluster(source) or is_saved
