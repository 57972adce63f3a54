"""Tiny models with random weights, one of each of the twelve kinds, saved as the real ones are."""

import string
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


def _word2vec(name, folder):
    from gensim.models import KeyedVectors

    vectors = KeyedVectors(WIDTH)
    vectors.add_vectors(WORDS, word_table())
    vectors.save_word2vec_format(folder / "vectors.bin", binary=True)


def _fasttext(name, folder):
    from gensim.models.fasttext import FastText, save_facebook_model

    model = FastText([WORDS], vector_size=WIDTH, min_count=1, bucket=2000, workers=1, epochs=1)
    save_facebook_model(model, str(folder / "wiki.bin"))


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
