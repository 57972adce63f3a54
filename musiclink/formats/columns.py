"""Finds which column holds which field, by the names in rules/columns.toml and by what the user says."""

import functools
import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain

import polars as pl

from musiclink.core.errors import InputError
from musiclink.core.resources import shipped_rules
from musiclink.formats.amounts import CURRENCY_CODE
from musiclink.formats.contents import misfit, sample_of
from musiclink.formats.options import ReadOptions
from musiclink.formats.table import Problem, Table, Vocabulary, joined, quoted

# Field to the columns that hold it.
Mapping = dict[str, list[str]]

# A links file carries a field under this prefix when its other columns would not give it back.
CARRIED = "musiclink_"
# Only a suspense file has this column, and the links made from one.
SUSPENSE_ID = "suspense_id"
# Only the lines of a DSR report have all of these, also in a links file.
DSR_COLUMNS = ("block_id", "summary_id", "transaction_id", "allocated_amount")
LIST_FIELDS = ("writers", "alt_titles", "performers", "isrcs", "other_ids")
# Fields that only help the matcher, so that a tie between two columns is no reason to stop.
_HINTS = ("version", "album")
RIGHTS = ("performing", "mechanical", "sync")
SHARE_PARTS = ("share", "collection", *RIGHTS)

_RULES = shipped_rules("columns")
CATALOGUE_FIELDS = (*_RULES["catalogue"], "other_ids")
SOCIETIES: list[str] = _RULES["societies"]
_UNIT = rf"(?i:{CURRENCY_CODE}|[$€£%]|ms|s|sec|secs|seconds|min|minutes|[hms:]+|[dmyjt./-]+|e?n|\d+)"
_QUALIFIER = re.compile(
    rf"\s*[(\[] ?(?:in ?)?{_UNIT}?[)\]]|[ _](?:in[ _])?(?:{CURRENCY_CODE}|usd|eur|gbp|[$€£]|ms|sec|seconds)$"
)
_SCALES = "|".join(chain(*shipped_rules("values")["units"].values()))
_SCALE = re.compile(rf"(?i)(?:[ _]in)?[ _,]*(?<=[ _(\[])(?:{_SCALES})(?: of)?(?![^\W_])")
_NUMBER = re.compile(r"#?\d+")


@dataclass(frozen=True)
class Party:
    """The columns about one writer, publisher or performer on a row."""

    kind: str
    # Part (name, last, ipi, share, ...) to column.
    columns: dict[str, str]

    @property
    def name_columns(self) -> list[str]:
        # Beside a surname and no first name, "Name" is the first name.
        given = "first" if "first" in self.columns else "name"
        parts = (given, "middle", "last") if "last" in self.columns else ("first", "middle", "name")
        return [self.columns[part] for part in parts if part in self.columns]

    @property
    def has_share(self) -> bool:
        return not self.columns.keys().isdisjoint(SHARE_PARTS)

    @property
    def could_be_anybody(self) -> bool:
        """A "Payee" or a bare "Name" with no role or share beside it."""
        is_bare = self.kind == "party" and list(self.columns) == ["name"]
        return is_bare and _unnumbered(column_key(self.columns["name"])) not in map(
            _plain, _RULES["parties"]["credited"]
        )

    def name(self) -> pl.Expr:
        name = joined([pl.col(column) for column in self.name_columns], " ")
        return pl.coalesce(name, self.cell("name")) if "name" in self.columns and "last" in self.columns else name

    def cell(self, part: str) -> pl.Expr:
        return cells_of([self.columns[part]] if part in self.columns else [])


def cells_of(columns: Sequence[str]) -> pl.Expr:
    return joined([pl.col(column) for column in columns])


@functools.lru_cache(maxsize=4096)
def column_key(name: str) -> str:
    return _plain(_QUALIFIER.sub("", _SCALE.sub("", name.strip()[:200])))


@functools.lru_cache(maxsize=4096)
def _plain(name: str) -> str:
    letters = unicodedata.normalize("NFKD", name.casefold().replace("œ", "oe").replace("ı", "i"))
    # "Währung" is also typed "Waehrung".
    return re.sub("(?<=[aou])e", "", "".join(letter for letter in letters if letter.isalnum() or letter in "#%$"))


def _unnumbered(key: str) -> str:
    return _NUMBER.sub("", key)


