import random

import polars as pl
import pytest

import musiclink
from musiclink import Catalogue, InputError

WORDS = ["harbour", "lantern", "copper", "moon", "home", "river", "salt", "road", "winter", "paper"]
NAMES = ["Maren Voss", "Idris Calloway", "Odile Farrant", "Dario Quintero", "Josie Pell", "Anouk Teller"]


def invented(rng, ids):
    return pl.DataFrame(
        {
            "work_id": f"W{number}",
            "title": " ".join(rng.sample(WORDS, rng.randint(1, 3))),
            "writers": "|".join(rng.sample(NAMES, 2)),
            "isrcs": f"ZZEXA25{rng.randrange(90):05}" if rng.random() < 0.3 else None,
        }
        for number in ids
    ).cast(pl.String)


@pytest.fixture
def index(examples, tmp_path):
    Catalogue.open(examples / "catalogue.csv").save(tmp_path / "index")
    return tmp_path / "index"


@pytest.mark.parametrize("seed", range(3))
def test_an_updated_index_links_as_a_fresh_one(tmp_path, seed):
    rng = random.Random(seed)
    works = invented(rng, range(10, 50))
    Catalogue.open(works).save(tmp_path / "index")
    log = invented(rng, range(60)).select("title", "writers", isrc="isrcs")
    log = pl.concat([log, log.with_columns(pl.col("title").str.replace("r", "l"), isrc=None)], how="vertical_relaxed")
    for given, withdrawn in ((15, 5), (0, 8), (12, 0)):
        new = invented(rng, rng.sample(range(70), given)) if given else works.clear()
        leaving = rng.sample(sorted(set(works["work_id"]) - set(new["work_id"])), withdrawn)
        works = pl.concat([works.filter(~pl.col("work_id").is_in([*new["work_id"], *leaving])), new])
        assert musiclink.update_index(tmp_path / "index", new if given else None, leaving).works == len(works)
        updated, fresh = Catalogue.open(tmp_path / "index"), Catalogue.open(works)
        assert updated.rows().equals(fresh.rows())
        assert musiclink.link(log, updated).equals(musiclink.link(log, fresh))
    updated.save(tmp_path / "index")
    assert musiclink.link(log, tmp_path / "index").equals(musiclink.link(log, fresh))


def test_the_command_adds_changes_and_withdraws(musiclink, index, saved):
    works = saved("Work ID;Title;Writers\nW900;Paper Harbour;Anouk Teller\nW003;Dead Wire;Dario Quintero\n")
    result = musiclink("index", works, "-o", index, "--update", "--withdraw", saved("Work ID\nW001\n", "gone.csv"))
    assert "1 added, 1 changed, 1 withdrawn; 18 works" in result.stderr
    titles = dict(Catalogue.open(index).rows().select("work_id", "title").rows())
    assert (titles["W900"], titles["W003"], "W001" in titles) == ("Paper Harbour", "Dead Wire", False)
    again = musiclink("index", "-o", index, "--update", "--withdraw", index.parent / "gone.csv")
    assert "0 withdrawn; 18 works" in again.stderr


@pytest.mark.parametrize(
    ("works", "withdrawn", "cause"),
    [
        (None, ["W001", "W9999"], 'no work "W9999"'),
        (pl.DataFrame({"work_id": ["W001"], "title": ["Home"]}), ["W001"], "both given and withdrawn"),
        (None, [f"W{number:03}" for number in range(1, 19)], "no work would be left"),
    ],
)
def test_a_doubtful_update_changes_nothing(index, works, withdrawn, cause):
    before = {path: path.read_bytes() for path in index.iterdir()}
    with pytest.raises(InputError, match=cause):
        musiclink.update_index(index, works, withdrawn)
    assert {path: path.read_bytes() for path in index.iterdir()} == before


def test_one_flipped_bit_in_any_file_is_noticed_even_after_an_update(index):
    musiclink.update_index(index, withdrawn=["W001"])
    for path in set(index.iterdir()) - {index / "musiclink-index.json"}:
        sound = path.read_bytes()
        path.write_bytes(sound[:-1] + bytes([sound[-1] ^ 1]))
        with pytest.raises(InputError, match=f"damaged: {path.name}"):
            Catalogue.open(index)
        path.write_bytes(sound)


def test_an_open_index_is_not_mixed_with_the_one_that_replaces_it(index, examples):
    opened, expected = Catalogue.open(index), musiclink.link(examples / "usage_log.csv", index)
    Catalogue.open(invented(random.Random(0), range(30))).save(index)
    assert musiclink.link(examples / "usage_log.csv", opened).equals(expected)
