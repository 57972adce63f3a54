"""The options that tell a command how to read its files."""

import functools
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from musiclink.core.errors import InputError

Columns = dict[str, list[str]]


def _assignments(_context: click.Context, _option: click.Parameter, given: tuple[str, ...]) -> Columns:
    columns: Columns = {}
    for assignment in given:
        field, equals, name = assignment.partition("=")
        if not equals:
            raise click.BadParameter(f'"{assignment}" is not FIELD=NAME, such as "title=Track Name".')
        columns.setdefault(field.strip(), []).append(name)
    return columns


_COLUMN: dict[str, Any] = {"multiple": True, "metavar": "FIELD=NAME", "callback": _assignments}
_OPTIONS = (
    click.option("--column", help="Take a field of the log from this column.", **_COLUMN),
    click.option("--catalogue-column", help="The same for the catalogue or the shares.", **_COLUMN),
    click.option("--mapping", type=click.Path(path_type=Path), help="A TOML file of saved column choices."),
    click.option("--encoding", metavar="NAME", help="The log's encoding, such as cp1251."),
    click.option("--catalogue-encoding", metavar="NAME", help="The catalogue's encoding."),
    click.option("--sheet", metavar="NAME", help="The log's sheet in a workbook."),
    click.option("--catalogue-sheet", metavar="NAME", help="The catalogue's sheet in a workbook."),
    click.option("--decimal-mark", type=click.Choice([".", ","]), help="Says how to read the log's 1.234."),
    click.option("--date-order", type=click.Choice(["dmy", "mdy"]), help="Says how to read 01/02/2024."),
    click.option("--share-scale", type=click.Choice([1, 100, 200]), help="What the shares of a whole work add up to."),
)


def reading_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Adds the options above to a command, and hands it `usage_options` and `catalogue_options` in their place."""

    @functools.wraps(command)
    def with_options(*arguments: Any, **given: Any) -> Any:
        from musiclink.formats import ReadOptions

        saved = _saved_mapping(given.pop("mapping"))
        date_order = given.pop("date_order")
        usage = ReadOptions(
            columns=saved.get("usage", {}) | given.pop("column"),
            encoding=given.pop("encoding"),
            sheet=given.pop("sheet"),
            decimal_mark=given.pop("decimal_mark"),
            date_order=date_order,
        )
        catalogue = ReadOptions(
            columns=saved.get("catalogue", {}) | given.pop("catalogue_column"),
            encoding=given.pop("catalogue_encoding"),
            sheet=given.pop("catalogue_sheet"),
            share_scale=given.pop("share_scale"),
            date_order=date_order,
        )
        return command(*arguments, usage_options=usage, catalogue_options=catalogue, **given)

    for option in reversed(_OPTIONS):
        with_options = option(with_options)
    return with_options


def _saved_mapping(path: Path | None) -> dict[str, Columns]:
    if path is None:
        return {}
    try:
        saved = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: cannot be read as a TOML mapping: {error}.") from error
    for section, columns in saved.items():
        if section not in ("usage", "catalogue") or not isinstance(columns, dict):
            raise InputError(f'{path}: "{section}" stands outside the sections [usage] and [catalogue].')
        for field, names in columns.items():
            columns[field] = names if isinstance(names, list) else [names]
            if not all(isinstance(name, str) for name in columns[field]):
                raise InputError(f'{path}: "{field}" needs a column name in quotes, or a list of them.')
    return saved
