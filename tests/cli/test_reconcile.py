import csv
from decimal import Decimal

import pytest

CATALOGUE = """work_id,iswc,title,writers
W1,T0345246801,Lanterns on the Estuary,Maren Voss
W2,T9109247316,Copper Moon,Idris Calloway
"""
HALF = "work_id,party,share\nW1,Maren Voss,50\nW2,Idris Calloway,100\n"
LINKS = "title,amount,currency,match_status,match_work_id\nLanterns on the Estuary,10,USD,linked,W1\n"


def rows(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def payable(folder):
    return {row["party"]: Decimal(row["amount"]) for row in rows(folder / "payable.csv")}


@pytest.fixture
def run(musiclink, saved, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    saved(CATALOGUE, "catalogue.csv"), saved(HALF, "shares.csv"), saved(LINKS, "links.csv")

    def run(command, status=0):
        result = musiclink(*command.split())
        assert result.exit_code == status, result.output
        return result.output

    return run


def test_the_summary_says_what_is_held_and_why(run, tmp_path):
    said = run("reconcile links.csv catalogue.csv --shares shares.csv -o out --convert-to EUR --rate usd=0.5")
    assert "less than 100%" in said and "musiclink close out" in said and "Started the store" in said
    assert (tmp_path / "out/payable.csv").read_text().splitlines()[1] == "Maren Voss,EUR,2.50,,,0,2.5,0,0,0"
    assert [row["bucket"] for row in rows(tmp_path / "out/totals.csv")] == [
        "payable", "unclaimed", "on_hold", "in_review", "unmatched", "excluded", "deducted",
    ]  # fmt: skip


@pytest.mark.parametrize("options", ["", "--column title=Stück --decimal-mark , --encoding cp1252"])
def test_the_suspense_file_is_linked_beside_a_log_of_another_layout(run, saved, tmp_path, options):
    saved(HALF.replace("Maren Voss", "Märta"), "shares.csv")
    saved(LINKS.replace(",10,", ",2.468,") + "Copper Moon,1.5,USD,review,\n", "links.csv")
    run("reconcile links.csv catalogue.csv --shares shares.csv -o january")
    header = "Stück" if options else "Track Name"
    saved(f"{header};ISWC;Betrag;Währung\nCopper Moon;T9109247316;1.000,50;USD\n".encode("cp1252"), "log.csv")
    saved(HALF.replace("Maren Voss", "Märta") + "W1,Harbour Songs,50\n", "shares.csv")
    run(f"link log.csv january/suspense.csv catalogue.csv -o links.csv {options}")
    # Whatever the model made of the held lines, they are linked here, as a review would.
    linked = rows(tmp_path / "links.csv")
    with (tmp_path / "links.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, linked[0])
        writer.writeheader()
        for row, work in zip(linked, ["W2", "W1", "W2"], strict=True):
            writer.writerow(row | {"match_status": "linked", "match_work_id": work})
    run("reconcile links.csv catalogue.csv --shares shares.csv -o february")
    assert payable(tmp_path / "february") == {"Harbour Songs": Decimal("1.23"), "Idris Calloway": 1002}
    assert rows(tmp_path / "february/suspense.csv") == []


def test_a_held_song_called_total_is_no_total_row(run, saved, tmp_path):
    lines = "".join(f"{title},{amount},USD,unmatched,\n" for title, amount in (("Qq", 1), ("Zz", 2), ("Total", 3)))
    saved(LINKS.splitlines(keepends=True)[0] + lines, "links.csv")
    run("reconcile links.csv catalogue.csv --shares shares.csv -o out")
    run("link out/suspense.csv catalogue.csv -o again.csv")
    assert [row["title"] for row in rows(tmp_path / "again.csv")] == ["Qq", "Zz", "Total"]


def test_a_recorded_payment_leads_a_later_reversal_to_its_work(run, saved, tmp_path):
    saved(LINKS.replace("Lanterns on the Estuary", "Untitled Demo"), "links.csv")
    run("init --decisions decisions.db")
    for _ in range(2):
        run("reconcile links.csv catalogue.csv --shares shares.csv -o out --decisions decisions.db")
    saved("title,amount,currency\nUntitled Demo,-10,USD\n", "log.csv")
    run("link log.csv catalogue.csv --decisions decisions.db -o reversal.csv")
    assert rows(tmp_path / "reversal.csv")[0]["match_work_id"] == "W1"


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("links.csv catalogue.csv -o out", 1, "no share column"),
        ("nowhere.csv catalogue.csv --shares shares.csv -o out", 1, "nowhere.csv: cannot be read"),
        ("catalogue.csv catalogue.csv --shares shares.csv -o out", 1, "Run `musiclink link`"),
        ("links.csv catalogue.csv --shares shares.csv -o .", 1, "Name a new folder"),
        ("links.csv catalogue.csv --shares shares.csv -o out --decisions typo.sqlite", 1, "no such decisions store"),
        ("links.csv catalogue.csv --shares shares.csv -o out --decisions shares.csv", 1, "shares.csv"),
        ("links.csv catalogue.csv --shares shares.csv -o out --mlc-ids MLC", 1, "no work numbers of"),
        ("links.csv catalogue.csv -o out --rate USD", 2, "USD=0.92"),
    ],
)
def test_a_refused_run_leaves_nothing_behind(run, tmp_path, arguments, status, message):
    assert message in run(f"reconcile {arguments}", status)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["catalogue.csv", "links.csv", "shares.csv"]
    assert (tmp_path / "shares.csv").read_text() == HALF
