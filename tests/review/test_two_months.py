"""Runs docs/two-months.md as it is written: its commands, its keys and its tables."""

import re
import shlex
import shutil
from decimal import Decimal
from pathlib import Path

from musiclink.formats import read_table


def rows_under(first_heading, walk):
    table = re.search(rf"^\| {first_heading} \|.*\n.*\n((?:\|.*\n)+)", walk, re.MULTILINE)[1]
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in table.splitlines()]


def sums(path, by):
    return {name: Decimal(amount) for name, amount in read_table(path).select(by, "amount").rows() if Decimal(amount)}


def test_the_walk(examples, tmp_path, monkeypatch, musiclink, serve, browse):
    walk = (examples.parent / "docs" / "two-months.md").read_text(encoding="utf-8")
    shutil.copytree(examples, tmp_path / "examples")
    monkeypatch.chdir(tmp_path)

    for command, *arguments in map(shlex.split, re.findall(r"^    musiclink (.*)", walk, re.MULTILINE)):
        if command != "review":
            result = musiclink(command, *arguments)
            assert result.exit_code == 0, result.output
            continue
        assert read_table("january.csv")["match_status"].to_list().count("review") == 4
        screen = browse(serve(*arguments))
        for title, _, keys, _ in rows_under("Recording", walk):
            assert screen.text("#heading h2").strip() == title
            screen.press(*re.findall("`(.+?)`", keys))
        assert "61.00 of 61.00 EUR cleared" in screen.text("#progress")
        assert not screen.errors

    links = read_table("february.csv").select("match_status", "match_work_id").fill_null("")
    told = [(status, works.replace(" and ", "|")) for _, status, works, _ in rows_under("Line", walk)]
    assert links.rows() == told
    for heading, file in (("Bucket", "totals.csv"), ("Party", "payable.csv")):
        for column, month in enumerate(("january", "february"), 1):
            told = {row[0]: Decimal(row[column]) for row in rows_under(heading, walk) if Decimal(row[column])}
            assert sums(Path(month) / file, heading.lower()) == told
    assert sorted(read_table("duplicates.csv")["work_id"]) == ["W004", "W016", "W017", "W020"]
    decided = read_table("decisions.xlsx")["decision"].to_list()
    assert decided == ["accept", "not in catalogue", "reject", "accept", "not ours"]
