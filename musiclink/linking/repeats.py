"""Tells a report that is sent again, under any name and in any format, by the lines that it shares with another."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from musiclink.core.errors import InputError
from musiclink.core.schemas import RECORDING_COLUMNS
from musiclink.formats import LongLog
from musiclink.formats.columns import SUSPENSE_ID

# The share of either report's lines above which two are one. A station plays much the same songs every month, so
# lines that have neither an amount nor a date must agree nearly all, and in both reports.
MOST_SHARED, MOST_SHARED_IF_VAGUE = 0.5, 0.9


@dataclass(frozen=True)
class Fingerprint:
    """A report's lines, in any order."""

    name: str
    hashes: np.ndarray  # sorted; a line that is there twice has two
    is_vague: bool

    @classmethod
    def of(cls, name: str, pieces: Iterable[np.ndarray], is_vague: bool) -> Fingerprint:
        hashes = np.sort(np.concatenate(list(pieces)))
        place = np.arange(len(hashes), dtype=np.uint64)
        opens = np.concatenate([[True], hashes[1:] != hashes[:-1]])[: len(hashes)]
        hashes += place - np.maximum.accumulate(place * opens)
        hashes.sort()
        return cls(name, hashes, is_vague)

    def shared_with(self, other: Fingerprint) -> int:
        fewer, more = sorted((self.hashes, other.hashes), key=len)
        return int(np.count_nonzero(more.take(more.searchsorted(fewer), mode="clip") == fewer)) if len(fewer) else 0

    def repeats(self, other: Fingerprint) -> int:
        """How many lines the two share, if that makes them one report; else 0."""
        shared, sizes = self.shared_with(other), (len(self.hashes), len(other.hashes))
        if self.is_vague or other.is_vague:
            return shared if shared > MOST_SHARED_IF_VAGUE * max(sizes) else 0
        return shared if shared > MOST_SHARED * min(sizes) else 0


def refuse_repeats(reports: list[Fingerprint], advice: str) -> None:
    for earlier, later in combinations(reports, 2):
        if shared := later.repeats(earlier):
            raise InputError(
                f"{later.name}: is given twice: {shared:,} of its {len(later.hashes):,} lines are also in"
                f" {earlier.name}, and would be paid twice. {advice}"
            )


def refuse_repeated_logs(log: LongLog) -> None:
    """Before they are linked into one file, in which nothing would show that they were two."""
    if len(log.reports) < 2:
        return
    pieces, is_vague = defaultdict(list), dict[tuple[int, str], bool]()
    for number, piece in log.numbered():
        is_new = piece.lines[SUSPENSE_ID].is_null() if SUSPENSE_ID in piece.lines else True
        figures = piece.weights().with_columns(is_negative=piece.fields["amount"].str.contains(r"[-(]"))
        cells = piece.fields.select(*RECORDING_COLUMNS, "territory", "right", "date").hstack(figures)
        key = (number, str(piece.places["file"].first()))
        if (cells := cells.filter(is_new)).height:
            pieces[key].append(cells.hash_rows().to_numpy())
            is_vague[key] = is_vague.get(key, True) and not (cells["amount"].count() or cells["date"].count())
    reports = [Fingerprint.of(key[1], hashes, is_vague[key]) for key, hashes in pieces.items()]
    refuse_repeats(reports, "If its lines are really new, link it by itself and reconcile it with --really-new.")