_NAMES = {group: {_plain(name) for name in names} for group, names in _RULES["names"].items()}
# For each kind of table and each field: its sets of names, best first.
_TIERS = {
    kind: {
        field: [set().union(*(_NAMES[group] for group in tier)) for tier in tiers]
        for field, tiers in _RULES[kind].items()
    }
    for kind in ("usage", "catalogue")
}
_PERFORMERS = [name for group in ("track_artist", "artist", "performer") for name in _RULES["names"][group]]
_WHO = {
    _plain(who): kind
    for kind, names in (_RULES["parties"]["who"] | {"performer": _PERFORMERS}).items()
    for who in names
}
_PARTS = {_plain(name): part for part, names in _RULES["parties"]["part"].items() for name in names}
# Where two readings give one name, the longer "who" is kept.
_PARTY_COLUMNS = {
    who + name: (who, part) for who in sorted(_WHO, key=len) for name, part in _PARTS.items() if who or name
}
_WORK_NUMBERS = _NAMES["work_id"] | _NAMES["song_code"] | {"songid", "titleid"}
_SOCIETY_COLUMNS = {
    _plain(society.removeprefix("The ")) + number: society for society in SOCIETIES for number in _WORK_NUMBERS
} | {_plain(name): society for name, society in _RULES["society_columns"].items()}
# "SACEM ID" may be a member's number too, so it never stands in for the work id.
_SHORT_SOCIETY_COLUMNS = {
    _plain(society.removeprefix("The ")) + number: society
    for society in SOCIETIES
    for number in ("id", "code", "no", "nr", "number", "nummer", "#", "ref")
}
_KNOWN = set().union(*_NAMES.values(), _SOCIETY_COLUMNS)
_TEXT_FIELDS = ("title", "alt_titles", "artist", "performers", "version", "album")
_TEXT_NAMES = {name for fields in _TIERS.values() for field in _TEXT_FIELDS for name in chain(*fields.get(field, []))}


def is_named(column: str, *groups: str) -> bool:
    return any(column_key(column) in _NAMES[group] for group in groups)


def may_be_credit(column: str) -> bool:
    """Labels, shows and payees have names too."""
    return not re.search(_RULES["not_credits"], column_key(column))


def issuer_of(column: str) -> str | None:
    """Whose work numbers a column holds, if it is named like "ASCAP Work ID"."""
    if found := _SOCIETY_COLUMNS.get(key := column_key(column)) or _SHORT_SOCIETY_COLUMNS.get(key):
        return found
    words = re.split(r"[\s_-]+", column.strip())
    splits = (at for at in range(1, min(len(words), 4)) if column_key(" ".join(words[at:])) in _WORK_NUMBERS)
    return " ".join(words[:at]) if (at := next(splits, 0)) else None


def is_society_work_id(column: str) -> bool:
    return column_key(column) in _SOCIETY_COLUMNS


def vocabulary(options: ReadOptions) -> Vocabulary:
    chosen = {column_key(name) for names in options.columns.values() for name in _listed(names)}
    chosen_text = {column_key(name) for field in _TEXT_FIELDS for name in _listed(options.columns.get(field, []))}

    def has(name: str) -> bool:
        key = column_key(name)
        return key in chosen or key in _KNOWN or _party_part(name) is not None or name.startswith(CARRIED)

    def is_usable(header: list[str]) -> bool:
        found = catalogue_candidates(header)
        shares = found["work_id"] and any(party.has_share for party in find_parties(header))
        return bool(
            found["title"] or found["iswc"] or found["isrcs"] or shares or chosen & set(map(column_key, header))
        )

    def is_text(name: str) -> bool:
        return column_key(name) in chosen_text or (column_key(name) in _TEXT_NAMES or _party_part(name) is not None)

    return Vocabulary(has, is_usable, is_text)


def catalogue_candidates(header: Sequence[str]) -> Mapping:
    found = _candidates(header, "catalogue")
    named = ((name, issuer_of(name)) for name in header)
    return found | {
        "other_ids": [
            name for name, issuer in named if issuer in SOCIETIES or (issuer and name not in found["work_id"])
        ]
    }


def usage_candidates(header: Sequence[str]) -> Mapping:
    """The best columns for each field of a usage log, ties included."""
    found = _candidates(header, "usage")
    found["writers"] = [name for party in find_parties(header) if party.kind == "writer" for name in party.name_columns]
    for parts in _RULES["amount_sums"]:
        columns = [column for part in parts for column in header if column_key(column) == _plain(part)]
        if len(columns) == len(parts) and not (is_named(columns[-1], "debit") and found["amount"]):
            found["amount"] = columns
    if not found["sender_work_id"]:
        found["sender_work_id"] = list(filter(is_society_work_id, header))[:1]
    return found | {field: [CARRIED + field] for field in found if CARRIED + field in header}


def is_sum(columns: list[str]) -> bool:
    return list(map(column_key, columns)) in [list(map(_plain, parts)) for parts in _RULES["amount_sums"]]


