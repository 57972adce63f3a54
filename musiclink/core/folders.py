"""Folders that musiclink writes and reads back, such as an index or a model, each with a format version."""

import hashlib
import json
import shutil
import tempfile
from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import xxhash

from musiclink.core.errors import InputError

CHECKING_THREADS = 4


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
        ours = {*self._read(folder)["files"], self.manifest(folder).name} if self.manifest(folder).exists() else set()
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
        folder = folder.resolve()
        try:
            folder.parent.mkdir(parents=True, exist_ok=True)
            scratch = Path(tempfile.mkdtemp(prefix=f".{folder.name}-", dir=folder.parent))
            try:
                draft = scratch / "new"
                draft.mkdir()
                yield draft
                files = {path.name: checksum(path) for path in sorted(draft.iterdir())}
                if earlier is not None:
                    if self._read(folder) != earlier:
                        raise InputError(f"{folder}: another run has just changed this {self.kind}. Try again.")
                    for name in earlier["files"].keys() - files.keys():
                        _share(folder / name, draft / name)
                    files = earlier["files"] | files
                manifest = {"format": self.version, **facts, "files": files}
                self.manifest(draft).write_text(json.dumps(manifest, indent=2) + "\n", encoding="utf-8")
                if folder.exists():
                    folder.rename(scratch / "old")
                draft.rename(folder)
            finally:
                shutil.rmtree(scratch, ignore_errors=True)
        except OSError as error:
            raise InputError(f"{folder}: cannot be written: {error.strerror}.") from error

    def open(self, folder: Path, checking: Collection[str] | None = None) -> dict[str, Any]:
        """The manifest, once the version and the contents of these files, or of all, have been checked."""
        manifest = self._read(folder)
        if manifest["format"] != self.version:
            raise InputError(f"{folder}: this {self.kind} has format {manifest['format']}, from a later musiclink.")
        names = [name for name in manifest["files"] if checking is None or name in checking]
        with ThreadPoolExecutor(CHECKING_THREADS) as pool:
            for name, found in zip(names, pool.map(lambda name: checksum(folder / name), names), strict=True):
                if not (folder / name).exists() or found != manifest["files"][name]:
                    raise InputError(f"{folder}: this {self.kind} is damaged: {name} is missing or has changed.")
        return manifest

    def _read(self, folder: Path) -> dict[str, Any]:
        path = self.manifest(folder)
        try:
            manifest = json.loads(path.read_text(encoding="utf-8"))
            return manifest | {"format": int(manifest["format"]), "files": dict(manifest["files"])}
        except OSError as error:
            raise InputError(f"{folder}: is not a musiclink {self.kind}: {path.name}: {error.strerror}.") from error
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"{folder}: this {self.kind} is damaged: {path.name} cannot be read.") from error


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
        return hashlib.file_digest(stream, xxhash.xxh3_64).hexdigest()
