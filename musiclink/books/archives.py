"""Small zip archives, by PKWARE's APPNOTE 4.3. Over thousands of them, `zipfile` takes longer than the compressing."""

import struct
import zlib
from typing import NamedTuple

_VERSION, _UNIX, _OWNER_READS_AND_WRITES = 20, 3, 0o600 << 16
_STORED, _DEFLATED = 0, 8
# 1 January 1980, so that the same content gives the same bytes.
_TIME, _DATE = 0, 1 << 5 | 1


class Archive(NamedTuple):
    """Never changed, so that many archives can grow from one. Under 4 GB, with names in ASCII."""

    members: bytes = b""
    directory: bytes = b""
    size: int = 0

    def plus(self, name: str, content: bytes, deflate: bool = False) -> Archive:
        method, data = (_DEFLATED, zlib.compress(content, 1, -zlib.MAX_WBITS)) if deflate else (_STORED, content)
        path, lengths = name.encode("ascii"), (len(data), len(content), len(name))
        facts = struct.pack("<5H3L2H", _VERSION, 0, method, _TIME, _DATE, zlib.crc32(content), *lengths, 0)
        whereabouts = struct.pack("<3H2L", 0, 0, 0, _OWNER_READS_AND_WRITES, len(self.members))
        return Archive(
            b"".join([self.members, b"PK\3\4", facts, path, data]),
            b"".join([self.directory, b"PK\1\2", bytes([_VERSION, _UNIX]), facts, whereabouts, path]),
            self.size + 1,
        )

    def as_bytes(self) -> bytes:
        end = struct.pack("<4H2LH", 0, 0, self.size, self.size, len(self.directory), len(self.members), 0)
        return b"".join([self.members, self.directory, b"PK\5\6", end])
