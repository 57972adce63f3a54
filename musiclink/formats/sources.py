"""Turns what the user names (a file, a folder, an archive, standard input) into files to read."""

import codecs
import gzip
import io
import os
import sys
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO

import polars as pl

from musiclink.errors import InputError

MAX_UNPACKED_BYTES = 4 * 2**30
# Reports pack about tenfold. The floor lets small, repetitive files through.
MAX_PACKING_RATIO, UNPACKED_FLOOR = 500, 64 * 2**20

ZIP_SIGNATURE = b"PK\x03\x04"
_GZIP_SIGNATURE = b"\x1f\x8b"
_CHUNK = 2**18
# Offered every code page, charset-normalizer takes short Windows-1252 files for Windows-1250.
_USUAL_ENCODINGS = ["utf_16", "utf_16_le", "utf_16_be", "cp1252"]


@dataclass(frozen=True)
class File:
    name: str
    # A path where there is one, since Polars reads a file from disk without copying it.
    content: Path | bytes
    decoded_from: str | None = None

    @property
    def identity(self) -> str:
        return os.path.realpath(self.name)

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
        return _unpacked(File("standard input", sys.stdin.buffer.read()))
    path = Path(source)
    try:
        if not path.is_dir():
            # A pipe can be read only once.
            return _unpacked(File(str(path), path if path.is_file() else path.read_bytes()))
        members = [member for member in sorted(path.iterdir()) if member.is_file() and _is_visible(member.name)]
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}.") from error
    if not members:
        raise InputError(f"{path}: the folder holds no files.")
    return [file for member in members for file in open_files(member)]


def as_utf8(file: File, encoding: str | None, *, judge_by_start: bool = False) -> File:
    """The file as UTF-8 whose lines end in LF or CRLF, which is all that Polars reads."""
    if encoding or not _is_utf8(file, judge_by_start):
        encoding = encoding or _likely_encoding(file)
        data = file.read()
        try:
            file = File(file.name, data.decode(encoding).encode(), decoded_from=encoding)
        except LookupError as error:
            raise InputError(f'{file.name}: there is no encoding called "{encoding}".') from error
        except UnicodeError as error:
            line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
            raise InputError(f"{file.name}, line {line}: this is not {encoding} text.") from error
    if b"\r" in file.read(_CHUNK).replace(b"\r\n", b"")[:-1]:
        return File(file.name, file.read().replace(b"\r\n", b"\n").replace(b"\r", b"\n"), file.decoded_from)
    return file


def text_lines(file: File) -> pl.DataFrame:
    """The `text` of each line of a UTF-8 file that is not blank, with its `file` and `line`."""
    lines = pl.read_lines(file.content, name="text", row_index_name="line", row_index_offset=1, glob=False)
    text = pl.col("text").str.strip_chars_start("\ufeff")
    return lines.with_columns(text, file=pl.lit(file.name)).filter(pl.col("text").str.contains(r"[^\s\x1a]"))


def unpacked_limit(archive: File) -> int:
    size = archive.content.stat().st_size if isinstance(archive.content, Path) else len(archive.content)
    return min(MAX_UNPACKED_BYTES, max(UNPACKED_FLOOR, size * MAX_PACKING_RATIO))


def _is_utf8(file: File, judge_by_start: bool) -> bool:
    decoder = codecs.getincrementaldecoder("utf-8")()
    try:
        with file.open() as stream:
            while chunk := stream.read(_CHUNK):
                decoder.decode(chunk)
                if judge_by_start:
                    break
            else:
                decoder.decode(b"", final=True)
    except UnicodeDecodeError:
        return False
    # English in UTF-16 is valid UTF-8 too, with every other byte zero.
    return b"\0" not in file.read(2)


def _likely_encoding(file: File) -> str:
    import charset_normalizer

    best = charset_normalizer.from_bytes(file.read(), cp_isolation=_USUAL_ENCODINGS).best()
    if best is None:
        raise InputError(
            f"{file.name}: this is not text in UTF-8, UTF-16 or Windows-1252. If it is text, name its encoding with"
            " --encoding (--catalogue-encoding for a catalogue)."
        )
    return best.encoding


def _is_visible(name: str) -> bool:
    """Leaves out what macOS and an open Excel put beside a file."""
    return not PurePosixPath(name).name.startswith((".", "~$"))


def _unpacked(file: File) -> list[File]:
    """Opens a zip, and then any gzip: DDEX senders zip their gzipped parts."""
    budget = limit = unpacked_limit(file)

    def inflate(name: str, stream: IO[bytes] | gzip.GzipFile) -> File:
        nonlocal budget
        data = io.BytesIO()
        while chunk := stream.read(2**20):
            budget -= data.write(chunk)
            if budget < 0:
                raise InputError(f"{file.name}: unpacks to more than {limit // 2**20:,} MB, the limit for its size.")
        return File(name, data.getvalue())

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
