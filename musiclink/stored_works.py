"""A saved catalogue's works, as one memory-mapped text from which single rows can be read."""

from pathlib import Path

import numpy as np
import polars as pl

from musiclink.compiled import kernel
from musiclink.records import WORK_COLUMNS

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
        text = _gather(self.text, self.starts, rows.astype(np.int64)).tobytes().decode()
        lines = pl.Series([text]).str.split(ROW_END).explode().head(len(rows))
        cells = lines.str.splitn(CELL_END, len(WORK_COLUMNS)).struct.rename_fields(WORK_COLUMNS).struct.unnest()
        return cells.select(pl.when(pl.all() != "").then(pl.all()))


@kernel
def _gather(text: np.ndarray, starts: np.ndarray, rows: np.ndarray) -> np.ndarray:
    gathered = np.empty((starts[rows + 1] - starts[rows]).sum(), np.uint8)
    count = 0
    for row in rows:
        for at in range(starts[row], starts[row + 1]):
            gathered[count] = text[at]
            count += 1
    return gathered
