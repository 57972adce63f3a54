"""Reads usage logs, catalogues and shares as societies and publishers hold them, and writes tables.

docs/reference/formats.md is the reference. A new catalogue format makes a `works.RawCatalogue` and is chosen in
`catalogue.raw_catalogue_in`; a new usage format makes a `table.Table` and is chosen in `long_usage`.
"""

from musiclink.core.files import check_writable, replacing
from musiclink.formats.amounts import parse_amounts
from musiclink.formats.catalogue import ShareTable, WorkTable, check_not_swapped, read_catalogue, read_shares
from musiclink.formats.dates import parse_dates, parse_durations
from musiclink.formats.long_usage import LongLog, read_links, read_usage
from musiclink.formats.options import ReadOptions
from musiclink.formats.output import check_output, write_table
from musiclink.formats.shares import canonical_right, role_kind
from musiclink.formats.tables import read_table
from musiclink.formats.usage import UsageLog

__all__ = [
    "LongLog",
    "ReadOptions",
    "ShareTable",
    "UsageLog",
    "WorkTable",
    "canonical_right",
    "check_not_swapped",
    "check_output",
    "check_writable",
    "parse_amounts",
    "parse_dates",
    "parse_durations",
    "read_catalogue",
    "read_links",
    "read_shares",
    "read_table",
    "read_usage",
    "replacing",
    "role_kind",
    "write_table",
]
