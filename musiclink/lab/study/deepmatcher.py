"""A network that matches records by their words' static vectors.

It follows the hybrid model of Mudgal et al., "Deep Learning for Entity Matching: A Design Space Exploration" (2018).
"""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
import torch
from torch import nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence, pad_sequence

from musiclink.core.progress import Progress
from musiclink.embeddings import WordEmbedder
from musiclink.embeddings.devices import best_device
from musiclink.lab.study.datasets import Dataset
from musiclink.lab.study.plan import Plan
from musiclink.lab.study.supervised import Classifier, classifier_quality
from musiclink.training.checkpoints import Checkpoint
from musiclink.training.loop import epochs_of, fit

BATCH = 32
# Word 0 pads. Word 1 opens every value, so that an empty one has something to attend to.
PADDING, OPENING = 0, 1


@dataclass(frozen=True)
class Schedule:
    seed: int
    rate: float = 1e-3
    warm_up: float = 0
    weight_decay: float = 0


class Highway(nn.Module):
    """Two layers, each of which may pass its input through unchanged."""

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.entry = nn.Linear(inputs, width)
        self.layers = nn.ModuleList(nn.Linear(width, 2 * width) for _ in range(2))

    def forward(self, states: torch.Tensor) -> torch.Tensor:
        states = self.entry(states)
        for layer in self.layers:
            changed, gate = layer(states).chunk(2, dim=-1)
            states = torch.lerp(states, changed.relu(), (gate - 2).sigmoid())
        return states


class AttributeSimilarity(nn.Module):
    """Aligns each word of one value with the other value's words, compares them, and weighs the comparisons."""

    def __init__(self, dimensions: int, width: int) -> None:
        super().__init__()
        self.context = nn.GRU(dimensions, width // 2, batch_first=True, bidirectional=True)
        self.alignment = Highway(dimensions, width)
        self.comparison = Highway(3 * width, width)
        self.weight = nn.Sequential(Highway(2 * width, width), nn.Linear(width, 1))
        self.condenser = Highway(2 * width, width)

    def forward(self, words: list[torch.Tensor], masks: list[torch.Tensor]) -> torch.Tensor:
        """Each list holds the left values, then the right."""
        states, gists = zip(*map(self._read, words, masks, strict=False), strict=True)
        keys = [self.alignment(side) for side in words]
        summaries = []
        for own, other in ((0, 1), (1, 0)):
            aligned = _attention(keys[own] @ keys[other].mT, masks[other]) @ states[other]
            compared = self.comparison(torch.cat([states[own], aligned, (states[own] - aligned).abs()], dim=-1))
            weights = self.weight(torch.cat([compared, gists[other].expand_as(compared)], dim=-1))
            summaries.append((_attention(weights.mT, masks[own]) @ compared)[:, 0])
        left, right = summaries
        return self.condenser(torch.cat([(left - right).abs(), left + right], dim=-1))

    def _read(self, words: torch.Tensor, mask: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        states, last = self.context(pack_padded_sequence(words, mask.sum(1).cpu(), True, enforce_sorted=False))
        return pad_packed_sequence(states, batch_first=True)[0], torch.cat(list(last), dim=-1)[:, None]


class DeepMatcher(nn.Module):
    def __init__(self, word_vectors: np.ndarray, attributes: int) -> None:
        super().__init__()
        dimensions = word_vectors.shape[1]
        width = dimensions + dimensions % 2
        self.words = nn.Embedding.from_pretrained(torch.tensor(word_vectors))
        self.attributes = nn.ModuleList(AttributeSimilarity(dimensions, width) for _ in range(attributes))
        self.classifier = nn.Sequential(Highway(attributes * width, width), nn.Linear(width, 1))

    def forward(self, values: list[list[torch.Tensor]]) -> torch.Tensor:
        """For each attribute, the left and the right word numbers. Returns the log-odds."""
        # A recurrent layer gains nothing from fewer bits.
        with torch.autocast(values[0][0].device.type, enabled=False):
            similarities = [
                compare([self.words(side) for side in sides], [side != PADDING for side in sides])
                for compare, sides in zip(self.attributes, values, strict=True)
            ]
            return self.classifier(torch.cat(similarities, dim=-1))[:, 0]


def trained_on_words(
    dataset: Dataset, embedder: WordEmbedder, plan: Plan, seed: int, checkpoint: Path, progress: Progress
) -> Classifier:
    numbers: dict[str, int] = {}
    attributes = [[_numbered(side, numbers, plan.length) for side in sides] for sides in _attributes(dataset)]
    word_vectors = _word_vectors(embedder, list(numbers))
    torch.manual_seed(seed)
    device, train = best_device(), dataset.splits["train"]
    network = DeepMatcher(word_vectors, len(attributes)).to(device)
    # Matches are few, so each counts as much as the other pairs outnumber them.
    error = nn.BCEWithLogitsLoss(pos_weight=torch.tensor(1 / train[:, 2].mean() - 1, dtype=torch.float32)).to(device)

    def log_odds(pairs: np.ndarray) -> torch.Tensor:
        def padded(values: list[list[int]], rows: np.ndarray) -> torch.Tensor:
            return pad_sequence([torch.tensor(values[row]) for row in rows], True, PADDING).to(device)

        return network([[padded(left, pairs[:, 0]), padded(right, pairs[:, 1])] for left, right in attributes])

    @torch.no_grad()
    def classifier(pairs: np.ndarray) -> np.ndarray:
        return (
            torch.cat([log_odds(pairs[start : start + BATCH]) for start in range(0, len(pairs), BATCH)]).cpu().numpy()
        )

    lengths = [sum(len(left[a]) + len(right[b]) for left, right in attributes) for a, b, _ in train]
    fit(
        network,
        lambda rows: error(log_odds(train[rows]), torch.tensor(train[rows, 2], dtype=torch.float32, device=device)),
        epochs_of(lengths, BATCH, plan.epochs * len(train), seed),
        Schedule(seed),
        validate=lambda: classifier_quality(classifier, dataset.splits["valid"])["f1"],
        checkpoint=Checkpoint.of(checkpoint, Schedule(seed)),
        progress=progress,
    )
    return classifier


def _attention(scores: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
    return scores.masked_fill(~mask[:, None], -torch.inf).softmax(dim=-1)


def _attributes(dataset: Dataset) -> list[tuple[pl.Series, pl.Series]]:
    """Column by column where the two tables have the same columns, and else each record as one value."""
    left, right = dataset.left.values, dataset.right.values
    if set(left.columns) == set(right.columns):
        return [(left[column], right[column]) for column in left.columns]
    return [(dataset.left.texts, dataset.right.texts)]


def _numbered(values: pl.Series, numbers: dict[str, int], length: int) -> list[list[int]]:
    words = (re.findall(r"\w+", value.lower())[:length] for value in values.fill_null(""))
    return [[OPENING, *(numbers.setdefault(word, OPENING + 1 + len(numbers)) for word in each)] for each in words]


def _word_vectors(embedder: WordEmbedder, words: list[str]) -> np.ndarray:
    return np.vstack([np.zeros((OPENING + 1, embedder.dimensions), np.float32), embedder.word_vectors(words)])
