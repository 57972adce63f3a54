"""An encoder that `musiclink train --encoder` fine-tuned by the paper's recipe, read without torch."""

from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl
from tokenizers import Encoding

from musiclink.core.errors import InputError
from musiclink.matching.candidates import CandidatePairs
from musiclink.matching.serialisation import Tagger, paper_texts
from musiclink.matching.transformer import Transformer


class Encoder(Transformer):
    NETWORK_FILE, TOKENIZER_FILE = "encoder.onnx", "encoder-tokenizer.json"
    OUTPUTS = ("text_log_odds",)

    def __init__(self, folder: Path, entities: str | None = None, tagger: Tagger | None = None) -> None:
        """`entities` names the spaCy pipeline whose tags it learnt to read. Without a `tagger`, that is loaded."""
        super().__init__(folder)
        self.entities, self._given_tagger = entities, tagger

    def texts(self, pairs: pl.DataFrame, candidates: CandidatePairs) -> pl.DataFrame:
        return paper_texts(pairs, candidates, self._tagger).with_row_index("pair")

    def inputs(self, encoding: Encoding) -> tuple[np.ndarray, np.ndarray]:
        return np.array(encoding.ids, np.int64), np.array(encoding.type_ids, np.int64)

    @cached_property
    def _tagger(self) -> Tagger | None:
        if self.entities is None or self._given_tagger:
            return self._given_tagger
        from musiclink.matching.entities import MODEL_VARIABLE, EntityTagger

        tagger = EntityTagger()
        if tagger.name != self.entities:
            raise InputError(
                f"{self.folder}: its encoder reads the entities of spaCy's {self.entities}, but {tagger.name} was"
                f" found. Give that pipeline's name or folder in {MODEL_VARIABLE}."
            )
        return tagger
