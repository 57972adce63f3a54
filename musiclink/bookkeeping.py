"""`musiclink.Books`: a society's folder, with its musiclink.toml, its store and its distributions."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from musiclink.books.folder import seal_of
from musiclink.books.ledger import Ledger
from musiclink.books.opening import books_at
from musiclink.core.errors import InputError
from musiclink.core.files import as_input_error, check_writable, replacing
from musiclink.core.progress import Progress, silent
from musiclink.core.schemas import DEFAULT_STORE, SETTINGS_FILE
from musiclink.formats.typed import is_records
from musiclink.store.database import DecisionStore

# The rest is imported late, so that `explain` does not wait for the matcher.
if TYPE_CHECKING:
    from musiclink.books.closing import OpenDraft
    from musiclink.books.explain import Account
    from musiclink.books.held import Held
    from musiclink.books.result import Reconciliation
    from musiclink.books.verify import Verdict
    from musiclink.store.ledger import Distribution

DISTRIBUTIONS = "distributions"


class Books:
    """Each method does what the command of its name does, and raises `InputError`.

    The store is the folder's decisions.sqlite, unless `decisions` names another.
    """

    def __init__(self, folder: str | Path = ".", decisions: str | Path | None = None) -> None:
        self.folder = Path(folder)
        self.store = self.folder / DEFAULT_STORE if decisions is None else Path(decisions)

    def init(self) -> Path:
        """Writes a commented musiclink.toml, and starts the store if there is none."""
        path = self.folder / SETTINGS_FILE
        if path.exists():
            raise InputError(f"{path}: is there already. Edit it, or delete it to start anew.")
        text = (Path(__file__).parent / "books" / SETTINGS_FILE).read_text(encoding="utf-8")
        if (self.folder / "shares.csv").exists():
            text = text.replace("# shares =", "shares =")
        with as_input_error(self.folder):
            self.folder.mkdir(parents=True, exist_ok=True)
        if not self.store.exists():
            self._refuse_strange_folders(Ledger(None))
        with DecisionStore(self.store, read_only=self.store.exists()), replacing(path) as draft:
            draft.write_text(text, encoding="utf-8")
        return path

    def distribute(
        self,
        period: str,
        logs: Any = (),
        *,
        really_new: bool = False,
        dry_run: bool = False,
        release_before: str | None = None,
        write_off_before: str | None = None,
        progress: Progress = silent,
    ) -> Reconciliation:
        """`logs` are paths or frames. Without any, they are those of the period's draft, or else the sources' files."""
        from musiclink.books.job import Job
        from musiclink.books.run import draft
        from musiclink.books.settings import Society, in_its_terms
        from musiclink.reports.reconcile_report import write_reconcile_report

        date = _date_in(period)
        if release_before and write_off_before:
            raise InputError("Held money is either released or written off in one distribution, not both.")
        society = Society.read(self.folder)
        with self._changing(must_exist=self.store != self.folder / DEFAULT_STORE) as ledger:
            self._refuse_strange_folders(ledger)
            logs = (
                list(logs) if isinstance(logs, list | tuple) and not is_records(logs) else [logs]
            ) or _logs_of_draft(ledger, period)
            deliveries, notes = society.deliveries(
                period, logs, lambda path: _is_paid(ledger, period, path), period=date, really_new=really_new
            )
            if not any(delivery.files for delivery in deliveries):
                if not ledger.past:
                    raise InputError(
                        f"There is no log for {period}. Name the logs, or a source's files in {society.path}."
                    )
                notes.append(f"There is no log for {period}, so only held money and corrections are in it.")
            before = release_before or write_off_before
            job = Job(
                period=period,
                folder=self.folder / DISTRIBUTIONS / period,
                deliveries=deliveries,
                is_linked=False,
                catalogue=society.file("catalogue"),
                shares=society.file("shares"),
                rules=society.rules(period, dry_run=dry_run, release_before=before, write_off=bool(write_off_before)),
                linking=society.linking(),
                store=self.store,
                named_logs=logs,
                notes=notes if date else [*notes, f'"{period}" is no date, so lines without a date have none.'],
            )
            try:
                result = draft(job, ledger, write_reconcile_report, progress)
            except InputError as error:
                raise InputError(in_its_terms(str(error))) from error
        return replace(result, notes=list(map(in_its_terms, result.notes)))

    def open_draft(self) -> OpenDraft:
        """What `review` opens when it is given no links file."""
        from musiclink.books.closing import open_draft
        from musiclink.books.settings import Society

        with self._reading() as ledger:
            draft = open_draft(ledger)
        return replace(draft, settings=Society.read(self.folder).linking()) if draft.is_of_a_period else draft

    def close(self, period: str, *, as_drafted: bool = False) -> Distribution:
        from musiclink.books.closing import close

        with self._changing() as ledger:
            return close(ledger, period, as_drafted)

    def discard(self, period: str) -> Distribution:
        from musiclink.books.closing import discard

        with self._changing() as ledger:
            return discard(ledger, period)

    def held(self, before: str | None = None) -> Held:
        from musiclink.books.held import held

        with self._reading() as ledger:
            return held(ledger, before)

    def explain(self, query: str, *, kind: str | None = None, period: str | None = None) -> list[Account]:
        """One for each payee, work and recording of that name or number, or only for those of one `kind`."""
        from musiclink.books.explain import explain

        with self._reading() as ledger:
            return explain(ledger, query, kind, period)

    def verify(self) -> Verdict:
        """The books are sound if its `problems` are none."""
        from musiclink.books.verify import verify

        with books_at(self.store, must_exist=True, only_to_recover=True) as ledger:
            verdict = verify(ledger)
            return replace(verdict, problems=[*verdict.problems, *self._strange_folders(ledger)])

    def backup(self, path: str | Path) -> None:
        """Copies the store as of one moment, and verifies the copy."""
        check_writable(path, [self.store])
        _copy(self.store, Path(path))

    def restore(self, backup: str | Path) -> Verdict:
        """Puts a verified copy of the backup in the store's place, which must be free."""
        _copy(Path(backup), self.store)
        return self.verify()

    @contextmanager
    def _reading(self) -> Iterator[Ledger]:
        with DecisionStore(self.store, read_only=True) as store:
            yield Ledger(store)

    def _changing(self, must_exist: bool = True) -> Any:
        return books_at(self.store, must_exist=must_exist)

    def _refuse_strange_folders(self, ledger: Ledger) -> None:
        for problem in self._strange_folders(ledger):
            raise InputError(problem)

    def _strange_folders(self, ledger: Ledger) -> Iterator[str]:
        """A store that was lost, or restored from an old backup, would pay their lines again."""
        for folder in sorted((self.folder / DISTRIBUTIONS).glob("[!.]*")):
            if (seal := seal_of(folder)) and not ledger.sealed(seal):
                yield (
                    f"{folder}: is a distribution that {self.store} does not hold, so its lines could be paid twice."
                    " Restore a later backup; or move the folder away, and distribute its period again."
                )


