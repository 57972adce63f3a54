"""Random histories, against a model in fractions that knows only all lines so far and today's decisions and shares."""

import random
from collections import Counter
from datetime import date, timedelta
from fractions import Fraction

import polars as pl
import pytest

from musiclink import Books
from musiclink.store.database import DecisionStore

WORKS, PARTIES = ["W1", "W2", "W3"], ["Ann", "Bo", "Cy", "Di", "Ed"]
TITLES = ["Qxz", "Jjw", "Kkp", "Zzv", "Xxq"]
UNIT, KEPT, MINIMUM = Fraction(1, 10**12), Fraction(875, 1000), 40
HELD = ("unclaimed", "on_hold", "in_review", "unmatched")
FIRST_DAY = date(2025, 1, 1)


class Model:
    def __init__(self, dice):
        self.given = {title: dice.choice([*WORKS, "W1|W3", "?", "-"]) for title in TITLES}
        self.decisions = {}  # by number: kind, title, works
        # For each work, its owners from each day on.
        self.owners = {work: {date.min: owners(dice)} for work in WORKS}

    def works_of(self, title):
        """None if it is held, and empty if it is not ours."""
        final, rejected = None, set()
        for kind, _, works in (one for one in self.decisions.values() if one[1] == title):
            if kind == "reject":
                rejected |= set(works)
                final = None if final and rejected & set(final) else final
            else:
                final, rejected = works, rejected - set(works)
        merged = {works[1]: works[0] for kind, _, works in self.decisions.values() if kind == "merge"}
        if final is not None:
            return {merged.get(work, work) for work in final}
        given = set(self.given[title].split("|"))
        kept = {merged.get(work, work) for work in given}
        return None if not given <= set(WORKS) or rejected & (given | kept) else kept

    def due(self, lines):
        """By currency, and by party, "deducted", "held" or "excluded"."""
        sums = Counter()
        for line in lines:
            works, amount, currency = self.works_of(line["title"]), Fraction(line["amount"]), line["currency"]
            if not works:
                sums[currency, "held" if works is None else "excluded"] += amount
            for work in works or ():
                shares = self.owners[work][max(day for day in self.owners[work] if day <= line["used"])]
                shares = shares if sum(shares.values()) <= 100 else {}
                part = amount / len(works) / 100
                sums[currency, "held"] += part * (100 - sum(shares.values()))
                for party, share in shares.items():
                    sums[currency, party] += part * share * KEPT
                    sums[currency, "deducted"] += part * share * (1 - KEPT)
        return sums

    def share_rows(self):
        for work, eras in self.owners.items():
            starts = sorted(eras)
            for start, end in zip(starts, [*starts[1:], None], strict=True):
                days = f"{'' if start == date.min else start},{end - timedelta(1) if end else ''}"
                yield from (f"{work},{party},{share},{days}" for party, share in eras[start].items())


def owners(dice):
    total = dice.choice([100, 100, 100, 70, 40, 120])
    first = dice.randint(2, total - 2)
    return dict(zip(dice.sample(PARTIES, 2), (first, total - first), strict=True))


def cells(folder, file, *columns):
    return pl.read_csv(f"{folder}/{file}", infer_schema=False).select(columns).rows()