def fitting_candidates(
    table: Table, free: list[str], candidates: Callable[[list[str]], Mapping], option: str
) -> tuple[Mapping, dict[str, str]]:
    """The best of the `free` columns whose values fit, and a problem for each column that was passed over."""
    misfits: dict[str, str] = {}
    while True:
        found, known = candidates([name for name in free if name not in misfits]), len(misfits)
        for field, columns in found.items():
            for column in columns:
                if not column.startswith(CARRIED) and (holds := misfit(field, sample_of(table, column))):
                    advice = f'If it is, say {option} "{field}={column}"'
                    text = f'"{column}" holds {holds}, so it is not read as the {field}. {advice}'
                    misfits[column] = Problem.at(table.name, table.header_line, text)
        if len(misfits) == known:
            return found, misfits


def chosen_columns(table: Table, options: ReadOptions, fields: Collection[str]) -> Mapping:
    header, chosen = table.rows.columns, {}
    for field, names in options.columns.items():
        if field not in fields:
            raise InputError(f'{table.name}: there is no field "{field}" to map. The fields are {", ".join(fields)}.')
        chosen[field] = [_column_called(name, header, table) for name in _listed(names)]
        if len(chosen[field]) > 1 and field not in (*LIST_FIELDS, "amount"):
            raise InputError(f"{table.name}: {field} takes one column, not {quoted(chosen[field])}.")
    return chosen


def unclaimed(table: Table, mapping: Mapping) -> list[str]:
    claimed = {column for columns in mapping.values() for column in columns}
    return [column for column in table.rows.columns if column not in claimed]


def find_parties(header: Iterable[str]) -> list[Party]:
    groups: dict[tuple[str, str], dict[str, str]] = {}
    for column in header:
        if found := _party_part(column):
            who, part = found
            number = "".join(re.findall(r"\d+", column_key(column)))
            # A second "Writer" column is a second writer.
            while part in groups.setdefault((who, number), {}):
                number += "+"
            groups[who, number][part] = column
    # "Share 2" is about "Writer 2", and "Role" about the only writer on the row.
    for (who, number), columns in list(groups.items()):
        if _WHO[who] == "party" and not columns.keys() & {"name", "last"}:
            for kind in ("party", "writer", "publisher"):
                owners = [key for key in groups if key[1] == number and _WHO[key[0]] == kind and key != (who, number)]
                if len(owners) == 1 and not groups[owners[0]].keys() & columns.keys():
                    groups[owners[0]] |= groups.pop((who, number))
                if owners:
                    break
    return [Party(_WHO[who], columns) for (who, _), columns in groups.items()]


def describe(table: Table, mapping: Mapping) -> str:
    found = [
        field if columns == [field] else f"{field} from {quoted(columns, 6)}"
        for field, columns in mapping.items()
        if columns
    ]
    return f"{table.name}: {'; '.join(found)}."


def no_column(table: Table, what: str, remedy: str) -> InputError:
    where = f"{table.name}, line {table.header_line}"
    return InputError(f"{where}: no {what} among {quoted(table.rows.columns, 30)}. Name it with {remedy}=NAME.")


def _listed(names: str | list[str]) -> list[str]:
    return [name for name in ([names] if isinstance(names, str) else names) if name.strip()]


def _column_called(name: str, header: list[str], table: Table) -> str:
    alike = [column for column in header if column == name] or [c for c in header if _plain(c) == _plain(name)]
    if len(alike) != 1:
        raise InputError(f'{table.name}, line {table.header_line}: no column "{name}" among {quoted(header, 30)}.')
    return alike[0]


def _party_part(column: str) -> tuple[str, str] | None:
    """Who a column is about and what it says of them, if its name is those two words."""
    key = column_key(column)
    found = _PARTY_COLUMNS.get(key) or _PARTY_COLUMNS.get(_unnumbered(key))
    # "Writer (%)" loses its unit with the other brackets.
    return (found[0], "share") if found and found[1] == "name" and "%" in column else found


def _candidates(header: Sequence[str], kind: str) -> Mapping:
    found: Mapping = {}
    free = {column: column_key(column) for column in header}
    for field, tiers in _TIERS[kind].items():
        keys = {column: _unnumbered(key) for column, key in free.items()} if field in LIST_FIELDS else free
        matches = ([name for name, key in keys.items() if key in tier] for tier in tiers)
        found[field] = next(filter(None, matches), [])
        free = {column: key for column, key in free.items() if column not in found[field]}
    return found


def without_ties(table: Table, found: Mapping, chosen: Mapping, option: str) -> Mapping:
    for field, columns in found.items():
        if len(columns) > 1 and field not in LIST_FIELDS and field not in chosen:
            # Between an empty column and a full one, or two that agree, nothing needs choosing.
            in_use = [name for name in columns if (table.rows[name] != "").any()] or columns[:1]
            if field not in _HINTS and not all(table.rows[name].equals(table.rows[in_use[0]]) for name in in_use):
                raise InputError(
                    f"{table.name}, line {table.header_line}: {quoted(in_use)} could each be the {field}. Choose with"
                    f' {option} "{field}={in_use[0]}".'
                )
            found[field] = in_use[:1]
    return found | chosen
