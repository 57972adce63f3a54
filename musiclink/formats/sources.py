"""Turns what the user names (a file, a folder, an archive, standard input) into files to read."""

import codecs
import gzip
import io
import os
import re
import sys
import tempfile
import weakref
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, filterfalse, islice
from pathlib import Path, PurePosixPath
from typing import IO

import polars as pl

from musiclink.core.errors import InputError

MAX_UNPACKED_BYTES = 256 * 2**30
# Reports pack about tenfold. The floor lets small, repetitive files through.
MAX_PACKING_RATIO, UNPACKED_FLOOR = 500, 64 * 2**20
# What is unpacked, decoded or piped in goes to a temporary file beyond this size.
HELD_BYTES = 2**26

ZIP_SIGNATURE = b"PK\x03\x04"
_GZIP_SIGNATURE = b"\x1f\x8b"
_CHUNK = 2**18
_USUAL_ENCODINGS = [
    *("utf-16", "utf-16-le", "utf-16-be", "cp1250", "cp1251", "cp1252", "cp1253", "cp1254"),
    *("cp932", "cp949", "gb18030", "big5"),
]
# Titles are short and mix languages: left alone, chardet 7.9 takes "Déjà Vu" in Windows-1252 for Cyrillic.
_USUAL_GUESS, _HEAD_START = "Windows-1252", 0.005


@dataclass(frozen=True)
class File:
    name: str
    # A path where there is one, since Polars reads a file from disk without copying it.
    content: Path | bytes
    notes: list[str] = field(default_factory=list)

    @property
    def identity(self) -> str:
        return os.path.realpath(self.name)

    @property
    def size(self) -> int:
        return self.content.stat().st_size if isinstance(self.content, Path) else len(self.content)

    def open(self) -> IO[bytes]:
        return self.content.open("rb") if isinstance(self.content, Path) else io.BytesIO(self.content)

    def read(self, size: int = -1) -> bytes:
        with self.open() as stream:
            return stream.read(size)

    def tail(self) -> bytes:
        with self.open() as stream:
            stream.seek(max(0, stream.seek(0, os.SEEK_END) - _CHUNK))
            return stream.read()

    def count_lines(self) -> int:
        """Blank ones too. With no quoting, Polars parses nothing and only counts line ends."""
        lines = pl.scan_csv(self.content, has_header=False, quote_char=None, schema={"text": pl.String}, glob=False)
        return int(lines.select(pl.len()).collect().item())

    def opening(self) -> str:
        """The first characters, whatever the encoding, to tell formats apart by."""
        return self.read(1024).replace(b"\0", b"").decode("ascii", "ignore").lstrip()


def open_files(source: str | os.PathLike[str]) -> list[File]:
    """The file itself, or the files in a folder or an archive in the order of their names."""
    if source == "-":
        return _unpacked(_spooled("standard input", _chunks(sys.stdin.buffer)))
    path = Path(source)
    try:
        if not path.is_dir():
            # A pipe can be read only once.
            with path.open("rb") as stream:
                return _unpacked(File(str(path), path) if path.is_file() else _spooled(str(path), _chunks(stream)))
        members = [member for member in sorted(path.iterdir()) if member.is_file() and _is_visible(member.name)]
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}.") from error
    if not members:
        raise InputError(f"{path}: the folder holds no files.")
    return [file for member in members for file in open_files(member)]


def as_utf8(file: File, encoding: str | None) -> File:
    """The file as UTF-8 whose lines end in LF or CRLF, which is all that Polars reads."""
    if encoding or not _is_utf8(file):
        encoding = encoding or _likely_encoding(file)
        file = _spooled(file.name, _decoded(file, encoding))
        word = re.search(r"\w{0,15}[^\W\x00-\x7f]\w{0,15}", file.read(_CHUNK).decode(errors="ignore"))
        shown = f', which gives "{word[0]}". If that is wrong, name the encoding with --encoding.' if word else "."
        file.notes.append(f"{file.name}: read as {encoding}{shown}")
    if b"\r" in file.read(_CHUNK).replace(b"\r\n", b"")[:-1]:
        # As Latin-1, every byte passes through but the line ends.
        with io.TextIOWrapper(file.open(), "latin-1") as text:
            return _spooled(file.name, iter(lambda: text.read(_CHUNK).encode("latin-1"), b""), file.notes)
    return file


def text_lines(file: File) -> pl.DataFrame:
    """The `text` of each line of a UTF-8 file that is not blank, with its `file` and `line`."""
    lines = pl.read_lines(file.content, name="text", row_index_name="line", row_index_offset=1, glob=False)
    text = pl.col("text").str.strip_chars_start("\ufeff")
    return lines.with_columns(text, file=pl.lit(file.name)).filter(pl.col("text").str.contains(r"[^\s\x1a]"))


def unpacked_limit(archive: File) -> int:
    return min(MAX_UNPACKED_BYTES, max(UNPACKED_FLOOR, archive.size * MAX_PACKING_RATIO))


