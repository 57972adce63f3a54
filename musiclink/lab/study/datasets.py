"""Reads a data set's folder: two tables, one table with duplicates, or two tables with labelled pairs."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl

from musiclink.core.digests import digest_of
from musiclink.core.errors import InputError
from musiclink.formats.options import DEFAULTS
from musiclink.formats.table import Table, Vocabulary, first_true, place, trimmed
from musiclink.formats.tables import only_table, parts_of

SPLITS = ("train", "valid", "test")
ENDINGS = (".csv", ".tsv", ".xlsx", ".parquet", ".json", ".jsonl", ".csv.gz")
# These say where a record came from, not what it describes.
PROVENANCE = ("source", "source_record_id")


@dataclass(frozen=True)
class Records:
    ids: pl.Series
    values: pl.DataFrame

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def texts(self) -> pl.Series:
        """The paper's "sentence". An empty value leaves two spaces, as in the authors' texts: RoBERTa reads them."""
        return self.values.select(pl.concat_str(pl.all().fill_null(""), separator=" ").str.strip_chars()).to_series()


@dataclass(frozen=True)
class Dataset:
    """Pairs are arrays of row numbers: left, right and, in a split, the label. A dirty table is its own right."""

    name: str
    left: Records
    right: Records
    matches: np.ndarray | None
    splits: dict[str, np.ndarray]
    schema_agnostic: bool

    @property
    def is_dirty(self) -> bool:
        return self.left is self.right

    @cached_property
    def fingerprint(self) -> str:
        tables = (table for records in (self.left, self.right) for table in (records.ids.to_frame(), records.values))
        pairs = (b"|" if each is None else each.tobytes() + b"|" for each in (self.matches, *self.splits.values()))
        return digest_of(*tables, *pairs)


def read_dataset(folder: Path, columns: Sequence[str] = (), id_column: str = "id") -> Dataset:
    """Without `columns` the reading is schema-agnostic. With them, each table gives those that it has."""
    if not folder.is_dir():
        raise InputError(f"{folder}: is not a folder. A data set is a folder with left.csv, right.csv and matches.csv.")
    is_dirty = _file(folder, "records") is not None and _file(folder, "left") is None
    tables = [_table(folder, stem, id_column) for stem in (("records",) if is_dirty else ("left", "right"))]
    for column in columns:
        if not any(column in table.rows for table in tables):
            raise InputError(f"{folder}: no table has a column {column}.")
    sides = [_records(table, columns, id_column) for table in tables]
    left, right = sides[0], sides[-1]

    matches, splits = None, {}
    if any(_file(folder, split) for split in SPLITS):
        splits = {split: _labelled(folder, split, left, right) for split in SPLITS}
    elif is_dirty or _file(folder, "matches"):
        table = _table(folder, "matches", "left_id", "right_id")
        matches = _pairs(table, left, right)
        if is_dirty:
            _refuse(table, "left_id", pl.Series(matches[:, 0] == matches[:, 1]), "is paired with itself")
            matches = np.sort(matches)
        matches = np.unique(matches, axis=0)
    return Dataset(folder.resolve().name, left, right, matches, splits, schema_agnostic=not columns)


def _file(folder: Path, stem: str) -> Path | None:
    found = [path for ending in ENDINGS if (path := folder / f"{stem}{ending}").is_file()]
    if len(found) > 1:
        raise InputError(f"{folder}: holds both {found[0].name} and {found[1].name}. Keep one.")
    return found[0] if found else None


def _table(folder: Path, stem: str, *required: str) -> Table:
    if (path := _file(folder, stem)) is None:
        raise InputError(f"{folder}: has no {stem}.csv.")
    table = only_table(parts_of(path), Vocabulary(has=required.__contains__), DEFAULTS)
    for column in required:
        if column not in table.rows:
            raise InputError(f"{table.name}: has no column {column}.")
    if table.rows.is_empty():
        raise InputError(f"{table.name}: has no rows.")
    for column in required:
        _refuse(table, column, _cells(table, column).is_null(), "is empty")
    return table


def _records(table: Table, columns: Sequence[str], id_column: str) -> Records:
    ids = _cells(table, id_column)
    _refuse(table, id_column, ~ids.is_first_distinct(), "stands on an earlier line too")
    wanted = columns or [column for column in table.rows.columns if column not in (id_column, *PROVENANCE)]
    values = [table.rows[column].replace("", None) for column in dict.fromkeys(wanted) if column in table.rows]
    if not values:
        raise InputError(f"{table.name}: has no column to compare{': ' * bool(columns)}{', '.join(columns)}.")
    return Records(ids, pl.DataFrame(values))


def _pairs(table: Table, left: Records, right: Records) -> np.ndarray:
    sides = []
    for column, records in (("left_id", left), ("right_id", right)):
        rows = _cells(table, column).replace_strict(records.ids, range(len(records)), default=None)
        _refuse(table, column, rows.is_null(), "is not the id of any record")
        sides.append(rows.to_numpy())
    return np.column_stack(sides).astype(np.int64)


def _labelled(folder: Path, split: str, left: Records, right: Records) -> np.ndarray:
    table = _table(folder, split, "left_id", "right_id", "label")
    labels = _cells(table, "label")
    _refuse(table, "label", ~labels.is_in(["0", "1"]), "is neither 0 nor 1")
    if labels.n_unique() < 2:
        raise InputError(f"{table.name}: needs both matches (label 1) and other pairs (label 0).")
    return np.column_stack([_pairs(table, left, right), labels.cast(pl.Int64).to_numpy()])


def _cells(table: Table, column: str) -> pl.Series:
    return pl.select(trimmed(pl.lit(table.rows[column]))).to_series()


def _refuse(table: Table, column: str, wrong: pl.Series, cause: str) -> None:
    if (row := first_true(wrong)) is not None:
        cell = " ".join([column, *(table.rows[column][row] or "").split()])
        raise InputError(f"{place(table.places, row)}: {cell} {cause}.")
