"""A payee is a party, not a spelling, and its balance carries forward."""

from decimal import Decimal

import fastexcel
import pytest

from musiclink.books import statements

BOTH = "work,amount / W1,1 / W2,2"


@pytest.mark.parametrize(
    "shares",
    [
        "W1,John Lennon,100,00017798450, / W2,LENNON JOHN WINSTON,100,17798450,",
        "W1,John Lennon,100,,M7 / W2,J. Ono,100,,M7",
        "W1,John Lennon,100,, / W2,JOHN  LENNON,50,, / W2,John\xa0Le\u0301nnon,50,,",
    ],
)
def test_spellings_of_one_party_are_one_payee(month, shares):
    assert month(BOTH, f"work_id,party,share,ipi,member_number / {shares}").payable == {"John Lennon": 3}


def test_a_new_namesake_changes_nothing_for_the_first(office):
    office.shares("W1,John Smith,50,00014107338", "ipi")
    office.reconcile("work,amount / W1,100", "january")
    office.shares("W1,John Smith,50,00014107338 / W1,Bo,50 / W2,John Smith,100,00017798450", "ipi")
    february = office.reconcile("title,work,amount / Qxz,W1,2 / Jjw,W2,7", "february")
    assert february.payable == {"John Smith": 1, "Bo": 51, "John Smith (IPI 00017798450)": 7}


def test_a_balance_follows_a_payee_that_gets_a_number_and_then_another_name(office):
    office.settings("[minimum_payout]\nEUR = 10")
    for folder, shares, amount in (("a", "Ann,100", 4), ("b", "Ann,100,M1", 5), ("c", "Ann Wed,100,M1", 6)):
        office.shares(f"W1,{shares}", "member_number")
        month = office.reconcile(f"work,amount / W1,{amount}", folder)
    assert [(row["party"], row["member"], row["amount"]) for row in month.rows("payments.csv")] == [
        ("Ann Wed", "M1", "15.00")
    ]


def test_small_sums_debts_and_rounding_are_carried_forward(office):
    office.settings("[minimum_payout]\nEUR = 10")
    seen = []
    for folder, amount in enumerate(["6.004", "6.003", "-6.003", "20"]):
        (row,) = office.reconcile(f"work,amount / W1,{amount}", f"m{folder}", "--decimal-mark .").rows("payable.csv")
        seen.append((row["opening"], row["amount"], row["closing"]))
    assert seen == [
        ("0", "0.00", "6.004"),
        ("6.004", "12.01", "-0.003"),
        ("-0.003", "0.00", "-6.006"),
        ("-6.006", "13.99", "0.004"),
    ]


@pytest.fixture
def february(office):
    office.settings("[deductions]\nadmin = 10\ncultural = 2.5")
    office.shares("W1,Ann,33.33 / W1,Bo,33.33 / W2,Ann,100")
    office.reconcile("title,work,amount / Kkp,?,8", "january", "--period 2025-01")
    office.decide("accept", "W2", title="Kkp")
    lines = (
        "work,amount,plays,source,territory,date / W1,60,5,Radio,DE,2025-02-03 / W1,40,2,Radio,DE,2025-02-20"
        " / W1,10,1,Radio,FR,2025-02-04 / W2,1,9,Stream,DE,2025-02-04"
    )
    return lambda: office.reconcile(lines, "february")


def test_a_statement_says_what_is_behind_each_amount(february):
    month = february()
    rows, cells = month.statement("Ann"), ("entry", "work_id", "recording", "source", "territory", "period", "plays")
    assert [" ".join(filter(None, (row[name] for name in (*cells, "note", "held", "amount")))) for row in rows] == [
        "earned W1 Qxz Radio DE 2025-02 7 33.33",
        "earned W1 Qxz Radio FR 2025-02 1 3.33",
        "earned W2 Qxz Stream DE 2025-02 9 1.00",
        "earned earlier W2 Kkp 2025-01 8.00",
        "deduction admin -4.56",
        "deduction cultural -1.14",
        "carried forward 0.00",
        "held W1 the shares add up to less than 100% 36.67 0.00",
    ]
    assert sum(Decimal(row["exact_amount"]) for row in rows) == month.payable["Ann"] == Decimal("39.96")
    assert sum(month.buckets.values()) == 119 and month.buckets["deducted"] == Decimal("82.326") / 8


def test_long_statements_come_out_the_same_and_their_workbooks_add_up_each_work(february, monkeypatch):
    whole = february().statement("Ann")
    monkeypatch.setattr(statements, "ROWS_PER_BATCH", 2)
    monkeypatch.setattr(statements, "WORKBOOK_ROWS_PER_BATCH", 1)
    monkeypatch.setattr(statements, "MOST_WORKBOOK_ROWS", 5)
    month = february()
    assert month.statement("Ann") == whole
    sheet = fastexcel.read_excel(next(month.folder.glob("statements/ann-*.xlsx"))).load_sheet(0).to_polars()
    assert sheet.select("work_id", "lines", "amount").row(0) == ("W1", 3, 36.66)
    assert sheet["amount"].sum() == pytest.approx(39.96)
