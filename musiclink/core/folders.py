"""Folders that musiclink writes and reads back, such as an index or a model, each with a format version."""

import hashlib
import json
import shutil
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import xxhash

from musiclink.core.errors import InputError
from musiclink.core.files import as_input_error, hidden_beside

CHECKING_THREADS = 4
CHECKSUM = xxhash.xxh3_64


@dataclass(frozen=True)
class FolderFormat:
    kind: str
    version: int

    def manifest(self, folder: Path) -> Path:
        return folder / f"musiclink-{self.kind}.json"

    def check_replaceable(self, folder: Path) -> None:
        """Only an empty folder, or one that holds nothing but an earlier one of this kind, may be written over."""
        if not folder.exists():
            return
        if not folder.is_dir():
            raise InputError(f"{folder}: is a file; the {self.kind} needs a folder.")
        ours = {*self.read(folder)["files"], self.manifest(folder).name} if self.manifest(folder).exists() else set()
        if others := sorted({path.name for path in folder.iterdir()} - ours):
            raise InputError(
                f"{folder}: holds {others[0]}, which is no part of a musiclink {self.kind}. Name a new folder."
            )

    def writing(self, folder: Path, **facts: Any) -> AbstractContextManager[Path]:
        """Yields a draft that takes the folder's place once it is whole."""
        return self._drafting(folder, facts, None)

    def amending(self, folder: Path, manifest: dict[str, Any], **facts: Any) -> AbstractContextManager[Path]:
        """The same, but the folder keeps its other facts, and the files that the draft does not replace."""
        return self._drafting(folder, manifest | facts, manifest)

    @contextmanager
    def _drafting(self, folder: Path, facts: dict[str, Any], earlier: dict[str, Any] | None) -> Iterator[Path]:
        self.check_replaceable(folder)
        with locked(folder) as swap:
            yield swap.start()
            if earlier is not None and self.read(folder) != earlier:
                raise InputError(f"{folder}: another run has just changed this {self.kind}. Try again.")
            kept = {} if earlier is None else earlier["files"]
            kept = {name: digest for name, digest in kept.items() if not (swap.new / name).exists()}
            for name in kept:
                _share(folder / name, swap.new / name)
            self.write_manifest(swap.new, facts, kept)
            swap.finish()

    def write_manifest(self, draft: Path, facts: dict[str, Any], known: dict[str, str] | None = None) -> None:
        """`known` has the checksums that need not be worked out."""
        known = known or {}
        files = {
            path.name: known[path.name] if path.name in known else checksum(path) for path in sorted(draft.iterdir())
        }
        manifest = {"format": self.version, **facts, "files": files}
        self.manifest(draft).write_text(json.dumps(manifest, indent=2) + "\n", encoding="utf-8")

    def open(self, folder: Path, checking: Collection[str] | None = None) -> dict[str, Any]:
        """The manifest, once the version and the contents of these files, or of all, have been checked."""
        manifest = self.read(folder)
        if manifest["format"] > self.version:
            raise InputError(f"{folder}: this {self.kind} has format {manifest['format']}, from a later musiclink.")
        names = [name for name in manifest["files"] if checking is None or name in checking]
        with ThreadPoolExecutor(CHECKING_THREADS) as pool:
            for name, found in zip(names, pool.map(lambda name: checksum(folder / name), names), strict=True):
                if not (folder / name).exists() or found != manifest["files"][name]:
                    raise InputError(f"{folder}: this {self.kind} is damaged: {name} is missing or has changed.")
        return manifest

    def read(self, folder: Path) -> dict[str, Any]:
        """The manifest, unchecked."""
        path = self.manifest(folder)
        try:
            manifest = json.loads(path.read_text(encoding="utf-8"))
            return manifest | {"format": int(manifest["format"]), "files": dict(manifest["files"])}
        except OSError as error:
            raise InputError(f"{folder}: is not a musiclink {self.kind}: {path.name}: {error.strerror}.") from error
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"{folder}: this {self.kind} is damaged: {path.name} cannot be read.") from error


class Swap:
    """A folder's new content, and for a moment its old, in a hidden folder beside it."""

    def __init__(self, folder: Path, hidden: Path) -> None:
        self.folder, self.new, self.old = folder, hidden / "new", hidden / "old"
        # From then on the new content is all there is of something that was recorded elsewhere, and is never dropped.
        self.is_committed = False

    def start(self) -> Path:
        """An empty draft, in place of whatever a killed run left."""
        self.put_back()
        for left_behind in (self.new, self.old):
            shutil.rmtree(left_behind, ignore_errors=True)
        self.new.mkdir()
        return self.new

    def finish(self, commit: Callable[[], None] | None = None) -> None:
        """`commit` is called while neither folder is in place, so that one in place always agrees with its record."""
        if self.folder.exists():
            self.folder.rename(self.old)
        if commit:
            commit()
            self.is_committed = True
        self.new.rename(self.folder)

    def put_back(self) -> None:
        if self.old.exists() and not self.folder.exists():
            self.old.rename(self.folder)


@contextmanager
def locked(folder: Path) -> Iterator[Swap]:
    """Stops if another run is writing the folder. A failure inside leaves the folder as it was."""
    from filelock import FileLock, Timeout

    hidden = hidden_beside(folder)
    lock, swap = FileLock(hidden / "lock", timeout=0, is_singleton=True), Swap(folder.resolve(), hidden)
    with as_input_error(folder):
        hidden.mkdir(mode=0o700, parents=True, exist_ok=True)
        try:
            lock.acquire()
        except Timeout as error:
            raise InputError(f"{folder}: another run is writing it. Try again when that has finished.") from error
        try:
            yield swap
        finally:
            try:
                if not (swap.is_committed and swap.new.exists()):
                    swap.put_back()
                    if lock.lock_counter == 1:
                        shutil.rmtree(hidden, ignore_errors=True)
            finally:
                lock.release()


def _share(file: Path, copy: Path) -> None:
    try:
        copy.hardlink_to(file)
    except OSError:
        # FAT and many network shares have no hard links.
        shutil.copyfile(file, copy)


def checksum(path: Path) -> str:
    """XXH3, which is quick enough to read a whole index at every opening. A folder inside is not looked into."""
    if not path.is_file():
        return ""
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, CHECKSUM).hexdigest()
