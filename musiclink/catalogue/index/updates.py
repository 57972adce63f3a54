"""Records added, changed and withdrawn works beside a saved index. They are indexed whenever it is opened."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from musiclink.catalogue.index import CHANGED_NUMBERS_FILE, CHANGES_FILE, IDENTIFIERS_FILE, INDEX
from musiclink.catalogue.index.identifiers import OWN_IDS
from musiclink.core.batch_store import fingerprint
from musiclink.core.errors import InputError
from musiclink.core.files import write_parquet
from musiclink.core.schemas import WORK_COLUMNS
from musiclink.formats import ReadOptions, read_catalogue, read_table
from musiclink.formats.columns import is_named
from musiclink.formats.options import DEFAULTS

NO_WORKS = pl.DataFrame(schema=dict.fromkeys(WORK_COLUMNS, pl.String))
NO_NUMBERS = pl.DataFrame(schema=dict.fromkeys(("work_id", "issuer", "other_id"), pl.String))
# Past this share of changes, opening an index takes longer than is worth it.
MANY_CHANGES = 0.1


@dataclass(frozen=True)
class Update:
    added: int
    changed: int
    withdrawn: int
    works: int  # in the index now
    notes: list[str]


def update_index(
    folder: str | Path, works: Any = None, withdrawn: Iterable[str] = (), options: ReadOptions = DEFAULTS
) -> Update:
    """`works`, a catalogue, are added, or each replace the whole work of their id. `withdrawn` are work ids."""
    folder, read = Path(folder), (IDENTIFIERS_FILE, CHANGES_FILE, CHANGED_NUMBERS_FILE)
    manifest = INDEX.open(folder, checking=read)
    table = None if works is None else read_catalogue(works, options)
    given = NO_WORKS if table is None else table.works.select(WORK_COLUMNS)
    leaving = pl.DataFrame({"work_id": list(withdrawn)}, {"work_id": pl.String}).unique()
    if len(both := given.join(leaving, on="work_id")):
        raise InputError(f'The work "{both["work_id"].min()!s}" is both given and withdrawn.')

    first_ids = pl.scan_parquet(folder / IDENTIFIERS_FILE, glob=False).filter(kind=OWN_IDS).select("code").collect()
    new = pl.concat([given.with_columns(withdrawn=False), leaving.with_columns(withdrawn=True)], how="diagonal")
    new = _placed(new, first_ids.to_series().rechunk())
    earlier, numbers = new.clear(), NO_NUMBERS
    if CHANGES_FILE in manifest["files"]:
        earlier, numbers = (pl.read_parquet(folder / name, glob=False) for name in read[1:])
    # Were a mistyped id passed over, its work would go on being paid.
    if len(unknown := new.filter("withdrawn", ~pl.col("replaces")).join(earlier, on="work_id", how="anti")):
        raise InputError(f'{folder}: has no work "{unknown["work_id"].min()!s}" to withdraw. Nothing was changed.')
    before = new.join(earlier.select("work_id", was_withdrawn="withdrawn"), on="work_id", how="left")
    before = before.select("withdrawn", was_there=pl.coalesce(~pl.col("was_withdrawn"), "replaces"))
    added, changed, gone = (
        len(before.filter(withdrawn=withdrawn, was_there=was_there))
        for withdrawn, was_there in ((False, False), (False, True), (True, True))
    )
    count = manifest["works"] + added - gone
    if count == 0:
        raise InputError(f"{folder}: no work would be left. Nothing was changed.")

    changes = pl.concat([earlier.join(new, on="work_id", how="anti"), new]).sort("work_id")
    numbers = numbers.join(new, on="work_id", how="anti")
    numbers = pl.concat([numbers, NO_NUMBERS if table is None else table.other_ids.select(NO_NUMBERS.columns)])
    version = fingerprint(pl.DataFrame([[manifest["version"]]]), changes)
    with INDEX.amending(folder, manifest, works=count, version=version) as draft:
        write_parquet(changes, draft / CHANGES_FILE)
        write_parquet(numbers, draft / CHANGED_NUMBERS_FILE)
    notes = [] if table is None else list(table.notes)
    if len(changes) > max(MANY_CHANGES * len(first_ids), 10_000):
        notes.append(f"Many works have changed. `musiclink index {folder} -o {folder}` makes it quicker to open.")
    return Update(added, changed, gone, count, notes)


def read_work_ids(source: Any) -> list[str]:
    table = read_table(source)
    named = [name for name in table.columns if is_named(name, "own_work_id")]
    if len(named) != 1:
        raise InputError(f"{source}: needs one column named work_id.")
    return [cell for cell in table[named[0]].str.strip_chars() if cell]


def _placed(changes: pl.DataFrame, first_ids: pl.Series) -> pl.DataFrame:
    """Adds the `place` of each id among the first works', and whether it `replaces` the work there."""
    places = first_ids.search_sorted(changes["work_id"], "left")
    return changes.with_columns(
        place=places, replaces=first_ids.gather(places.clip(0, len(first_ids) - 1)) == changes["work_id"]
    )
