"""The key under which a cache or a checkpoint knows what it was made from."""

import hashlib

import polars as pl


def digest_of(*parts: str | bytes | pl.DataFrame) -> str:
    """The same in every release and on every machine, since users keep hours of work under it."""
    digest = hashlib.sha256()
    for part in parts:
        text = part.write_csv() if isinstance(part, pl.DataFrame) else part
        digest.update(text.encode() if isinstance(text, str) else text)
    return digest.hexdigest()
