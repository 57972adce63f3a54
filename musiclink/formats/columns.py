"""Finds which column holds which field, by the names in rules/columns.toml and by what the user says."""

import functools
import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

import polars as pl

from musiclink.core.errors import InputError
from musiclink.core.resources import shipped_rules
from musiclink.formats.amounts import CURRENCY_CODE
from musiclink.formats.options import ReadOptions
from musiclink.formats.table import Table, Vocabulary, joined

# Field to the columns that hold it.
Mapping = dict[str, list[str]]

# A links file carries a field under this prefix when its other columns would not give it back.
CARRIED = "musiclink_"
# Only a suspense file has this column, and the links made from one.
SUSPENSE_ID = "suspense_id"
LIST_FIELDS = ("writers", "alt_titles", "performers", "isrcs")
# Fields that only help the matcher, so that a tie between two columns is no reason to stop.
_HINTS = ("version", "album")
SHARE_PARTS = ("share", "performing", "mechanical", "sync")

_RULES = shipped_rules("columns")
_UNIT = rf"(?i:{CURRENCY_CODE}|[$€£%]|ms|s|sec|secs|seconds|min|minutes|[hms:]+|[dmyjt./-]+|e?n|\d+)"
_QUALIFIER = re.compile(
    rf"\s*[(\[](?:in )?{_UNIT}[)\]]|[ _](?:in[ _])?(?:{CURRENCY_CODE}|usd|eur|gbp|[$€£]|ms|sec|seconds)$"
)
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

    def name(self) -> pl.Expr:
        name = joined([pl.col(column) for column in self.name_columns], " ")
        return pl.coalesce(name, self.cell("name")) if "name" in self.columns and "last" in self.columns else name

    def cell(self, part: str) -> pl.Expr:
        return cells_of([self.columns[part]] if part in self.columns else [])


def cells_of(columns: Sequence[str]) -> pl.Expr:
    return joined([pl.col(column) for column in columns])


@functools.lru_cache(maxsize=4096)
def column_key(name: str) -> str:
    return _plain(_QUALIFIER.sub("", name.strip()[:200]))


@functools.lru_cache(maxsize=4096)
def _plain(name: str) -> str:
    letters = unicodedata.normalize("NFKD", name.casefold().replace("œ", "oe").replace("ı", "i"))
    return "".join(letter for letter in letters if letter.isalnum() or letter in "#%$")


def _unnumbered(key: str) -> str:
    return _NUMBER.sub("", key)


_NAMES = {group: {_plain(name) for name in names} for group, names in _RULES["names"].items()}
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
_KNOWN = set().union(*_NAMES.values())


def is_named(column: str, group: str) -> bool:
    return column_key(column) in _NAMES[group]


def vocabulary(options: ReadOptions) -> Vocabulary:
    chosen = {column_key(name) for names in options.columns.values() for name in _listed(names)}

    def has(name: str) -> bool:
        key = column_key(name)
        return key in chosen or key in _KNOWN or _party_part(name) is not None or name.startswith(CARRIED)

    def is_usable(header: list[str]) -> bool:
        found = catalogue_candidates(header)
        shares = found["work_id"] and any(party.has_share for party in find_parties(header))
        return bool(
            found["title"] or found["iswc"] or found["isrcs"] or shares or chosen & set(map(column_key, header))
        )

    return Vocabulary(has, is_usable)


def catalogue_candidates(header: Sequence[str]) -> Mapping:
    return _candidates(header, "catalogue")


def usage_candidates(header: Sequence[str]) -> Mapping:
    """The best columns for each field of a usage log, ties included."""
    found = _candidates(header, "usage")
    found["writers"] = [name for party in find_parties(header) if party.kind == "writer" for name in party.name_columns]
    for parts in _RULES["amount_sums"]:
        columns = [column for part in parts for column in header if column_key(column) == _plain(part)]
        if len(columns) == len(parts):
            found["amount"] = columns
    return found | {field: [CARRIED + field] for field in found if CARRIED + field in header}


def usage_mapping(table: Table, options: ReadOptions) -> Mapping:
    chosen = chosen_columns(table, options, [*_RULES["usage"], "writers"])
    found = usage_candidates(unclaimed(table, chosen))
    amount = (found | chosen)["amount"]
    # TuneCore's rows hold two amounts, each with its own currency.
    if len(amount) == 1 and CARRIED + "currency" not in table.rows.columns:
        own_currency = [name for name in table.rows.columns if column_key(name) == column_key(amount[0]) + "currency"]
        found["currency"] = own_currency or found["currency"]
    if [column_key(name) for name in found["amount"]] in [list(map(_plain, parts)) for parts in _RULES["amount_sums"]]:
        chosen = {"amount": found["amount"]} | chosen
    return _without_ties(table, found, chosen, "--column")


def catalogue_mapping(table: Table, options: ReadOptions) -> Mapping:
    """The catalogue's fields. Those of its parties appear only where the user chose them."""
    party_fields = ["writers", "performers", "party", "ipi", "member", "role", "controlled", "share"]
    chosen = chosen_columns(table, options, [*_RULES["catalogue"], *party_fields])
    return _without_ties(table, catalogue_candidates(unclaimed(table, chosen)), chosen, "--catalogue-column")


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


def quoted(names: Sequence[str], most: int = 10) -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(f'"{name[:60]}"' for name in names[:most]) + more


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
    for field, tiers in _RULES[kind].items():
        keys = {column: _unnumbered(key) if field in LIST_FIELDS else key for column, key in free.items()}
        matches = (
            [name for name, key in keys.items() if any(key in _NAMES[group] for group in tier)] for tier in tiers
        )
        found[field] = next(filter(None, matches), [])
        free = {column: key for column, key in free.items() if column not in found[field]}
    return found


def _without_ties(table: Table, found: Mapping, chosen: Mapping, option: str) -> Mapping:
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
