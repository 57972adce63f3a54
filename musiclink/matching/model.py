"""A model folder: word counts, two sets of trees, the transformer, and the weights that calibrate their scores."""

from dataclasses import dataclass
from pathlib import Path

from musiclink.folders import FolderFormat
from musiclink.matching.rarity import Rarity
from musiclink.matching.transformer import Transformer
from musiclink.matching.trees import Trees
from musiclink.resources import shipped

MODEL = FolderFormat("model", 1)
RARITY_FILE, SCREEN_FILE, TREES_FILE = "rarity.npz", "screen.npz", "trees.npz"
# For each way of scoring: a weight for each score that it reads, and a `bias`.
Calibration = dict[str, dict[str, float]]


@dataclass(frozen=True)
class Model:
    rarity: Rarity
    screen: Trees  # reads a pair's own features
    trees: Trees  # reads those and the context's
    transformer: Transformer
    calibration: Calibration

    @classmethod
    def load(cls, folder: str | Path | None = None) -> "Model":
        """The shipped one by default."""
        folder = Path(folder) if folder else shipped("models") / "default"
        calibration = MODEL.open(folder)["calibration"]
        screen, trees = Trees.load(folder / SCREEN_FILE), Trees.load(folder / TREES_FILE)
        return cls(Rarity.load(folder / RARITY_FILE), screen, trees, Transformer(folder), calibration)
