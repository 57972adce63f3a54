"""Fine-tunes any Hugging Face encoder to tell whether two texts match, as in Katakis and Vikatos (2021)."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from musiclink.core.errors import InputError
from musiclink.core.extras import needing
from musiclink.core.progress import Progress, silent
from musiclink.matching.serialisation import TAGS

with needing("train"):
    import torch
    import transformers

    from musiclink.embeddings.devices import best_device
    from musiclink.training.checkpoints import Checkpoint
    from musiclink.training.loop import Batch, epochs_of, fit, mixed_precision

# The paper's three, by its names for them.
ENCODERS = {
    "bert": "google-bert/bert-base-uncased",
    "distilbert": "distilbert/distilbert-base-uncased",
    "albert": "albert/albert-base-v2",
}
# A GPU would spend a small batch waiting for Python.
TOKENS_PER_SCORING_BATCH = {"cpu": 2048, "cuda": 32_768}
Texts = pl.DataFrame | Sequence[tuple[str, str]]
Encoded = dict[str, list[list[int]]]


@dataclass(frozen=True)
class EncoderRecipe:
    """The defaults are the paper's (section 3.4). It names no weight decay, so that is AdamW's own."""

    encoder: str = "distilbert"  # one of ENCODERS, a name on Hugging Face, or a folder
    length: int = 256
    rate: float = 3e-5
    batch: int = 32
    epochs: int = 20
    seed: int = 0
    keep_best: bool = True  # the epoch with the best validation F1, or else the last, without validating
    weight_decay: float = 0.01
    warm_up: float = 0  # the share of the steps over which the rate first rises
    most_pairs: int | None = None  # stop once this many were seen, all epochs together
    special_tokens: tuple[str, ...] = TAGS


@dataclass
class PairClassifier:
    network: Any
    tokenizer: Any
    length: int
    pairs_seen: int = 0
    validation_f1: list[float] = field(default_factory=list)  # after each epoch
    training_seconds: float = 0  # of processor time, less validation

    @classmethod
    def pretrained(cls, recipe: EncoderRecipe) -> PairClassifier:
        """The encoder under a new two-way head."""
        source = ENCODERS.get(recipe.encoder.lower(), recipe.encoder)
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        torch.manual_seed(recipe.seed)
        try:
            tokenizer = transformers.AutoTokenizer.from_pretrained(source, trust_remote_code=False)
            network = transformers.AutoModelForSequenceClassification.from_pretrained(
                source,
                num_labels=2,
                ignore_mismatched_sizes=True,
                use_safetensors=True,
                trust_remote_code=False,
                dtype=torch.float32,
                attn_implementation="eager",
            )
        except (OSError, ValueError) as error:
            raise InputError(f"{recipe.encoder}: cannot be loaded as an encoder: {error}".splitlines()[0]) from error
        _add_tokens(recipe.special_tokens, tokenizer, network)
        head = [layer for layer in network.modules() if isinstance(layer, torch.nn.Linear)][-1]
        head.register_forward_hook(_in_float32)
        return cls(network.to(best_device()).eval(), tokenizer, min(recipe.length, tokenizer.model_max_length))

    def log_odds(self, texts: Texts, progress: Progress = silent) -> np.ndarray:
        """Row for row with `texts`: a frame with `left` and `right`, or such pairs. Uncalibrated."""
        scores = np.empty(len(texts), np.float32)
        if not len(texts):
            return scores
        encoded = self.encode(texts)
        lengths = [len(ids) for ids in encoded["input_ids"]]
        longest_first, done = np.argsort(lengths, kind="stable")[::-1].tolist(), 0
        tokens = TOKENS_PER_SCORING_BATCH[self.network.device.type]
        with torch.no_grad(), mixed_precision(self.network.device):
            while done < len(scores):
                rows = longest_first[done : done + max(tokens // lengths[longest_first[done]], 1)]
                logits = self.logits(encoded, rows)
                scores[rows] = (logits[:, 1] - logits[:, 0]).cpu().numpy()
                done += len(rows)
                progress("Reading pairs", done, len(scores))
        return scores

    def encode(self, texts: Texts) -> Encoded:
        pairs = texts.select(pl.col("left", "right").fill_null("")).rows() if isinstance(texts, pl.DataFrame) else texts
        left, right = (list(side) for side in zip(*pairs, strict=True))
        return dict(self.tokenizer(left, right, truncation=True, max_length=self.length))

    def logits(self, encoded: Encoded, rows: Batch) -> torch.Tensor:
        chosen = {name: [values[row] for row in rows] for name, values in encoded.items()}
        return self.network(**self.tokenizer.pad(chosen, return_tensors="pt").to(self.network.device)).logits


def fit_encoder(
    train: pl.DataFrame,
    valid: pl.DataFrame,
    recipe: EncoderRecipe,
    checkpoint: Path | None = None,
    progress: Progress = silent,
) -> PairClassifier:
    """Both frames have `left`, `right` and `label`. `checkpoint` is a file to save the run in, and to resume from."""
    train, valid = (pairs.select("left", "right", pl.col("label").cast(pl.Boolean)) for pairs in (train, valid))
    if train["label"].n_unique() != 2 or train["label"].has_nulls():
        raise InputError("Fine-tuning needs both matching and other pairs, each with its label.")
    pairs_seen = min(recipe.epochs * len(train), recipe.most_pairs or recipe.epochs * len(train))
    if pairs_seen < len(train):
        train = train[np.random.default_rng(recipe.seed).permutation(len(train))[:pairs_seen]]

    classifier = PairClassifier.pretrained(recipe)
    encoded = classifier.encode(train)
    labels = torch.tensor(train["label"].to_list(), dtype=torch.long, device=classifier.network.device)

    def validation_f1() -> float:
        matched, true = classifier.log_odds(valid) > 0, valid["label"].to_numpy()
        return float(2 * (matched & true).sum() / max(matched.sum() + true.sum(), 1))

    outcome = fit(
        classifier.network,
        lambda rows: torch.nn.functional.cross_entropy(classifier.logits(encoded, rows), labels[rows]),
        epochs_of([len(ids) for ids in encoded["input_ids"]], recipe.batch, pairs_seen, recipe.seed),
        recipe,
        validate=validation_f1 if recipe.keep_best and len(valid) else None,
        checkpoint=Checkpoint.of(checkpoint, recipe, train, valid) if checkpoint else None,
        progress=progress,
    )
    classifier.pairs_seen = pairs_seen
    classifier.validation_f1, classifier.training_seconds = outcome.scores, outcome.seconds
    return classifier


@torch.no_grad()
def _add_tokens(tokens: Sequence[str], tokenizer: Any, network: Any) -> None:
    """A new token starts as the mean of the pieces that spelled it, so that the tags differ from the first step."""
    known = tokenizer.get_vocab()
    pieces = {token: tokenizer.encode(token, add_special_tokens=False) for token in tokens if token not in known}
    tokenizer.add_tokens(list(pieces), special_tokens=True)
    if len(tokenizer) > network.get_input_embeddings().num_embeddings:
        network.resize_token_embeddings(len(tokenizer), mean_resizing=False)
    vectors = network.get_input_embeddings().weight
    for token, ids in pieces.items():
        vectors[tokenizer.convert_tokens_to_ids(token)] = vectors[ids].mean(0)


def _in_float32(head: Any, inputs: tuple[torch.Tensor], _: torch.Tensor) -> torch.Tensor:
    """In bfloat16 the surest pairs would all tie, and no threshold could part them."""
    with torch.autocast(inputs[0].device.type, enabled=False):
        return torch.nn.functional.linear(inputs[0].float(), head.weight, head.bias)
