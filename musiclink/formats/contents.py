"""What a column's values look like: whether they fit a field, and what an unused column may hold."""

import re
from collections.abc import Callable, Iterable

from musiclink.core.resources import shipped_rules
from musiclink.formats.table import Problem, Table, quoted

SAMPLE_ROWS = 200

_RULES = shipped_rules("values")
_FLAGS = {"true", "false", "yes", "no", "y", "n", "0", "1"}
_NAME = r"[^\W\da-z][^\W\d]*[.'’-]?(?:[^\W\d]|[.'’-])*"
_PERSON = rf"{_NAME}(?:,? (?:{_NAME}|de|van|von|da|di|la|le|del|der)){{1,3}}"
# What values look like, the field that would take them, and the pattern that most of them must match.
_LOOKS = [
    (words, field, re.compile(pattern))
    for words, field, pattern in (
        ("ISRCs", "isrc", r"[A-Z]{2}-?[A-Z0-9]{3}-?\d\d-?\d{5}(?:[|,;].*)?"),
        ("ISWCs", "iswc", r"T-?\d{3}\.?\d{3}\.?\d{3}-?\d"),
        ("dates", "date", r"(?:\d{4}[-/.MQ]\d\d?(?:[-/.]\d\d?)?|\d\d?[-/.]\d\d?[-/.]\d{2,4})(?:[ T].*)?"),
        (
            "money",
            "amount",
            r"[-+(]?(?:[$€£¥] ?-?\d[\d.,' ]*|(?:[A-Z]{3} )?\d[\d.,' ]{0,20}[.,]\d+(?: ?[€£$A-Z]{1,3})?)\)?",
        ),
        ("shares", "share", r"\d{1,3}(?:[.,]\d+)? ?%"),
        ("lists of names", "writers", rf"{_PERSON}(?: ?[|;/&] ?{_PERSON})+"),
        ("names", "artist", _PERSON),
    )
]


def sample_of(table: Table, column: str) -> list[str]:
    return [text for cell in table.rows[column].drop_nulls().head(SAMPLE_ROWS) if (text := cell.strip()[:200])]


def misfit(field: str, values: list[str]) -> str | None:
    """What the values are, if they cannot be that field's. Odd ones among the rest are left for `check` to list."""
    distinct = {value.lower() for value in values}
    if not distinct or field == "title":
        return None
    # Norway is NO, a line is played 0 or 1 times, and there is a band called Yes.
    is_count = field in ("plays", "amount", "duration", "sender_work_id", "work_id")
    if distinct <= _FLAGS and (distinct & {"true", "false"} or (len(distinct) > 1 and not is_count)):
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


def is_sign(values: list[str]) -> bool:
    """Whether a column says debit or credit, whatever its header."""
    return bool(values) and {value.lower() for value in values} <= {
        *_RULES["signs"]["debit"],
        *_RULES["signs"]["credit"],
    }


def looks_like(values: list[str]) -> tuple[str, str] | None:
    """In words, and as the field of a usage log."""
    distinct = list(dict.fromkeys(values))[:30]
    for words, field, pattern in _LOOKS:
        # Not every song has several writers, and a whole amount may have no decimals.
        needed = 0.3 if field in ("writers", "amount") else 0.7
        if distinct and sum(bool(pattern.fullmatch(value)) for value in distinct) >= needed * len(distinct):
            return words, field
    return None


def unused_notes(
    table: Table, unused: Iterable[str], option: str, field_for: Callable[[str, str], str | None]
) -> list[str]:
    """Lists the columns. `field_for` gives, for a column and what it looks like, the missing field that it may be."""
    listed, problems = [], []
    for column in unused:
        look = looks_like(sample_of(table, column))
        listed.append(quoted([column]) + (f" ({look[0]})" if look else ""))
        if look and (field := field_for(column, look[1])):
            advice = f'If it holds the {field}, say {option} "{field}={column}"'
            text = f"{quoted([column])} is not used, but looks like {look[0]}. {advice}"
            problems.append(Problem.at(table.name, table.header_line, text))
    more = f" and {len(listed) - 30:,} more" if len(listed) > 30 else ""
    return [f"{table.name}: not used: {', '.join(listed[:30])}{more}.", *problems] if listed else []
