"""Writes one table as thousands of small files. Its rows are rendered once, together, and each file is a slice."""

import functools
from collections.abc import Collection, Mapping
from html import escape
from pathlib import Path

import polars as pl

from musiclink.books.archives import Archive
from musiclink.formats.output import _formula_safe
from musiclink.formats.workbooks import EXCEL_CELL_LENGTH, EXCEL_DIGITS

_SCHEMAS = "http://schemas.openxmlformats.org"
_SHEET, _LINKS = f"{_SCHEMAS}/spreadsheetml/2006/main", f"{_SCHEMAS}/officeDocument/2006/relationships"
_TYPE = "application/vnd.openxmlformats-"


def _relationship(kind: str, target: str) -> str:
    link = f'<Relationship Id="rId1" Type="{_LINKS}/{kind}" Target="{target}"/>'
    return f'<Relationships xmlns="{_SCHEMAS}/package/2006/relationships">{link}</Relationships>'


# The least that ECMA-376 asks of a workbook. xlsxwriter takes many times as long over a small one.
_PARTS = {
    "[Content_Types].xml": f'<Types xmlns="{_SCHEMAS}/package/2006/content-types">'
    f'<Default Extension="rels" ContentType="{_TYPE}package.relationships+xml"/>'
    f'<Override PartName="/xl/workbook.xml" ContentType="{_TYPE}officedocument.spreadsheetml.sheet.main+xml"/>'
    f'<Override PartName="/xl/worksheets/sheet1.xml" ContentType="{_TYPE}officedocument.spreadsheetml.worksheet+xml"/>'
    "</Types>",
    "_rels/.rels": _relationship("officeDocument", "xl/workbook.xml"),
    "xl/workbook.xml": f'<workbook xmlns="{_SHEET}" xmlns:r="{_LINKS}">'
    '<sheets><sheet name="Statement" sheetId="1" r:id="rId1"/></sheets></workbook>',
    "xl/_rels/workbook.xml.rels": _relationship("worksheet", "worksheets/sheet1.xml"),
}
_WITHOUT_ITS_SHEET = functools.reduce(lambda book, name: book.plus(name, _PARTS[name].encode()), _PARTS, Archive())


def csv_lines(rows: pl.DataFrame) -> list[bytes]:
    """The header and each row. No cell may hold a line break."""
    return _formula_safe(rows).write_csv().encode().splitlines(keepends=True)


class Sheets:
    """Workbooks from a table of text. `figures` become numbers where Excel keeps every digit; nothing is a formula."""

    def __init__(self, rows: pl.DataFrame, figures: Collection[str], widths: Mapping[str, int]) -> None:
        cells = [_figure(pl.col(name)) if name in figures else _text(pl.col(name)) for name in rows.columns]
        row = pl.concat_str(pl.lit("<row>"), *cells, pl.lit("</row>")).cast(pl.Binary)
        self._rows = rows.lazy().select(row).collect(engine="streaming").to_series()
        columns = "".join(
            f'<col min="{at}" max="{at}" width="{widths.get(name, 12)}" customWidth="1"/>'
            for at, name in enumerate(rows.columns, 1)
        )
        header = "".join(f'<c t="inlineStr"><is><t>{escape(name)}</t></is></c>' for name in rows.columns)
        self._top = f'<worksheet xmlns="{_SHEET}"><cols>{columns}</cols><sheetData><row>{header}</row>'.encode()

    def write(self, path: Path, start: int, count: int) -> None:
        sheet = b"".join([self._top, *self._rows.slice(start, count).to_list(), b"</sheetData></worksheet>"])
        path.write_bytes(_WITHOUT_ITS_SHEET.plus("xl/worksheets/sheet1.xml", sheet, deflate=True).as_bytes())


def _text(cell: pl.Expr) -> pl.Expr:
    # Excel reads _x0041_ as a character, unless its underscore is written in that way too.
    escaped = cell.str.head(EXCEL_CELL_LENGTH).str.replace_many(
        ["&", "<", ">", "_x"], ["&amp;", "&lt;", "&gt;", "_x005F_x"]
    )
    return pl.format('<c t="inlineStr"><is><t>{}</t></is></c>', escaped).fill_null("<c/>")


def _figure(cell: pl.Expr) -> pl.Expr:
    fits = cell.str.count_matches("[0-9]") <= EXCEL_DIGITS
    return pl.when(fits).then(pl.format("<c><v>{}</v></c>", cell)).otherwise(_text(cell))
