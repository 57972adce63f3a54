"""Transformer models: each distinct text is read once, among texts of its own length."""

import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from transformers import AutoModel, AutoTokenizer

from musiclink.core.progress import Progress, silent
from musiclink.embeddings.devices import best_device
from musiclink.embeddings.layers import speed_up
from musiclink.embeddings.models import VECTORISING, Embedder
from musiclink.embeddings.static import GloVe

# The authors cut a text here for the models that are read at their first token.
FIRST_TOKEN_LENGTH = 100
DEVICE = best_device()
# On a processor, a batch should stay in the cache. A steady batch is smaller, since its unused rows cost time too.
TOKENS_PER_BATCH, TOKENS_PER_STEADY_BATCH = (16_384, 4096) if DEVICE.type == "cuda" else (768, 256)
TEXTS_PER_CHUNK = 50_000


@dataclass(frozen=True)
class TransformerModel:
    tokenizer: Any
    longest: int
    network: Callable[[dict[str, torch.Tensor]], torch.Tensor]
    steady: bool
    prepare: Callable[[str], str] = str
    # Where padding comes before the text, it is what the first position holds.
    padded_length: int | None = None
    # Torch spreads one batch over the cores, and a tokenizer is not safe to share.
    _one_at_a_time: Any = field(default_factory=threading.Lock)

    @cached_property
    def dimensions(self) -> int:
        return self._vectors(self._tokens(["a"])).shape[1]

    def encode(self, texts: Sequence[str], progress: Progress = silent) -> np.ndarray:
        distinct = sorted(set(texts), key=lambda text: (len(text), text))
        with self._one_at_a_time:
            vectors, done = np.empty((len(distinct), self.dimensions), np.float32), 0
            for start in range(0, len(distinct), TEXTS_PER_CHUNK):
                tokens = self._tokens(distinct[start : start + TEXTS_PER_CHUNK])
                lengths = np.array([self.padded_length or len(ids) for ids in tokens])
                for batch in _steady_batches(lengths) if self.steady else _batches(lengths):
                    vectors[start + batch] = self._vectors([tokens[row] for row in batch])
                    done += len(set(batch))
                    progress(VECTORISING, done, len(distinct))
        rows = {text: row for row, text in enumerate(distinct)}
        return vectors[[rows[text] for text in texts]]

    def _tokens(self, texts: list[str]) -> list[list[int]]:
        return self.tokenizer(list(map(self.prepare, texts)), truncation=True, max_length=self.longest)["input_ids"]

    def _vectors(self, tokens: list[list[int]]) -> np.ndarray:
        length = self.padded_length or max(map(len, tokens))
        padded = self.tokenizer.pad({"input_ids": tokens}, "max_length", length, return_attention_mask=True)
        with torch.inference_mode():
            vectors = self.network({name: torch.tensor(rows, device=DEVICE) for name, rows in padded.items()})
        return vectors.float().cpu().numpy()


def first_token_model(checkpoint: str, fast: bool, steady: bool) -> Embedder:
    """The last layer's state at position 0, not normalised."""
    network, loaded = AutoModel.from_pretrained(
        checkpoint, use_safetensors=True, dtype=torch.float32, output_loading_info=True
    )
    if missing := sorted(name for name in loaded["missing_keys"] if not name.startswith("pooler")):
        raise ValueError(f"it has no weights for {missing[0]}")
    speed_up(network, DEVICE, fast)
    tokenizer = AutoTokenizer.from_pretrained(checkpoint)
    return TransformerModel(
        tokenizer,
        FIRST_TOKEN_LENGTH,
        lambda inputs: network(**inputs).last_hidden_state[:, 0],
        steady,
        # The authors pad to the full length. That changes nothing, except for XLNet.
        padded_length=FIRST_TOKEN_LENGTH if tokenizer.padding_side == "left" else None,
    )


def sentence_model(folder: Path, fast: bool, steady: bool) -> Embedder:
    """What sentence-transformers' `encode` gives, with the pooling and later layers that the folder names."""
    from sentence_transformers import SentenceTransformer

    _refuse_pickles(folder)
    model: Any = SentenceTransformer(str(folder), device=DEVICE.type, model_kwargs={"dtype": torch.float32})
    if hasattr(model[0], "emb_layer"):
        return GloVe(model[0])
    if not hasattr(model[0], "auto_model"):
        raise ValueError(f"it starts with {type(model[0]).__name__}, not with a Transformer or WordEmbeddings")
    speed_up(model, DEVICE, fast)
    prompt = model.prompts.get(model.default_prompt_name) or ""
    return TransformerModel(
        model.tokenizer,
        model.max_seq_length,
        lambda inputs: model(inputs)["sentence_embedding"],
        steady,
        # Version 2.2, which the authors ran, strips each text.
        prepare=lambda text: prompt + text.strip(),
    )


def _batches(lengths: np.ndarray) -> Iterator[np.ndarray]:
    """Rows, from the longest down, about TOKENS_PER_BATCH tokens at a time."""
    rows = np.argsort(-lengths, kind="stable")
    while len(rows):
        count = max(1, TOKENS_PER_BATCH // lengths[rows[0]])
        yield rows[:count]
        rows = rows[count:]


def _steady_batches(lengths: np.ndarray) -> Iterator[np.ndarray]:
    """Rounding depends on a batch's shape. So each length has one shape, which repeated rows fill up."""
    for length in np.unique(lengths):
        rows, count = np.flatnonzero(lengths == length), max(1, TOKENS_PER_STEADY_BATCH // length)
        for start in range(0, len(rows), count):
            yield np.resize(rows[start : start + count], count)


def _refuse_pickles(folder: Path) -> None:
    """Sentence-transformers falls back on a pickle wherever a module has no safetensors."""
    for pickle in folder.rglob("pytorch_model*.bin"):
        if not any(pickle.parent.glob("model*.safetensors")):
            raise ValueError(f"{pickle.name} is a pickle, which can run code. Save the model as safetensors")
