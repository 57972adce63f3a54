import gzip
import shutil

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file
from sentence_transformers import SentenceTransformer
from transformers import AutoModel, AutoTokenizer

from musiclink.embeddings import MODELS, ModelUnavailable, WordEmbedder, layers, load_embedder, model_named
from tests.embeddings.tiny_models import WIDTH, WORDS, tiny_embedder, word_table  # noqa: F401

TEXTS = ["Low Tides", "the paper moon, 1933", "", "harbour lights " * 90, "Low Tides", "river [PAD] song", "Night zq"]


@pytest.fixture
def tiny(tiny_embedder):  # noqa: F811
    return lambda name, **options: load_embedder(f"{name}={tiny_embedder(name)}", **options)


@pytest.fixture
def copy_of(tiny_embedder, tmp_path):  # noqa: F811
    return lambda name: shutil.copytree(tiny_embedder(name), tmp_path / "model")


@pytest.mark.parametrize("name", ["BERT", "ALBERT", "RoBERTa", "DistilBERT", "XLNet"])
def test_a_bert_model_gives_position_0_of_texts_padded_and_cut_to_100_tokens(name, copy_of):
    folder = copy_of(name)
    tokenizer = AutoTokenizer.from_pretrained(folder)
    inputs = tokenizer(TEXTS, padding="max_length", truncation=True, max_length=100, return_tensors="pt")
    states = AutoModel.from_pretrained(folder)(inputs["input_ids"], attention_mask=inputs["attention_mask"])
    vectors = load_embedder(f"{name}={folder}").encode(TEXTS)
    assert vectors.dtype == np.float32
    np.testing.assert_allclose(vectors, states.last_hidden_state[:, 0].detach(), atol=1e-4)
    assert np.abs(vectors[0] - vectors[1]).max() > 0.01


@pytest.mark.parametrize("name", ["S-MPNet", "S-GTR-T5", "S-DistilRoBERTa", "S-MiniLM", "GloVe"])
def test_a_sentence_model_gives_what_sentence_transformers_does(name, copy_of):
    folder = copy_of(name)
    expected = SentenceTransformer(str(folder)).encode(TEXTS)
    np.testing.assert_allclose(load_embedder(f"{name}={folder}").encode(TEXTS), expected, atol=1e-5)
    np.testing.assert_allclose(load_embedder(folder).encode(TEXTS), expected, atol=1e-5)


def test_word2vec_averages_the_words_that_it_knows_as_written(tiny):
    table = dict(zip(WORDS, word_table(), strict=True))
    vectors = tiny("Word2Vec").encode(["Night Low river moon,", "unheard of", "zq"])
    np.testing.assert_allclose(vectors, [(table["Night"] + table["river"]) / 2, table["of"], np.zeros(WIDTH)])


def test_fasttext_reads_a_record_as_one_word(tiny):
    model = tiny("FastText")
    whole, misspelt, other = model.encode(["harbour lights", "harbour lihgts", "paper moon"])
    assert not np.allclose(whole, model.word_vectors(["harbour", "lights"]).mean(0), atol=1e-4)
    assert np.linalg.norm(whole - misspelt) < np.linalg.norm(whole - other)


def test_fasttext_gives_what_gensim_4_reads_from_the_same_file(tiny):
    expected = [[0.04903, -0.15433, 0.24899], [-0.08629, -0.10207, -0.08165], [-0.2048, -0.03921, -0.24316]]
    vectors = tiny("FastText").encode(["harbour", "harbour lights", "Río さくら"])
    np.testing.assert_allclose(vectors[:, :3], expected, atol=1e-5)


@pytest.mark.parametrize("name", ["Word2Vec", "FastText"])
def test_a_vector_file_may_be_compressed(name, tiny, tiny_embedder, tmp_path):  # noqa: F811
    [file] = tiny_embedder(name).iterdir()
    (tmp_path / "words.bin.gz").write_bytes(gzip.compress(file.read_bytes()))
    assert np.array_equal(load_embedder(f"{name}={tmp_path}").encode(TEXTS), tiny(name).encode(TEXTS))


