"""The public functions. They hand the layers below what those may not import, such as the writer of a report."""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from musiclink.core.batch_store import FolderBatchStore, work_folder
from musiclink.core.errors import InputError
from musiclink.core.progress import Progress, silent
from musiclink.core.schemas import MAGELLAN_MATCHERS, MATCH_COLUMNS
from musiclink.core.sums import RunningSums
from musiclink.formats import check_output, check_writable
from musiclink.formats.long_usage import LongLog
from musiclink.formats.output import check_room, write_pieces
from musiclink.formats.typed import is_records
from musiclink.linking.repeats import refuse_repeated_logs
from musiclink.linking.run import Run, match_log
from musiclink.linking.settings import Settings
from musiclink.linking.tally import expected_errors

if TYPE_CHECKING:
    from musiclink.books.result import Reconciliation


@dataclass(frozen=True)
class Summary:
    lines: pl.DataFrame  # `match_status`, `match_method`, and how many `lines` have them
    works: int
    notes: list[str]
    expected: pl.DataFrame  # `expected_errors`: the precision and the misdirected money to expect, by source


def settings_of(**given: Any) -> Settings:
    """A baseline is research code, which is loaded only if it is asked for by name."""
    if given.get("matcher") in MAGELLAN_MATCHERS:
        from musiclink.lab.baselines.magellan import SavedMagellan

        given["matcher"] = SavedMagellan(given["matcher"])
    return Settings(**given)


def link(usage: Any, catalogue: Any, *, progress: Progress = silent, **settings: Any) -> Any:
    """Links each line of a usage log to a work. Returns the lines, in order, with the `match_` columns added.

    `usage` is a path, a Polars or pandas frame, or a list of them, or a list of dicts; `catalogue` is a path, a frame,
    a list of dicts, a saved index, a cluster's address or a `Catalogue`. `settings` are those of `Settings`. One frame
    or list of dicts comes back as it was given, less any total rows; all else as a Polars frame of text. Raises
    `InputError`.
    """
    with work_folder() as folder:
        chosen = settings_of(**settings)
        log = LongLog(usage, chosen.usage_options, FolderBatchStore(folder.scratch), progress)
        refuse_repeated_logs(log)
        return as_given(usage, match_log(log, catalogue, chosen, folder, progress))


def as_given(usage: Any, run: Run) -> Any:
    """The run's links, in the form in which its `usage` came."""
    is_pandas = type(usage).__module__.partition(".")[0] == "pandas"
    if not (is_pandas or is_records(usage) or isinstance(usage, pl.DataFrame)):
        return pl.concat(piece.lines.hstack(matches) for piece, matches in run.pieces())
    ((piece, matches),) = run.pieces()
    rows = (piece.places["line"] - 1).to_numpy()
    if is_pandas:
        return usage.iloc[rows].assign(**{column.name: column.to_numpy() for column in matches})
    if is_records(usage):
        return [usage[row] | match for row, match in zip(rows, matches.to_dicts(), strict=True)]
    return usage[rows].drop(MATCH_COLUMNS, strict=False).hstack(matches)


def link_to_file(
    usage: Any,
    catalogue: Any,
    output: str | Path,
    *,
    report: str | Path | None = None,
    progress: Progress = silent,
    **settings: Any,
) -> Summary:
    """As `link`, for a log of any length: its lines stream through. Called again after a failure, it resumes."""
    chosen = settings_of(**settings)
    logs = list(usage) if isinstance(usage, list | tuple) and not is_records(usage) else [usage]
    inputs = [*logs, catalogue, chosen.aliases, chosen.decisions]
    check_output(output, inputs)
    if report:
        if Path(report).resolve() == Path(output).resolve():
            raise InputError(f"{report}: the links and the report need a file each.")
        check_writable(report, inputs)
    counts = RunningSums("match_status", "match_method")

    def links(run: Run) -> Iterator[pl.DataFrame]:
        written = 0
        for piece, matches in run.pieces():
            progress("Writing the links", written, run.log.line_count)
            counts.add(matches)
            yield piece.lines.hstack(matches)
            written += len(matches)

    with work_folder(output) as folder:
        log = LongLog(logs, chosen.usage_options, FolderBatchStore(folder.scratch), progress)
        check_room(output, log.line_count)
        refuse_repeated_logs(log)
        run = match_log(log, catalogue, chosen, folder, progress)
        write_pieces(links(run), output, folder.scratch)
        if report:
            from musiclink.reports.link_report import write_link_report

            progress("Writing the report", 0, None)
            write_link_report(run, chosen, [*logs, catalogue], report)
    expected = expected_errors(log.totals.hstack(run.matches.for_lines(log.totals)))
    return Summary(counts.total(), len(run.linker.catalogue), run.notes, expected)


def reconcile(
    links: Any,
    catalogue: Any,
    output: str | Path,
    *,
    shares: Any = None,
    decisions: str | Path | None = None,
    starts_store: bool = False,
    progress: Progress = silent,
    **settings: Any,
) -> Reconciliation:
    """Divides the money of the linked lines among the parties, and writes the folder `output`.

    `links` is a path, a frame, or a list of them; `catalogue` is as for `link`. `shares` is a path or a frame, and by
    default the catalogue. Without `decisions`, a store, no decision is applied and nothing is remembered; one that is
    not there is refused, unless `starts_store`. The other `settings` are those of `Terms`, `Rules` and, to link held
    lines again, `Settings`. Raises `InputError`.
    """
    from musiclink.books.job import Delivery, Job
    from musiclink.books.opening import books_at
    from musiclink.books.run import draft
    from musiclink.books.terms import Rules, Terms
    from musiclink.reports.reconcile_report import write_reconcile_report

    names = [{field.name for field in fields(kind)} for kind in (Terms, Rules, Settings)]
    if unknown := set(settings).difference(*names):
        raise TypeError(f"reconcile() got an unexpected keyword argument '{min(unknown)}'")
    terms, rules, linking = ({name: settings[name] for name in own & set(settings)} for own in names)
    if not (files := list(links) if isinstance(links, list | tuple) and not is_records(links) else [links]):
        raise InputError("No links file was given.")
    job = Job(
        period=None,
        folder=Path(output),
        deliveries=[Delivery(Terms(**terms), files)],
        is_linked=True,
        catalogue=catalogue,
        shares=shares,
        rules=Rules(**rules),
        linking=settings_of(**linking),
        store=None if decisions is None else Path(decisions),
    )
    with books_at(job.store, must_exist=not starts_store) as books:
        return draft(job, books, write_reconcile_report, progress)
