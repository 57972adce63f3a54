"""The training loop that every network here goes through."""

import os
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import torch

from musiclink.core.progress import Progress, silent
from musiclink.embeddings.devices import has_bfloat16
from musiclink.training.checkpoints import Checkpoint, RunState, restore

SECONDS_PER_CHECKPOINT = 300
# Lengths are blurred by this many tokens, so that a pair has other neighbours in each epoch.
LENGTH_BLUR = 3
# oneDNN and torch each keep code and buffers for 1,024 shapes of matrix, which ever new lengths fill with gigabytes.
SHAPE_CACHES = {"ONEDNN_PRIMITIVE_CACHE_CAPACITY": "64", "LRU_CACHE_CAPACITY": "64"}
Batch = list[int]


class Schedule(Protocol):
    @property
    def rate(self) -> float: ...
    @property
    def warm_up(self) -> float: ...
    @property
    def weight_decay(self) -> float: ...
    @property
    def seed(self) -> int: ...


@dataclass(frozen=True)
class Outcome:
    scores: list[float]  # on the validation pairs, after each epoch
    seconds: float  # of processor time in training steps, with those before a resumption


def mixed_precision(device: torch.device) -> torch.autocast:
    for name, capacity in SHAPE_CACHES.items():
        os.environ.setdefault(name, capacity)
    return torch.autocast(device.type, torch.bfloat16, enabled=has_bfloat16(device))


def epochs_of(lengths: Sequence[int], batch: int, pairs: int, seed: int) -> list[list[Batch]]:
    """Batches of rows, epoch by epoch, until `pairs` rows were seen. Like lengths go together, to spare padding."""
    rng, epochs = np.random.default_rng(seed), []
    for seen in range(0, pairs, len(lengths)):
        rows = rng.permutation(len(lengths))[: pairs - seen]
        rows = rows[np.argsort(np.asarray(lengths)[rows] + LENGTH_BLUR * rng.random(len(rows)))]
        epochs.append([rows[start : start + batch].tolist() for start in rng.permutation(range(0, len(rows), batch))])
    return epochs


def fit(
    network: torch.nn.Module,
    loss: Callable[[Batch], torch.Tensor],
    epochs: Sequence[Sequence[Batch]],
    schedule: Schedule,
    *,
    validate: Callable[[], float] | None = None,
    checkpoint: Checkpoint | None = None,
    progress: Progress = silent,
) -> Outcome:
    """AdamW with a rate that falls linearly to zero. With `validate`, the epoch that it scores highest is kept."""
    weights: dict[str, torch.Tensor] = {name: each for name, each in network.named_parameters() if each.requires_grad}
    optimizer = torch.optim.AdamW(weights.values(), schedule.rate, weight_decay=schedule.weight_decay, fused=True)
    state = checkpoint.resume(weights, optimizer) if checkpoint else RunState()
    batches = [rows for epoch in epochs for rows in epoch]
    epoch_ends = set(np.cumsum([len(epoch) for epoch in epochs]).tolist())
    device, saved_at = next(network.parameters()).device, time.monotonic()

    for rows in batches[state.step :]:
        started = time.process_time()
        # Seeded step by step, so that a resumed run drops out what an unbroken one does.
        torch.manual_seed(schedule.seed * len(batches) + state.step)
        rising = (state.step + 1) / max(schedule.warm_up * len(batches), 1)
        optimizer.param_groups[0]["lr"] = schedule.rate * min(rising, 1 - state.step / len(batches))
        network.train()
        with mixed_precision(device):
            error = loss(rows)
        error.backward()
        torch.nn.utils.clip_grad_norm_(weights.values(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
        state.step += 1
        state.seconds += time.process_time() - started

        if validate and state.step in epoch_ends:
            network.eval()
            state.scores.append(validate())
            if state.scores[-1] == max(state.scores):
                state.best = {name: each.detach().to("cpu", copy=True) for name, each in weights.items()}
        if checkpoint and (time.monotonic() - saved_at >= SECONDS_PER_CHECKPOINT or state.step == len(batches)):
            checkpoint.save(state, weights, optimizer)
            saved_at = time.monotonic()
        progress("Fine-tuning", state.step, len(batches))

    restore(weights, state.best)
    network.eval()
    return Outcome(state.scores, state.seconds)
