"""A catalogue saved in a folder: the works as they were first indexed, and the changes since."""

from musiclink.core.folders import FolderFormat

INDEX = FolderFormat("index", 1)
IDENTIFIERS_FILE, CHANGES_FILE, CHANGED_NUMBERS_FILE = "identifiers.parquet", "changes.parquet", "numbers.parquet"
