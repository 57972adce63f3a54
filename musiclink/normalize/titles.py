"""Reads a title: its forms with and without noise, the acts that it names, and the numbers that it carries."""

from collections.abc import Callable

import numpy as np
import polars as pl

from musiclink.normalize.phrases import Phrases, make_dialect, split
from musiclink.normalize.romanisation import romanised, second_reading
from musiclink.normalize.rules import Rules, any_of
from musiclink.normalize.text import (
    HAS_SECOND_READING,
    appended,
    are_blank,
    are_few_and_plain,
    blanks,
    change_where,
    evaluated,
    fold,
    rewritten,
    rows_with,
    rows_with_signs,
)

# The forms of a title, most trusted first. Over-cleaning loses nothing, since the raw form stays.
# A piece stands between dashes; a fragment between weaker signs, such as quotes or "by".
CLEAN, RAW, MAIN, CUT, PIECE, FRAGMENT, SUBTITLE = range(1, 8)
FORM_NAMES = dict(enumerate(("clean", "raw", "main", "cut", "piece", "fragment", "subtitle"), CLEAN))

# A span of a title stands between dashes, in brackets or in quotes. It may be the song, an act, a film or an album.
FREE, BRACKETED, QUOTED = range(3)
SPAN = pl.Schema({"row": pl.UInt32(), "kind": pl.UInt8(), "text": pl.String()})

