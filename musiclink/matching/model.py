"""A model folder: word counts, two sets of trees, the transformer, and the weights that calibrate their scores."""

import shutil
from dataclasses import dataclass, replace
from pathlib import Path

from musiclink.core.folders import FolderFormat
from musiclink.core.resources import shipped
from musiclink.matching.calibration import Weights
from musiclink.matching.encoder import Encoder
from musiclink.matching.rarity import Rarity
from musiclink.matching.transformer import Transformer
from musiclink.matching.trees import Trees

MODEL = FolderFormat("model", 2)
RARITY_FILE, SCREEN_FILE, TREES_FILE = "rarity.npz", "screen.npz", "trees.npz"
MEANING_TREES_FILE = "meaning_trees.npz"
# For each way of scoring: `features`, `cascade`, `transformer`, and `encoder` if there is one. And `namesakes`, which
# a format 1 model lacks: where a run's fit of how often titles collide starts from.
Calibration = dict[str, Weights]
# Format 1 had other names for these.
RENAMED = {
    "echo_songs": "titles_sharing_writer",
    "echo_weight": "titles_sharing_writer_weight",
    "alone": "text_log_odds",
}


@dataclass(frozen=True)
class Model:
    rarity: Rarity
    screen: Trees  # reads a pair's own features
    trees: Trees  # reads those and the context's
    transformer: Transformer
    calibration: Calibration
    folder: Path  # where baselines find their own files
    encoder: Encoder | None = None  # takes the transformer's place where that decides alone
    meaning_trees: Trees | None = None  # add to the trees' score where a title may be a translation

    @property
    def is_format_1(self) -> bool:
        """Whether its trees come from the first release, even if they were refitted since."""
        return "namesakes" not in self.calibration

    @classmethod
    def load(cls, folder: str | Path | None = None) -> Model:
        """The shipped one by default."""
        folder = Path(folder) if folder else shipped("models") / "default"
        manifest = MODEL.open(folder)
        screen, trees = (_in_todays_names(Trees.load(folder / name)) for name in (SCREEN_FILE, TREES_FILE))
        calibration = {
            way: {RENAMED.get(name, name): weight for name, weight in weights.items()}
            for way, weights in manifest["calibration"].items()
        }
        encoder = Encoder(folder, manifest["encoder"]["entities"]) if manifest.get("encoder") else None
        rarity = Rarity.load(folder / RARITY_FILE)
        meaning_trees = Trees.load(folder / MEANING_TREES_FILE) if MEANING_TREES_FILE in manifest["files"] else None
        return cls(rarity, screen, trees, Transformer(folder), calibration, folder, encoder, meaning_trees)

    def save_cascade(self, draft: Path) -> None:
        """Into a draft of `MODEL.writing`, whose manifest is to hold the calibration."""
        self.rarity.save(draft / RARITY_FILE)
        self.screen.save(draft / SCREEN_FILE)
        self.trees.save(draft / TREES_FILE)
        if self.meaning_trees:
            self.meaning_trees.save(draft / MEANING_TREES_FILE)
        if self.transformer.folder != draft:
            for name in (Transformer.NETWORK_FILE, Transformer.TOKENIZER_FILE):
                shutil.copyfile(self.transformer.folder / name, draft / name)


def _in_todays_names(trees: Trees) -> Trees:
    return replace(trees, features=[RENAMED.get(name, name) for name in trees.features])
