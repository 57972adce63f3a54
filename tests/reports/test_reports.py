import hashlib
import re
from decimal import Decimal
from html.parser import HTMLParser

import pytest

import musiclink
from musiclink.formats import read_table
from musiclink.reports.page import percent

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


def test_the_link_report_has_totals_and_counts_a_recording_once(link_report):
    spellings = "Qqq Zzz,Ann Lee,,,1,3,EUR,\nQQQ ZZZ,LEE ANN,,,1,2,EUR,\nQqq Zzz,Ann Lee,,,1,5,USD,\n"
    others = "".join(f"Xx{letter} Jjj,Bo Ek,,,1,0,GBP,\n" for letter in "abcdefghijklmnopqrstuvwxyz")
    page = link_report("\n".join([*LOG.splitlines()[:2], spellings + others]))
    assert "EUR 90.00 0.00 5.00 95.00" in " ".join(page.sections.values())
    assert "the first 26 of 27" in page.sections["Most valuable unmatched recordings"]


def test_link_says_what_precision_and_misdirected_money_to_expect(musiclink, saved, tmp_path):
    log = saved("\n".join(LOG.replace(",90,", ",90000,").splitlines()[:2]), "log.csv")
    outputs = ("-o", tmp_path / "links.csv", "--report", tmp_path / "report.html")
    said = " ".join(musiclink("link", log, saved(CATALOGUE), *outputs).output.split())
    score = Decimal(read_table(tmp_path / "links.csv")["match_score"].item())
    row = f"Radio 1 {percent(float(score))} 90,000.00 {90_000 * (1 - score):,.2f} EUR"
    assert row in said
    assert row.replace("90,000.00", "90,000.00 EUR") in Page(tmp_path / "report.html").sections["Errors to expect"]


def test_new_and_carried_money_are_shown_apart(saved, tmp_path):
    inputs = {"shares": saved("work_id,party,share\nW1,Ann,100\n"), "decisions": tmp_path / "store.sqlite"}
    for name, linked in (("january", 78), ("february", 81), ("march", 81)):
        links = [
            {"title": f"Qxz {name}", "amount": str(amount), "currency": "EUR", "source": "Radio", "match_score": "0.99"}
            | {"match_status": status, "match_work_id": work}
            for amount, status, work in ((linked, "linked", "W1"), (100 - linked, "unmatched", None))
        ]
        musiclink.reconcile(links, saved(CATALOGUE, "works.csv"), tmp_path / name, starts_store=True, **inputs)
    page = Page(tmp_path / "march/report.html").sections
    assert "100.00 is new, 41.00 was held before" in page["Where the money went: EUR"]
    assert re.findall(r"100.00 (\d+).0%", page["In detail: EUR"]) == ["78", "81", "81"]
    assert "Radio 100.00 81.00 0.00 19.00" in page["In detail: EUR"]
    assert "Radio 1 99.0% 81.00 EUR 0.81 EUR" in page["Errors to expect"]
