"""The report of `musiclink link`."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from musiclink.catalogue import Catalogue, is_on_cluster
from musiclink.core.errors import InputError
from musiclink.core.schemas import LIST_SEPARATOR, RECORDING_COLUMNS, REVIEW
from musiclink.core.sums import RunningSums, detached
from musiclink.formats import UsageLog
from musiclink.formats.amounts import AMOUNT
from musiclink.linking.duplicates import find_duplicates
from musiclink.linking.provenance import Input, checksummed, linking_inputs, stated
from musiclink.linking.tally import TALLY_KEYS, MatchTally
from musiclink.reports.page import write_page
from musiclink.reports.sections import LISTED, Listing, match_sections

if TYPE_CHECKING:
    from musiclink.linking.run import Run
    from musiclink.linking.settings import Settings

_FIGURES = {"amount": UsageLog.amounts, "plays": UsageLog.plays}


def write_link_report(run: Run, settings: Settings, inputs: list[Any], path: str | Path) -> None:
    """`inputs` are the usage logs and then the catalogue. The model and any other files are found in `settings`."""
    notes, sums = list(run.notes), RunningSums(*TALLY_KEYS)
    # A column is read in all pieces or in none.
    figures = {name: read for name, read in _FIGURES.items() if _is_readable(read, run, notes)}
    filled: set[str] = set()
    for log, matches in run.pieces():
        lines = log.fields.select(RECORDING_COLUMNS).hstack(matches)
        lines = lines.with_columns(
            source=log.fields["source"],
            currency=log.currencies(),
            **{name: figures[name](log) if name in figures else pl.lit(None, AMOUNT) for name in _FIGURES},
        )
        sums.add(detached(lines.select(*TALLY_KEYS, *_FIGURES)), *_FIGURES)
        filled |= {name for name in figures if lines[name].count()}
    write_page(
        "link.html",
        path,
        works=len(run.linker.catalogue),
        duplicates=_duplicates(run),
        inputs=_inputs(inputs, settings, run.linker.catalogue),
        settings=stated(settings),
        notes=notes,
        **match_sections(MatchTally(sums.total()), has_money="amount" in filled, has_plays="plays" in filled),
    )


def _is_readable(read: Callable[[UsageLog], pl.Series], run: Run, notes: list[str]) -> bool:
    """Linking reads no figures, so a bad one must not cost the user the report."""
    try:
        for log in run.log:
            read(log)
    except InputError as error:
        notes.append(f"A column is left out of this report. {error}")
        return False
    return True


def _duplicates(run: Run) -> Listing:
    """Only among the works that this log was linked to or offered, so that the cost follows the log."""
    used = pl.when(match_status=REVIEW).then("match_candidates").otherwise("match_work_id")
    works = run.matches.recordings.select(used.unique().str.split(LIST_SEPARATOR).explode()).to_series()
    groups = find_duplicates(run.linker, works).partition_by("group", maintain_order=True)
    return Listing(
        [{"works": group.head(LISTED).to_dicts()} for group in groups[:LISTED]], len(groups), len(groups[:LISTED])
    )


def _inputs(inputs: list[Any], settings: Settings, opened: Catalogue) -> list[Input]:
    *logs, catalogue = inputs
    pinned = opened.pinned(catalogue) if is_on_cluster(catalogue) else catalogue
    return [*(checksummed("usage", log) for log in logs), checksummed("catalogue", pinned), *linking_inputs(settings)]
