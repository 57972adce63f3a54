"""The works to link to, with their search index."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from musiclink import identifiers
from musiclink.blocking import Blocker
from musiclink.blocking.bm25 import Bm25
from musiclink.errors import InputError
from musiclink.folders import FolderFormat
from musiclink.formats import ReadOptions, read_catalogue
from musiclink.normalize import Normalizer
from musiclink.stored_works import StoredWorks

INDEX = FolderFormat("index", 1)
IDENTIFIERS_FILE = "identifiers.parquet"
IDENTIFIER_KINDS = ("iswc", "isrc", "sender_work_id")


@dataclass(frozen=True)
class Catalogue:
    """Works are known by their row. Rows are in order of `work_id`, so that the file's own order changes no result."""

    works: pl.DataFrame | StoredWorks
    blocker: Blocker
    normalizer: Normalizer
    notes: Sequence[str] = ()
    folder: Path | None = None

    @classmethod
    def open(cls, source: Any, options: ReadOptions | None = None, normalizer: Normalizer | None = None) -> "Catalogue":
        """From a file, a frame, or a folder that `save` wrote."""
        if isinstance(source, Catalogue):
            return source
        normalizer = normalizer or Normalizer()
        if is_index(source):
            return cls._load(Path(source), normalizer)
        table = read_catalogue(source, options or ReadOptions())
        if table.works.is_empty():
            raise InputError(f"{source if isinstance(source, str | Path) else 'The catalogue'}: holds no works.")
        return cls.of(table.works, normalizer, table.notes)

    @classmethod
    def of(cls, works: pl.DataFrame, normalizer: Normalizer, notes: Sequence[str] = ()) -> "Catalogue":
        """From works that have the canonical columns."""
        works = works.rechunk().sort("work_id")
        return cls(works, Bm25.build(works, normalizer), normalizer, notes)

    def __len__(self) -> int:
        return len(self.works)

    def rows(self, works: pl.Series | np.ndarray | None = None) -> pl.DataFrame:
        """Those works, or all of them."""
        return self.works[np.arange(len(self)) if works is None else np.asarray(works)]

    def identified(self, kind: str, codes: pl.Series) -> pl.DataFrame:
        """`code` and `work`, for the works that have one of these identifiers."""
        if codes.is_empty():
            return pl.DataFrame(schema={"code": pl.String, "work": pl.UInt32})
        if isinstance(self.works, pl.DataFrame):
            known = _identifiers(self.works, kind)
        else:
            known = pl.scan_parquet(Path(self.folder or "") / IDENTIFIERS_FILE, glob=False).filter(kind=kind)
        return known.filter(pl.col("code").is_in(codes.implode())).select("code", "work").collect()

    def save(self, folder: str | Path) -> None:
        assert isinstance(self.blocker, Bm25)
        works = self.works if isinstance(self.works, pl.DataFrame) else self.rows()
        with INDEX.writing(Path(folder), works=len(self), rules=self.normalizer.fingerprint) as draft:
            StoredWorks.save(works, draft)
            self.blocker.save(draft)
            known = (_identifiers(works, kind).with_columns(kind=pl.lit(kind)) for kind in IDENTIFIER_KINDS)
            pl.concat(known).sink_parquet(draft / IDENTIFIERS_FILE)

    @classmethod
    def _load(cls, folder: Path, normalizer: Normalizer) -> "Catalogue":
        manifest = INDEX.open(folder)
        stored = cls(StoredWorks(folder), Bm25.load(folder), normalizer, folder=folder)
        if manifest["rules"] == normalizer.fingerprint:
            return stored
        note = f"{folder} was built with other rules, so its works were indexed again. Run `musiclink index` to save that time."
        return cls.of(stored.rows(), normalizer, [note])


def is_index(source: Any) -> bool:
    return isinstance(source, str | Path) and INDEX.manifest(Path(source)).is_file()


def _identifiers(works: pl.DataFrame, kind: str) -> pl.LazyFrame:
    column, codes = {
        "iswc": ("iswc", identifiers.iswcs),
        "isrc": ("isrcs", identifiers.isrcs),
        "sender_work_id": ("work_id", pl.concat_list),
    }[kind]
    filled = works.lazy().with_row_index("work").drop_nulls(column)
    return filled.select(code=codes(pl.col(column)), work="work").explode("code").drop_nulls()
