"""A month whose catalogue is CWR, and one whose log is DSR."""

import shutil
from decimal import Decimal
from pathlib import Path

import pytest

from tests.formats.test_cwr import cwr, record, work

REGISTERED = [
    work("DAWN", "A1", iswc="T9124001372"),
    record("OWR", {20: "W1", 29: "LEE", 105: "CA", 130: "10000"}),
    record("NWR", {20: "MORNING MEDLEY", 82: "A2", 96: "T9124002740", 140: "MEDORI", 198: "002"}),
    record("OWR", {20: "W1", 29: "LEE", 105: "CA", 130: "07500"}),
    record("OWR", {20: "W2", 29: "RAY", 105: "CA", 130: "02500"}),
    record("COM", {20: "DAWN", 91: "A1", 105: "000130", 111: "LEE"}),
    record("COM", {20: "NOON", 105: "000130", 111: "RAY"}),
    record("NWR", {20: "AUBE", 82: "A3", 96: "T9124004111", 143: "MOD"}),
    record("OWR", {20: "W1", 29: "LEE", 105: "CA", 130: "08000"}),
    record("OWR", {20: "W3", 29: "EK", 105: "TR", 130: "02000"}),
    record("VER", {20: "DAWN", 80: "T9124001372", 93: "LEE"}),
    record("NWR", {20: "EVENING MEDLEY", 82: "A4", 96: "T9124021927", 140: "MEDORI", 198: "001"}),
    record("COM", {20: "DAWN", 91: "A1", 111: "LEE"}),
]


def test_a_registered_medley_or_version_is_paid_by_its_own_shares(office):
    Path("works.V21").write_text(cwr(*REGISTERED))
    office.write("musiclink.toml", 'catalogue = "works.V21" / right = "performing"')
    office.write(
        "log.csv",
        "title,iswc,amount / Dawn,T9124001372,1 / Morning Medley,T9124002740,100 / Aube,T9124004111,1000"
        " / Evening Medley,T9124021927,7",
    )
    month = office.distribute("2025-01", "log.csv")
    assert month.payable == {"LEE": 1 + 75 + 800, "RAY": 25, "EK": 200}
    assert [(row["work_id"], row["amount"]) for row in month.rows("shares_to_mend.csv")] == [("A4", "7")]


@pytest.fixture
def service(office, examples):
    """Its report has 17.10 of revenue: 9 and 3 from streams, and 3.98 and 1.12 from an album and a track."""
    shutil.copy(examples / "formats" / "report.tsv", "report.tsv")
    works = "W1,Paper Lanterns,Mira Okafor|Teo Lindqvist / W2,Salt Road,Mira Okafor"
    office.write("catalogue.csv", f"work_id,title,writers / {works}")
    return lambda terms, status=0: (
        office.settings(f'[sources.service]\nfiles = "report.tsv"\n{terms}') or office.distribute("2024-01", "", status)
    )


def test_a_dsr_reports_revenue_is_never_paid_as_it_stands(service):
    assert "has the service's revenue, which is no royalty" in service("", 1)
    assert service("royalty_rate = 10").earned == {"Ann": Decimal("1.211"), "Bo": Decimal("0.499")}
    assert service("pool = 40.03").buckets == {"payable": Decimal("40.03")}
