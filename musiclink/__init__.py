"""Links the recordings in a usage log to the musical works in a catalogue."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from musiclink.core.errors import InputError

if TYPE_CHECKING:
    from musiclink.api import link, link_to_file, reconcile
    from musiclink.bookkeeping import Books
    from musiclink.catalogue import Catalogue
    from musiclink.catalogue.index.updates import update_index
    from musiclink.formats import ReadOptions
    from musiclink.linking.evaluation import evaluate
    from musiclink.live import LiveLinker

__all__ = [
    "Books",
    "Catalogue",
    "InputError",
    "LiveLinker",
    "ReadOptions",
    "evaluate",
    "link",
    "link_to_file",
    "reconcile",
    "update_index",
]

# Imported on first use, so that `musiclink --help` does not wait for Polars and numba.
_HOMES = {
    "Books": "bookkeeping",
    "Catalogue": "catalogue",
    "LiveLinker": "live",
    "ReadOptions": "formats",
    "evaluate": "linking.evaluation",
    "link": "api",
    "link_to_file": "api",
    "reconcile": "api",
    "update_index": "catalogue.index.updates",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'musiclink' has no attribute '{name}'")
    return getattr(import_module(f"musiclink.{_HOMES[name]}"), name)
