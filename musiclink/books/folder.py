"""What a distribution's folder is made of, and whether it is as the ledger recorded it."""

from pathlib import Path

from musiclink.core.errors import InputError
from musiclink.core.folders import FolderFormat, checksum
from musiclink.store.ledger import Distribution

RECONCILIATION, STATEMENTS = FolderFormat("reconciliation", 1), FolderFormat("statements", 1)
STATEMENTS_FOLDER, SUSPENSE_FILE, LINES_FILE, REPORT_FILE = "statements", "suspense.csv", "lines.csv", "report.html"
PAYMENTS_FILE = "payments.csv"


def checksums_in(folder: Path) -> dict[str, str]:
    """The statements are vouched for by their own manifest's."""
    found = {path.name: checksum(path) for path in sorted(folder.iterdir())}
    return found | {STATEMENTS_FOLDER: checksum(STATEMENTS.manifest(folder / STATEMENTS_FOLDER))}


def seal_of(folder: Path) -> str | None:
    """That of the distribution which the folder is of, if it is of one that a store recorded."""
    return RECONCILIATION.read(folder).get("seal") if RECONCILIATION.manifest(folder).is_file() else None


def changed_files(folder: Path, distribution: Distribution) -> list[Path]:
    """Those that are missing or have been altered. Others that were put beside them do not count."""
    statements, recorded = folder / STATEMENTS_FOLDER, dict(distribution.record["files"])
    expected = {STATEMENTS.manifest(statements): recorded.pop(STATEMENTS_FOLDER)}
    expected |= {folder / name: digest for name, digest in recorded.items()}
    try:
        expected |= {statements / name: digest for name, digest in STATEMENTS.read(statements)["files"].items()}
    except InputError:
        return [STATEMENTS.manifest(statements)]
    return [path for path, digest in expected.items() if checksum(path) != digest]