def _chunks(stream: IO[bytes] | gzip.GzipFile) -> Iterator[bytes]:
    return iter(lambda: stream.read(_CHUNK), b"")


def _spooled(name: str, chunks: Iterator[bytes], notes: Sequence[str] = ()) -> File:
    held = io.BytesIO()
    for chunk in chunks:
        held.write(chunk)
        if held.tell() > HELD_BYTES:
            descriptor, path = tempfile.mkstemp(prefix="musiclink-")
            file = File(name, Path(path), list(notes))
            weakref.finalize(file, os.unlink, path)
            with os.fdopen(descriptor, "wb") as stream:
                stream.writelines(chain([held.getvalue()], chunks))
            return file
    return File(name, held.getvalue(), list(notes))


def _decoded(file: File, encoding: str) -> Iterator[bytes]:
    lines = 1
    try:
        # Refuses the codecs that are no text encodings, such as zlib.
        "".encode(encoding)
        with file.open() as stream:
            for text in codecs.iterdecode(_chunks(stream), encoding):
                yield text.encode()
                lines += text.count("\n")
    except LookupError as error:
        raise InputError(f'{file.name}: there is no encoding called "{encoding}".') from error
    except UnicodeError as error:
        lines += error.object.count(b"\n", 0, error.start) if isinstance(error, UnicodeDecodeError) else 0
        raise InputError(f"{file.name}, line {lines}: this is not {encoding} text.") from error


def _is_utf8(file: File) -> bool:
    # English in UTF-16 is valid UTF-8 too, with every other byte zero.
    if b"\0" in file.read(2):
        return False
    try:
        # Polars checks several times as fast as Python decodes.
        for chunk in _whole_lines(file):
            pl.Series([chunk]).cast(pl.String)
    except pl.exceptions.PolarsError:
        return False
    return True


def _whole_lines(file: File) -> Iterator[bytes]:
    with file.open() as stream:
        yield from iter(lambda: stream.read(_CHUNK) + stream.readline(), b"")


def _likely_encoding(file: File) -> str:
    import chardet

    # Among many plain lines a few with other letters count for nothing, and alone one accent counts for too much.
    lines = (line for chunk in _whole_lines(file) for line in chunk.splitlines(keepends=True))
    chosen = chain(islice(lines, 2), islice(filterfalse(bytes.isascii, lines), 2_000))
    sample = file.read(_CHUNK) if b"\0" in file.read(64) else b"".join(chosen)
    guesses = chardet.detect_all(
        sample, ignore_threshold=True, include_encodings=_USUAL_ENCODINGS, no_match_encoding=None
    )
    scores = {guess["encoding"]: guess["confidence"] for guess in guesses}
    if _USUAL_GUESS in scores:
        scores[_USUAL_GUESS] = 1.25 * scores[_USUAL_GUESS] + _HEAD_START
    if (found := max(scores, key=scores.__getitem__)) is None:
        raise InputError(
            f"{file.name}: this is not text in a usual encoding. If it is text, name its encoding with --encoding"
            " (--catalogue-encoding for a catalogue)."
        )
    return found


def _is_visible(name: str) -> bool:
    """Leaves out what macOS and an open Excel put beside a file."""
    return not PurePosixPath(name).name.startswith((".", "~$"))


def _unpacked(file: File) -> list[File]:
    """Opens a zip, and then any gzip: DDEX senders zip their gzipped parts."""
    budget = limit = unpacked_limit(file)

    def within_budget(chunk: bytes) -> bytes:
        nonlocal budget
        budget -= len(chunk)
        if budget < 0:
            raise InputError(f"{file.name}: unpacks to more than {limit // 2**20:,} MB, the limit for its size.")
        return chunk

    def inflate(name: str, stream: IO[bytes] | gzip.GzipFile) -> File:
        return _spooled(name, map(within_budget, _chunks(stream)))

    def gunzipped(member: File) -> File:
        if member.read(2) != _GZIP_SIGNATURE:
            return member
        with member.open() as stream:
            return inflate(member.name, gzip.GzipFile(fileobj=stream))

    if not file.read(4).startswith((ZIP_SIGNATURE, _GZIP_SIGNATURE)):
        return [file]
    try:
        if file.read(4) != ZIP_SIGNATURE:
            return [gunzipped(file)]
        with file.open() as stream, zipfile.ZipFile(stream) as archive:
            names = sorted(name for name in archive.namelist() if not name.endswith("/") and _is_visible(name))
            if "xl/workbook.xml" in names:
                return [file]
            if not names:
                raise InputError(f"{file.name}: the archive holds no files.")
            return [gunzipped(inflate(f"{file.name}/{name}", archive.open(name))) for name in names]
    except (OSError, EOFError, RuntimeError, ValueError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{file.name}: the archive is cut off, damaged or locked ({error}).") from error
