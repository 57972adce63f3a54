"""Saves a catalogue as a folder, and opens it again with its changes in their places."""

import io
from pathlib import Path

import numpy as np
import polars as pl

from musiclink.catalogue.blocking import Blocker
from musiclink.catalogue.blocking.bm25 import Bm25
from musiclink.catalogue.blocking.changed import ChangedBm25
from musiclink.catalogue.index import CHANGED_NUMBERS_FILE, CHANGES_FILE, IDENTIFIERS_FILE, INDEX
from musiclink.catalogue.index.identifiers import IdentifierTables
from musiclink.catalogue.index.works import ChangedWorks, StoredWorks
from musiclink.catalogue.parts import Identifiers, Indexed
from musiclink.core.batch_store import fingerprint
from musiclink.core.files import write_parquet
from musiclink.core.schemas import WORK_COLUMNS
from musiclink.normalize import Normalizer


def save(works: pl.DataFrame, blocker: Blocker, identifiers: Identifiers, normalizer: Normalizer, folder: Path) -> None:
    facts = {"works": len(works), "rules": normalizer.fingerprint, "identifiers": identifiers.kinds}
    with INDEX.writing(folder, version=fingerprint(works), **facts) as draft:
        StoredWorks.save(works, draft)
        (blocker if isinstance(blocker, Bm25) else Bm25.build(works, normalizer)).save(draft)
        tables = (identifiers.table(kind).with_columns(kind=pl.lit(kind)) for kind in identifiers.kinds)
        write_parquet(pl.concat(tables), draft / IDENTIFIERS_FILE, "lz4")


def load(folder: Path, normalizer: Normalizer) -> Indexed:
    manifest = INDEX.open(folder)
    # Mapped now and read later, so that it is still this index's file should another have taken the folder's place.
    codes = np.memmap(folder / IDENTIFIERS_FILE, np.uint8, "r")
    identifiers = IdentifierTables(
        manifest["identifiers"],
        lambda kind: pl.scan_parquet(io.BytesIO(codes.data)).filter(kind=kind).drop("kind").collect().sort("work"),
    )
    works, blocker = StoredWorks(folder), Bm25.load(folder)
    if CHANGES_FILE not in manifest["files"]:
        return Indexed(works, blocker, identifiers, manifest["version"], manifest["rules"])

    changes, numbers = (pl.read_parquet(folder / name, glob=False) for name in (CHANGES_FILE, CHANGED_NUMBERS_FILE))
    added = changes.filter(~pl.col("withdrawn"))
    gone = changes.filter("replaces")["place"].to_numpy()
    changed = ChangedWorks(works, gone, added.select(WORK_COLUMNS), added["place"].to_numpy())
    searched = ChangedBm25(
        blocker,
        changed.first_rows,
        Bm25.build(changed.added, normalizer),
        changed.added_rows,
        gone=Bm25.build(works[gone], normalizer),
    )
    identifiers = _changed_identifiers(identifiers, IdentifierTables.of(changed.added, numbers), changed)
    return Indexed(changed, searched, identifiers, manifest["version"], manifest["rules"])


def _changed_identifiers(first: IdentifierTables, added: IdentifierTables, works: ChangedWorks) -> IdentifierTables:
    def table(kind: str) -> pl.DataFrame:
        parts = (
            codes.with_columns(work=rows[codes["work"].to_numpy()])
            for codes, rows in ((first.table(kind), works.first_rows), (added.table(kind), works.added_rows))
        )
        return pl.concat(parts).filter(pl.col("work") >= 0).cast({"work": pl.UInt32}).sort("work")

    return IdentifierTables(list(dict.fromkeys([*first.kinds, *added.kinds])), table)
