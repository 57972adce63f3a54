"""Fills a template. Everything that comes from a user is escaped by Jinja, and the page has no script."""

from decimal import ROUND_HALF_UP, Decimal, localcontext
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jinja2

from musiclink.core.currencies import decimals_of
from musiclink.formats import replacing


def write_page(template: str, path: str | Path, **content: Any) -> None:
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader("musiclink.reports"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: "" if value is None else value,
    )
    pages.filters |= {"money": money, "exact": exact, "thousands": "{:,}".format, "percent": percent}
    with replacing(path) as draft:
        page = pages.get_template(template).render(version=version("musiclink"), **content)
        draft.write_text(page, encoding="utf-8", errors="replace")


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