def _copy(source: Path, target: Path) -> None:
    from musiclink.books.verify import verify

    if target.exists():
        raise InputError(f"{target}: is there already, and would be overwritten. Move it away, or name another file.")
    with DecisionStore(source, read_only=True) as store, replacing(target) as draft:
        store.copy_to(draft)
        with DecisionStore(draft, read_only=True) as copy:
            for problem in verify(Ledger(copy), with_folders=False).problems:
                raise InputError(f"{source}: was not copied, as it is not sound. {problem}")


def _date_in(period: str) -> str | None:
    """A period's name is also its folder's."""
    from musiclink.books.terms import days_of

    if not re.fullmatch(r"\w[\w-]{0,63}", period):
        raise InputError(f'"{period}" is no period. It comes before the logs, and is like 2025-01 or 2025Q1.')
    try:
        days_of("The period", period)
    except InputError:
        if re.fullmatch(r"[\d_-]+|\d{4}-?[Qq]\d+", period):
            raise
        return None
    return period


def _logs_of_draft(ledger: Ledger, period: str) -> Sequence[Path]:
    if not (draft := ledger.draft) or draft.name != period:
        return []
    if None in (logs := draft.record["to_reopen"]["logs"]):
        raise InputError(f"The draft {period} was made from a data frame. Give its logs again.")
    return [ledger.beside(log) for log in logs]


def _is_paid(ledger: Ledger, period: str, path: Path) -> bool:
    """Whether another period took in this very file, from this very place."""
    from musiclink.linking.provenance import checksummed

    checksums = [
        given["checksum"]
        for one in ledger.past
        for file, given in zip(one.record["to_reopen"]["files"], one.record["inputs"], strict=False)
        if one.name != period and file and ledger.beside(file).resolve() == path.resolve()
    ]
    return bool(checksums) and checksummed("usage", path).checksum in checksums
