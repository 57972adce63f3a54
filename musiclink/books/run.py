"""The flow of a distribution, for `reconcile` and `distribute` alike: read, post, write, record."""

import hashlib
import json
import shutil
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import asdict, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

from musiclink.books import drafts, output
from musiclink.books.bookkeeper import Bookkeeper
from musiclink.books.fingerprints import digest_of_all
from musiclink.books.folder import LINES_FILE, REPORT_FILE
from musiclink.books.intake import funded_lines
from musiclink.books.job import Job, Repertoire
from musiclink.books.ledger import Ledger
from musiclink.books.links import Links
from musiclink.books.outcome import Outcome
from musiclink.books.payees import Payees
from musiclink.books.postings import Postings
from musiclink.books.result import Reconciliation, result_of
from musiclink.core.folders import locked
from musiclink.core.progress import Progress, silent
from musiclink.linking.provenance import Input


def draft(
    job: Job, books: Ledger, write_report: Callable[[Reconciliation, Path], None], progress: Progress = silent
) -> Reconciliation:
    """`books` are the job's store, from `books_at`."""
    output.check_folder(job.folder, [*job.files, job.catalogue, job.shares, job.store])
    name, replaced = drafts.place_of(job, books)
    ledger = Ledger(books.store, replaced)
    with locked(job.folder) as swap, ThreadPoolExecutor(1) as aside:
        folder, scratch = swap.start(), _emptied(swap.new.with_name("scratch"))
        # A checksum takes one core only.
        inputs = aside.submit(job.inputs)
        progress("Reading the catalogue and the shares", 0, None)
        repertoire = Repertoire(job, ledger, scratch, progress)
        keeper = _posted(job, ledger, repertoire, folder, scratch, inputs.result, progress)

        reports, record = keeper.arrivals.record(ledger, keeper.tables)
        record |= {"suspense_taken": keeper.suspense_taken, **_provenance(job, repertoire, inputs.result())}
        money = {"lines": digest_of_all(reports), "suspense": keeper.suspense_taken, "period": job.pool_period}
        notes = drafts.check_replacement(job, ledger, replaced, reports, money)
        run = hashlib.sha256(json.dumps([ledger.seal, record["inputs"], record["settings"]]).encode()).hexdigest()

        progress("Adding up", 0, None)
        outcome = Outcome.of(keeper, job, repertoire.last_decision, output.suspense_writer(folder, keeper, run))
        result = result_of(outcome, job, name, repertoire, inputs.result())
        result = replace(result, notes=[*result.notes, *notes])
        if job.rules.dry_run:
            return result
        progress("Writing the statements", 0, None)
        output.write_tables(outcome, result, repertoire.works, folder)
        write_report(result, folder / REPORT_FILE)
        facts = {"run": run, "record": {"money": money, "held_lines": result.held_lines} | output.shown(record)}
        progress("Recording", 0, None)
        drafts.record(job, name, ledger, replaced, keeper.tables, record | {"money": money}, facts, swap)
    return result


def _posted(
    job: Job,
    ledger: Ledger,
    repertoire: Repertoire,
    folder: Path,
    scratch: Path,
    inputs: Callable[[], list[Input]],
    progress: Progress,
) -> Bookkeeper:
    payees, splits = Payees(ledger.state("payees"), ledger.state("shares")), ledger.splits()
    shares = repertoire.shares(payees)
    links = Links(ledger.state("links"), repertoire.works, repertoire.decisions, ledger.revision)
    with ExitStack() as stack:
        wants_detail = job.rules.line_detail and not job.rules.dry_run
        detail = stack.enter_context((folder / LINES_FILE).open("wb")) if wants_detail else None
        keeper = Bookkeeper(ledger, shares, payees, links, splits, Postings(splits, payees, detail), job.rules, scratch)
        done = 0
        for number, sender, lines in _one_ahead(funded_lines(repertoire.senders(), job.rules)):
            keeper.take_in(number, sender, lines)
            progress("Dividing the lines", done := done + lines.height, None)
        progress("Retrying held money", 0, None)
        keeper.settle(
            repertoire.link_again,
            [delivery.terms for delivery in job.deliveries if delivery.terms.source],
            any_held=not job.is_linked or _may_link_otherwise(ledger, repertoire, inputs()),
            as_they_were_linked=not job.is_linked,
        )
    return keeper


def _may_link_otherwise(ledger: Ledger, repertoire: Repertoire, inputs: list[Input]) -> bool:
    """Whether the catalogue or the decisions have changed since the last distribution."""
    then = [one["checksum"] for last in ledger.past[-1:] for one in last.record["inputs"] if one["role"] == "catalogue"]
    now = next(one for one in inputs if one.role == "catalogue")
    return then != [now.checksum] or not now.is_known or repertoire.revision != ledger.revision


def _provenance(job: Job, repertoire: Repertoire, inputs: list[Input]) -> dict[str, Any]:
    return {
        "version": version("musiclink"),
        "inputs": [asdict(one) for one in inputs],
        "settings": job.settings(),
        "last_decision": repertoire.last_decision,
        "revision": repertoire.revision,
        "to_reopen": job.to_reopen(),
    }


def _emptied(folder: Path) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    return folder


def _one_ahead[T](batches: Iterator[T]) -> Iterator[T]:
    """Reads the next batch while this one is divided, since neither step keeps every core busy."""
    with ThreadPoolExecutor(1) as reader:
        coming = reader.submit(next, batches, None)
        while (batch := coming.result()) is not None:
            coming = reader.submit(next, batches, None)
            yield batch
