import csv
import io
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest

from musiclink import Catalogue, InputError
from musiclink.catalogue.blocking import title_vectors
from musiclink.catalogue.blocking.dense import dense_blocker, texts_to_read
from musiclink.formats import read_usage
from musiclink.normalize import Normalizer
from tests.embeddings.tiny_models import tiny_embedder, write_word2vec  # noqa: F401

WORKS = """work_id,title,alt_titles,writers
W1,Paper Moon,,Ada Quill
W2,Harbour Lights,,Bram Oakes
W3,Night River,Blue Song,Cleo Marsh
W4,Paper Moon,,Dev Ranell
W5,Zanzibar Express,,Edda Voss
"""
# Each line's words share a vector: a model that knows a little Spanish and Russian.
SYNONYMS = ["paper papel", "moon luna луна", "harbour puerto", "lights luces", "night noche", "river río"]
SYNONYMS += ["blue azul", "song canción"]


def bilingual_model(folder, synonyms=SYNONYMS):
    rows = {word: row for row, words in enumerate(synonyms) for word in words.split()}
    return f"Word2Vec={write_word2vec(folder / 'words.bin', rows, np.eye(len(synonyms))[list(rows.values())])}"


@pytest.fixture
def model(tmp_path):
    return bilingual_model(tmp_path)


def blocker_of(catalogue, *settings):
    return dense_blocker(catalogue.rows(), catalogue.blocker, catalogue.normalizer, *settings)


def catalogue_of(text=WORKS):
    return Catalogue.open(pl.read_csv(text.encode()))


def cleaned(lines):
    return Normalizer().recordings(read_usage(pl.DataFrame(lines, ["title", "writers"], orient="row")).fields)


def ranked(blocker, title, writers="", top=10):
    return [f"W{work + 1}" for work in blocker.candidates(cleaned([(title, writers)]), top)["work"]]


@pytest.mark.parametrize("hybrid", [False, True])
@pytest.mark.parametrize(
    ("title", "writers", "work"),
    [
        ("Luces del Puerto (Live)", "", "W2"),
        ("CANCIÓN AZUL", "", "W3"),
        ("Luna de papel", "Ada Quill", "W1"),
        ("Луна", "RANELL DEV", "W4"),
    ],
)
def test_a_translated_title_finds_its_work(title, writers, work, hybrid, model):
    catalogue = catalogue_of()
    assert ranked(catalogue.blocker, title) == []
    assert ranked(blocker_of(catalogue, hybrid, model), title, writers, top=1) == [work]


def test_hybrid_keeps_what_only_bm25_finds(model):
    assert ranked(blocker_of(catalogue_of(), False, model), "Zanzibar Express") == []
    assert ranked(blocker_of(catalogue_of(), True, model), "Zanzibar Express") == ["W5"]


def test_the_bm25_column_holds_bm25(model):
    catalogue, lines = catalogue_of(), cleaned([("Paper Moon", "Ada Quill")])
    lexical = dict(catalogue.blocker.candidates(lines, 10)["work", "bm25"].rows())
    dense = dict(blocker_of(catalogue, False, model).candidates(lines, 10)["work", "bm25"].rows())
    assert len(lexical) == 2 and dense == dict.fromkeys(range(5), 0) | lexical


@pytest.mark.parametrize(
    ("title", "texts"),
    [
        ("LOW TIDES - 2011 Remaster", ["low tides"]),
        ("Río Azul (Live)", ["rio azul", "río azul"]),
        ("Синяя река [Live]", ["синяя река"]),
        ("Unknown", []),
        (None, []),
    ],
)
def test_what_the_model_reads(title, texts):
    assert texts_to_read(pl.Series([title], dtype=pl.String), Normalizer().titles)["text"].to_list() == texts


@pytest.mark.parametrize("most_exact", [10_000, 0], ids=["exact", "hnsw"])
def test_candidates_do_not_depend_on_batches_or_saving(most_exact, tiny_embedder, tmp_path, monkeypatch):  # noqa: F811
    monkeypatch.setattr(title_vectors, "MOST_EXACT", most_exact)
    words = ["low", "tides", "harbour", "lights", "paper", "moon", "river", "night", "song", "blue"]
    titles = [f"{one} {other} {at}" for at in range(2) for one in words for other in words]
    catalogue = Catalogue.open(pl.DataFrame({"work_id": titles, "title": titles}))
    fresh, saved = (blocker_of(catalogue, True, str(tiny_embedder("S-MiniLM")), tmp_path) for _ in range(2))
    assert (tmp_path / "hnsw.faiss").exists() == (most_exact == 0)

    lines = [(title, "") for title in titles[::5]]
    together = fresh.candidates(cleaned(lines), 10)
    with ThreadPoolExecutor(4) as pool:
        alone = list(pool.map(lambda at: saved.candidates(cleaned(lines[at : at + 4]), 10), range(0, len(lines), 4)))
    assert len(together) == 10 * len(lines)
    assert together.drop("recording").equals(pl.concat(alone).drop("recording"))


def test_saved_vectors_follow_the_catalogue_and_the_model(model, tmp_path):
    def opened(works):
        read = [0]
        blocker = blocker_of(
            catalogue_of(works),
            False,
            model,
            tmp_path / "vectors",
            lambda step, done, total: step.startswith("Vectorising") and read.append(done),
        )
        return max(read), ranked(blocker, "Noche azul", top=1)

    assert opened(WORKS) == (5, ["W3"])
    assert opened(WORKS) == (0, ["W3"])
    grown = WORKS + "W6,Blue Night,,Finn Alder\n"
    assert opened(grown) == (1, ["W6"])
    bilingual_model(tmp_path, ["harbour noche", "lights azul", *["paper", "moon", "night", "river", "blue", "song"]])
    assert opened(grown) == (6, ["W2"])


def test_a_folder_of_other_files_or_damaged_vectors_is_refused(model, tmp_path):
    with pytest.raises(InputError, match=r"holds words\.bin"):
        blocker_of(catalogue_of(), False, model, tmp_path)
    blocker_of(catalogue_of(), False, model, tmp_path / "vectors")
    (tmp_path / "vectors" / "vectors.npy").write_bytes(b"")
    with pytest.raises(InputError, match="damaged"):
        blocker_of(catalogue_of(), False, model, tmp_path / "vectors")


@pytest.fixture
def link(musiclink, saved, model, tmp_path):
    def run(usage, *options):
        files = saved(usage, "usage.csv"), saved(WORKS, "works.csv")
        result = musiclink("link", *files, "-o", tmp_path / "links.csv", "--embedder", model, *options)
        assert result.exit_code == 0, result.output
        return list(csv.DictReader(io.StringIO((tmp_path / "links.csv").read_text(encoding="utf-8"))))

    return run


@pytest.mark.parametrize("blocker", ["dense", "hybrid"])
def test_link_offers_a_translation_but_never_links_it(blocker, link):
    usage = "title,writers\nHarbour Lights,Bram Oakes\nLuna de papel,Dev Ranell\nLuces del puerto,\n,Ada Quill\n"
    plain, translated, nameless, untitled = link(usage, "--blocker", blocker)
    assert (plain["match_status"], plain["match_work_id"]) == ("linked", "W2")
    assert translated["match_status"] == "review" and translated["match_candidates"].startswith("W4")
    assert '"Paper Moon" (W4), the title seems to mean the same' in translated["match_reason"]
    assert nameless["match_status"] == untitled["match_status"] == "unmatched"


def test_a_log_without_titles_gets_no_candidates(model):
    assert ranked(blocker_of(catalogue_of(), True, model), "", "Ada Quill") == []
