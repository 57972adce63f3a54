"""The text that a workbook's numbers show. fastexcel gives neither a cell's format nor more than nine decimals.

A format may add to a number: zeros, a currency, a percent sign. It never takes digits away, since 0.004 shown as 0.00
is still money, and thousands marks are left out.
"""

import posixpath
import re
import zipfile
from collections.abc import Iterator
from datetime import datetime
from xml.etree import ElementTree

import polars as pl

from musiclink.formats.amounts import CURRENCY

EXCEL_DIGITS = 15

# ECMA-376 part 1, 18.8.30. The others are plain numbers, or dates in the reader's own language.
_BUILT_IN = {
    **{2: "0.00", 4: "0.00", 9: "0%", 10: "0.00%"},
    **{15: "d-mmm-yy", 16: "d-mmm", 17: "mmm-yy", 18: "h:mm", 19: "h:mm:ss"},
    **{20: "h:mm", 21: "h:mm:ss", 22: "yyyy-mm-dd hh:mm", 39: "0.00", 40: "0.00", 45: "mm:ss", 46: "[h]:mm:ss"},
    **{47: "mm:ss", **dict.fromkeys([14, *range(27, 32), 36, *range(50, 59)], "yyyy-mm-dd")},
}
# Windows' language ids, for the signs that several currencies share. "$" is chosen for any dollar.
_CURRENCY_BY_LANGUAGE = {
    **{("¥", "411"): "JPY", ("¥", "804"): "CNY"},
    **{("kr", "406"): "DKK", ("kr", "414"): "NOK", ("kr", "41D"): "SEK"},
}
_DATE_PARTS = {"yyyy": "%Y", "yy": "%y", "mmmm": "%B", "mmm": "%b", "mm": "%m", "m": "%-m", "dd": "%d", "d": "%-d"}
# Quoted text, an escaped or padding character, a colour, a condition or a currency.
_LITERAL = re.compile(r'"[^"]*"|[\\_*].|\[(?![hms]+\])[^\]]*\]|General', re.IGNORECASE)
_ROW_OR_CELL = (
    r"<(?:\w+:)?(?:row\b[^>]*|c(?: [^>]*)?>(?:\s*<(?:\w+:)?f\b[^<]*(?:</[\w:]+>)?)?(?:\s*<(?:\w+:)?v>[^<]+)?)"
)
_CHUNK = 2**24


class Numbers:
    """The cells of a workbook that are stored as numbers."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        book, links, styles = map(self._xml, ("workbook.xml", "_rels/workbook.xml.rels", "styles.xml"))
        targets = {link.get("Id"): link.get("Target", "") for link in links}
        self._paths = {
            sheet.get("name"): posixpath.join("/xl", targets[link]).lstrip("/")
            for sheet in book.iterfind(".//{*}sheet")
            for key, link in sheet.items()
            if key.endswith("}id")
        }
        is_1904 = any(found.get("date1904") in ("1", "true") for found in book.iterfind("{*}workbookPr"))
        self._epoch = datetime(1904, 1, 1) if is_1904 else datetime(1899, 12, 30)
        own = {int(one.get("numFmtId", 0)): one.get("formatCode", "") for one in styles.iterfind("{*}numFmts/*")}
        codes = _BUILT_IN | own
        self._formats = [codes.get(int(style.get("numFmtId", 0)), "") for style in styles.iterfind("{*}cellXfs/*")]

    def of_sheet(self, name: str) -> pl.DataFrame:
        """Each one's `row` and `column` from 0, its `value` and `format`, and whether it `is_flag` (TRUE or FALSE)."""
        cells = pl.concat(self._cells(self._paths[name]))
        is_row = pl.col("is_row")
        # Rows and cells need not say where they are.
        row = pl.when(is_row).then(pl.coalesce("number", is_row.cum_sum())).forward_fill()
        letters = cells["letters"].unique().drop_nulls()
        positions = pl.Series([column_number(text) - 1 for text in letters], dtype=pl.Int64)
        return cells.select(
            "value",
            "is_flag",
            row=row - 1,
            column=pl.col("letters").replace_strict(letters, positions, default=None).fill_null(pl.col("nth")),
            format=pl.col("style").replace_strict(
                range(len(self._formats)), pl.Series(self._formats, dtype=pl.String), default=""
            ),
        ).drop_nulls()

    def shown(self, cells: pl.DataFrame, is_text: bool) -> pl.Series:
        """For one column. A date is 2024-01-31, unless the column `is_text`: the song "9/12" was typed that way."""
        text = pl.repeat(None, cells.height, dtype=pl.String, eager=True)
        for (format,), alike in cells.with_row_index().group_by("format"):
            values, first = alike["value"], str(format).split(";")[0]
            pattern = _LITERAL.sub("", first).lower()
            if not re.search("[ymdhs]", pattern) or not values.is_between(0, 2_900_000).all():
                found = _number_text(values, first, pattern)
            elif (values < 1).all() or not re.search("[yd]|mmm", pattern):
                found = _time_text(values, pattern)
            else:
                found = self._date_text(values, re.sub(r"\[[^\]]*\]|[\\\"]", "", first.lower()) if is_text else None)
            text = text.scatter(alike["index"], found)
        return (cells["value"] != 0).cast(pl.String).str.to_uppercase().zip_with(cells["is_flag"], text)

    def _date_text(self, days: pl.Series, pattern: str | None) -> pl.Series:
        moments = pl.select(pl.lit(self._epoch) + pl.duration(seconds=(pl.lit(days) * 86_400).round())).to_series()
        if pattern and not re.search("[hs%]", pattern):
            return moments.dt.to_string(re.sub("|".join(_DATE_PARTS), lambda part: _DATE_PARTS[part[0]], pattern))
        return moments.dt.to_string("%Y-%m-%d %H:%M:%S").str.strip_suffix(" 00:00:00")

    def _xml(self, name: str) -> ElementTree.Element:
        is_there = f"xl/{name}" in self._archive.namelist()
        return ElementTree.fromstring(self._archive.read(f"xl/{name}") if is_there else "<none/>")

    def _cells(self, path: str) -> Iterator[pl.DataFrame]:
        """The rows, and the cells that have a number."""
        tag, rest = pl.col("tag"), b""
        is_row = tag.str.contains(r"^<(?:\w+:)?row")
        with self._archive.open(path) as stream:
            while data := rest + (more := stream.read(_CHUNK)):
                end = data.rfind(b"row>") + 1 if more else len(data)
                tags = pl.Series("tag", [data[:end].decode(errors="replace")]).str.extract_all(_ROW_OR_CELL)
                rest, at = data[end:], pl.int_range(pl.len())
                yield (
                    tags.explode()
                    .to_frame()
                    .with_columns(is_row=is_row)
                    .with_columns(nth=at - pl.when("is_row").then(at).forward_fill() - 1)
                    .filter(pl.col("is_row") | ~tag.str.contains(r"""\st=["'][^nb]"""))
                    .select(
                        "is_row",
                        "nth",
                        number=tag.str.extract(r"""\sr=["']([0-9]+)""").cast(pl.Int64, strict=False),
                        letters=tag.str.extract(r"""\sr=["']([A-Z]{1,3})"""),
                        is_flag=tag.str.contains(r"""\st=["']b"""),
                        style=tag.str.extract(r"""\ss=["']([0-9]+)""").cast(pl.Int64, strict=False).fill_null(0),
                        value=tag.str.split("v>").list.get(1, null_on_oob=True).cast(pl.Float64, strict=False),
                    )
                )


