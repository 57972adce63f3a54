"""Writes one table as thousands of small files. Its rows are rendered together, and each file is a slice.

`formats.write_table` takes many times as long over them, and a distribution has two files for each payee.
"""

import io
import zipfile
from collections.abc import Collection, Mapping
from html import escape

import polars as pl

from musiclink.formats import formulas
from musiclink.formats.workbooks import EXCEL_CELL_LENGTH, EXCEL_DIGITS

_SCHEMAS = "http://schemas.openxmlformats.org"
_SHEET, _LINKS = f"{_SCHEMAS}/spreadsheetml/2006/main", f"{_SCHEMAS}/officeDocument/2006/relationships"
_TYPE = "application/vnd.openxmlformats-"


def _relationship(kind: str, target: str) -> str:
    link = f'<Relationship Id="rId1" Type="{_LINKS}/{kind}" Target="{target}"/>'
    return f'<Relationships xmlns="{_SCHEMAS}/package/2006/relationships">{link}</Relationships>'


# The least that ECMA-376 asks of a workbook, besides its sheet.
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


def csv_cells(rows: pl.DataFrame) -> pl.DataFrame:
    """Text as it stands in a CSV file: guarded against formulas, and quoted where it must be."""

    def safe(cells: pl.Series) -> pl.Series:
        if cells.dtype == pl.String:
            cells = formulas.guarded(cells)
            needs_quotes = cells.str.contains_any([",", '"', "\r", "\n"]).fill_null(False)
            if not needs_quotes.any():
                return cells
            return (
                ('"' + cells.str.replace_all('"', '""', literal=True) + '"')
                .zip_with(needs_quotes, cells)
                .alias(cells.name)
            )
        if cells.dtype == pl.Categorical:
            distinct = cells.unique().cast(pl.String)
            return cells if safe(distinct).equals(distinct) else safe(cells.cast(pl.String))
        return cells

    return pl.DataFrame([safe(cells) for cells in rows])


class Sheets:
    """Workbooks from a table of text. `figures` become numbers where Excel keeps every digit; nothing is a formula."""

    def __init__(self, rows: pl.DataFrame, figures: Collection[str], widths: Mapping[str, int]) -> None:
        cells = [_cell(column, column.name in figures) for column in rows]
        row = pl.concat_str(pl.lit("<row>"), *cells, pl.lit("</row>")).cast(pl.Binary)
        self._rows = rows.lazy().select(row).collect(engine="streaming").to_series()
        columns = "".join(
            f'<col min="{at}" max="{at}" width="{widths.get(name, 12)}" customWidth="1"/>'
            for at, name in enumerate(rows.columns, 1)
        )
        header = "".join(f'<c t="inlineStr"><is><t>{escape(name)}</t></is></c>' for name in rows.columns)
        self._top = f'<worksheet xmlns="{_SHEET}"><cols>{columns}</cols><sheetData><row>{header}</row>'.encode()

    def workbook(self, start: int, count: int) -> bytes:
        sheet = b"".join([self._top, *self._rows.slice(start, count).to_list(), b"</sheetData></worksheet>"])
        # A ZipInfo is dated 1980, so the same content gives the same bytes.
        with zipfile.ZipFile(content := io.BytesIO(), "w") as book:
            for name, part in _PARTS.items():
                book.writestr(zipfile.ZipInfo(name), part)
            book.writestr(zipfile.ZipInfo("xl/worksheets/sheet1.xml"), sheet, zipfile.ZIP_DEFLATED, 1)
        return content.getvalue()


def _cell(column: pl.Series, is_figure: bool) -> pl.Expr:
    if column.null_count() == len(column):
        return pl.lit("<c/>")
    cell = pl.col(column.name).cast(pl.String)
    # Excel reads _x0041_ as a character, unless its underscore is written in that way too.
    escaped = cell.str.head(EXCEL_CELL_LENGTH).str.replace_many(
        ["&", "<", ">", "_x"], ["&amp;", "&lt;", "&gt;", "_x005F_x"]
    )
    text = pl.format('<c t="inlineStr"><is><t>{}</t></is></c>', escaped)
    if is_figure:
        text = pl.when(cell.str.len_bytes() <= EXCEL_DIGITS).then(pl.format("<c><v>{}</v></c>", cell)).otherwise(text)
    return text.fill_null("<c/>")
