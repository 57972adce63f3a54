"""What a user can tell the readers, where a file does not say it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    encoding: str | None = None
    # Canonical name to the file's own name or names. An empty name switches the field off.
    columns: Mapping[str, str | list[str]] = field(default_factory=dict)
    # Columns that the caller reads itself, such as a concert's fee, and that are not to be told of as unused.
    also_used: Sequence[str] = ()
    sheet: str | None = None
    decimal_mark: Literal[".", ","] | None = None
    date_order: Literal["dmy", "mdy"] | None = None
    # What a whole work counts as in shares that carry no percent sign: 1, 100 or 200.
    share_scale: int | None = None


DEFAULTS = ReadOptions()
