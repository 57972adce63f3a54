"""Cuts down and fine-tunes the cascade's multilingual DistilBERT, and exports it as an int8 ONNX file."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path

import numpy as np
import polars as pl
import torch
from sentence_transformers import SentenceTransformer
from tokenizers import Tokenizer
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as log_loss
from torch.nn.functional import cosine_similarity, normalize

from musiclink.core.progress import Progress, silent
from musiclink.embeddings.devices import best_device
from musiclink.matching.serialisation import TAGS
from musiclink.matching.transformer import TITLE_TAG, Transformer, network_inputs
from musiclink.training.checkpoints import Checkpoint
from musiclink.training.export import export_network, quantise
from musiclink.training.loop import Batch, epochs_of, fit
from musiclink.training.network import LONGEST_PAIR, PairNetwork

SPECIAL_TOKENS = ("[PAD]", "[UNK]", "[CLS]", "[SEP]", *TAGS, TITLE_TAG)
# The tags are new tokens; they start from signs that already part a text.
TAGS_START_AS = {"[COL]": ";", "[VAL]": ":", TITLE_TAG: '"'}
# How much a title's meaning counts beside the two answers on a pair.
MEANING_WEIGHT = 5
TITLES_PER_SLICE = 200_000
Inputs = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True)
class Recipe:
    # A sentence model whose first module is a DistilBERT. It is both where training starts and the teacher of meanings.
    encoder: str = "sentence-transformers/distiluse-base-multilingual-cased-v2"
    layers: int = 4
    heads: int = 6
    neurons: int = 768
    word_size: int = 256
    pairs: int = 900_000
    batch: int = 128
    titles_per_pair: int = 6
    rate: float = 4e-4
    warm_up: float = 0.03
    weight_decay: float = 0.01
    seed: int = 0


def finetune(
    examples: pl.DataFrame,
    titles: pl.Series,
    folder: Path,
    recipe: Recipe,
    checkpoint: Path | None = None,
    progress: Progress = silent,
) -> None:
    """`examples` has `left`, `right`, `label`, and `trees`, the score to correct (null where there is none).

    Beside each batch of them, the network learns what the teacher takes some `readable` titles to mean.
    """
    torch.manual_seed(recipe.seed)
    device = best_device()
    teacher = SentenceTransformer(recipe.encoder, device="cpu").eval()
    tokenizer, vocabulary = _in_lower_case(teacher.tokenizer.backend_tokenizer)
    inputs = [network_inputs(encoding) for encoding in tokenizer.encode_batch(examples.select("left", "right").rows())]
    meaning_size = teacher.encode([""]).shape[1]
    network = PairNetwork(teacher[0].auto_model, vocabulary, recipe.layers, recipe.word_size, meaning_size)
    network.prune(*_padded(inputs[:256]), recipe.heads, recipe.neurons)
    teacher.to(device)

    labels, trees = (
        torch.tensor(examples[name].cast(pl.Float32).to_numpy(), device=device) for name in ("label", "trees")
    )
    epochs = epochs_of([len(tokens) for tokens, _ in inputs], recipe.batch, recipe.pairs, recipe.seed)
    title_batches = cycle(_title_batches(titles, tokenizer, recipe))
    # Looked up by the batch itself, so that a resumed run sees the titles that an unbroken one does.
    beside = {id(rows): next(title_batches) for epoch in epochs for rows in epoch}
    as_pretrained = torch.tensor(vocabulary, device=device)

    def loss(rows: Batch) -> Tensor:
        given = (part.to(device) for part in _padded([inputs[row] for row in rows]))
        # Word vectors that learnt from pairs would learn the training acts by heart.
        alone, correction = network(*given, trains_words=False).float()[:, : len(Transformer.OUTPUTS)].unbind(1)
        corrected = log_loss(trees[rows].nan_to_num() + correction, labels[rows], weight=(~trees[rows].isnan()).float())
        return log_loss(alone, labels[rows]) + corrected + MEANING_WEIGHT * meaning_loss(beside[id(rows)])

    def meaning_loss(batch: np.ndarray) -> Tensor:
        tokens = torch.from_numpy(batch).to(device).long()
        untagged = torch.cat([tokens[:, :1], tokens[:, 2:]], dim=1)
        with torch.no_grad():
            taught = teacher({"input_ids": as_pretrained[untagged], "attention_mask": (untagged != 0).long()})
        wanted = normalize(taught["sentence_embedding"].float())
        meanings = network(tokens, torch.zeros_like(tokens), _padding(tokens)).float()[:, len(Transformer.OUTPUTS) :]
        return 1 - cosine_similarity(meanings, wanted).mean()

    saved = Checkpoint.of(checkpoint, recipe, examples, titles.to_frame()) if checkpoint else None
    fit(network.to(device), loss, epochs, recipe, checkpoint=saved, progress=progress)
    export_network(network, inputs[0], folder / Transformer.NETWORK_FILE)
    quantise(folder / Transformer.NETWORK_FILE)
    tokenizer.save(str(folder / Transformer.TOKENIZER_FILE), pretty=False)


def _in_lower_case(pretrained: Tokenizer) -> tuple[Tokenizer, list[int]]:
    """The tokenizer without the tokens that `readable` text cannot have, and each token's pretrained number."""
    known = pretrained.get_vocab()
    kept = {token for token in known if token == token.lower() and not token.startswith("[unused")}
    tokens = [*SPECIAL_TOKENS, *sorted(kept)]
    settings = json.loads(pretrained.to_str()) | {"added_tokens": [], "padding": None}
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


def _title_batches(titles: pl.Series, tokenizer: Tokenizer, recipe: Recipe) -> list[np.ndarray]:
    """Padded tokens, in random order. Like lengths go together."""
    batches, size = [], recipe.batch * recipe.titles_per_pair
    titles = f"{TITLE_TAG} " + titles.shuffle(recipe.seed)
    for start in range(0, len(titles), TITLES_PER_SLICE):
        encoded = tokenizer.encode_batch_fast(titles.slice(start, TITLES_PER_SLICE).to_list())
        rows = sorted((encoding.ids for encoding in encoded), key=len)
        batches += [_side_by_side(rows[first : first + size], np.int32) for first in range(0, len(rows), size)]
    return [batches[at] for at in np.random.default_rng(recipe.seed).permutation(len(batches))]


def _side_by_side(rows: Sequence[Sequence[int] | np.ndarray], kind: type) -> np.ndarray:
    table: np.ndarray = np.zeros((len(rows), max(map(len, rows))), kind)
    for at, row in enumerate(rows):
        table[at, : len(row)] = row
    return table


def _padded(inputs: Sequence[Inputs]) -> tuple[Tensor, Tensor, Tensor]:
    tokens, roles = (torch.from_numpy(_side_by_side(part, np.int64)) for part in zip(*inputs, strict=True))
    return tokens, roles, _padding(tokens)


def _padding(tokens: Tensor) -> Tensor:
    return (tokens == 0)[:, None, None, :] * -1e4
