"""What a distribution is to be made from, and the opening of it."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import polars as pl

from musiclink.books.intake import Sender, valued_totals
from musiclink.books.ledger import Ledger
from musiclink.books.payees import Payees
from musiclink.books.shares import usable_shares
from musiclink.books.terms import Rules, Terms
from musiclink.books.uses import at_stake
from musiclink.books.works import Works
from musiclink.catalogue import is_indexed, is_on_cluster
from musiclink.core.batch_store import FolderBatchStore
from musiclink.core.errors import InputError
from musiclink.core.files import is_stream
from musiclink.core.frames import RECORDING
from musiclink.core.progress import Progress
from musiclink.core.schemas import LINKED
from musiclink.formats import LongLog, read_shares
from musiclink.formats.catalogue import source_name
from musiclink.formats.long_links import LongLinks
from musiclink.formats.options import DEFAULTS
from musiclink.formats.table import NO_TEXT
from musiclink.linking.matches import Matches
from musiclink.linking.pipeline import Linker
from musiclink.linking.provenance import Input, checksummed, linking_inputs, stated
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
        self._job, self._ledger, self._scratch, self._progress = job, ledger, scratch, progress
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
                matches = self._match(valued_totals(log, delivery.terms, self._job.rules), delivery.sender_ids)
                self.notes += log.notes
                yield Sender(delivery.terms, [log], partial(self._linker.for_log, recordings=matches))

    def link_again(self, recordings: pl.DataFrame) -> pl.DataFrame:
        """As `LinkAgain`. Each is matched as a line of its source, and worth what a link would move."""
        stakes = at_stake(self._ledger, recordings["link"])
        issuers = {one.terms.source: one.sender_ids for one in self._job.deliveries if one.terms.source}
        totals = recordings.join(stakes, on="link", how="left").with_columns(
            pl.col("lines", "plays", "amount").fill_null(0),
            file=NO_TEXT,
            issuer=pl.col("source").replace_strict(issuers, default=None, return_dtype=pl.String),
        )
        found = pl.concat(
            rows.hstack(self._match(rows, rows["issuer"][0]).for_lines(rows))
            for rows in totals.sort("issuer").partition_by("issuer")
        )
        # One that two senders have must pass as the line of each.
        return found.sort(pl.col("match_status") == LINKED, maintain_order=True).unique(RECORDING.names(), keep="first")

    @cached_property
    def _linker(self) -> Linker:
        return open_linker(self._job.catalogue, self._settings, self._progress)

    def _match(self, totals: pl.DataFrame, sender_ids: str | None) -> Matches:
        linker = replace(self._linker, sender_ids=sender_ids)
        return linker.match(totals, self._progress, totals=totals, batch_store=self._batch_store(), keeps_pairs=False)

    def _batch_store(self) -> FolderBatchStore:
        return FolderBatchStore(Path(tempfile.mkdtemp(dir=self._scratch)))
