"""Folders that musiclink writes and reads back, such as an index or a model, each with a format version."""

import hashlib
import json
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import xxhash

from musiclink.errors import InputError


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

    @contextmanager
    def writing(self, folder: Path, **facts: Any) -> Iterator[Path]:
        """Yields a draft that takes the folder's place once it is whole."""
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
                manifest = {"format": self.version, **facts, "files": files}
                self.manifest(draft).write_text(json.dumps(manifest, indent=2) + "\n", encoding="utf-8")
                if folder.exists():
                    folder.rename(scratch / "old")
                draft.rename(folder)
            finally:
                shutil.rmtree(scratch, ignore_errors=True)
        except OSError as error:
            raise InputError(f"{folder}: cannot be written: {error.strerror}.") from error

    def open(self, folder: Path) -> dict[str, Any]:
        """The manifest, once the version and the files' contents have been checked."""
        manifest = self._read(folder)
        if manifest["format"] != self.version:
            raise InputError(f"{folder}: this {self.kind} has format {manifest['format']}, from a later musiclink.")
        for name, written in manifest["files"].items():
            if not (folder / name).exists() or checksum(folder / name) != written:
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


def checksum(path: Path) -> str:
    """XXH3, which is quick enough to read a whole index at every opening. A folder inside is not looked into."""
    if not path.is_file():
        return ""
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, xxhash.xxh3_64).hexdigest()  # type: ignore[arg-type]
