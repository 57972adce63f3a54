"""What an auditor needs to repeat a run: the inputs' checksums and the settings."""

import hashlib
import os
from dataclasses import dataclass, fields, is_dataclass
from pathlib import Path
from typing import Any

import polars as pl

from musiclink.catalogue import Catalogue, is_on_cluster
from musiclink.core.errors import InputError
from musiclink.core.resources import shipped
from musiclink.formats.tables import table_of
from musiclink.linking.settings import Settings

UNREADABLE_TWICE = "none: a stream can be read only once"


@dataclass(frozen=True)
class Input:
    role: str
    name: str
    # SHA-256: of a file; of what `sha256sum *` prints in a folder; of a frame's text as CSV.
    checksum: str

    @property
    def is_known(self) -> bool:
        return not self.checksum.startswith("none")


def checksummed(role: str, source: Any) -> Input:
    if is_on_cluster(source):
        return Input(role, source, "none: an index on a cluster")
    if not isinstance(source, str | os.PathLike):
        rows: pl.DataFrame = source.rows() if isinstance(source, Catalogue) else table_of(source).rows
        digest = hashlib.sha256(",".join(rows.columns).encode() + b"\n")
        for batch in rows.iter_slices(2**16):
            digest.update(batch.write_csv(include_header=False).encode())
        return Input(role, "a data frame", digest.hexdigest())
    path = Path(source)
    try:
        if path.is_dir():
            listing = "".join(
                f"{_of_file(file)}  {file.name}\n" for file in sorted(path.glob("[!.]*")) if file.is_file()
            )
            return Input(role, str(path), hashlib.sha256(os.fsencode(listing)).hexdigest())
        is_stream = source == "-" or (path.exists() and not path.is_file())
        return Input(role, str(path), UNREADABLE_TWICE if is_stream else _of_file(path))
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}.") from error


def linking_inputs(settings: Settings) -> list[Input]:
    """What a link depends on besides the log and the catalogue."""
    given = {
        "model": settings.model or shipped("models") / "default",
        "shipped rules": shipped("rules"),
        "rules": settings.rules,
        "aliases": settings.aliases,
        "decisions": settings.decisions,
    }
    return [checksummed(role, source) for role, source in given.items() if source is not None]


def _of_file(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def stated(settings: Any, prefix: str = "") -> dict[str, str]:
    """The settings that have a value, as text, with those of nested settings."""
    found: dict[str, str] = {}
    for field in fields(settings):
        value = getattr(settings, field.name)
        if is_dataclass(value):
            found |= stated(value, f"{prefix}{field.name}.")
        elif isinstance(value, dict):
            found |= {f"{prefix}{field.name}.{key}": str(item) for key, item in value.items()}
        elif value is not None and (hasattr(value, "columns") or value != ()):
            found[prefix + field.name] = "a data frame" if hasattr(value, "columns") else str(value)
    return found