def column_number(letters: str) -> int:
    return sum((ord(letter) - 64) * 26**place for place, letter in enumerate(reversed(letters)))


def _number_text(values: pl.Series, format: str, pattern: str) -> pl.Series:
    is_percent = "%" in pattern
    text = (values * (100 if is_percent else 1)).round_sig_figs(EXCEL_DIGITS).cast(pl.String).str.strip_suffix(".0")
    zeros = re.search(r"(0*)(?:\.(0+))?[^0]*$", pattern)
    if zeros and "e" not in pattern and (len(zeros[1]) > 1 or zeros[2]):
        parts = pl.lit(text).str.split_exact(".", 1).struct
        decimals = parts[1].fill_null("").str.pad_end(len(zeros[2] or ""), "0")
        padded = (parts[0].str.zfill(len(zeros[1])) + "." + decimals).str.strip_suffix(".")
        text = text.zip_with(text.str.contains("e", literal=True), pl.select(padded).to_series())
    # [$€-407] is a currency and a language, and [$-407] only a language.
    literals = " ".join(re.sub(r'\[\$([^-\]]*)[^\]]*\]|\[[^\]]*\]|[_*].|["\\]', r"\1", format).split())
    if printed := pl.Series([literals]).str.normalize("NFKC").str.extract(f"({CURRENCY})").item():
        language = re.search(r"\[\$[^-\]]+-0*([0-9A-F]+)\]", format.upper())
        printed = _CURRENCY_BY_LANGUAGE.get((printed, language[1] if language else ""), printed)
        return f"{printed}{' ' * printed[-1].isalpha()}" + text
    return text + "%" if is_percent or "%" in literals else text


def _time_text(days: pl.Series, pattern: str) -> pl.Series:
    """Hours, minutes and seconds, less those that the format hides and that are zero throughout."""
    seconds = (days * 86_400).round().cast(pl.Int64)
    hours, minutes, rest = (part.cast(pl.String) for part in (seconds // 3600, seconds // 60 % 60, seconds % 60))
    is_clock = not re.search("[yd]", pattern)
    if is_clock and "h" not in pattern and (seconds < 3600).all():
        return minutes.str.zfill(min(pattern.count("m"), 2)) + ":" + rest.str.zfill(2)
    text = hours.str.zfill(1 if pattern.count("h") == 1 else 2) + ":" + minutes.str.zfill(2)
    return text if is_clock and "s" not in pattern and (rest == "0").all() else text + ":" + rest.str.zfill(2)
