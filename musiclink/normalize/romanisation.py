"""Spells `canonical` text in ASCII. Chinese characters have two spellings: Mandarin's, and their Japanese reading."""

import re
from functools import cache

import polars as pl
from anyascii import anyascii

from musiclink.core.resources import shipped
from musiclink.normalize.scripts import HAN

READINGS_FILE = "lists/japanese_readings.parquet"
LONGEST_READING = 6
# The word lists have their own word breaks; elsewhere in Japanese, a word ends where the script changes.
_KANA_RUN = re.compile("[ぁ-ゖ][ぁ-ゖー]*|[ァ-ヺ][ァ-ヺー]*")
_SMALL_KANA = {**dict.fromkeys("っッ", "Q"), "ー": ""} | {
    kana: f"-{sound}"
    for sound, both in {
        "ya": "ゃャ",
        "yu": "ゅュ",
        "yo": "ょョ",
        "a": "ぁァ",
        "i": "ぃィ",
        "u": "ぅゥ",
        "e": "ぇェ",
        "o": "ぉォ",
    }.items()
    for kana in both
}
# Hepburn: a small kana takes the place of the vowel before it, and a small tsu doubles the next consonant.
_KANA_JOINS = (
    (r"(sh|ch|j)i-y", r"\1"),
    (r"(?<![a-z])u-", "w"),
    (r"[aiueo]?-", ""),
    (r"Qch", "tch"),
    (r"Q(\w?)", r"\1\1"),
)
_WRITTEN_OUT = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ø": "oe", "å": "aa"})
# anyascii leaves the Arabic long a out.
_SPELLINGS = {"ا": "a"}


def romanised(text: str) -> str:
    return _KANA_RUN.sub(_spell_kana, text).translate(_SIGNS)


def with_characters(text: str) -> str:
    """As `romanised`, with each Chinese character kept after its sound, which many share."""
    return _KANA_RUN.sub(_spell_kana, text).translate(_SIGNS_AND_CHARACTERS)


def second_reading(text: str, keeps_characters: bool = False) -> str:
    """With Chinese characters read as Japanese, and umlauts written out."""
    text, words, at = text.translate(_WRITTEN_OUT), [], 0
    while found := HAN.search(text, at):
        start, readings = found.start(), _readings()
        ends = range(min(start + LONGEST_READING, len(text)), start, -1)
        stop = next((stop for stop in ends if text[start:stop] in readings), start + 1)
        word = text[start:stop]
        kept = "".join(HAN.findall(word)) if keeps_characters else ""
        words += [romanised(text[at:start]), f" {romanised(readings.get(word, word)).strip()} {kept}"]
        at = stop
    return "".join(words) + romanised(text[at:])


def _spell_kana(run: re.Match[str]) -> str:
    spelled = "".join(_SMALL_KANA[kana] if kana in _SMALL_KANA else anyascii(kana) for kana in run[0])
    for joined, together in _KANA_JOINS:
        spelled = re.sub(joined, together, spelled)
    return f" {spelled} "


class _Signs(dict[int, str]):
    def __init__(self, keeps_characters: bool) -> None:
        self.keeps_characters = keeps_characters

    def __missing__(self, code: int) -> str:
        sign = chr(code)
        spelled = re.sub(r"[^ -~]", " ", _SPELLINGS.get(sign) or anyascii(sign)).lower()
        self[code] = f" {spelled} {sign * self.keeps_characters}" if HAN.match(sign) else spelled
        return self[code]


_SIGNS, _SIGNS_AND_CHARACTERS = _Signs(False), _Signs(True)


@cache
def _readings() -> dict[str, str]:
    words, readings = pl.read_parquet(shipped("rules") / READINGS_FILE, glob=False)
    return dict(zip(words.to_list(), readings.to_list(), strict=True))
