"""A training run's state in one safetensors file, which only the same run may resume from."""

import json
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl
import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file

from musiclink.core.digests import digest_of
from musiclink.core.errors import InputError
from musiclink.core.files import check_writable, replacing

FORMAT = "musiclink checkpoint 1"
Tensors = dict[str, torch.Tensor]


@dataclass
class RunState:
    step: int = 0
    scores: list[float] = field(default_factory=list)  # on the validation pairs, after each epoch
    seconds: float = 0  # of processor time
    best: Tensors = field(default_factory=dict)  # the weights that had the highest score


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    fingerprint: str

    @classmethod
    def of(cls, path: Path, recipe: object, *tables: pl.DataFrame) -> Checkpoint:
        check_writable(path)
        return cls(path, digest_of(repr(recipe), *tables))

    def save(self, state: RunState, weights: Tensors, optimizer: torch.optim.Optimizer) -> None:
        groups = {"weights": weights, "best": state.best}
        groups |= {str(number): moments for number, moments in optimizer.state_dict()["state"].items()}
        tensors = {
            f"{group}/{name}": tensor.detach().contiguous()
            for group, members in groups.items()
            for name, tensor in members.items()
        }
        facts = json.dumps({"step": state.step, "scores": state.scores, "seconds": state.seconds})
        with replacing(self.path) as draft:
            try:
                save_file(tensors, draft, {"format": FORMAT, "fingerprint": self.fingerprint, "state": facts})
            except SafetensorError as error:
                raise InputError(f"{self.path}: cannot be written: {error}.") from error

    def resume(self, weights: Tensors, optimizer: torch.optim.Optimizer) -> RunState:
        """Puts the saved values into `weights` and `optimizer`. Without a file, the run starts afresh."""
        if not self.path.exists():
            return RunState()
        groups: dict[str, Tensors] = {}
        try:
            with safe_open(self.path, "pt") as file:
                facts = file.metadata() or {}
                if (facts.get("format"), facts.get("fingerprint")) != (FORMAT, self.fingerprint):
                    raise InputError(
                        f"{self.path}: is from a run with other pairs or another recipe. Delete it, or name another."
                    )
                for key in file.keys():  # noqa: SIM118 (the file is no dict)
                    group, _, name = key.partition("/")
                    groups.setdefault(group, {})[name] = file.get_tensor(key).clone()
        except SafetensorError as error:
            raise InputError(f"{self.path}: is not a checkpoint, or is damaged.") from error
        restore(weights, groups.pop("weights"))
        state = RunState(**json.loads(facts["state"]), best=groups.pop("best", {}))
        moments = {int(number): members for number, members in groups.items()}
        optimizer.load_state_dict(optimizer.state_dict() | {"state": moments})
        return state


@torch.no_grad()
def restore(weights: Tensors, saved: Tensors) -> None:
    for name, values in saved.items():
        weights[name].copy_(values)
