"""One self-contained HTML page about a run of `link` or of `reconcile`."""

from musiclink.reports.link_report import write_link_report

__all__ = ["write_link_report"]
