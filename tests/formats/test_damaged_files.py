"""Damages the example files at random: a reader may read or refuse each, but must not crash or hang.

For a longer run: FUZZ_ROUNDS=2000 pytest tests/formats/test_damaged_files.py
"""

import os
import random
from contextlib import suppress
from pathlib import Path

import pytest

from musiclink.core.errors import InputError
from musiclink.formats import read_catalogue
from musiclink.formats.problems import check_file

EXAMPLES = Path(__file__).parents[2] / "examples" / "formats"
ROUNDS = int(os.environ.get("FUZZ_ROUNDS", 20))
SCRAPS = [
    *(bytes([byte]) for byte in b'\t\n\r|\\#";, 09-.%{\0\xe9\xff'),
    *(text.encode() for text in ("é", "夜", "\ufeff", "9" * 30, "1e99", "Total", "REV", "ACK", "SU03", "LI01", "RE02")),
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
