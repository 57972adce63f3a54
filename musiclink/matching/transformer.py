"""The fine-tuned DistilBERT, which reads a recording and a work side by side."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from tokenizers import Encoding, Tokenizer

from musiclink.core.compiled import in_parallel
from musiclink.core.progress import Progress, silent
from musiclink.core.schemas import LIST_SEPARATOR
from musiclink.matching.candidates import CandidatePairs
from musiclink.matching.serialisation import tagged
from musiclink.normalize.text import fold

# How many letters of each column are read.
RECORDING_TEXT = {"title": 100, "artist": 50, "writers": 70}
WORK_TEXT = {"title": 100, "writers": 70, "performers": 40}
MOST_TITLES = 5
PAIRS_PER_BATCH = 64


class Transformer:
    NETWORK_FILE, TOKENIZER_FILE = "transformer.onnx", "tokenizer.json"
    # The network's answers, both log-odds: by the texts alone, and what to add to the trees' score.
    OUTPUTS: tuple[str, ...] = ("text_log_odds", "correction")

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def read(self, pairs: pl.DataFrame, candidates: CandidatePairs, progress: Progress = silent) -> pl.DataFrame:
        """OUTPUTS, row for row with `pairs`. A work with several titles is judged by the one that fits best."""
        texts = self.texts(pairs, candidates)
        distinct = texts.select("left", "right").unique()
        scores = pl.DataFrame(self.scores(distinct.rows(), progress), schema=self.OUTPUTS, orient="row")
        scored = texts.join(distinct.hstack(scores), on=["left", "right"])
        return scored.sort("pair", *self.OUTPUTS).unique("pair", keep="last", maintain_order=True).select(self.OUTPUTS)

    def texts(self, pairs: pl.DataFrame, candidates: CandidatePairs) -> pl.DataFrame:
        return pair_texts(pairs, candidates)

    def inputs(self, encoding: Encoding) -> tuple[np.ndarray, np.ndarray]:
        return network_inputs(encoding)

    def scores(self, texts: Sequence[tuple[str, str]], progress: Progress = silent) -> np.ndarray:
        scores = np.empty((len(texts), len(self.OUTPUTS)), np.float32)
        if not texts:
            return scores
        session, tokenizer = self._loaded
        names = [each.name for each in session.get_inputs()]
        done: list[int] = []

        def fill(start: int, stop: int) -> None:
            # One pair a call: int8 scales are set per call, so in a batch a pair's score would hang on its neighbours.
            for at in range(start, stop):
                tokens, roles = self.inputs(tokenizer.encode(*texts[at]))
                given = {"tokens": tokens[None], "roles": roles[None]}
                scores[at] = session.run(None, {name: given[name] for name in names})[0][0]
            done.append(stop - start)
            progress("Reading pairs with the transformer", sum(done), len(texts))

        in_parallel(fill, len(texts), PAIRS_PER_BATCH)
        return scores

    @cached_property
    def _loaded(self) -> tuple[Any, Tokenizer]:
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        session = onnxruntime.InferenceSession(self.folder / self.NETWORK_FILE, options, ["CPUExecutionProvider"])
        return session, Tokenizer.from_file(str(self.folder / self.TOKENIZER_FILE))


def pair_texts(pairs: pl.DataFrame, candidates: CandidatePairs) -> pl.DataFrame:
    """`pair` (a row of `pairs`), `left` and `right`: a line for each of the work's titles."""
    others = pl.col("alt_titles").str.split(LIST_SEPARATOR).fill_null([])
    works = candidates.catalogue.rows(pairs["work"]).with_row_index("pair")
    works = works.with_columns(title=pl.concat_list("title", others).list.head(MOST_TITLES)).explode("title")
    recordings = candidates.recordings[pairs["recording"].gather(works["pair"])]
    return works.select("pair", left=_serialised(recordings, RECORDING_TEXT), right=_serialised(works, WORK_TEXT))


def network_inputs(encoding: Encoding) -> tuple[np.ndarray, np.ndarray]:
    """The tokens, and for each its role: which side it is on, and whether the other side has it too."""
    ids, sides = encoding.ids, encoding.type_ids
    split = sides.index(1)
    shared = set(ids[:split]) & set(ids[split:])
    return np.array(ids), np.array([2 * side + (token in shared) for token, side in zip(ids, sides, strict=True)])


def _serialised(records: pl.DataFrame, columns: dict[str, int]) -> pl.Series:
    """As in Katakis and Vikatos (2021), less the empty columns. Folded text is lower case, so it cannot forge a tag."""
    texts = pl.DataFrame(
        {name: fold(records[name].str.head(length)).str.strip_chars() for name, length in columns.items()}
    )
    return tagged(texts.select(pl.all().replace("", None)))
