"""Loads the cleaning rules: the shipped ones, extended by a user's folder."""

import re
import tomllib
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

import polars as pl

from musiclink.core.errors import InputError
from musiclink.core.resources import shipped_rules
from musiclink.normalize.romanisation import romanised
from musiclink.normalize.scripts import canonical

RULE_FILES = ("titles", "names", "numbers", "sounds")
SOUND_TABLES = ("variants", "consonants")
OPEN_TABLES = ("spellings", "marks", "hints", *SOUND_TABLES)
PLAIN_TEXT = ("spellings", *SOUND_TABLES, "joining_signs", "joining_words", "traditional")
ASCII_CLASSES = {r"\w": "[[:word:]]", r"\d": "[[:digit:]]", r"\b": r"(?-u:\b)"}
Rules = dict[str, Any]


def load_rules(folder: str | Path | None = None) -> Rules:
    rules = {name: shipped_rules(name) for name in RULE_FILES}
    if folder is None:
        return rules
    files = [path for name in RULE_FILES if (path := Path(folder) / f"{name}.toml").is_file()]
    if not files:
        raise InputError(f"{folder}: no titles.toml, names.toml, numbers.toml or sounds.toml here")
    for path in files:
        try:
            _extend(rules[path.stem], tomllib.loads(path.read_text(encoding="utf-8-sig")))
        except (ValueError, OSError) as error:
            raise InputError(f"{path}: {error}") from error
    return rules


def any_of(patterns: Iterable[str]) -> str:
    """For folded text. Told that it is ASCII, the regex engine matches the rules up to fifty times as fast."""
    return _for_ascii(f"(?:{'|'.join(patterns)})")


@cache
def _for_ascii(pattern: str) -> str:
    pattern = re.sub(r"[^ -~]+", _as_folded, pattern)
    return re.sub(r"\\.", lambda escape: ASCII_CLASSES.get(escape[0], escape[0]), pattern)


def _as_folded(word: re.Match[str]) -> str:
    """A rule may write a word in its own script."""
    return (
        f"(?:{' *'.join(map(pl.escape_regex, romanised(canonical(word[0])).split()))})"
        if word[0].isalpha()
        else word[0]
    )


def _extend(rules: Rules, additions: Rules, table: str = "") -> None:
    for name, addition in additions.items():
        if name not in rules and table not in OPEN_TABLES:
            raise ValueError(f"'{name}' is not a rule; here there are {', '.join(rules)}")
        expected = type(rules.get(name, ""))
        if not isinstance(addition, expected):
            raise ValueError(f"'{name}' must be a {expected.__name__}, as in the shipped rules")
        if isinstance(addition, dict):
            _extend(rules[name], addition, name)
            continue
        for pattern in _patterns(name, addition):
            if name not in PLAIN_TEXT and table not in PLAIN_TEXT:
                _check_pattern(pattern, needs_group=name == "named" or table in OPEN_TABLES)
        if table == "spellings" and not re.fullmatch(r"[a-z]+=[a-z0-9]*", f"{name}={addition}".lower()):
            raise ValueError(f"the spelling '{name}' must turn one word of plain letters into one word, or into none")
        if table in SOUND_TABLES and not re.fullmatch(r"([a-z]{1,3}|[a-z]{1,2}_)=[a-z]{0,2}", f"{name}={addition}"):
            raise ValueError(f"the sound '{name}' must turn up to three small letters into up to two")
        rules[name] = rules[name] + addition if isinstance(addition, list) else addition


def _patterns(name: str, addition: Any) -> Iterator[str]:
    for entry in addition if isinstance(addition, list) else [addition]:
        if name == "rewrites" and not (isinstance(entry, list) and len(entry) == 2):
            raise ValueError("each rewrite must be [pattern, replacement]")
        texts = entry if name == "rewrites" else [entry]
        if not all(isinstance(text, str) for text in texts):
            raise ValueError(f"'{name}' must hold text")
        yield texts[0]


def _check_pattern(pattern: str, *, needs_group: bool) -> None:
    try:
        groups = pl.Series([""]).str.extract_groups(f"({pattern})").struct.fields
    except pl.exceptions.PolarsError as error:
        raise ValueError(f"'{pattern}' is not a regular expression that Polars accepts") from error
    if needs_group and len(groups) < 2:
        raise ValueError(f"'{pattern}' needs a group in brackets, around the value")
