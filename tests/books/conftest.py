import csv
import io
import shlex
from dataclasses import dataclass
from decimal import Decimal
from itertools import count
from pathlib import Path

import polars as pl
import pytest

import musiclink
from musiclink.store.database import DecisionStore
from musiclink.store.decisions import Decision, Recording, Work

STATUSES = {"?": "review", "-": "unmatched", "x": "unmatched"}
CATALOGUE = (
    "work_id,title,writers,iswc / W1,Lanterns on the Estuary,Maren Voss,T9124001372"
    " / W2,Copper Moon,Idris Calloway,T9124002740 / W3,Neon Orchard,Philippa Strand,T9124004111"
)


def table(rows):
    """A frame of text, from CSV whose rows are parted by line breaks or by " / "."""
    if isinstance(rows, str):
        rows = list(csv.DictReader(io.StringIO(rows.replace(" / ", "\n"))))
    names = dict.fromkeys(name for row in rows for name in row)
    return pl.DataFrame({name: [row.get(name) or None for row in rows] for name in names}, dict.fromkeys(names, str))


def as_links(rows):
    return table(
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


@dataclass
class Month:
    folder: Path
    result: object  # or what the command said

    def rows(self, name):
        with (self.folder / name).open(encoding="utf-8", newline="") as file:
            return list(csv.DictReader(file))

    @property
    def payable(self):
        return {row["party"]: Decimal(row["amount"]) for row in self.rows("payable.csv")}

    @property
    def earned(self):
        """After deductions and with corrections, whether or not it is paid out now."""
        sums = {
            row["party"]: Decimal(row["earned"]) + Decimal(row["adjusted"]) - Decimal(row["deducted"])
            for row in self.rows("payable.csv")
        }
        return {party: amount for party, amount in sums.items() if amount}

    def statement(self, party):
        (name,) = (row["statement"] for row in self.rows("statements/index.csv") if row["party"] == party)
        return self.rows(f"statements/{name}.csv")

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
        links = as_links(rows)
        folder = settings.pop("output", None) or tmp_path / f"month-{next(numbers)}"
        works = catalogue if isinstance(catalogue, Path) else table(catalogue)
        return Month(folder, musiclink.reconcile(links, works, folder, shares=shares and table(shares), **settings))

    return run


class Office:
    """A working folder with its books, driven through the command line."""

    def __init__(self, command):
        self._command, self._links = command, count(1)
        self.write("catalogue.csv", CATALOGUE)
        self.shares("W1,Ann,100 / W2,Bo,100 / W3,Cy,100")

    def write(self, name, rows):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(rows.replace(" / ", "\n") + "\n", encoding="utf-8")
        return name

    def shares(self, rows, *more_columns):
        header = ["work_id", "party", "share", *more_columns]
        padded = (row + "," * (len(header) - 1 - row.count(",")) for row in rows.split(" / "))
        self.write("shares.csv", " / ".join([",".join(header), *padded]))

    def settings(self, text=""):
        Path("musiclink.toml").write_text(f'catalogue = "catalogue.csv"\nshares = "shares.csv"\n{text}\n')

    def run(self, command, status=0):
        result = self._command(*shlex.split(command))
        assert result.exit_code == status, result.output
        return " ".join(result.output.split())

    def links(self, lines):
        """A links file, with `work` as for `month`. Its recordings are like no work, so only people move them."""
        name = f"links-{next(self._links)}.csv"
        rows = [{"title": "Qxz", "artist": "The Vvk", "currency": "EUR"} | row for row in table(lines).to_dicts()]
        as_links(rows).write_csv(name)
        return name

    def reconcile(self, links, folder, options="", status=0):
        files = links if links.endswith((".csv", ".parquet")) else self.links(links)
        said = self.run(f"reconcile {files} catalogue.csv --shares shares.csv -o {folder} {options}", status)
        return Month(Path(folder), said) if status == 0 else said

    def distribute(self, period, options="", status=0):
        said = self.run(f"distribute {period} {options}", status)
        return Month(Path("distributions", period), said) if status == 0 else said

    def decide(self, kind, *work_ids, title="Qxz", artist="The Vvk", isrc=None):
        """Returns the decision's number."""
        works = {row[0]: Work(*row) for row in pl.read_csv("catalogue.csv").select(Work._fields).rows()}
        recording = Recording() if kind == "merge" else Recording(title, artist, isrc=isrc)
        with DecisionStore("decisions.sqlite") as store:
            named = tuple(works[work_id] for work_id in work_ids)
            return store.add([Decision(kind, recording, "reviewer", named, seen=store.last_number())])[0]


@pytest.fixture
def office(musiclink, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Office(musiclink)
