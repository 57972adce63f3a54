"""`musiclink.reconcile`: read, allocate, add up, write."""

import hashlib
import json
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import Any

import polars as pl

from musiclink.books import output as files
from musiclink.books.allocation import Allocator
from musiclink.books.claims import claims_in
from musiclink.books.exact import as_decimal
from musiclink.books.funds import funded_lines
from musiclink.books.ledger import Ledger, Reconciliation
from musiclink.books.lines import Links
from musiclink.books.settlement import is_carried_or_negative, settle
from musiclink.books.statements import write_statements
from musiclink.books.suspense import suspense_rows
from musiclink.books.terms import Terms
from musiclink.books.works import Works
from musiclink.catalogue import is_indexed
from musiclink.core.errors import InputError
from musiclink.core.progress import Progress, silent
from musiclink.core.sums import detached
from musiclink.formats import read_shares, write_table
from musiclink.formats.catalogue import source_name
from musiclink.linking.provenance import UNREADABLE_TWICE, Input, checksummed, stated
from musiclink.linking.tally import MatchTally


def reconcile(
    links: Any,
    catalogue: Any,
    output: str | Path,
    write_report: Callable[[Reconciliation, MatchTally, list[Input], dict[str, str], Path], None],
    *,
    shares: Any = None,
    decisions: str | Path | None = None,
    progress: Progress = silent,
    **settings: Any,
) -> Reconciliation:
    """As `musiclink.reconcile`."""
    terms, folder = Terms(**settings), Path(output)
    sources = Links(list(links) if isinstance(links, list | tuple) else [links], terms)
    files.check_folder(folder, [*sources.sources, catalogue, shares, decisions])
    progress("Reading the catalogue and the shares", 0, None)
    # A checksum takes one core only.
    with ThreadPoolExecutor(1) as aside:
        opening = aside.submit(_open_catalogue, catalogue, shares, terms)
        inputs = _inputs(sources, catalogue, shares)
    run = hashlib.sha256(json.dumps([[source.checksum for source in inputs], stated(terms)]).encode()).hexdigest()
    works, allocator, notes = opening.result()
    progress("Reading the catalogue and the shares", 1, 1)

    ledger = Ledger(allocator.labels_of, with_payments=decisions is not None)
    facts = {"inputs": [asdict(source) for source in inputs], "settings": stated(terms)}
    with ExitStack() as stack:
        if decisions is not None:
            from musiclink.store.database import DecisionStore

            store = stack.enter_context(DecisionStore(decisions))
        with files.RECONCILIATION.writing(folder, run=run, record=facts) as draft:
            held_lines = _post_lines(sources, allocator, ledger, draft, run, progress)
            payable = ledger.payable()
            result = ledger.close(payable, held_lines, [*sources.notes, *notes])
            facts |= files.money_facts(result)
            files.check_no_suspense_is_lost(folder, facts)

            progress("Writing the statements", 0, None)
            files.write_sums(result, draft)
            write_statements(ledger.earnings, payable, works.rows, draft / files.STATEMENTS_FOLDER)
            pairs = works.pairs(ledger.linked_isrcs())
            write_table(pairs.drop_nulls("iswc"), draft / "isrc_iswc.csv")
            write_table(works.mlc_matches(pairs), draft / "mlc_bulk_match.csv")
            write_report(result, ledger.matches, inputs, stated(terms), draft / files.REPORT_FILE)
        if decisions is not None:
            store.record_payments(run, ledger.payments())
    return result


def _inputs(links: Links, catalogue: Any, shares: Any) -> list[Input]:
    inputs = [checksummed("links", source) for source in links.sources]
    if not inputs:
        raise InputError("No links file was given.")
    for at, source in enumerate(inputs):
        if source.checksum == UNREADABLE_TWICE:
            raise InputError(f"{source.name}: a run is known by its links' checksum, so save them to a file first.")
        if any(source.checksum == earlier.checksum for earlier in inputs[:at]):
            raise InputError(f"{source.name}: is given twice, so its lines would be paid twice.")
    return [*inputs, checksummed("catalogue", catalogue), *([] if shares is None else [checksummed("shares", shares)])]


def _open_catalogue(catalogue: Any, shares: Any, terms: Terms) -> tuple[Works, Allocator, list[str]]:
    if shares is None and is_indexed(catalogue):
        raise InputError("An index holds no shares. Give them with --shares.")
    works, source = Works.read(catalogue, terms), catalogue if shares is None else shares
    table = read_shares(source, terms.catalogue_options)
    if table.shares.join(works.rows, on="work_id", how="semi").is_empty():
        raise InputError(f"{source_name(source)}: has no shares for any work id of the catalogue.")
    allocator = Allocator(works.rows, claims_in(table.shares, source_name(source), terms), terms.publisher)
    return works, allocator, list(dict.fromkeys(works.notes + table.notes))


def _post_lines(links: Links, allocator: Allocator, ledger: Ledger, draft: Path, run: str, progress: Progress) -> int:
    """Writes the line detail and the suspense file as it goes. Returns how many lines are held."""
    done = held_lines = 0
    with (draft / files.SUSPENSE_FILE).open("wb") as suspense, ExitStack() as stack:
        detail = stack.enter_context((draft / files.LINES_FILE).open("wb")) if links.terms.line_detail else None
        for lines, entries, paid, may_hold in _settled(links, allocator):
            about = lines.select("row", pl.col("file").cast(pl.Categorical), "line", "currency", "right")
            # Every entry has its line, but a left join keeps the order far more cheaply than an inner one.
            entries = entries.join(about, on="row", how="left", maintain_order="left")
            ledger.post(lines, entries)
            if detail:
                columns = ("file", "line", "work_id", "party", "share", "bucket", "currency")
                files.append_csv(entries.select(*columns, as_decimal(pl.col("amount")), "reason"), detail)
            if may_hold:
                held = suspense_rows(lines, entries, paid, run)
                files.append_csv(held, suspense)
                held_lines += held.height
            done += lines.height
            progress("Dividing the lines", done, None)
    return held_lines


def _settled(
    links: Links, allocator: Allocator
) -> Iterator[tuple[pl.DataFrame, pl.DataFrame, pl.DataFrame | None, bool]]:
    """Lines with a past wait until the end, since a reversal and its line may be anywhere in the files."""
    waiting = []
    for lines in _one_ahead(funded_lines(links)):
        waiting.append(detached(lines.filter(is_carried_or_negative)))
        fresh = lines.filter(~is_carried_or_negative) if waiting[-1].height else lines
        yield fresh, allocator.allocate(fresh), None, True
    for lines, entries, paid in settle(pl.concat(waiting, how="diagonal"), allocator, links.terms.claw_back):
        yield lines, entries, paid, paid is not None


def _one_ahead(batches: Iterator[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Reads the next batch while this one is divided, since neither step keeps every core busy."""
    with ThreadPoolExecutor(1) as reader:
        coming = reader.submit(next, batches, None)
        while (batch := coming.result()) is not None:
            coming = reader.submit(next, batches, None)
            yield batch
