"""Reads a title: its forms with and without noise, the acts that it names, and the numbers that it carries."""

from collections.abc import Callable

import numpy as np
import polars as pl

from musiclink.normalize.phrases import Phrases, make_dialect, split
from musiclink.normalize.romanisation import romanised, second_reading
from musiclink.normalize.rules import Rules, any_of
from musiclink.normalize.text import HAS_SECOND_READING, appended, change_where, fold, rewrite

# The forms of a title, most trusted first. Over-cleaning loses nothing, since the raw form stays.
# A piece stands between dashes; a fragment between weaker signs, such as quotes or "by".
CLEAN, RAW, MAIN, CUT, PIECE, FRAGMENT, SUBTITLE = range(1, 8)
FORM_NAMES = dict(enumerate(("clean", "raw", "main", "cut", "piece", "fragment", "subtitle"), CLEAN))

# A span of a title stands between dashes, in brackets or in quotes. It may be the song, an act, a film or an album.
FREE, BRACKETED, QUOTED = range(3)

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
        self.rewritten = [pattern for pattern, _ in self.rules["rewrites"]]
        self.may_be_noisy = any_of(
            [
                r"[(\[{|~]|- | -|--|^[^a-z0-9]+$",
                f"{self.bare_note}$",
                self.file_ending,
                *self.rules["piece_separators"],
                *self.rewritten,
            ]
        )

    def fold(self, titles: pl.Series, spell: Callable[[str], str] = romanised) -> pl.Series:
        """Lower-case ASCII; empty for a placeholder."""
        # In Chinese and Japanese uploads a slash parts the song from its singer, and is no sign of a medley.
        titles = change_where(
            titles.str.head(LONGEST_TITLE), CJK, lambda some: some.str.replace_all(CJK_SLASH, "$1 | $2")
        )
        folded = change_where(fold(titles, spell).str.strip_chars(), self.foreign_key, self._with_english_keys)
        return folded.str.replace(rf"^[(\[]?{any_of(self.rules['placeholders'])}[)\]]?$", "")

    def completed(self, recordings: pl.DataFrame) -> pl.Series:
        """Each title with what the `version` and `album` beside it add."""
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
        if recordings["album"].null_count() == recordings["version"].null_count() == len(recordings):
            return recordings["title"]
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
            forms = forms + pl.repeat("", len(forms), eager=True).scatter(joined["index"], joined["title"])
        if cut:
            long = f"^.{{{CWR_TITLE_LENGTH + 1}}}"
            forms += chr(CUT) + folded.str.extract(f"({long})").str.head(CWR_TITLE_LENGTH).fill_null("")
        return self.split(forms)

    def split(self, forms: pl.Series) -> Phrases:
        # "Jammin'" is "Jamming", and a leading "A" comes and goes.
        forms = forms.str.replace_all(r"ing(?-u:\b)", "in").str.replace_all(r"(^|[\x01-\x07]) *an? +([a-z])", "$1$2")
        return split(forms, self.dialect)

    def named_acts(self, folded: pl.Series) -> pl.Series:
        """The acts that the notes name, joined by "|"."""
        title = _round_brackets(pl.first())
        acts = [title.str.extract(pattern).str.replace(" - .*", "") for pattern in self.rules["acts"]["named"]]
        return _evaluate(folded, pl.concat_str(acts, separator="|", ignore_nulls=True))

    def pieces(self, folded: pl.Series) -> pl.Series:
        """The title with "|" between its pieces, any of which may be a name."""
        return folded.str.replace_all(any_of([DASH, r"[(\[]", *self.rules["piece_separators"]]), "|")

    def spans(self, folded: pl.Series) -> pl.DataFrame:
        """`row`, `kind` and `text`, in order, for the titles that have several spans besides their notes."""
        rows = folded.str.contains(rf'{DASH}|[(\[{{"]').arg_true()
        marked = (
            pl.first()
            .str.replace_all(r'"([^"]+)"', f"\t{QUOTED}$1\t{FREE}")
            .str.replace_many(["(", ")", " - "], [f"\t{BRACKETED}", f"\t{FREE}", f"\t{FREE}"])
        )
        spans = pl.DataFrame({"row": rows, "text": _evaluate(self.readable(folded.gather(rows)), f"{FREE}" + marked)})
        text = pl.col("text")
        return (
            spans.with_columns(text.str.split("\t"))
            .explode("text")
            .select("row", kind=text.str.head(1).cast(pl.UInt8), text=text.str.slice(1))
            .filter(text.str.contains("[a-z]"))
            .filter(pl.col("row").is_duplicated())
        )

    def mark_values(self, folded: pl.Series) -> pl.DataFrame:
        """For the titles that have any: their `row`, and a column per mark and hint, with numbers as digits."""
        patterns = self.rules["marks"] | self.rules["hints"]
        rows = folded.str.contains(any_of([*self.rewritten, *patterns.values()])).arg_true()
        values = {name: pl.first().str.extract(pattern) for name, pattern in patterns.items()}
        found = self.readable(folded.gather(rows)).to_frame().select(**values)
        return found.select(pl.all().str.replace(" ", "-", literal=True).replace(self.numbers), row=rows)

    def marks(self, folded: pl.Series) -> tuple[Marks, Marks]:
        """The marks, and the hints."""
        values = self.mark_values(folded)
        codes = np.zeros((len(folded), values.width - 1), np.uint32)
        code = pl.when(pl.all().is_not_null()).then(pl.all().hash() % 0xFFFFFFFF + 1).otherwise(0)
        codes[values["row"].to_numpy()] = values.drop("row").select(code).to_numpy()
        return codes[:, : len(self.rules["marks"])], codes[:, len(self.rules["marks"]) :]

    def medley_parts(self, folded: pl.Series) -> pl.Series:
        """Each title's parts if it may be a medley, else null. One that calls itself so has at least one."""
        rules = self.rules["medleys"]
        word, separator = rf"\b{any_of(rules['words'])}\b", any_of(rules["separators"])
        title, mash_up = pl.first(), any_of(rules["mash_up_separators"])
        titles = _evaluate(folded, pl.when(title.str.contains(f"{word}|{separator}|{mash_up}")).then(title))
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
        if folded.null_count() == len(folded):
            return folded  # spares one recording's lookup the compiling of the patterns
        return _evaluate(folded, self._without_notes(self._tidy(pl.first())).str.replace_all("\t", " - "))

    def _all_form_text(self, titles: pl.Series, folded: pl.Series) -> pl.Series:
        forms, rows = self._form_text(folded), titles.str.contains(HAS_SECOND_READING).arg_true()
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
            pl.LazyFrame({"title": titles})
            .with_columns(raw=self._tidy(pl.col("title")))
            .with_columns(clean=self._without_notes(raw))
            .with_columns(main=clean.str.replace_all(BRACKET, " "))
            .with_columns(pieces=divided(PIECE, "\t"))
            .select(spelled.otherwise(pl.col("title").str.encode("hex")))
            .collect(engine="in-memory")
            .to_series()
        )

    def _with_english_keys(self, folded: pl.Series) -> pl.Series:
        return _evaluate(folded, rewrite(pl.first(), self.rules["keys"]["rewrites"]))

    def _tidy(self, title: pl.Expr) -> pl.Expr:
        return rewrite(_round_brackets(title).str.replace(self.file_ending, ""), self.rules["rewrites"])

    def _without_notes(self, title: pl.Expr) -> pl.Expr:
        # Twice, for a note within a note.
        title = title.str.replace_all(self.bracketed_note, "").str.replace_all(self.bracketed_note, "")
        title = title.str.replace_all(DASH, "\t").str.replace_all(rf"{self.bare_note}(?<after>\t|\(|$)", " $after")
        return title.str.replace_all(rf"(?:\t *{self.note} *)+(?<after>\t|\(|$)", "$after").str.strip_chars()


def _round_brackets(title: pl.Expr) -> pl.Expr:
    return title.str.replace_many(["[", "{", "]", "}"], ["(", "(", ")", ")"])


def _evaluate(titles: pl.Series, expression: pl.Expr) -> pl.Series:
    return titles.to_frame().select(expression).to_series()
