"""`musiclink compare`: trains every matcher on the same rows, and scores each through the same `Linker`."""
