"""Random months, checked against fractions worked out here."""

import random
from collections import Counter
from fractions import Fraction

import pytest

UNIT, TOLERANCE = Fraction(1, 10**12), Fraction(6, 100)
WORKS = [f"W{number}" for number in range(12)]
CATALOGUE = [{"work_id": work, "title": f"Title {work}"} for work in WORKS]
SMALLEST = {"EUR": Fraction(1, 100), "JPY": 1, "KWD": Fraction(1, 1000)}
HELD = ("unclaimed", "on_hold", "in_review", "unmatched")


def random_amount(dice):
    units = dice.randrange(10 ** dice.choice([1, 4, 12, 15, 33]))
    return f"{dice.choice(['', '', '-'])}{units // 10**12}.{units % 10**12:012}"


def random_shares(dice):
    """For each work, hundredths of a percent by party: whole, nearly so, short or over."""
    shares = {}
    for work in WORKS:
        total = dice.choice([10_000, 10_000, 9_994, 10_006, 9_993, 10_007, dice.randrange(200, 15_000)])
        cuts = [0, *sorted(dice.sample(range(1, total), dice.randrange(5))), total]
        parties = dice.sample("ABCDEFG", len(cuts) - 1)
        shares[work] = {party: cuts[at + 1] - cuts[at] for at, party in enumerate(parties)}
    return shares


def share_rows(shares):
    return [
        {"work_id": work, "party": party, "share": f"{share // 100}.{share % 100:02}%"}
        for work, parties in shares.items()
        for party, share in parties.items()
    ]


def random_link(dice):
    return dice.choice(["?", "-", "|".join(dice.sample(WORKS, 3)), *dice.sample(WORKS, 5)])


def due(amount, link, shares):
    owed, works = Counter(), link.split("|")
    for parties in (shares.get(work, {}) for work in works):
        total = Fraction(sum(parties.values()), 100)
        whole = total if abs(total - 100) <= TOLERANCE else 100
        for party, share in parties.items() if total <= 100 + TOLERANCE else ():
            owed[party] += Fraction(amount) / len(works) * Fraction(share, 100) / whole
    return owed


def sums(rows, *keys):
    found = Counter()
    for row in rows:
        found[tuple(row[key] for key in keys)] += Fraction(row["amount"])
    return found


def check_the_books(run, lines):
    detail, totals = run.rows("lines.csv"), run.rows("totals.csv")
    assert sums(totals, "currency") == sums(lines, "currency")
    assert sums(detail, "currency", "bucket") == sums(totals, "currency", "bucket")
    assert sums(detail, "line") == Counter({(str(at),): Fraction(line["amount"]) for at, line in enumerate(lines, 1)})
    held = (row for row in totals if row["bucket"] in HELD)
    assert sums(run.rows("suspense.csv"), "currency") == sums(held, "currency")

    payable = [row for row in detail if row["bucket"] == "payable"]
    assert not any(lines[int(row["line"]) - 1]["work"] in "?-x" for row in payable)
    exact, rounded = sums(payable, "party", "currency"), sums(run.rows("payable.csv"), "party", "currency")
    assert all(abs(rounded[key] - amount) < SMALLEST[key[1]] for key, amount in exact.items())
    for (currency,), amount in sums(run.rows("payable.csv"), "currency").items():
        assert abs(amount - sums(payable, "currency")[currency,]) <= SMALLEST[currency] / 2
    statements = (run.rows(f"statements/{row['statement']}.csv") for row in run.rows("statements/index.csv"))
    assert sums((row for rows in statements for row in rows), "party", "currency") == rounded
    return payable


def random_lines(dice, name, link=random_link):
    return [
        {"title": f"{name} {at}", "work": link(dice), "amount": random_amount(dice), "currency": currency}
        for at, currency in enumerate(dice.choices(list(SMALLEST), k=150))
    ]


@pytest.mark.parametrize("seed", range(4))
def test_every_unit_is_accounted_for_and_goes_by_the_shares(month, seed):
    dice = random.Random(seed)
    shares, lines = (
        random_shares(dice),
        random_lines(dice, "Song", lambda dice: dice.choice(["x", *[random_link(dice)] * 9])),
    )
    paid = sums(check_the_books(month(lines, share_rows(shares), catalogue=CATALOGUE), lines), "line", "party")
    assert paid
    for at, line in enumerate(lines, 1):
        owed = due(line["amount"], line["work"], shares)
        assert all(abs(paid[str(at), party] - owed[party]) < 6 * UNIT for party in "ABCDEFG")


@pytest.mark.parametrize("seed", range(4))
def test_over_months_nobody_gets_more_than_their_share_of_a_line(month, seed):
    """Shares grow or are replaced, links change, and held lines are reversed. The last month settles everything."""
    dice, run, shares = random.Random(seed), None, random_shares(random.Random(seed))
    amounts, paid, reversed_titles = {}, Counter(), set()
    links = {}
    for number in range(5):
        is_last = number == 4
        for work, other in random_shares(dice).items():
            missing = 10_000 - sum(shares[work].values())
            if missing > 0 and (is_last or dice.random() < 0.5):
                newcomer = dice.choice("ABCDEFG")
                shares[work][newcomer] = shares[work].get(newcomer, 0) + (
                    missing if is_last else dice.randint(1, missing)
                )
            elif is_last and missing < 0:
                shares[work] = {"A": 10_000}
            elif not is_last and dice.random() < 0.2:
                shares[work] = other
        new = [] if is_last else random_lines(dice, f"Month {number}")
        amounts |= {line["title"]: Fraction(line["amount"]) for line in new}
        links |= {line["title"]: line["work"] for line in new}
        for title, link in links.items():
            if is_last and link in "?-":
                links[title] = dice.choice(WORKS)
            elif not is_last and dice.random() < 0.2:
                links[title] = random_link(dice)
        carried = [row | {"work": links[row["title"]]} for row in run.rows("suspense.csv")] if run else []
        for row in carried:
            if amounts[row["title"]] > 0 and dice.random() < 0.1:
                reversed_titles.add(row["title"])
                new.append({"title": row["title"], "amount": f"-{row['suspense_whole']}", "currency": row["currency"]})
        new = [line | {"work": "W0" if line["title"] in reversed_titles else links[line["title"]]} for line in new]
        lines = new + carried

        run = month(new, share_rows(shares), carried=carried, catalogue=CATALOGUE, claw_back=is_last)
        payable = [row | {"title": lines[int(row["line"]) - 1]["title"]} for row in check_the_books(run, lines)]
        for (title, party), amount in sums(payable, "title", "party").items():
            paid[title, party] += amount
            if title not in reversed_titles and not is_last and amount:
                assert amount * amounts[title] > 0
                # A medley's other work may have paid it before its shares moved within the tolerance.
                leeway = 1 + 2 * TOLERANCE / 100 * ("|" in links[title])
                share = due(amounts[title], links[title], shares)[party]
                assert abs(paid[title, party]) < abs(share) * leeway + 12 * UNIT

    assert run.rows("suspense.csv") == []
    assert reversed_titles and not any(paid[title, party] for title in reversed_titles for party in "ABCDEFG")
    for title in amounts.keys() - reversed_titles:
        assert sum(paid[title, party] for party in "ABCDEFG") == amounts[title]