@pytest.mark.parametrize("name", ["Word2Vec", "GloVe"])
def test_a_static_model_gives_word_vectors(name, tiny):
    model = tiny(name)
    assert isinstance(model, WordEmbedder) and not isinstance(tiny("BERT"), WordEmbedder)
    np.testing.assert_allclose(model.word_vectors(["tides", "zq"]), [word_table()[1], np.zeros(WIDTH)])


@pytest.mark.parametrize("name", ["S-MiniLM", "S-GTR-T5", "XLNet"])
@pytest.mark.parametrize("bfloat16", sorted({False, layers.has_bfloat16(torch.device("cpu"))}))
def test_fast_vectors_stay_close(name, bfloat16, tiny, monkeypatch):
    monkeypatch.setattr(layers, "has_bfloat16", lambda device: bfloat16)
    exact, fast = tiny(name).encode(TEXTS), tiny(name, fast=True).encode(TEXTS)
    assert 1e-5 < np.linalg.norm(fast - exact) / np.linalg.norm(exact) < 0.05


def test_a_steady_vector_does_not_depend_on_its_company(tiny):
    model = tiny("S-MiniLM", steady=True)
    texts = [" ".join(WORDS[at % 7 : at % 7 + 1 + at % 5]) + f" {at}" for at in range(150)]
    together = model.encode(texts)
    assert np.array_equal(together, np.vstack([model.encode([text]) for text in texts]))
    np.testing.assert_allclose(together, tiny("S-MiniLM").encode(texts), atol=1e-5)


@pytest.mark.parametrize("name", ["S-MiniLM", "Word2Vec"])
def test_progress_reaches_its_total_and_no_texts_give_no_rows(name, tiny):
    model, reports = tiny(name, steady=True), []
    model.encode(TEXTS[:4], lambda step, done, total: reports.append((done, total)))
    assert reports[-1] == (4, 4)
    assert model.encode([]).shape == (0, WIDTH)


def test_names():
    assert len(MODELS) == 12
    assert model_named("s-minilm") == MODELS["S-MiniLM"]
    assert model_named("some/checkpoint").family is None


@pytest.mark.parametrize("name", ["BERT", "S-MiniLM"])
def test_pickled_weights_are_refused(name, copy_of):
    folder = copy_of(name)
    torch.save(load_file(folder / "model.safetensors"), folder / "pytorch_model.bin")
    (folder / "model.safetensors").unlink()
    with pytest.raises(ModelUnavailable, match="safetensors"):
        load_embedder(folder)


def test_missing_weights_are_not_made_up(copy_of):
    weights = copy_of("BERT") / "model.safetensors"
    save_file({name: tensor.clone() for name, tensor in load_file(weights).items() if "query" not in name}, weights)
    with pytest.raises(ModelUnavailable, match=r"no weights for .*query"):
        load_embedder(weights.parent)


@pytest.mark.parametrize("name", ["Word2Vec", "FastText", "GloVe", "BERT", "S-MiniLM"])
def test_a_model_cut_short_is_unavailable(name, copy_of):
    folder = copy_of(name)
    for file in [*folder.rglob("*.bin"), *folder.rglob("*.safetensors")]:
        file.write_bytes(file.read_bytes()[:300])
    with pytest.raises(ModelUnavailable, match=f"{name}: .* cannot be read"):
        load_embedder(f"{name}={folder}")


def test_a_model_that_cannot_be_had_says_why(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    for model, reason in {
        "XLNet": "could not be downloaded.*XLNet=PATH",
        "Word2Vec": "could not be downloaded",
        "FastText": "not on the Hugging Face hub",
        f"BERT={tmp_path}/absent": "no such file or folder",
        f"Word2Vec={tmp_path}": "should hold one .bin file",
    }.items():
        with pytest.raises(ModelUnavailable, match=reason):
            load_embedder(model)
