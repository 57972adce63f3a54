"""Who is one party: by a member number, else by an IPI number, else by the name without case, accents or spacing."""

import re
import unicodedata
from collections import Counter, defaultdict
from dataclasses import dataclass

import polars as pl

from musiclink.books.schemas import NUMBER, PAYEE
from musiclink.core import identifiers

# Only the accents of European scripts: in Japanese, Thai or Hindi, a mark makes another name.
_IGNORED = re.compile(r"[\s\u0300-\u036f\u00ad\u200b-\u200f\u2060\ufeff]")
_WITH_NUMBER = re.compile(r"(.*) \((?:IPI (\d+)|member .*)\)", re.DOTALL)
_PARTY = ("party", "member", "ipi")


def name_key(name: str) -> str:
    return _IGNORED.sub("", unicodedata.normalize("NFKD", name.casefold()))


def name_keys(names: pl.Expr) -> pl.Expr:
    """Nearly `name_key`, for a search."""
    return names.str.to_lowercase().str.normalize("NFKD").str.replace_all(_IGNORED.pattern, "")


@dataclass(slots=True)
class _Payee:
    party: str | None
    name: str
    member: str | None = None
    ipi: str | None = None


class Payees:
    """Every party that the books have met. A payee keeps its number, and its name while the shares still use it."""

    def __init__(self, known: pl.DataFrame, earlier_shares: pl.DataFrame) -> None:
        self._payees = [_Payee(*row) for row in known.iter_rows()]
        self._earlier_shares = earlier_shares
        self._by_member: dict[str, int] = {}
        self._by_ipi: dict[str, list[int]] = defaultdict(list)
        self._by_name: dict[str, list[int]] = defaultdict(list)
        for number, payee in enumerate(self._payees):
            self._index(number, payee)
        self.notes: list[str] = []

    def table(self) -> pl.DataFrame:
        return pl.DataFrame(((one.party, one.name, one.member, one.ipi) for one in self._payees), PAYEE, orient="row")

    def parties(self) -> pl.Series:
        return pl.Series("party", [payee.party for payee in self._payees], pl.String)

    def register(self, shares: pl.DataFrame) -> pl.Series:
        """The payee of each row that has a `party`."""
        digits = pl.col("ipi").str.replace_all(r"[^0-9]", "").str.strip_chars_start("0").replace("", None)
        # A spreadsheet takes the zeros off a member number too.
        rows = shares.select("work_id", "party", ipi=digits.str.zfill(11), member=_without_zeros("member"))
        parties = rows.select(_PARTY).drop_nulls("party").unique(maintain_order=True)
        parties = parties.sort(pl.col("member", "ipi").is_null(), maintain_order=True)
        is_sound = parties.select(identifiers.ipi(pl.col("ipi")).is_not_null()).to_series()
        given = [
            _Payee(None, " ".join(unicodedata.normalize("NFC", name).split()), *ids) for name, *ids in parties.rows()
        ]

        found = [self._find(party, sound) for party, sound in zip(given, is_sound, strict=True)]
        gone = set(self._earlier_shares["payee"].drop_nulls()) - set(found)
        successors = self._successors(parties, rows, given, gone)
        spellings = defaultdict(list)
        for at, (party, sound) in enumerate(zip(given, is_sound, strict=True)):
            if (number := self._find(party, sound)) is None:
                number = successors.get(at, len(self._payees))
            self._note(number, party)
            found[at] = number
            spellings[number].append(party.name)
        self._name(spellings)
        numbered = parties.with_columns(payee=pl.Series(found, dtype=NUMBER))
        return rows.join(numbered, on=_PARTY, how="left", nulls_equal=True, maintain_order="left")["payee"]

    def named(self, party: str, on_the_work: set[int]) -> int:
        """The payee whom a suspense file from other books calls `party`. `on_the_work` have a share in its work."""
        parts = _WITH_NUMBER.fullmatch(party)
        name, ipi = (parts[1], parts[2]) if parts else (party, None)
        namesakes = self._by_ipi[ipi] if ipi else self._by_name[name_key(name)]
        for candidates in (on_the_work.intersection(namesakes), namesakes):
            if len(candidates) == 1:
                return next(iter(candidates))
        number = next((at for at in namesakes if self._payees[at].party == party), len(self._payees))
        if number == len(self._payees):
            self._note(number, _Payee(None, name, None, ipi))
            self._name({number: [name]})
        return number

    def _find(self, party: _Payee, has_sound_ipi: bool) -> int | None:
        if party.member and party.member in self._by_member:
            return self._by_member[party.member]
        if party.ipi:
            for number in self._by_ipi[party.ipi]:
                other = self._payees[number]
                # A number that fails its check may be a filler, which strangers share.
                if not (party.member and other.member) and (has_sound_ipi or _words(party.name) & _words(other.name)):
                    return number
        if party.member or party.ipi:
            return None
        return next((at for at in self._by_name[name_key(party.name)] if not _has_number(self._payees[at])), None)

    def _successors(
        self, parties: pl.DataFrame, rows: pl.DataFrame, given: list[_Payee], gone: set[int]
    ) -> dict[int, int]:
        """A party that gained or lost its number is the payee of that name whom it has replaced on a work."""
        earlier = self._earlier_shares.filter(pl.col("payee").is_in(gone)).select("work_id", "payee")
        pairs = rows.join(earlier, on="work_id").join(parties.with_row_index(), on=_PARTY, nulls_equal=True)
        alike = [
            (at, number)
            for at, number in pairs.select("index", "payee").unique().iter_rows()
            if number in self._by_name[name_key(given[at].name)] and _could_be(given[at], self._payees[number])
        ]
        successors, predecessors = (Counter(pair[side] for pair in alike) for side in (0, 1))
        return {at: number for at, number in alike if successors[at] == predecessors[number] == 1}

    def _note(self, number: int, party: _Payee) -> None:
        if number == len(self._payees):
            self._payees.append(party)
        payee = self._payees[number]
        payee.member, payee.ipi = payee.member or party.member, payee.ipi or party.ipi
        self._index(number, party)

    def _index(self, number: int, party: _Payee) -> None:
        if party.member:
            self._by_member[party.member] = number
        for index, key in ((self._by_ipi, party.ipi), (self._by_name, name_key(party.name))):
            if key and number not in index[key]:
                index[key].append(number)

    def _name(self, spellings: dict[int, list[str]]) -> None:
        """Whoever had a name first keeps it plain."""
        for number, names in spellings.items():
            payee = self._payees[number]
            if payee.name not in names and name_key(payee.name) not in map(name_key, names):
                payee.party, payee.name = None, names[0]
        for number in spellings:
            payee = self._payees[number]
            if payee.party is not None:
                continue
            key = name_key(payee.name)
            others = [self._payees[at] for at in self._by_name[key] if at != number]
            others = [other for other in others if name_key(other.name) == key]
            payee.party = _told_apart(payee, others)
            if others and not all(map(_has_number, [payee, *others])):
                self.notes.append(
                    f'"{payee.party}" is a payee apart from a namesake, as one of them has no IPI or member number.'
                    " If they are one party, give each of its shares the number."
                )


def _told_apart(payee: _Payee, namesakes: list[_Payee]) -> str:
    if not namesakes or not (_has_number(payee) or any(other.party == payee.name for other in namesakes)):
        return payee.name
    if payee.member:
        return f"{payee.name} (member {payee.member})"
    return f"{payee.name} (IPI {payee.ipi})" if payee.ipi else f"{payee.name} (no number)"


def _has_number(payee: _Payee) -> bool:
    return bool(payee.member or payee.ipi)


def _could_be(one: _Payee, other: _Payee) -> bool:
    return not (one.member and other.member) and not (one.ipi and other.ipi)


def _words(name: str) -> set[str]:
    return set(map(name_key, re.split(r"[\s,]+", name)))


def _without_zeros(column: str) -> pl.Expr:
    return pl.col(column).str.replace(r"^0+([0-9]*)$", "$1").replace("", None)
