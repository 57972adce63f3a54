"""Text in its own script: which signs are two forms of one letter, and when two titles are written differently."""

import re
import unicodedata
from functools import cache, lru_cache
from typing import Any

HAN = re.compile("[㐀-鿿\U00020000-\U0003134f]")
# Scripts that Latin letters cannot spell without joining different words.
_UNSPELLABLE = {
    "han": HAN.pattern,
    "kana": "[ァ-ヺ]",
    "hangul": "[가-힣]",
    "thai": "[ก-๎]",
    "lao": "[ກ-ໍ]",
    "khmer": "[ក-៓]",
}
_SAME_SIGNS = {
    **dict.fromkeys("【〔〖［｛", "("),
    **dict.fromkeys("】〕〗］｝", ")"),
    **dict.fromkeys("「」『』《》〈〉", '"'),
    **{"、": ", ", "。": ". ", "・": " ", "·": " ", "×": " x ", "〜": "~", "´": "'", "İ": "i", "♭": "b", "♯": "#"},
    # Arabic and Persian letter forms, and the stroke that only stretches a word.
    **dict.fromkeys("أإآٱ", "ا"),
    **{"ى": "ي", "ی": "ي", "ئ": "ي", "ؤ": "و", "ة": "ه", "ک": "ك", "ـ": ""},
}
# Arabic and Hebrew vowel marks, and variation selectors.
_OPTIONAL_MARKS = re.compile("[\u064b-\u065f\u0670\u0591-\u05bd\u05bf-\u05c7\ufe00-\ufe0f]")
# Thai that is typed in two ways and looks the same: a doubled vowel sign, and the order of a tone mark and a ring.
_THAI_TWINS = (("เเ", "แ"), ("\u0e4d([\u0e48-\u0e4b])", "\\1\u0e4d"))
_HIRAGANA_AS_KATAKANA = {code: code + 0x60 for code in range(ord("ぁ"), ord("ゖ") + 1)}
_SPAN_END = re.compile(r"""[()\[\]"/|~:]| - |\s{2}""")
_LETTER = re.compile(r"[^\W_][ー\u0300-\u036f\u0e31\u0e34-\u0e3a\u0e47-\u0e4e\u0eb1-\u0ecd\u17b4-\u17d3]*")
# Keeps a search for some letters from ending between a letter and its mark.
_AFTER_LETTER = "\0"


@lru_cache(2**16)
def canonical(text: str) -> str:
    """In lower case, with one form for each letter: of any width, traditional, simplified or Japanese."""
    text = unicodedata.normalize("NFKC", text.translate(_SIGNS)).translate(_SIGNS).lower()
    for twin, usual in _THAI_TWINS:
        text = re.sub(twin, usual, text)
    return re.sub(f"({HAN.pattern})々", r"\1\1", text)


def written_differently(title: str, work_titles: list[str]) -> bool:
    """Whether a span of the title nearly is one of the work's titles, in the same script, and none of it quite is.

    Spelled in Latin letters, such titles may be equal. Accents count only where both sides have one on a letter.
    """
    whole, *spans = _spans(title)
    forms = [form for work_title in work_titles for form in _spans(work_title)]
    if any(form in whole for form in forms if not form.isascii()):
        return False
    return any(_nearly(span, form) for span in (whole, *spans) for form in forms)


def _nearly(span: str, form: str) -> bool:
    if scripts := _scripts(form):
        ours, theirs = (set(text.split(_AFTER_LETTER)[:-1]) for text in (span, form))
        return scripts == _scripts(span) and (2 * len(ours & theirs) >= len(theirs) or len(span) == len(form))
    ours_marked, theirs_marked = (unicodedata.normalize("NFD", text).split(_AFTER_LETTER) for text in (span, form))
    if [letter[:1] for letter in ours_marked] != [letter[:1] for letter in theirs_marked]:
        return False
    return any(
        one[1:] and other[1:] and one != other and not (len(one) == 2 and one[1] in other)
        for one, other in (sorted(pair, key=len) for pair in zip(ours_marked, theirs_marked, strict=True))
    )


@lru_cache(2**16)
def _spans(title: str) -> list[str]:
    """The letters of the whole title, and then those of each of its spans."""
    text = canonical(title).translate(_HIRAGANA_AS_KATAKANA)
    spans = (
        "".join(letter + _AFTER_LETTER for letter in _LETTER.findall(span)) for span in (text, *_SPAN_END.split(text))
    )
    return list(dict.fromkeys(filter(None, spans))) or [""]


@lru_cache(2**16)
def _scripts(text: str) -> frozenset[str]:
    return frozenset(name for name, letters in _UNSPELLABLE.items() if re.search(letters, text))


class _Signs(dict[int, str]):
    """For `str.translate`. Each sign is looked up when it is first met."""

    def __missing__(self, code: int) -> str:
        sign = chr(code)
        kind = unicodedata.category(sign)
        if sign in _SAME_SIGNS:
            usual = _SAME_SIGNS[sign]
        elif kind == "Cf" or _OPTIONAL_MARKS.match(sign):
            usual = ""
        elif kind in ("Cc", "So", "Zl", "Zp"):
            usual = " "
        else:
            usual = _simplified(sign) if HAN.match(sign) else sign
        self[code] = usual
        return usual


_SIGNS = _Signs()


def _simplified(character: str) -> str:
    """Character by character, so that it does not depend on the words around it."""
    from_japanese, from_traditional = _converters()
    return from_traditional.convert(from_japanese.convert(from_traditional.convert(character)))


@cache
def _converters() -> tuple[Any, Any]:
    from opencc import OpenCC

    return OpenCC("jp2t"), OpenCC("t2s")
