from decimal import Decimal

import pytest

from musiclink import InputError, ReadOptions

LINE = "work,amount / W1,100"
PLAIN = "work_id,party,share / "


@pytest.mark.parametrize(
    ("second", "buckets"),
    [
        ("50", {"payable": 100}),
        ("49.94", {"payable": 100}),
        ("50.06", {"payable": 100}),
        ("49.93", {"payable": Decimal("99.93"), "unclaimed": Decimal("0.07")}),
        ("50.07", {"on_hold": 100}),
        ("", {"payable": 50, "unclaimed": 50}),
    ],
)
def test_shares_are_whole_within_the_tolerance(month, second, buckets):
    assert month(LINE, f"{PLAIN}W1,Ann,50 / W1,Bo,{second}").buckets == buckets


def test_each_status_has_its_bucket(month):
    lines = "work,amount / W1,1 / W2,2 / GONE,4 / ?,8 / -,16 / x,32"
    run = month(lines, f"{PLAIN}W1,Ann,100 / GONE,Bo,100")
    assert run.buckets == {"payable": 1, "unclaimed": 2, "on_hold": 4, "in_review": 8, "unmatched": 16, "excluded": 32}
    assert [row["amount"] for row in run.rows("suspense.csv")] == ["2", "4", "8", "16"]


def test_an_id_that_now_names_another_work_is_held(month):
    lines = "work,amount,match_title,match_writers / W1,1,Old Song,Cy / W1,2,ONE,Ann / W1,4,One,Cy"
    run = month(lines, f"{PLAIN}W1,Ann,100", catalogue="work_id,title,writers / W1,One,Ann")
    assert run.buckets == {"on_hold": 5, "payable": 2}


def test_a_placeholder_is_not_paid(month):
    run = month(LINE, f"{PLAIN}W1,Ann,50 / W1,Copyright Control,30 / W1,,20")
    assert (run.payable, run.buckets["unclaimed"]) == ({"Ann": 50}, 50)


def test_namesakes_are_kept_apart_by_their_ipi(month):
    run = month(LINE, "work_id,party,share,ipi / W1,Jo Lee,60,199 / W1,Jo Lee,30,297 / W1,Jo Lee,10,00000000297")
    assert run.payable == {"Jo Lee (IPI 00000000199)": 60, "Jo Lee (IPI 00000000297)": 40}


def test_a_scale_is_never_guessed(month):
    with pytest.raises(InputError, match="--share-scale 1 "):
        month(LINE, f"{PLAIN}W1,Ann,0.5 / W1,Bo,0.5")
    doubled = PLAIN + " / ".join(f"W{work},{party},100" for work in range(1, 6) for party in ("Ann", "Bo"))
    with pytest.raises(InputError, match="--share-scale 200"):
        month(LINE, doubled)
    assert month(LINE, doubled, catalogue_options=ReadOptions(share_scale=200)).payable == {"Ann": 50, "Bo": 50}


BY_RIGHT = "work_id,party,share,right / W1,Ann,50, / W1,Pub,50,PR / W1,Mech,50,MR / W2,Bo,100,PR / W2,Bo,100,MR"


def test_a_line_takes_the_shares_of_its_own_right_before_the_option(month):
    run = month("work,amount,right / W1,100,Mechanical / W1,10,", BY_RIGHT, right="performing")
    assert run.payable == {"Ann": 55, "Mech": 50, "Pub": 5}


def test_no_right_is_refused_only_where_the_shares_differ(month):
    assert month("work,amount / W2,100", BY_RIGHT).payable == {"Bo": 100}
    with pytest.raises(InputError, match=r'line 2: the shares of "W1" differ by right.*--right'):
        month("work,amount / W2,100 / W1,100", BY_RIGHT)


BY_PLACE = 'work_id,party,share,territory / W1,Ann,50,World / W1,Sub,50,GSA Countries / W1,Pub,50,"World ex DE, AT, CH"'


@pytest.mark.parametrize(
    ("territory", "payable"),
    [
        ("DE", {"Ann": 50, "Sub": 50}),
        ("Österreich", {"Ann": 50, "Sub": 50}),
        ("0756", {"Ann": 50, "Sub": 50}),
        ("UK", {"Ann": 50, "Pub": 50}),
        ('"Korea, Republic of"', {"Ann": 50, "Pub": 50}),
        ("Benelux", {"Ann": 50, "Pub": 50}),
        ("Europe", {}),
        ("Atlantis", {}),
        ("", {}),
    ],
)
def test_territories_nest_and_are_never_guessed(month, territory, payable):
    run = month(f"work,amount,territory / W1,100,{territory}", BY_PLACE)
    assert run.payable == payable
    assert payable or (run.buckets == {"on_hold": 100} and "territory" in run.reasons)


def test_a_share_for_an_unknown_territory_holds_the_work(month):
    shares = "work_id,party,share,territory / W1,Ann,50, / W1,Pub,50,ROW"
    assert month(LINE, shares, territory="DE").buckets == {"on_hold": 100}


def test_shares_follow_the_date_of_use(month):
    shares = "work_id,party,share,valid_from,valid_to / W1,Old,100,,2024-12-31 / W1,New,100,2025-01-01,"
    lines = "work,amount,date / W1,1,2024-12-31 / W1,2,2025-01-01 / W1,4,"
    undated = month(lines, shares)
    assert (undated.payable, undated.buckets["on_hold"]) == ({"Old": 1, "New": 2}, 4)
    assert month(lines, shares, period="2024Q4").payable == {"Old": 5, "New": 2}


