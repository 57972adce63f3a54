import csv
import io
from dataclasses import dataclass
from decimal import Decimal
from itertools import count
from pathlib import Path

import polars as pl
import pytest

import musiclink

STATUSES = {"?": "review", "-": "unmatched", "x": "unmatched"}


def table(rows):
    """A frame of text, from CSV whose rows are parted by line breaks or by " / "."""
    if isinstance(rows, str):
        rows = list(csv.DictReader(io.StringIO(rows.replace(" / ", "\n"))))
    names = dict.fromkeys(name for row in rows for name in row)
    return pl.DataFrame({name: [row.get(name) or None for row in rows] for name in names}, dict.fromkeys(names, str))


@dataclass
class Month:
    folder: Path
    result: object

    def rows(self, name):
        with (self.folder / name).open(encoding="utf-8", newline="") as file:
            return list(csv.DictReader(file))

    @property
    def payable(self):
        return {row["party"]: Decimal(row["amount"]) for row in self.rows("payable.csv")}

    @property
    def buckets(self):
        return {row["bucket"]: Decimal(row["amount"]) for row in self.rows("totals.csv") if Decimal(row["amount"])}

    @property
    def reasons(self):
        return " ".join(self.result.held["reason"])

    def carried(self, work):
        """The suspense file as it would come back from `link`."""
        return [row | {"work": work} for row in self.rows("suspense.csv")]


@pytest.fixture
def month(tmp_path):
    """Reconciles lines whose `work` is an id, "?" (in review), "-" (unmatched) or "x" (ruled not ours)."""
    numbers = count(1)

    def run(lines, shares=None, *, carried=(), catalogue="work_id,title / W1,One / W2,Two / W3,Three", **settings):
        rows = [{"title": "Song"} | row for row in (table(lines).to_dicts() if lines else [])] + list(carried)
        links = table(
            [
                {name: cell for name, cell in row.items() if name != "work"}
                | {
                    "match_status": STATUSES.get(row["work"], "linked"),
                    "match_work_id": None if row["work"] in STATUSES else row["work"],
                    "match_method": "person" if row["work"] == "x" else "features",
                }
                for row in rows
            ]
        )
        folder = settings.pop("output", None) or tmp_path / f"month-{next(numbers)}"
        works = catalogue if isinstance(catalogue, Path) else table(catalogue)
        return Month(folder, musiclink.reconcile(links, works, folder, shares=shares and table(shares), **settings))

    return run
