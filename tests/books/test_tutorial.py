"""Runs docs/tutorial.md as it is written, and checks its tables."""

import re
import shlex
import shutil
from decimal import Decimal
from pathlib import Path

from musiclink.formats import read_table

MONTHS = ("2025-01", "2025-02", "2025-03")


def rows_under(first_heading, text):
    table = re.search(rf"^\| {first_heading} \|.*\n.*\n((?:\|.*\n)+)", text, re.MULTILINE)[1]
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in table.splitlines()]


def sums(path, by):
    return {name: Decimal(amount) for name, amount in read_table(path).select(by, "amount").rows() if Decimal(amount)}


def test_the_tutorial(examples, tmp_path, monkeypatch, musiclink, serve):
    text = (examples.parent / "docs" / "tutorial.md").read_text(encoding="utf-8")
    monkeypatch.chdir(shutil.copytree(examples / "society", tmp_path / "society"))
    assert re.search(r"```toml\n(.*?)```", text, re.DOTALL)[1] in Path("musiclink.toml").read_text()

    commands = [shlex.split(line) for line in re.findall(r"^    musiclink (.*)", text, re.MULTILINE)]
    assert [words for words in commands if words[0] in ("distribute", "close")] == [
        [command, month] for month in MONTHS for command in ("distribute", "close")
    ]
    for command, *arguments in commands:
        if command != "review":
            result = musiclink(command, *arguments)
            assert result.exit_code == 0, result.output
            continue
        server = serve(*arguments)
        for title, value, answer in rows_under("Recording", text):
            view = "review" if server.titles(text=title) else "unmatched"
            card = server.card(title, view=view)
            assert value in str(card)
            work_ids = re.findall(r"W\d+", answer)
            server.decide(card, "accept" if work_ids else "not ours", *work_ids)

    for heading, file in (("Bucket", "totals.csv"), ("Party", "payable.csv")):
        for column, month in enumerate(MONTHS, 1):
            told = {row[0]: Decimal(row[column]) for row in rows_under(heading, text) if Decimal(row[column])}
            got = sums(Path("distributions", month, file), heading.lower())
            # Whether a line without a sure work is offered for review depends on the model.
            if heading == "Bucket" and (waiting := got.pop("in_review", 0) + got.pop("unmatched", 0)):
                got["in_review or unmatched"] = waiting
            assert got == told
    told = {party: Decimal(amount.replace("−", "-")) for party, amount, *_ in rows_under("Payee", text)}
    assert sums("distributions/2025-03/adjustments.csv", "party") == told


def test_two_months_by_hand_with_the_suspense_file(examples, office):
    shutil.copytree(examples / "two_months", ".", dirs_exist_ok=True)
    for name in ("catalogue.csv", "shares.csv"):
        shutil.copy(examples / name, name)
    office.run("link january.csv catalogue.csv")
    answers = (
        "title,artist,writers,isrc,decision,work_id / Salt Road Lullaby,Trío Marejada,Farrant|Quintero,,accept,W016"
        " / Copper Moon,Josie Pell,,ZZEXA2500001,accept,W002 / Breakfast Show Jingle,Radio Northgate,,,not ours,"
    )
    office.run(f"decisions import decisions.sqlite {office.write('answers.csv', answers)} catalogue.csv")
    assert office.reconcile("links.csv", "january", "--period 2025-01").buckets["payable"] == 133
    for name in ("catalogue.csv", "shares.csv"):
        shutil.copy(f"february_{name}", name)
    office.run("link february.csv january/suspense.csv catalogue.csv")
    february = office.reconcile("links.csv", "february", "--period 2025-02")
    assert (sum(february.buckets.values()), february.payable["Odile Farrant"]) == (88 + 12, 25 - 20)