CJK = r"[\p{Han}\p{Hiragana}\p{Katakana}]"
CJK_SLASH = r"(\D) ?[/／] ?|[/／] ?(\D)"
LONGEST_TITLE = 400
CWR_TITLE_LENGTH = 60
BRACKET = r"\([^()]*(?:\)|$)"
# Inside this module a tab stands for a dash between two pieces; folded text holds no tabs of its own.
DASH = r" +[-~|]+ *|[-~|]+ +|--+|//+|\|"
ROMAN = {
    tens + units: str(10 * ten + unit)
    for ten, tens in enumerate(("", "x", "xx", "xxx"))
    for unit, units in enumerate(("", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix"))
    if ten or unit
}
# A row per title and a column per mark: a code for its value, or 0 for none.
Marks = np.ndarray


class TitleReader:
    def __init__(self, rules: Rules) -> None:
        self.rules, notes = rules["titles"], rules["titles"]["notes"]
        self.numbers = ROMAN | rules["numbers"]["spellings"]
        # "I", "V" and "X" alone are words more often than numbers.
        unmistakable = {word: number for word, number in self.numbers.items() if len(word) > 1}
        self.dialect = make_dialect(unmistakable | self.rules["spellings"], any_order=False)
        text = r"[^()\t]*"
        self.note = any_of(
            [
                any_of(notes["whole"]),
                any_of(notes["starts"]) + text,
                rf"(?:{text}\b)?{any_of(notes['ends'])}[ ,/-]*(?:\d+)?",
                rf"{text}\b{any_of(notes['anywhere'])}\b{text}",
            ]
        )
        self.bracketed_note = rf" *\( *(?:{self.note}|{any_of(notes['in_brackets'])}) *(?:\)|$)"
        self.bare_note = rf"(?:[ ,\t-]+{any_of(notes['bare'])})+ *"
        self.file_ending = rf"\.{any_of(notes['file_endings'])}$"
        self.foreign_key = rf"(?-u:\b){any_of(self.rules['keys']['words'])}(?-u:\b)"
        self.is_telling_hint = np.isin(list(self.rules["hints"]), self.rules["telling_hints"])
        self.placeholder = rf"^[(\[]?{any_of(self.rules['placeholders'])}[)\]]?$"
        self.may_be_rewritten = any_of(pattern for pattern, _ in self.rules["rewrites"])
        self.mark_patterns = self.rules["marks"] | self.rules["hints"]
        self.may_be_marked = any_of([self.may_be_rewritten, *self.mark_patterns.values()])
        self.may_be_noisy = any_of(
            [
                r"[(\[{|~]|- | -|--|^[^a-z0-9]+$",
                f"{self.bare_note}$",
                self.file_ending,
                *self.rules["piece_separators"],
                self.may_be_rewritten,
            ]
        )

    def fold(self, titles: pl.Series, spell: Callable[[str], str] = romanised) -> pl.Series:
        """Lower-case ASCII; empty for a placeholder."""
        if are_blank(titles):
            return blanks(titles)
        if not are_few_and_plain(titles, LONGEST_TITLE):
            # In Chinese and Japanese uploads a slash parts the song from its singer, and is no sign of a medley.
            titles = change_where(
                titles.str.head(LONGEST_TITLE), CJK, lambda some: some.str.replace_all(CJK_SLASH, "$1 | $2")
            )
        folded = change_where(fold(titles, spell), self.foreign_key, self._with_english_keys)
        return evaluated(folded, pl.first().str.strip_chars().str.replace(self.placeholder, ""))

    def completed(self, recordings: pl.DataFrame) -> pl.Series:
        """Each title with what the `version` and `album` beside it add."""
        if recordings["album"].null_count() == recordings["version"].null_count() == len(recordings):
            return recordings["title"]
        title, artist, version, album = (
            pl.col(name).str.strip_chars() for name in ("title", "artist", "version", "album")
        )
        lower, as_ending = title.str.to_lowercase(), " - " + album.str.to_lowercase()
        before_album = title.str.head(-as_ending.str.len_chars().cast(pl.Int64))
        with_album = (
            pl.when(lower.str.contains(f"^{any_of(self.rules['cues'])}$") & (album.str.to_lowercase() != lower))
            .then(pl.format("{} ({})", title, album))
            # A single is named after its song, so in "Act - Song" the album may be the song.
            .when(lower.str.ends_with(as_ending) & (before_album.str.to_lowercase() != artist.str.to_lowercase()))
            .then(pl.format("{} (from the album {})", before_album, album))
        )
        is_new = ~lower.str.contains(version.str.to_lowercase(), literal=True)
        note = pl.when(is_new).then(pl.format(" ({})", version.str.strip_chars("()[]"))).otherwise(pl.lit(""))
        return recordings.select(title=pl.coalesce(with_album, "title") + note).to_series()

    def forms(
        self,
        titles: pl.Series,
        alternatives: pl.Series | None = None,
        *,
        cut: bool = False,
        folded: pl.Series | None = None,
    ) -> Phrases:
        """Those of each reading of the titles. `cut` adds each long title as CWR would have cut it."""
        folded = self.fold(titles) if folded is None else folded
        forms = self._all_form_text(titles, folded)
        if alternatives is not None and alternatives.null_count() < len(alternatives):
            each = pl.DataFrame({"title": alternatives.str.split("|")}).with_row_index().explode("title").drop_nulls()
            each = each.with_columns(title=chr(CLEAN) + self._all_form_text(each["title"], self.fold(each["title"])))
            joined = each.group_by("index").agg(pl.col("title").str.join())
            forms = forms + blanks(forms).scatter(joined["index"], joined["title"])
        if cut:
            is_long = pl.first().str.len_chars() > CWR_TITLE_LENGTH
            as_cut = pl.when(is_long).then(pl.first().str.head(CWR_TITLE_LENGTH)).otherwise(pl.lit(""))
            forms += evaluated(folded, chr(CUT) + as_cut)
        return self.split(forms)

    def split(self, forms: pl.Series) -> Phrases:
        # "Jammin'" is "Jamming", and a leading "A" comes and goes.
        forms = change_where(forms, "ing", lambda some: rewritten(some, [[r"ing(?-u:\b)", "in"]]))
        article = r"(^|[\x01-\x07]) *an? +([a-z])"
        return split(change_where(forms, article, lambda some: rewritten(some, [[article, "$1$2"]])), self.dialect)

    def named_acts(self, folded: pl.Series) -> pl.Series:
        """The acts that the notes name, joined by "|"."""
        title = _round_brackets(pl.first())
        acts = [title.str.extract(pattern).str.replace(" - .*", "") for pattern in self.rules["acts"]["named"]]
        return evaluated(folded, pl.concat_str(acts, separator="|", ignore_nulls=True))

    def pieces(self, folded: pl.Series) -> pl.Series:
        """The title with "|" between its pieces, any of which may be a name."""
        return folded.str.replace_all(any_of([DASH, r"[(\[]", *self.rules["piece_separators"]]), "|")

    def spans(self, folded: pl.Series) -> pl.DataFrame:
        """SPAN, in order, for the titles that have several spans besides their notes."""
        rows = rows_with(folded, rf'{DASH}|[(\[{{"]')
        if rows.is_empty():
            return SPAN.to_frame()
        marked = (
            pl.first()
            .str.replace_all(r'"([^"]+)"', f"\t{QUOTED}$1\t{FREE}")
            .str.replace_many(["(", ")", " - "], [f"\t{BRACKETED}", f"\t{FREE}", f"\t{FREE}"])
        )
        spans = pl.DataFrame({"row": rows, "text": _evaluate(self.readable(folded[rows]), f"{FREE}" + marked)})
        text = pl.col("text")
        return (
            spans.lazy()
            .with_columns(text.str.split("\t"))
            .explode("text")
            .select("row", kind=text.str.head(1).cast(pl.UInt8), text=text.str.slice(1))
            .filter(text.str.contains("[a-z]"))
            .filter(pl.col("row").is_duplicated())
            .collect(engine="in-memory")
        )

    def mark_values(self, folded: pl.Series) -> pl.DataFrame:
        """For the titles that have any: their `row`, and a column per mark and hint, with numbers as digits."""
        rows = rows_with(folded, self.may_be_marked)
        if rows.is_empty():
            return pl.DataFrame(schema=dict.fromkeys(self.mark_patterns, pl.String) | {"row": pl.UInt32})
        values = {name: pl.first().str.extract(pattern) for name, pattern in self.mark_patterns.items()}
        found = self.readable(folded[rows]).to_frame().select(**values)
        return found.select(pl.all().str.replace(" ", "-", literal=True).replace(self.numbers), row=rows)

    def marks(self, folded: pl.Series) -> tuple[Marks, Marks]:
        """The marks, and the hints."""
        values = self.mark_values(folded)
        codes = np.zeros((len(folded), values.width - 1), np.uint32)
        if len(values):
            code = pl.when(pl.all().is_not_null()).then(pl.all().hash() % 0xFFFFFFFF + 1).otherwise(0)
            codes[values["row"].to_numpy()] = values.drop("row").select(code).to_numpy()
        return codes[:, : len(self.rules["marks"])], codes[:, len(self.rules["marks"]) :]

    def medley_parts(self, folded: pl.Series) -> pl.Series:
        """Each title's parts if it may be a medley, else null. One that calls itself so has at least one."""
        rules = self.rules["medleys"]
        word, separator = rf"\b{any_of(rules['words'])}\b", any_of(rules["separators"])
        title, mash_up = pl.first(), any_of(rules["mash_up_separators"])
        titles = evaluated(folded, pl.when(title.str.contains(f"{word}|{separator}|{mash_up}")).then(title))
        if are_blank(titles):
            return titles.cast(pl.List(pl.String))
        titles = self.readable(titles)
        declared = title.str.contains(word)
        listed = title.str.replace(rf"^[^/]*{word}[^/:(-]*[:(-] *([^()]+)\)?$", "$1")
        listed = listed.str.replace_all(rf"\([^()]*{word}[^()]*\)|(?: - )?{word}:?", "")
        # A slash in a bracket, a date or a number ("24/7") parts nothing.
        listed = listed.str.replace_all(r"(\([^()]*)/([^()]*\))|(\d|\bw)/|/(\d)", "$1$3 $2$4")
        loose = any_of(rules["loose_separators"])
        parts = (
            pl.when(declared & ~listed.str.contains(separator))
            .then(listed.str.replace_all(loose, "\t"))
            .when(~listed.str.contains(r" - |\("))
            .then(listed.str.replace_all(f"{separator}|{mash_up}", "\t"))
            .otherwise(listed.str.replace_all(separator, "\t"))
            .str.split("\t")
            .list.eval(pl.element().str.strip_chars())
            .list.filter(pl.element().str.len_chars() > 1)
        )
        return _evaluate(titles, pl.when(declared | (parts.list.len() > 1)).then(parts))

    def is_derived(self, folded: pl.Series) -> pl.Series:
        return folded.str.contains(rf"\b{any_of(self.rules['derived'])}")

    def is_qualified(self, folded: pl.Series) -> pl.Series:
        return self.readable(folded).str.contains(any_of(self.rules["qualifiers"]))

    def readable(self, folded: pl.Series) -> pl.Series:
        """The clean form with its punctuation."""
        may_change = pl.first().str.contains(self.may_be_noisy) | pl.first().str.contains_any(["]", "}", "//"])
        clean = self._without_notes(pl.first()).str.replace_all("\t", " - ")
        return change_where(folded, may_change, lambda some: _evaluate(self._tidy(some), clean))

    def _all_form_text(self, titles: pl.Series, folded: pl.Series) -> pl.Series:
        forms, rows = self._form_text(folded), rows_with_signs(titles, HAS_SECOND_READING)
        if rows.is_empty():
            return forms
        return appended(forms, rows, chr(CLEAN) + self._form_text(self.fold(titles.gather(rows), second_reading)))

    def _form_text(self, folded: pl.Series) -> pl.Series:
        return change_where(folded, self.may_be_noisy, self._noisy_form_text)

    def _noisy_form_text(self, titles: pl.Series) -> pl.Series:
        raw, clean, main = pl.col("raw"), pl.col("clean"), pl.col("main")
        doubtful = rf"([a-z0-9])(?:[ ,]+{any_of(self.rules['notes']['doubtful'])})+ *(?<after>[\x01-\x07]|$)"

        def divided(kind: int, separator: str) -> pl.Expr:
            both = pl.when(clean.str.contains(separator)).then(pl.concat_str(main, clean, separator=chr(kind)))
            return chr(kind) + both.str.replace_all(f"\t|{separator}", chr(kind))

        forms = pl.concat_str(
            clean,
            chr(RAW) + raw,
            chr(MAIN) + main,
            pl.col("pieces"),
            pl.col("pieces").str.replace_all(doubtful, "${1}$after"),
            divided(FRAGMENT, any_of(self.rules["piece_separators"])),
            clean.str.replace_all(r"^[^(]*|\)[^(]*", "").str.replace_all("(", chr(SUBTITLE), literal=True),
            ignore_nulls=True,
        )
        # A title of signs alone ("...") still has to equal itself.
        spelled = pl.when(pl.col("title").str.contains("[a-z0-9]")).then(forms)
        return (
            pl.LazyFrame({"title": titles, "raw": self._tidy(titles)})
            .with_columns(clean=self._without_notes(raw))
            .with_columns(main=clean.str.replace_all(BRACKET, " "))
            .with_columns(pieces=divided(PIECE, "\t"))
            .select(spelled.otherwise(pl.col("title").str.encode("hex")))
            .collect(engine="in-memory")
            .to_series()
        )

    def _with_english_keys(self, folded: pl.Series) -> pl.Series:
        return rewritten(folded.str.strip_chars(), self.rules["keys"]["rewrites"])

    def _tidy(self, titles: pl.Series) -> pl.Series:
        titles = _evaluate(titles, _round_brackets(pl.first()).str.replace(self.file_ending, ""))
        return change_where(titles, self.may_be_rewritten, lambda some: rewritten(some, self.rules["rewrites"]))

    def _without_notes(self, title: pl.Expr) -> pl.Expr:
        # Twice, for a note within a note.
        title = title.str.replace_all(self.bracketed_note, "").str.replace_all(self.bracketed_note, "")
        title = title.str.replace_all(DASH, "\t").str.replace_all(rf"{self.bare_note}(?<after>\t|\(|$)", " $after")
        return title.str.replace_all(rf"(?:\t *{self.note} *)+(?<after>\t|\(|$)", "$after").str.strip_chars()


def _round_brackets(title: pl.Expr) -> pl.Expr:
    return title.str.replace_many(["[", "{", "]", "}"], ["(", "(", ")", ")"])


def _evaluate(titles: pl.Series, expression: pl.Expr) -> pl.Series:
    return titles.to_frame().select(expression).to_series()
