"""Fine-tunes the cascade's cut-down DistilBERT, and exports it as an int8 ONNX file with its tokenizer."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
import torch
from tokenizers import Tokenizer
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as log_loss
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoModel, AutoTokenizer

from musiclink.core.progress import Progress, silent
from musiclink.embeddings.devices import best_device
from musiclink.matching.serialisation import TAGS
from musiclink.matching.transformer import Transformer, network_inputs
from musiclink.training.checkpoints import Checkpoint
from musiclink.training.export import export_network, quantise
from musiclink.training.loop import Batch, epochs_of, fit
from musiclink.training.network import LONGEST_PAIR, PairNetwork

SPECIAL_TOKENS = ("[PAD]", "[UNK]", "[CLS]", "[SEP]", *TAGS)
# The paper's tags are new tokens; they start from signs that already part a text.
TAGS_START_AS = {"[COL]": ";", "[VAL]": ":"}
Inputs = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True)
class Recipe:
    encoder: str = "distilbert/distilbert-base-uncased"
    layers: int = 3
    heads: int = 6
    neurons: int = 768
    pairs: int = 128_000
    batch: int = 32
    rate: float = 1.5e-4
    warm_up: float = 0.05
    weight_decay: float = 0.01
    seed: int = 0


def finetune(
    examples: pl.DataFrame,
    other_texts: Iterable[str],
    folder: Path,
    recipe: Recipe,
    checkpoint: Path | None = None,
    progress: Progress = silent,
) -> None:
    """One pass over `examples`: `left`, `right`, `label`, and `trees`, the score to correct (null where there is none).

    Tokens that neither they nor `other_texts` use are left out of the vocabulary. A `checkpoint` is resumed from.
    """
    torch.manual_seed(recipe.seed)
    pretrained = AutoTokenizer.from_pretrained(recipe.encoder).backend_tokenizer
    tokenizer, vocabulary = _trimmed(pretrained, [*examples["left"], *examples["right"], *other_texts])
    inputs = [network_inputs(encoding) for encoding in tokenizer.encode_batch(examples.select("left", "right").rows())]
    network = PairNetwork(AutoModel.from_pretrained(recipe.encoder), vocabulary, recipe.layers)
    network.prune(*_padded(inputs[:256]), recipe.heads, recipe.neurons)

    device = best_device()
    labels, trees = (
        torch.tensor(examples[name].cast(pl.Float32).to_numpy(), device=device) for name in ("label", "trees")
    )

    def loss(rows: Batch) -> Tensor:
        answers = network(*(part.to(device) for part in _padded([inputs[row] for row in rows])))
        alone, correction = answers.float().unbind(1)
        corrected = log_loss(trees[rows].nan_to_num() + correction, labels[rows], weight=(~trees[rows].isnan()).float())
        return log_loss(alone, labels[rows]) + corrected

    epochs = epochs_of([len(tokens) for tokens, _ in inputs], recipe.batch, len(inputs), recipe.seed)
    saved = Checkpoint.of(checkpoint, (recipe, vocabulary), examples) if checkpoint else None
    fit(network.to(device), loss, epochs, recipe, checkpoint=saved, progress=progress)
    export_network(network, inputs[0], folder / Transformer.NETWORK_FILE)
    quantise(folder / Transformer.NETWORK_FILE)
    tokenizer.save(str(folder / Transformer.TOKENIZER_FILE), pretty=False)


def _trimmed(pretrained: Tokenizer, texts: list[str]) -> tuple[Tokenizer, list[int]]:
    """A tokenizer with only the tokens in use, and every single letter, so that any word can still be spelled."""
    known = pretrained.get_vocab()
    used = {
        token for encoding in pretrained.encode_batch(list(set(texts))) for token in encoding.tokens if token.isascii()
    }
    letters = {token for token in known if token.isascii() and len(token.removeprefix("##")) == 1}
    tokens = [*SPECIAL_TOKENS, *sorted((used | letters) - set(SPECIAL_TOKENS))]
    settings = json.loads(pretrained.to_str()) | {"added_tokens": [], "post_processor": None, "padding": None}
    settings["model"]["vocab"] = {token: number for number, token in enumerate(tokens)}
    settings["post_processor"] = {
        "type": "BertProcessing",
        "sep": ["[SEP]", tokens.index("[SEP]")],
        "cls": ["[CLS]", tokens.index("[CLS]")],
    }
    tokenizer = Tokenizer.from_str(json.dumps(settings))
    tokenizer.add_special_tokens(list(SPECIAL_TOKENS))
    tokenizer.enable_truncation(LONGEST_PAIR)
    return tokenizer, [known[TAGS_START_AS.get(token, token)] for token in tokens]


def _padded(inputs: Sequence[Inputs]) -> tuple[Tensor, Tensor, Tensor]:
    tokens, roles = (
        pad_sequence([torch.from_numpy(row) for row in part], batch_first=True) for part in zip(*inputs, strict=True)
    )
    return tokens, roles, (tokens == 0)[:, None, None, :] * -1e4
