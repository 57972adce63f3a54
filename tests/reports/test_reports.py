import hashlib
import re
from html.parser import HTMLParser

import pytest

import musiclink

SCRIPT = "<script>alert(1)</script><img src=//x.example>"
CATALOGUE = """work_id,iswc,title,writers,isrcs
W1,T0345246801,Lanterns on the Estuary,Maren Voss,ZZEXA2500001
W2,T9109247316,Salt Road Lullaby,Odile Farrant,
W3,T9109247316,SALT ROAD LULLABY,FARRANT ODILE,
"""
LOG = f"""title,writers,isrc,iswc,plays,amount,currency,source
Lanterns on the Estuary,Maren Voss,ZZEXA2500001,,1,90,EUR,Radio
Entirely Different Words,Wendell Marsh,ZZEXA2500001,,2,6,EUR,Radio
{SCRIPT},,,,3,1,EUR,{SCRIPT}
Qqq Zzz,,,,4000,3,EUR,Stream
Salt Road Lullaby,Odile Farrant,,T9109247316,5,700,JPY,Stream
"""


class Page(HTMLParser):
    """The text of each section, by its heading, and the tags and attributes that the page uses."""

    def __init__(self, path):
        super().__init__()
        self.markup, self._texts = set(), [[]]
        self.feed(path.read_text(encoding="utf-8"))
        self.sections = {texts[0]: " ".join(texts[1:]) for texts in self._texts if texts}

    def handle_starttag(self, tag, attributes):
        self.markup |= {tag, *dict(attributes)}
        if tag == "h2":
            self._texts.append([])

    def handle_data(self, text):
        if text.strip():
            self._texts[-1].append(" ".join(text.split()))


@pytest.fixture
def link_report(saved, tmp_path):
    def report(log):
        inputs = [saved(log, "log.csv"), saved(CATALOGUE, "catalogue.csv")]
        musiclink.link_to_file(*inputs, tmp_path / "links.csv", report=tmp_path / "report.html", precision=0.98)
        return Page(tmp_path / "report.html")

    return report


def test_the_link_report(link_report):
    page = link_report(LOG)
    rates, unmatched = page.sections["Match rate"], page.sections["Most valuable unmatched recordings"]
    assert re.search(r"Money in EUR .*? all 90.0% 100.00 .*? identifier 93.8% 96.00 .*? Radio 93.8% 96.00", rates)
    assert "Money in JPY" in rates
    assert unmatched.index("Qqq Zzz") < unmatched.index(SCRIPT)
    assert "Entirely Different Words" in page.sections["Identifier conflicts"]
    assert re.search("W2.*W3", page.sections["Probable duplicate works"])
    record = page.sections["To repeat this run"]
    assert hashlib.sha256(LOG.encode()).hexdigest() in record
    assert re.search(r"model \S+ [0-9a-f]{64}", record) and "precision 0.98" in record
    assert not page.markup & {"script", "img", "link", "src", "href"}


def test_unreadable_money_leaves_a_report_by_lines_and_plays(link_report):
    page = link_report(LOG.replace(",90,", ",lots,"))
    assert "Money in" not in page.sections["Match rate"]
    assert "4,000" in page.sections["Most valuable unmatched recordings"]
    assert 'the amount "lots" is not a number' in page.sections["To repeat this run"]


def test_a_log_without_lines_has_a_report(link_report):
    assert link_report("title,artist\n").sections["Identifier conflicts"] == "None."


def test_the_reconcile_report(saved, tmp_path):
    links = "title,amount,currency,match_status,match_work_id\nA,1000.005,USD,linked,W1\n" + (
        f"{SCRIPT},-20,USD,unmatched,\nB,5,<i>,review,\n"
    )
    shares = f"work_id,party,share\nW1,{SCRIPT},60\n"
    musiclink.reconcile(
        saved(links), saved(CATALOGUE, "works.csv"), tmp_path / "out", shares=saved(shares, "shares.csv"), right="PR"
    )
    page = Page(tmp_path / "out/report.html")
    money = page.sections["Where the money went: USD"]
    for part in ("980.01 is new", "600.00 to pay now", "380.00 held", "less than 100% 400.00"):
        assert part in money
    assert f"{SCRIPT} 600.00" in page.sections["In detail: USD"]
    assert "Lanterns on the Estuary W1 the shares add up to less" in page.sections["Works whose shares need mending"]
    assert "Decide the 1 recording(s) in review" in page.sections["What to do next"]
    assert "Where the money went: <I>" in page.sections
    assert f"{SCRIPT} 1 -20.00 USD" in page.sections["Most valuable unmatched recordings"]
    record = page.sections["To repeat this run"]
    assert hashlib.sha256(shares.encode()).hexdigest() in record and "right PR" in record
    assert not page.markup & {"script", "img", "link", "src", "href"}
