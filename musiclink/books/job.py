"""What a distribution is to be made from, and the opening of it."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from musiclink.books.intake import Sender
from musiclink.books.ledger import Ledger
from musiclink.books.payees import Payees
from musiclink.books.shares import usable_shares
from musiclink.books.terms import Rules, Terms
from musiclink.books.works import Works
from musiclink.catalogue import is_indexed, is_on_cluster
from musiclink.core.batch_store import FolderBatchStore, WorkFolder
from musiclink.core.errors import InputError
from musiclink.core.files import is_stream
from musiclink.core.progress import Progress
from musiclink.core.schemas import REVIEW
from musiclink.formats import LongLog, read_shares
from musiclink.formats.catalogue import source_name
from musiclink.formats.columns import SUSPENSE_ID
from musiclink.formats.long_links import LongLinks
from musiclink.formats.options import DEFAULTS
from musiclink.linking.pipeline import Linker
from musiclink.linking.provenance import Input, checksummed, linking_inputs, stated
from musiclink.linking.run import Run, match_log
from musiclink.linking.settings import Settings, open_linker
from musiclink.store.stored_decisions import StoredDecisions


@dataclass(frozen=True)
class Delivery:
    """One sender's files, or frames."""

    terms: Terms
    files: Sequence[Any]
    sender_ids: str | None = None


@dataclass(frozen=True, kw_only=True)
class Job:
    period: str | None  # without one, the distribution is named after its folder
    folder: Path
    deliveries: Sequence[Delivery]
    is_linked: bool  # whether the files are links files, and not logs
    catalogue: Any
    shares: Any
    rules: Rules
    linking: Settings
    store: Path | None  # is made if it is not there
    named_logs: Sequence[str] = ()
    notes: Sequence[str] = ()

    def __post_init__(self) -> None:
        for file in self.files:
            if isinstance(file, str | Path) and is_stream(file):
                raise InputError(f"{file}: the books record each input's checksum, so save it to a file first.")

    @property
    def files(self) -> list[Any]:
        return [file for delivery in self.deliveries for file in delivery.files]

    @property
    def pool_period(self) -> str | None:
        """A log without money or dates says nothing else of which period's fee it earned."""
        return next(
            (str(one.terms.days()[0]) for one in self.deliveries if one.terms.is_pool and one.terms.period), None
        )

    def inputs(self) -> list[Input]:
        given = [("links" if self.is_linked else "usage", file) for file in self.files]
        given += [("catalogue", self.catalogue), *([] if self.shares is None else [("shares", self.shares)])]
        return [*(checksummed(*one) for one in given), *linking_inputs(replace(self.linking, decisions=None))]

    def settings(self) -> dict[str, str]:
        found = stated(self.rules) | stated(replace(self.linking, decisions=None, catalogue_options=DEFAULTS))
        for delivery in self.deliveries:
            found |= stated(delivery.terms, f"{delivery.terms.source}: " if delivery.terms.source else "")
        return found

    def to_reopen(self) -> dict[str, Any]:
        """What `review`, `close` and a second `distribute` need to find again. Paths are from the store's folder."""

        def kept(source: Any) -> str | None:
            if is_on_cluster(source) or not isinstance(source, str | Path) or self.store is None:
                return source if is_on_cluster(source) else None
            return os.path.relpath(Path(source).resolve(), self.store.resolve().parent)

        return {
            "period": self.period,
            "catalogue": kept(self.catalogue),
            "catalogue_options": asdict(self.linking.catalogue_options),
            "rules": kept(self.linking.rules),
            "logs": list(map(kept, self.named_logs)),
            "files": list(map(kept, self.files)),
        }


class Repertoire:
    """The job's catalogue, shares, decisions and linker. The linker is opened only if something needs it."""

    def __init__(self, job: Job, ledger: Ledger, scratch: Path, progress: Progress) -> None:
        if job.shares is None and is_indexed(job.catalogue):
            raise InputError("An index holds no shares. Give them with --shares, or as shares in musiclink.toml.")
        self._job, self._scratch, self._progress = job, scratch, progress
        self._settings = replace(job.linking, decisions=job.store if ledger.store else None)
        # Read first, so that a decision made from now on is surely looked at next time.
        self.revision = ledger.store.last_revision() if ledger.store else 0
        self.last_decision = ledger.store.last_number() if ledger.store else 0
        self.decisions: StoredDecisions | None = self._linker.decisions if self.revision else None
        self.works = Works.read(
            self._linker.catalogue if self.revision or not job.is_linked else job.catalogue, job.rules
        )
        self.notes = [*job.notes, *self.works.notes]

    def shares(self, payees: Payees) -> pl.DataFrame:
        job = self._job
        source = job.catalogue if job.shares is None else job.shares
        table, name = read_shares(source, job.rules.catalogue_options), source_name(source)
        if table.shares.join(self.works.rows, on="work_id", how="semi").is_empty():
            raise InputError(f"{name}: has no shares for any work id of the catalogue.")
        shares = usable_shares(table.shares, name, job.rules.catalogue_options, payees)
        if any(one.terms.publisher for one in job.deliveries) and not shares["controlled"].any():
            raise InputError(f"{name}: no party is marked as controlled, so a publisher would pay nobody.")
        self.notes += [*table.notes, *payees.notes]
        return shares

    def senders(self) -> Iterator[Sender]:
        for delivery in self._job.deliveries:
            options = delivery.terms.usage_options
            if self._job.is_linked:
                logs = [LongLinks(file, options, self._batch_store()) for file in delivery.files]
                yield Sender(delivery.terms, logs)
                self.notes += [note for log in logs for note in log.notes]
            elif delivery.files:
                log = LongLog(list(delivery.files), options, self._batch_store(), self._progress)
                run = self._match(log, replace(self._settings, usage_options=options, sender_ids=delivery.sender_ids))
                self.notes += log.notes
                yield Sender(delivery.terms, [log], lambda piece, run=run: run.linker.for_log(piece, run.matches))  # type: ignore[misc]

    def link_again(self, recordings: pl.DataFrame) -> pl.DataFrame:
        """As `LinkAgain`. Each is marked as a held line, which the reader never takes for a total."""
        marked = recordings.with_row_index(SUSPENSE_ID).cast(pl.String)
        run = self._match(LongLog(marked), replace(self._settings, usage_options=DEFAULTS, sender_ids=None))
        found = pl.concat(matches.with_columns(piece.lines[SUSPENSE_ID]) for piece, matches in run.pieces())
        found = marked.join(found, on=SUSPENSE_ID, how="left", maintain_order="left")
        return found.with_columns(pl.col("match_status").fill_null(REVIEW))

    @cached_property
    def _linker(self) -> Linker:
        return open_linker(self._job.catalogue, self._settings, self._progress)

    def _match(self, log: LongLog, settings: Settings) -> Run:
        folder = WorkFolder(self._batch_store().folder, None)
        return match_log(log, self._linker.catalogue, settings, folder, self._progress)

    def _batch_store(self) -> FolderBatchStore:
        return FolderBatchStore(Path(tempfile.mkdtemp(dir=self._scratch)))