class History:
    def __init__(self, office, seed):
        self.office, self.dice = office, random.Random(seed)
        self.model, self.months, self.has_draft = Model(self.dice), {}, False
        self.reversed = []
        office.settings(f"[deductions]\nadmin = 10\ncultural = 2.5\n[minimum_payout]\nEUR = {MINIMUM}")

    def new_month(self):
        dice, day = self.dice, FIRST_DAY + timedelta(30 * len(self.months))
        lines = [
            {
                "title": dice.choice(TITLES),
                "currency": dice.choice(["EUR", "JPY"]),
                "used": day + timedelta(dice.randrange(30)),
            }
            | {"amount": f"{dice.randrange(100)}.{dice.randrange(1, 10**9):09}"}
            for _ in range(6)
        ]
        lines = [line | {"date": line["used"]} for line in lines]
        earlier = [line for month in self.months.values() for line in month if line["amount"][0] != "-"]
        for line in dice.sample(earlier + lines, 2):
            if line not in self.reversed:
                self.reversed.append(line)
                is_partial = line in earlier and dice.random() < 0.4
                taken = (
                    {"amount": "-0.37"} if is_partial else {"amount": "-" + line["amount"], "date": day + timedelta(29)}
                )
                lines.append(line | taken)
        self.months[f"m{len(self.months)}"] = lines
        self.has_draft = True
        self.redraft()

    def redraft(self):
        if self.has_draft:
            self.reconcile(*list(self.months.items())[-1])
            self.check()

    def repeat(self):
        name, lines = self.dice.choice(list(self.months.items()))
        assert f"already in the distribution {name}," in self.reconcile("again", lines[::-1], 1)

    def close(self):
        if self.has_draft:
            self.office.run(f"close {list(self.months)[-1]} --as-drafted")
        self.has_draft = False

    def discard(self):
        if self.has_draft and len(self.months) > 1:
            self.office.run(f"discard {self.months.popitem()[0]}")
            self.has_draft = False

    def decide(self):
        title, kind = self.dice.choice(TITLES), self.dice.choice(["accept", "accept", "reject", "not ours"])
        works = (
            []
            if kind == "not ours"
            else self.dice.sample(WORKS, self.dice.choice([1, 1, 2]) if kind == "accept" else 1)
        )
        self.model.decisions[self.office.decide(kind, *works, title=title)] = (kind, title, works)

    def merge(self):
        if all(kind != "merge" for kind, *_ in self.model.decisions.values()):
            works = self.dice.sample(WORKS, 2)
            self.model.decisions[self.office.decide("merge", *works)] = ("merge", None, works)

    def undo(self):
        if self.model.decisions:
            del self.model.decisions[number := self.dice.choice(list(self.model.decisions))]
            with DecisionStore("decisions.sqlite") as store:
                store.undo([number], "reviewer")

    def sell(self):
        day = FIRST_DAY + timedelta(self.dice.randrange(30 * len(self.months) + 15))
        self.model.owners[self.dice.choice(WORKS)][day] = owners(self.dice)

    def claim(self):
        """A newcomer takes up what a work's shares leave open."""
        short = [
            shares for eras in self.model.owners.values() for shares in eras.values() if sum(shares.values()) < 100
        ]
        if short:
            shares = self.dice.choice(short)
            shares[self.dice.choice([party for party in PARTIES if party not in shares])] = 30

    def reconcile(self, folder, lines, status=0):
        self.office.shares(" / ".join(self.model.share_rows()), "valid_from", "valid_to")
        rows = [
            {name: str(line[name]) for name in ("title", "currency", "amount", "date")}
            | {"work": self.model.given[line["title"]]}
            for line in lines
        ]
        return self.office.reconcile(self.office.links(rows), folder, "-q", status)

    def check(self):
        lines = [line for month in self.months.values() for line in month]
        got, balances = Counter(), {}
        for name in self.months:
            for currency, bucket, amount in cells(name, "totals.csv", "currency", "bucket", "amount"):
                is_balance = bucket in HELD
                if bucket != "payable" and (not is_balance or name == list(self.months)[-1]):
                    got[currency, "held" if is_balance else bucket] += Fraction(amount)
            for party, currency, amount in cells(name, "payments.csv", "party", "currency", "amount"):
                assert Fraction(amount) >= (MINIMUM if currency == "EUR" else 1)
                got[currency, party] += Fraction(amount)
            for party, currency, closing in cells(name, "payable.csv", "party", "currency", "closing"):
                balances[currency, party] = Fraction(closing)
        got.update(balances)
        for currency in ("EUR", "JPY"):
            came = sum(Fraction(line["amount"]) for line in lines if line["currency"] == currency)
            assert sum(amount for key, amount in got.items() if key[0] == currency) == came
        due = self.model.due(lines)
        assert {
            key: float(got[key] - due[key]) for key in {*got, *due} if abs(got[key] - due[key]) > 4 * len(lines) * UNIT
        } == {}


@pytest.mark.parametrize("seed", range(4))
def test_earnings_to_date_are_those_of_one_run_with_todays_decisions(office, seed):
    history = History(office, seed)
    steps = (
        ["new_month"] * 4
        + ["decide"] * 7
        + ["undo", "sell", "claim", "redraft"] * 2
        + ["merge", "repeat", "close", "discard"]
    )
    history.dice.shuffle(steps)
    for step in ["new_month", *steps, "new_month"]:
        getattr(history, step)()
    assert Books().verify().problems == []
