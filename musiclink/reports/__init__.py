"""Self-contained HTML pages, made from the results of `link` and of `reconcile`."""
