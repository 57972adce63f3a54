"""Fine-tunes DistilBERT on labelled pairs, and exports it as an int8 ONNX file with its tokenizer."""

import json
import random
import tempfile
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
import torch
from onnxruntime.quantization import QuantType, quantize_dynamic
from tokenizers import Tokenizer
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as log_loss
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoModel, AutoTokenizer

from musiclink.matching.transformer import NETWORK_FILE, TOKENIZER_FILE, network_inputs
from musiclink.progress import Progress, silent
from musiclink.training.network import LONGEST_PAIR, PairNetwork

SPECIAL_TOKENS = ("[PAD]", "[UNK]", "[CLS]", "[SEP]", "[COL]", "[VAL]")
# The paper's tags are new tokens; they start from signs that already part a text.
TAGS_START_AS = {"[COL]": ";", "[VAL]": ":"}
STEPS_PER_CHECKPOINT = 200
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

    device = "cuda" if torch.cuda.is_available() else "cpu"
    network.to(device)
    labels, trees = (
        torch.tensor(examples[name].cast(pl.Float32).to_numpy(), device=device) for name in ("label", "trees")
    )
    batches = _batches(inputs, recipe)
    optimizer = torch.optim.AdamW(
        [weight for weight in network.parameters() if weight.requires_grad], recipe.rate, fused=True
    )
    first_step = _resume(checkpoint, network, optimizer, len(batches))
    for step, rows in enumerate(batches[first_step:], first_step + 1):
        warm_up, decay = step / (0.05 * len(batches)), 1 - (step - 1) / len(batches)
        optimizer.param_groups[0]["lr"] = recipe.rate * min(warm_up, decay)
        alone, correction = network(*(part.to(device) for part in _padded([inputs[row] for row in rows]))).unbind(1)
        corrected = log_loss(trees[rows].nan_to_num() + correction, labels[rows], weight=(~trees[rows].isnan()).float())
        (log_loss(alone, labels[rows]) + corrected).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
        progress("Fine-tuning DistilBERT", step, len(batches))
        if checkpoint and (step % STEPS_PER_CHECKPOINT == 0 or step == len(batches)):
            state = {
                "network": network.state_dict(),
                "optimizer": optimizer.state_dict(),
                "step": step,
                "steps": len(batches),
            }
            torch.save(state, checkpoint.with_suffix(".part"))
            checkpoint.with_suffix(".part").replace(checkpoint)
    _export(network.cpu(), inputs[0], folder / NETWORK_FILE)
    tokenizer.save(str(folder / TOKENIZER_FILE), pretty=False)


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


def _batches(inputs: Sequence[Inputs], recipe: Recipe) -> list[list[int]]:
    """Pairs of about one length go together, which spares most padding; the batches come in random order."""
    rng = random.Random(recipe.seed)
    rows = sorted(range(len(inputs)), key=lambda row: len(inputs[row][0]) + 3 * rng.random())
    batches = [rows[start : start + recipe.batch] for start in range(0, len(rows), recipe.batch)]
    rng.shuffle(batches)
    return batches


def _padded(inputs: Sequence[Inputs]) -> tuple[Tensor, Tensor, Tensor]:
    tokens, roles = (
        pad_sequence([torch.from_numpy(row) for row in part], batch_first=True) for part in zip(*inputs, strict=True)
    )
    return tokens, roles, (tokens == 0)[:, None, None, :] * -1e4


def _resume(checkpoint: Path | None, network: PairNetwork, optimizer: torch.optim.Optimizer, steps: int) -> int:
    if checkpoint is None or not checkpoint.exists():
        return 0
    state = torch.load(checkpoint, weights_only=True)
    if state["steps"] != steps:
        raise ValueError(f"{checkpoint} is from a run on other pairs.")
    network.load_state_dict(state["network"])
    optimizer.load_state_dict(state["optimizer"])
    return state["step"]


def _export(network: PairNetwork, sample: Inputs, path: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings():
        # The tracing exporter is deprecated, but the other needs onnxscript and records the source's paths in the file.
        warnings.simplefilter("ignore", DeprecationWarning)
        exact = Path(scratch) / "float.onnx"
        torch.onnx.export(
            network.eval(),
            _padded([sample])[:2],
            exact,
            input_names=["tokens", "roles"],
            dynamic_axes={"tokens": {1: "length"}, "roles": {1: "length"}},
            dynamo=False,
        )
        # Seven-bit weights: with eight, the sums overflow on processors without VNNI.
        quantize_dynamic(exact, path, weight_type=QuantType.QInt8, per_channel=True, reduce_range=True)
