"""One self-contained HTML page about a run of `link` or of `reconcile`."""
