"""Damages the example files at random: a reader may read or refuse each, but must not crash or hang.

For a longer run: FUZZ_ROUNDS=2000 pytest tests/formats/test_damaged_files.py
"""

import io
import json
import os
import random
import re
import zipfile
from contextlib import suppress
from pathlib import Path

import pytest

from musiclink.core.errors import InputError
from musiclink.formats import read_catalogue
from musiclink.formats.problems import check_file
from musiclink.formats.sources import File
from tests.formats import test_cwr, test_ddex, test_totals
from tests.formats.test_workbooks import workbook

EXAMPLES = Path(__file__).parents[2] / "examples" / "formats"
ROUNDS = int(os.environ.get("FUZZ_ROUNDS", 20))
SCRAPS = [
    *(bytes([byte]) for byte in b'\t\n\r|\\#";, 09-.%{\0\xe9\xff'),
    *(text.encode() for text in ("é", "夜", "\ufeff", "9" * 30, "1e99", "Total", "REV", "ACK", "SU03", "LI01", "RE02")),
    *(text.encode() for text in ("COM", "VER", "XRF", "OPT", "SY05", "SY09", "S2", "Debit", "¥", "cents")),
    b"",
]


def damaged(data, chance):
    for _ in range(chance.randint(1, 4)):
        lines = data.splitlines(keepends=True) or [b""]
        at, scrap = chance.randrange(len(lines)), chance.choice(SCRAPS)
        line, cells = lines[at], lines[at].split(b"\t")
        cut = chance.choice([0, chance.randint(0, len(line))])
        cells[chance.randrange(len(cells))] = scrap
        lines[at] = chance.choice(
            [
                b"",
                line + chance.choice(lines),
                line[:cut] + b"\n",
                line[:cut] + scrap + line[cut:],
                line[:cut] + scrap + line[cut + max(1, len(scrap)) :],
                b"\t".join(cells),
            ]
        )
        data = b"".join(lines)
    return data


@pytest.mark.parametrize("example", ["registrations.V21", "report.tsv", "bwarm", "statement.csv", "wide_catalogue.csv"])
def test_a_damaged_file_is_read_or_refused(saved, tmp_path, example):
    whole = check_file(EXAMPLES / example)
    assert not whole.errors
    files = sorted((EXAMPLES / example).glob("*")) or [EXAMPLES / example]
    for seed in range(ROUNDS):
        chance = random.Random(seed)
        victim = chance.choice(files)
        for file in files:
            saved(damaged(file.read_bytes(), chance) if file == victim else file.read_bytes(), file.name)
        with suppress(InputError):
            check_file(tmp_path, kind=whole.kind)
            if whole.kind == "catalogue":
                ids = read_catalogue(tmp_path).works["work_id"]
                assert ids.drop_nulls().n_unique() == len(ids), f"seed {seed}"


REFERENCES = [
    test_cwr.record("OPT", {20: "P1", 35: "050001000000000I0124"}),
    test_cwr.record("XRF", {20: "ISRZZHS12500001", 37: "RY"}),
    test_cwr.record("NPR", {20: "林小雨"}),
]
PLAYS = [{"track": {"title": "Dawn", "artists": [{"name": "Band"}]}, "amount": 1.5, "type": "refund"}] * 2
SAMPLES = {
    "DSR summaries": [test_ddex.dsr(*records) for records, _ in test_ddex.SUMMARIES.values()],
    "CWR references": [test_cwr.cwr(*test_cwr.PUBLISHED, *REFERENCES, *test_cwr.RELATED[1:], version="02.20")],
    "totals": [test_totals.HEADER + content for content in test_totals.ADD_UP.values()],
    "signs and units": ["Currency,EUR\ntitle,Mix,D/C,plays,Amount (cents)\nA,Live,C,2,90\nB,,D,1,30\nTotal,,,1,60\n"],
    "wrapped JSON": [json.dumps({"currency": "EUR", "plays": PLAYS}, indent=1)],
}


@pytest.mark.parametrize("kind", SAMPLES)
def test_a_damaged_sample_is_read_or_refused(kind):
    assert not check_file(File("sample", SAMPLES[kind][0].encode())).errors
    for seed in range(ROUNDS):
        chance = random.Random(seed)
        with suppress(InputError):
            check_file(File(f"seed {seed}", damaged(chance.choice(SAMPLES[kind]).encode(), chance)))


def test_a_workbook_with_damaged_cells_or_formats_is_read_or_refused():
    row = [(7.1, "0.00"), (45000, "d/m"), (2.5, "[$€-407]0.00"), (45000.5, 22), (0.002, "[h]:mm:ss"), True]
    whole = workbook(["title", "artist", "amount", "date", "duration", "live"], row, row)
    assert not check_file(whole).errors
    parts = zipfile.ZipFile(whole.open())
    for seed in range(ROUNDS):
        chance = random.Random(seed)
        victim = chance.choice(["xl/worksheets/sheet1.xml", "xl/styles.xml", "xl/workbook.xml"])
        with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
            for name in parts.namelist():
                # Only values change, so that most of the XML stays well-formed.
                pieces = re.split(rb'((?<==")[^"]*|(?<=<v>)[^<]*)', parts.read(name))
                for _ in range(3 * (name == victim)):
                    pieces[chance.randrange(1, len(pieces), 2)] = chance.choice([*SCRAPS, *pieces[1::2]])
                archive.writestr(name, b"".join(pieces))
        with suppress(InputError):
            check_file(File(f"seed {seed}", data.getvalue()))
