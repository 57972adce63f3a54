"""Tiny models with random weights, one of each of the twelve kinds, saved as the real ones are."""

import string
import struct
from functools import cache

import numpy as np
import pytest

WORDS = ["low", "tides", "harbour", "lights", "paper", "moon", "river", "night", "song", "blue", "the", "of", "Night"]
WIDTH = 32
BERT_SIZES = {"hidden_size": WIDTH, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 64}
# Wide weights, so that different texts get clearly different vectors.
BERT_SIZES |= {"initializer_range": 0.2}
NETWORKS = {
    "BERT": ("bert", BERT_SIZES),
    "ALBERT": ("albert", BERT_SIZES | {"embedding_size": 16}),
    "RoBERTa": ("roberta", BERT_SIZES),
    "DistilBERT": (
        "distilbert",
        {"dim": WIDTH, "n_layers": 1, "n_heads": 2, "hidden_dim": 64, "initializer_range": 0.2},
    ),
    "XLNet": ("xlnet", {"d_model": WIDTH, "n_layer": 1, "n_head": 2, "d_inner": 64, "initializer_range": 0.2}),
    "S-MPNet": ("mpnet", BERT_SIZES),
    "S-GTR-T5": ("t5", {"d_model": WIDTH, "d_kv": 16, "d_ff": 64, "num_layers": 1, "num_heads": 2}),
    "S-DistilRoBERTa": ("roberta", BERT_SIZES),
    "S-MiniLM": ("bert", BERT_SIZES),
}


@pytest.fixture(scope="session")
def tiny_embedder(tmp_path_factory):
    """Gives the folder of a tiny model for one of the twelve names, built when first asked for."""

    @cache
    def folder_of(name):
        folder = tmp_path_factory.mktemp(name)
        {"Word2Vec": _word2vec, "GloVe": _glove, "FastText": _fasttext}.get(name, _transformer)(name, folder)
        return folder

    return folder_of


def word_table():
    return np.random.default_rng(0).normal(size=(len(WORDS), WIDTH)).astype(np.float32)


def write_word2vec(path, words, table):
    entries = (f"{word} ".encode() + row.astype("<f4").tobytes() for word, row in zip(words, table, strict=True))
    path.write_bytes(b"%d %d\n" % table.shape + b"\n".join(entries))
    return path


def _word2vec(name, folder):
    write_word2vec(folder / "vectors.bin", WORDS, word_table())


def _fasttext(name, folder, buckets=2000):
    table = np.random.default_rng(0).normal(size=(len(WORDS) + buckets, WIDTH)).astype("<f4")
    settings = struct.pack("<14id", 793712314, 12, WIDTH, 5, 1, 1, 5, 1, 2, 2, buckets, 3, 6, 100, 1e-4)
    words = struct.pack("<3i2q", len(WORDS), len(WORDS), 0, len(WORDS), -1)
    words += b"".join(word.encode() + struct.pack("<xqb", 1, 0) for word in WORDS)
    (folder / "wiki.bin").write_bytes(settings + words + struct.pack("<?2q", False, *table.shape) + table.tobytes())


def _glove(name, folder):
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer.modules import Pooling, WordEmbeddings
    from sentence_transformers.sentence_transformer.modules.tokenizer import WhitespaceTokenizer

    words = WordEmbeddings(WhitespaceTokenizer(["PADDING", *WORDS]), np.vstack([np.zeros(WIDTH), word_table()]))
    SentenceTransformer(modules=[words, Pooling(WIDTH)]).save(str(folder), create_model_card=False)


def _transformer(name, folder):
    import torch
    from transformers import AutoConfig, AutoModel, T5EncoderModel

    kind, sizes = NETWORKS[name]
    tokenizer = _tokenizer(padding_side="left" if kind == "xlnet" else "right")
    config = AutoConfig.for_model(kind, vocab_size=len(tokenizer), pad_token_id=tokenizer.pad_token_id, **sizes)
    torch.manual_seed(0)
    (T5EncoderModel if kind == "t5" else AutoModel.from_config)(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    if name.startswith("S-"):
        from sentence_transformers import SentenceTransformer
        from sentence_transformers.sentence_transformer.modules import Dense, Normalize, Pooling, Transformer

        # GTR has a linear layer after its pooling.
        projection = [Dense(WIDTH, WIDTH, bias=False, activation_function=torch.nn.Identity())] if kind == "t5" else []
        modules = [Transformer(str(folder), max_seq_length=128), Pooling(WIDTH), *projection, Normalize()]
        SentenceTransformer(modules=modules).save(str(folder), create_model_card=False)


def _tokenizer(padding_side):
    """Spells out any word that is not in WORDS."""
    from transformers import BertTokenizer

    letters = string.ascii_lowercase + string.digits
    pieces = ["[CLS]", "[PAD]", "[SEP]", "[UNK]", "[MASK]", *WORDS, *letters, *(f"##{letter}" for letter in letters)]
    return BertTokenizer(vocab={piece: at for at, piece in enumerate(pieces)}, padding_side=padding_side)
