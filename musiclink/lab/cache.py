"""Keeps finished trials, vectors and checkpoints, so that a study or a comparison resumes where it stopped."""

import json
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from musiclink.core.digests import digest_of
from musiclink.core.errors import InputError
from musiclink.core.files import as_input_error, replacing

Record = dict[str, Any]


def key_of(*facts: object) -> str:
    return digest_of(json.dumps(facts))[:32]


class TrialCache:
    """A file is named by a `key_of` all that it depends on, and appears whole or not at all."""

    def __init__(self, folder: Path, kind: str) -> None:
        """Trials of different kinds can share a folder."""
        self.folder, self.kind = folder, kind
        with as_input_error(folder):
            folder.mkdir(parents=True, exist_ok=True)

    def save(self, key: str, record: Record) -> None:
        with replacing(self._path(key)) as draft:
            draft.write_text(json.dumps(record), encoding="utf-8")

    def load[T](self, key: str, read: Callable[[Record], T]) -> T | None:
        path = self._path(key)
        try:
            return read(json.loads(path.read_text(encoding="utf-8"))) if path.exists() else None
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise InputError(f"{path}: is damaged. Delete it, and that trial will be run again.") from error

    def __iter__(self) -> Iterator[str]:
        return (path.stem.removeprefix(f"{self.kind}-") for path in self.folder.glob(self._path("*").name))

    def remove(self, key: str) -> None:
        self._path(key).unlink(missing_ok=True)

    def vectors(self, key: str, make: Callable[[], Record]) -> Record:
        """Arrays by name, made only if they are missing or damaged."""
        path = self.folder / f"vectors-{key}.npz"
        try:
            with np.load(path) as saved:
                return dict(saved)
        except OSError, ValueError, EOFError, zipfile.BadZipFile:
            made = make()
        with replacing(path) as draft:
            np.savez(draft, **made)
        return made

    def checkpoint(self, key: str) -> Path:
        return self.folder / f"training-{key}.safetensors"

    def _path(self, key: str) -> Path:
        return self.folder / f"{self.kind}-{key}.json"
