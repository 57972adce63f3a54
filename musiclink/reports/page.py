"""Fills a template. Everything that comes from a user is escaped by Jinja, and the page has no script."""

from decimal import ROUND_HALF_UP, Decimal, localcontext
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jinja2

from musiclink.core.currencies import decimals_of
from musiclink.formats import replacing

TEMPLATES = Path(__file__).parent / "templates"


def write_page(template: str | Path, path: str | Path, **content: Any) -> None:
    """`template` is a name in TEMPLATES, or the whole path of one that builds on those."""
    template = TEMPLATES / template
    with replacing(path) as draft:
        page = _pages(template.parent).get_template(template.name).render(version=version("musiclink"), **content)
        draft.write_text(page, encoding="utf-8", errors="replace")


@cache
def _pages(folder: Path) -> jinja2.Environment:
    pages = jinja2.Environment(
        loader=jinja2.FileSystemLoader([folder, TEMPLATES]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: "" if value is None else value,
    )
    pages.filters |= {"money": money, "exact": exact, "thousands": "{:,}".format, "percent": percent}
    return pages


def money(amount: Decimal, currency: str | None) -> str:
    with localcontext(rounding=ROUND_HALF_UP):
        return f"{amount:z,.{decimals_of(currency)}f}"


def exact(amount: Decimal) -> str:
    return f"{amount:,.12f}".rstrip("0").rstrip(".")


def percent(share: float) -> str:
    """Never 0% or 100% for something that is not."""
    if 0 < share < 0.001:
        return "<0.1%"
    return ">99.9%" if 0.999 < share < 1 else f"{share:.1%}"
