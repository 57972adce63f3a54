"""A saved catalogue's works, as one memory-mapped text from which single rows can be read."""

from pathlib import Path

import numpy as np
import polars as pl

from musiclink.core.compiled import in_parallel, kernel
from musiclink.core.schemas import WORK_COLUMNS

# ASCII's unit and record separators.
CELL_END, ROW_END = "\x1f", "\x1e"
ROWS_PER_BATCH = 200_000


class StoredWorks:
    def __init__(self, folder: Path) -> None:
        self.starts = np.asarray(np.load(folder / "works.starts.npy", "c"))
        self.text = np.asarray(np.memmap(folder / "works.txt", np.uint8, "c"))

    @staticmethod
    def save(works: pl.DataFrame, folder: Path) -> None:
        cells = pl.col(WORK_COLUMNS).fill_null("").str.replace_many([CELL_END, ROW_END], [" ", " "])
        lengths = [np.zeros(1, np.int64)]
        with (folder / "works.txt").open("wb") as file:
            for batch in works.iter_slices(ROWS_PER_BATCH):
                rows = batch.select(pl.concat_str(cells, separator=CELL_END) + ROW_END).to_series()
                file.write(rows.str.join().cast(pl.Binary).item())
                lengths.append(rows.str.len_bytes().to_numpy())
        np.save(folder / "works.starts.npy", np.cumsum(np.concatenate(lengths)))

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, rows: np.ndarray) -> pl.DataFrame:
        # In batches, since one text can hold only 4 GB.
        batches = in_parallel(lambda start, stop: self._read(rows[start:stop]), len(rows), ROWS_PER_BATCH)
        return pl.concat(batches)

    def _read(self, rows: np.ndarray) -> pl.DataFrame:
        text = _gather(self.text, self.starts, rows.astype(np.int64)).tobytes().decode().replace(ROW_END, CELL_END)
        cells = pl.Series([text]).to_frame().select_seq(pl.first().str.split(CELL_END).explode().replace("", None))
        firsts = pl.Series(np.arange(len(rows), dtype=np.uint32) * len(WORK_COLUMNS))
        return pl.DataFrame([cells.to_series()[firsts + at].alias(name) for at, name in enumerate(WORK_COLUMNS)])


class ChangedWorks:
    """The first works, less those `gone`, with the `added` ones in their `places`: all still in order of id."""

    def __init__(self, first: StoredWorks, gone: np.ndarray, added: pl.DataFrame, places: np.ndarray) -> None:
        self.first, self.added = first, added
        self.added_rows = (places - np.searchsorted(gone, places) + np.arange(len(added))).astype(np.int32)
        kept = np.delete(np.arange(len(first), dtype=np.int32), gone)
        # For each row: its row among the first works or, counting down from -1, among the added ones.
        self._sources = np.insert(kept, self.added_rows - np.arange(len(added)), ~np.arange(len(added)))
        self.first_rows = np.full(len(first), -1, np.int32)
        self.first_rows[kept] = np.flatnonzero(self._sources >= 0)

    def __len__(self) -> int:
        return len(self._sources)

    def __getitem__(self, rows: np.ndarray) -> pl.DataFrame:
        sources = self._sources[rows]
        is_added = sources < 0
        both = pl.concat([self.first[sources[~is_added]], self.added[~sources[is_added]]])
        return both[np.where(is_added, (~is_added).sum() + is_added.cumsum(), (~is_added).cumsum()) - 1]


@kernel
def _gather(text: np.ndarray, starts: np.ndarray, rows: np.ndarray) -> np.ndarray:
    gathered = np.empty((starts[rows + 1] - starts[rows]).sum(), np.uint8)
    count = 0
    for row in rows:
        for at in range(starts[row], starts[row + 1]):
            gathered[count] = text[at]
            count += 1
    return gathered
