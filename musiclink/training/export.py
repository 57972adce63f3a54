"""Writes trained networks as ONNX files, which linking reads without torch."""

import logging
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from onnxruntime.quantization import QuantType, quantize_dynamic
from tokenizers import Tokenizer

from musiclink.matching.encoder import Encoder
from musiclink.training.encoders import PairClassifier

# Some encoders, such as ALBERT, do not bear int8. It is kept where it moves the probabilities by less than this.
INT8_TOLERANCE = 0.01


def export_network(network: torch.nn.Module, sample: Sequence[np.ndarray], path: Path) -> None:
    """The network reads one pair's `tokens` and `roles`, of any length."""
    with warnings.catch_warnings():
        # The tracing exporter is deprecated, but the other needs onnxscript and records the source's paths in the file.
        warnings.simplefilter("ignore")
        torch.onnx.export(
            network.cpu().eval(),
            tuple(torch.from_numpy(part[None]) for part in sample),
            path,
            input_names=["tokens", "roles"],
            dynamic_axes={"tokens": {1: "length"}, "roles": {1: "length"}},
            dynamo=False,
        )


def quantise(path: Path) -> None:
    # The library logs advice that is not for users.
    logging.disable(logging.WARNING)
    try:
        # Seven-bit weights: with eight, the sums overflow on processors without VNNI.
        quantize_dynamic(path, path, weight_type=QuantType.QInt8, per_channel=True, reduce_range=True)
    finally:
        logging.disable(logging.NOTSET)


def export_encoder(classifier: PairClassifier, trial: Sequence[tuple[str, str]], folder: Path) -> str:
    """As `Encoder` reads it. Returns the type of its weights: int8 if that scores the `trial` pairs much alike."""
    tokenizer = Tokenizer.from_str(classifier.tokenizer.backend_tokenizer.to_str())
    tokenizer.no_padding()
    tokenizer.enable_truncation(classifier.length)
    tokenizer.save(str(folder / Encoder.TOKENIZER_FILE), pretty=False)

    def chances() -> np.ndarray:
        return (1 + np.tanh(Encoder(folder).scores(trial) / 2)) / 2

    network = _LogOdds(classifier.network, "token_type_ids" in classifier.tokenizer.model_input_names)
    path, sample = folder / Encoder.NETWORK_FILE, Encoder(folder).inputs(tokenizer.encode(*trial[0]))
    export_network(network, sample, path)
    exact = chances()
    quantise(path)
    if np.abs(chances() - exact).mean() < INT8_TOLERANCE:
        return "int8"
    export_network(network, sample, path)
    return "float32"


class _LogOdds(torch.nn.Module):
    def __init__(self, classifier: Any, reads_sides: bool) -> None:
        super().__init__()
        self.classifier, self.reads_sides = classifier, reads_sides

    def forward(self, tokens: torch.Tensor, roles: torch.Tensor) -> torch.Tensor:
        logits = self.classifier(input_ids=tokens, **({"token_type_ids": roles} if self.reads_sides else {})).logits
        return logits[:, 1:] - logits[:, :1]
