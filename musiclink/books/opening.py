"""Opens the books for one command at a time, and finishes what a killed one left."""

import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from musiclink.books.folder import seal_of
from musiclink.books.ledger import Ledger
from musiclink.core.errors import InputError
from musiclink.core.folders import hidden_beside, locked
from musiclink.store.database import DecisionStore
from musiclink.store.ledger import WITHDRAWN, Distribution


@contextmanager
def books_at(path: Path | None, *, must_exist: bool, only_to_recover: bool = False) -> Iterator[Ledger]:
    """Read only, and empty if there is no store. A second command that would change them stops.

    With `only_to_recover` they are locked only if a run was killed, so that they may lie on a read-only disk.
    """
    with ExitStack() as stack:
        is_there = path is not None and (must_exist or path.exists())
        store = stack.enter_context(DecisionStore(path, read_only=True)) if path and is_there else None
        if path and (not only_to_recover or hidden_beside(path).exists()):
            stack.enter_context(locked(path))
        ledger = Ledger(store)
        for last in ledger.every[-1:]:
            _recover(ledger.folder_of(last), last)
        yield ledger


def _recover(folder: Path, last: Distribution) -> None:
    """A kill may have come between the commit and the folder's move. If it came sooner, the old folder is put back."""
    if not hidden_beside(folder).exists():
        return
    with locked(folder) as swap, suppress(InputError):
        if last.state == WITHDRAWN:
            if seal_of(swap.old) == last.seal:
                shutil.rmtree(swap.old)
        elif not folder.exists() and seal_of(swap.new) == last.seal:
            swap.new.rename(folder)