@pytest.mark.parametrize("end", ["2024", "2024-12"])
def test_an_end_date_is_its_periods_last_day(month, end):
    run = month("work,amount,date / W1,1,2024-12-15", f"work_id,party,share,valid_to / W1,Ann,100,{end}")
    assert run.payable == {"Ann": 1}


def test_a_period_in_which_the_owner_changes_is_held(month):
    shares = "work_id,party,share,valid_from,valid_to / W1,Old,100,,2025-01-14 / W1,New,100,2025-01-15,"
    run = month(LINE, shares, period="2025Q1")
    assert run.buckets == {"on_hold": 100} and "change within the line's period" in run.reasons


def test_a_narrower_row_replaces_the_general_one_of_its_role(month):
    shares = "work_id,party,share,territory,role / W1,Ann,50,,writer / W1,Ann,25,DE,writer / W1,Ann,10,,publisher"
    assert [month(LINE, shares, territory=place).payable["Ann"] for place in ("DE", "FR")] == [35, 60]


def test_a_publisher_divides_everything_among_its_controlled_parties(month):
    shares = "work_id,party,share,controlled / W1,Ann,30,y / W1,Bo,10,y / W1,Cy,40,n / W2,Cy,100,n / W3,Ann,,y"
    run = month("work,amount / W1,100 / W2,7 / W3,3", shares, publisher=True)
    assert run.payable == {"Ann": 75, "Bo": 25}
    assert run.buckets == {"payable": 100, "unclaimed": 7, "on_hold": 3}
    with pytest.raises(InputError, match="no party is marked as controlled"):
        month(LINE, f"{PLAIN}W1,Ann,100", publisher=True)


@pytest.mark.parametrize(
    ("use", "payable"),
    [
        ("PR,DE", {"HARBOUR SONGS": 50, "MIRA OKAFOR": 25}),
        ("MR,DE", {"HARBOUR SONGS": 100}),
        ("PR,US", {"MIRA OKAFOR": 25}),
        ("MR,US", {}),
        ("MR,", {}),
    ],
)
def test_cwr_pays_the_collection_shares(month, examples, use, payable):
    run = month(f"work,amount,right,territory / HS001,100,{use}", catalogue=examples / "formats/registrations.V21")
    assert run.payable == payable
    assert ("on_hold" in run.buckets) == use.endswith(",")


def test_bwarm_pays_by_right_territory_and_date(month, examples):
    lines = "work,amount,territory,date / HS001,1,US,2024-01-01 / HS001,2,US,2019-01-01 / HS001,4,CA,2024-01-01"
    run = month(lines, catalogue=examples / "formats/bwarm", right="mechanical")
    assert run.buckets == {"payable": 1, "unclaimed": 6}


def test_a_work_in_dispute_is_held(month, saved):
    saved("1\tW1\tP1\tOriginalPublisher\t100\n", "feed/workrightshares.tsv")
    saved("P1\t\t\t\t\tPub\n", "feed/parties.tsv")
    run = month(LINE, catalogue=saved("W1\t\tOne\t\t\t\ttrue\n", "feed/works.tsv").parent)
    assert (run.buckets, run.reasons) == ({"on_hold": 100}, "the work is in dispute")


def test_shares_under_other_ids_are_refused(month):
    with pytest.raises(InputError, match="no shares for any work id"):
        month(LINE, f"{PLAIN}00001,Ann,100")


@pytest.mark.parametrize("space", "\v\x85\xa0\u1680\u2009\u202f\u205f\u3000")
@pytest.mark.parametrize("padded", ["{space}{text}", "{text}{space}"])
def test_no_kind_of_space_makes_another_party_or_work(month, padded, space):
    work, party = (padded.format(text=text, space=space) for text in ("W1", "Ann"))
    shares = [{"work_id": "W1", "party": "Ann", "share": "50"}, {"work_id": work, "party": party, "share": "50"}]
    assert month(LINE, shares).payable == {"Ann": 100}


def test_a_co_writers_part_is_held_as_not_collected_by_the_submitter(month, examples):
    lines = "work,amount,right,territory / HS001,100,performing,DE"
    run = month(lines, catalogue=examples / "formats/registrations.V21")
    assert (run.buckets["unclaimed"], run.reasons) == (25, "the submitter does not collect for the other parties")


def test_a_publisher_is_not_paid_where_another_collects(month, examples, saved):
    text = (examples / "formats/registrations.V21").read_text()
    abroad = next(line for line in text.splitlines() if "E0840" in line)
    path = saved(text.replace(abroad, "OPT" + abroad[3:34] + "050001000010000I0840N002"))
    run = month("work,amount,right,territory / HS001,100,performing,US", catalogue=path, publisher=True)
    assert run.payable == {"MIRA OKAFOR": 100}


@pytest.mark.parametrize("territory", ["JE", "GG", "RE", "CW"])
def test_small_territories_are_known(month, territory):
    shares = "work_id,party,share,territory / W1,Ann,100,World except US / W1,Bo,100,US"
    assert month(f"work,amount,territory / W1,10,{territory}", shares).payable == {"Ann": 10}
