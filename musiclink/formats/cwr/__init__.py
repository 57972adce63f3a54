"""CISAC's Common Works Registration, versions 2.1 and 2.2."""

from musiclink.formats.cwr.records import is_cwr
from musiclink.formats.cwr.works import read_raw_catalogue

__all__ = ["is_cwr", "read_raw_catalogue"]
