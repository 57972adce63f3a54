"""Money is known by its content. These hashes are stored, so they must never change: Polars' own may."""

from collections import defaultdict
from typing import Any

import numpy as np
import polars as pl
import xxhash

from musiclink.books.ledger import Ledger, NewTables
from musiclink.core.errors import InputError
from musiclink.linking.repeats import Fingerprint, refuse_repeats

_ADVICE = "If its lines are really new, say so with --really-new."
# Of MurmurHash3's finaliser.
_MIXER, _SHIFT = np.uint64(0xFF51AFD7ED558CCD), np.uint64(33)


def text_digests(cells: pl.DataFrame) -> pl.Series:
    """One for each row, whatever its capitals."""
    text = pl.concat_str(pl.all().cast(pl.String).fill_null(""), separator="\n").str.to_lowercase().str.normalize("NFC")
    rows = cells.select(text.cast(pl.Binary)).to_series()
    return pl.Series(list(map(xxhash.xxh3_64_intdigest, rows.to_list())), dtype=pl.UInt64)


def content_digests(texts: pl.DataFrame, amounts: pl.Series, plays: pl.Series, days: pl.Series) -> pl.Series:
    """Of what a line says besides its recording. `texts` has few distinct rows."""
    kinds = texts.hash_rows()
    firsts = kinds.arg_unique()
    return _mixed(
        kinds.replace_strict(kinds[firsts], text_digests(texts[firsts]), return_dtype=pl.UInt64),
        amounts.cast(pl.UInt64, wrap_numerical=True),
        pl.Series(plays.fill_null(0).to_numpy().view(np.uint64)),
        days.to_physical().cast(pl.UInt64, wrap_numerical=True),
    )


class Arrivals:
    """The reports that come in with one distribution."""

    def __init__(self) -> None:
        self._hashes: dict[tuple[int, str], list[np.ndarray]] = defaultdict(list)
        self._facts: dict[tuple[int, str], dict[str, Any]] = {}

    def add(self, number: int, lines: pl.DataFrame, recordings: pl.Series, really_new: bool) -> None:
        """New lines of one file, which is the run's `number`th input."""
        if lines.is_empty():
            return
        key = (number, str(lines["file"][0]))
        self._hashes[key].append(_mixed(recordings, lines["content"]).to_numpy())
        is_dated = lines["is_dated"].all()
        days = [str(lines["first_day"].min()), str(lines["first_day"].max())] if is_dated else ["0", "9"]
        facts = self._facts.setdefault(key, {"name": key[1], "is_vague": True, "days": days, "really_new": really_new})
        facts["is_vague"] &= not (lines["is_dated"].any() or lines["has_own_amount"].any())
        facts["days"] = [min(facts["days"][0], days[0]), max(facts["days"][1], days[1])]

    def record(self, ledger: Ledger, tables: NewTables) -> tuple[list[Fingerprint], dict[str, Any]]:
        """Refuses a report that is here twice, or that the books hold. Returns each, and its facts for the record."""
        facts = list(self._facts.values())
        reports = [
            Fingerprint.of(one["name"], self._hashes.pop(key), one["is_vague"]) for key, one in self._facts.items()
        ]
        checked = [(report, one["days"]) for report, one in zip(reports, facts, strict=True) if not one["really_new"]]
        refuse_repeats([report for report, _ in checked], _ADVICE)
        for distribution in ledger.past if checked else ():
            spans = [one["days"] for one in distribution.record["reports"]]
            if not any(first <= days[1] and days[0] <= last for first, last in spans for _, days in checked):
                continue
            for earlier in reports_of(ledger, distribution.number):
                for report, _ in checked:
                    if shared := report.repeats(earlier):
                        raise InputError(
                            f"{report.name}: {shared:,} of its {len(report.hashes):,} lines are already in the"
                            f" distribution {distribution.name}, from {earlier.name}, and would be paid twice."
                            f" {_ADVICE}"
                        )
        for report in reports:
            tables.add("fingerprints", pl.DataFrame({"hash": report.hashes}))
        return reports, {"reports": facts}


def reports_of(ledger: Ledger, number: int) -> list[Fingerprint]:
    facts = ledger.numbered(number).record["reports"]
    return [
        Fingerprint(one["name"], piece["hash"].to_numpy(), one["is_vague"])
        for one, piece in zip(facts, ledger.pieces(number, "fingerprints"), strict=True)
    ]


def digest_of_all(reports: list[Fingerprint]) -> str:
    """The same for the same lines, in any order."""
    return f"{sum(int(report.hashes.sum()) for report in reports) % 2**64:016x}"


def _mixed(*columns: pl.Series) -> pl.Series:
    state = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        state ^= column.fill_null(0).to_numpy()
        state *= _MIXER
        state ^= state >> _SHIFT
    return pl.Series(state)
