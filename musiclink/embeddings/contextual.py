"""Transformer models: each distinct text is read once, among texts of its own length."""

import threading
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from transformers import AutoModel, AutoTokenizer

from musiclink.embeddings.layers import speed_up
from musiclink.embeddings.models import VECTORISING, Embedder
from musiclink.embeddings.static import GloVe
from musiclink.progress import Progress, silent

# The authors cut a text here for the models that are read at their first token.
FIRST_TOKEN_LENGTH = 100
# On a processor, a batch should stay in the cache.
TOKENS_PER_BATCH = {"cpu": 768, "cuda": 16_384}
TEXTS_PER_CHUNK = 50_000
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"

Inputs = dict[str, torch.Tensor]


class TransformerModel:
    def __init__(
        self, tokenize: Callable[[list[str]], list[list[int]]], padding: int, network: Callable[[Inputs], torch.Tensor]
    ) -> None:
        self.tokenize, self.padding, self.network = tokenize, padding, network
        # Torch spreads one batch over the cores, and a tokenizer is not safe to share.
        self._one_at_a_time = threading.Lock()
        self.dimensions = self._vectors(tokenize(["a"])).shape[1]

    def encode(self, texts: Sequence[str], progress: Progress = silent) -> np.ndarray:
        distinct = sorted(set(texts), key=lambda text: (len(text), text))
        vectors = np.empty((len(distinct), self.dimensions), np.float32)
        done = 0
        with self._one_at_a_time:
            for start in range(0, len(distinct), TEXTS_PER_CHUNK):
                tokens = self.tokenize(distinct[start : start + TEXTS_PER_CHUNK])
                for batch in _batches(np.array([len(ids) for ids in tokens])):
                    vectors[start + batch] = self._vectors([tokens[row] for row in batch])
                    done += len(batch)
                    progress(VECTORISING, done, len(distinct))
        rows = {text: row for row, text in enumerate(distinct)}
        return vectors[[rows[text] for text in texts]]

    def _vectors(self, tokens: list[list[int]]) -> np.ndarray:
        longest = max(map(len, tokens))
        ids = torch.tensor([row + [self.padding] * (longest - len(row)) for row in tokens], device=DEVICE)
        with torch.inference_mode():
            vectors = self.network({"input_ids": ids, "attention_mask": (ids != self.padding).long()})
        return vectors.float().cpu().numpy()


def first_token_model(checkpoint: str, fast: bool) -> Embedder:
    """The last layer's state at position 0, not normalised."""
    network = speed_up(AutoModel.from_pretrained(checkpoint, use_safetensors=True, dtype=torch.float32), DEVICE, fast)
    tokenizer = AutoTokenizer.from_pretrained(checkpoint)
    # The authors pad to the full length. That changes nothing, unless the padding comes first, as XLNet's does.
    padding = "max_length" if tokenizer.padding_side == "left" else False
    return TransformerModel(
        lambda texts: _token_ids(tokenizer, texts, FIRST_TOKEN_LENGTH, padding),
        tokenizer.pad_token_id,
        lambda inputs: network(**inputs).last_hidden_state[:, 0],
    )


def sentence_model(folder: Path, fast: bool) -> Embedder:
    """What sentence-transformers' `encode` gives, with the pooling and later layers that the folder names."""
    from sentence_transformers import SentenceTransformer

    _refuse_pickles(folder)
    model = SentenceTransformer(str(folder), device=DEVICE, model_kwargs={"dtype": torch.float32})
    if hasattr(model[0], "emb_layer"):
        return GloVe(model[0])
    speed_up(model, DEVICE, fast)
    prompt = model.prompts.get(model.default_prompt_name or "") or ""
    return TransformerModel(
        lambda texts: _token_ids(model.tokenizer, [prompt + text.strip() for text in texts], model.max_seq_length),
        model.tokenizer.pad_token_id,
        lambda inputs: model(inputs)["sentence_embedding"],
    )


def _token_ids(tokenizer: Any, texts: list[str], length: int | None, padding: str | bool = False) -> list[list[int]]:
    options = {"return_attention_mask": False, "return_token_type_ids": False}
    return tokenizer(texts, truncation=True, max_length=length, padding=padding, **options)["input_ids"]


def _batches(lengths: np.ndarray) -> Iterator[np.ndarray]:
    """Rows, from the longest down, about TOKENS_PER_BATCH tokens at a time."""
    rows = np.argsort(-lengths, kind="stable")
    while len(rows):
        count = max(1, TOKENS_PER_BATCH[DEVICE] // lengths[rows[0]])
        yield rows[:count]
        rows = rows[count:]


def _refuse_pickles(folder: Path) -> None:
    """Sentence-transformers falls back on a pickle wherever a module has no safetensors."""
    for pickle in folder.rglob("pytorch_model*.bin"):
        if not any(pickle.parent.glob("model*.safetensors")):
            raise ValueError(f"{pickle.name} is a pickle, which can run code. Save the model as safetensors")
