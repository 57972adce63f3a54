"""The heavy libraries are extras. Code that needs one says which, so that its absence gets a plain message."""

from collections.abc import Iterator
from contextlib import contextmanager

from musiclink.core.errors import InputError


@contextmanager
def needing(extra: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise InputError(
            f"This needs {error.name}, which is not installed. In musiclink's folder, run: pip install '.[{extra}]'"
        ) from error
