"""What a column's values look like: whether they fit a field, and what an unused column may hold."""

import re
from collections.abc import Callable, Iterable

import iso3166

from musiclink.formats.amounts import CURRENCY_CODE
from musiclink.formats.table import Problem, Table, quoted

SAMPLE_ROWS = 100

_FLAGS = {"true", "false", "yes", "no", "y", "n", "0", "1"}
_NAME = r"[^\W\da-z][^\W\d]*[.'’-]?(?:[^\W\d]|[.'’-])*"
_PERSON = rf"{_NAME}(?:,? (?:{_NAME}|de|van|von|da|di|la|le|del|der)){{1,3}}"
# For each field: what its values are called, and the pattern that most of them match. The first that fits counts.
_LOOKS = {
    "isrc": ("ISRCs", r"[A-Z]{2}-?[A-Z0-9]{3}-?\d\d-?\d{5}(?:[|,;].*)?"),
    "iswc": ("ISWCs", r"T-?\d{3}\.?\d{3}\.?\d{3}-?\d"),
    "date": ("dates", r"(?:\d{4}[-/.MQ]\d\d?(?:[-/.]\d\d?)?|\d\d?[-/.]\d\d?[-/.]\d{2,4})(?:[ T].*)?"),
    "amount": (
        "money",
        r"[-+(]?(?:[$€£¥] ?-?\d[\d.,' ]*|(?:[A-Z]{3} )?\d[\d.,' ]{0,20}[.,]\d+(?: ?[€£$A-Z]{1,3})?)\)?",
    ),
    "share": ("shares", r"\d{1,3}(?:[.,]\d+)? ?%"),
    "currency": ("currencies", f"(?!ALL|TOP)(?:{CURRENCY_CODE})"),
    "territory": ("countries", "|".join(iso3166.countries_by_alpha2)),
    "sender_work_id": ("identifiers", r"[A-Z]{1,4}-?\d{3,}|\d{5,}[A-Z]{0,2}"),
    "writers": ("lists of names", rf"{_PERSON}(?: ?[|;/&] ?{_PERSON})+"),
    "artist": ("names", _PERSON),
}


def sample_of(table: Table, column: str) -> list[str]:
    cells = table.rows[column].head(SAMPLE_ROWS)
    cells = table.rows[column].drop_nulls().head(SAMPLE_ROWS) if cells.has_nulls() else cells
    return [text for cell in cells.to_list() if (text := cell.strip()[:200])]


def misfit(field: str, values: list[str]) -> str | None:
    """What the values are, if they cannot be that field's. Odd ones among the rest are left for `check` to list."""
    distinct = {value.lower() for value in values}
    if not distinct or field in ("title", "sign"):
        return None
    # Norway is NO, a line is played 0 or 1 times, and there is a band called Yes.
    is_count = field in ("plays", "amount", "duration", "sender_work_id", "work_id")
    is_code = field in ("territory", "currency") and distinct != {"no"} and len(values) > 1
    if distinct <= _FLAGS and (is_code or distinct & {"true", "false"} or (len(distinct) > 1 and not is_count)):
        return "yes or no"
    if field in ("amount", "plays", "date", "duration") and not any(re.search(r"\d", value) for value in values):
        return "words" if any(len(value) > 3 and value.isalpha() for value in distinct - {"null", "none"}) else None
    is_numeric = len(values) > 1 and all(re.fullmatch(r"-?\d+(?:[.,]\d+)? ?%?", value) for value in distinct)
    if is_numeric and (
        (field in ("artist", "writers") and len(distinct) > 1)
        or (field in ("territory", "currency", "right") and any(re.search("[.,%]", value) for value in distinct))
        or (field == "date" and max(map(len, distinct)) < 3)
    ):
        return "numbers"
    if field in ("amount", "plays") and all(value.endswith("%") for value in distinct):
        return "percentages"
    if field == "right" and any(re.search(r"[©℗]|^\([cp]\) |rights reserved", value) for value in distinct):
        return "copyright notices"
    return None


def field_like(table: Table, column: str) -> str | None:
    """The field of a usage log that the column's values look like, or `share`."""
    distinct = list(dict.fromkeys(sample_of(table, column)))[:30]
    for field, (_, pattern) in _LOOKS.items():
        # Not every song has several writers, and a whole amount may have no decimals.
        needed = 0.3 if field in ("writers", "amount") else 0.7
        if distinct and sum(bool(re.fullmatch(pattern, value)) for value in distinct) >= needed * len(distinct):
            return field
    return None


def unused_notes(
    table: Table, unused: Iterable[str], option: str, fields: dict[str, str], is_missed: Callable[[str, str], bool]
) -> list[str]:
    """Lists the columns, each with the field that its look has in `fields`. One that `is_missed` there is a problem."""
    listed, problems = [], []
    for column in unused:
        listed.append(quoted([column]))
        if (look := field_like(table, column)) and (field := fields.get(look)):
            words, mapping = _LOOKS[look][0], f'{option} "{field}={column}"'
            listed[-1] += f" (like {words}: {mapping})"
            if is_missed(column, field):
                text = f"{quoted([column])} is not used, but looks like {words}. If it holds the {field}, say {mapping}"
                problems.append(Problem.at(table.name, table.header_line, text))
    more = f" and {len(listed) - 30:,} more" if len(listed) > 30 else ""
    return [f"{table.name}: not used: {', '.join(listed[:30])}{more}.", *problems] if listed else []
