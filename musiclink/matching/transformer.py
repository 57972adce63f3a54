"""The fine-tuned multilingual DistilBERT. It reads a recording and a work side by side, or says what a title means."""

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
from musiclink.normalize.text import fold, repaired

# How many letters of each column are read.
RECORDING_TEXT = {"title": 100, "artist": 50, "writers": 70}
WORK_TEXT = {"title": 100, "writers": 70, "performers": 40}
MOST_TITLES = 5
LIKE_NAMES = 0.6
TEXTS_PER_BATCH = 64
# Opens a title whose meaning is asked for. A format 1 transformer lacks it, and reads only Latin letters.
TITLE_TAG = "[TITLE]"


class Transformer:
    NETWORK_FILE, TOKENIZER_FILE = "transformer.onnx", "tokenizer.json"
    # The network's first answers, both log-odds: by the texts alone, and what to add to the trees' score.
    # The rest are a title's meaning.
    OUTPUTS: tuple[str, ...] = ("text_log_odds", "correction")

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    @property
    def is_multilingual(self) -> bool:
        return self._tokenizer.token_to_id(TITLE_TAG) is not None

    def read(self, pairs: pl.DataFrame, candidates: CandidatePairs, progress: Progress = silent) -> pl.DataFrame:
        """OUTPUTS, row for row with `pairs`."""
        return self._best(self.texts(pairs, candidates), progress)

    def read_records(self, records: pl.DataFrame, progress: Progress = silent) -> pl.DataFrame:
        return self._best(pair_texts(records, not self.is_multilingual), progress)

    def second_opinion(self, records: pl.DataFrame, progress: Progress = silent) -> pl.DataFrame:
        """As `read_records`, for pairs that also have their features. A format 1 transformer needs every name."""
        return self.read_records(without_strangers(records) if self.is_multilingual else records, progress)

    def texts(self, pairs: pl.DataFrame, candidates: CandidatePairs) -> pl.DataFrame:
        return pair_texts(pair_records(pairs, candidates), len(pairs) > 0 and not self.is_multilingual)

    def inputs(self, encoding: Encoding) -> tuple[np.ndarray, np.ndarray]:
        return network_inputs(encoding)

    def scores(self, texts: Sequence[tuple[str, str]], progress: Progress = silent) -> np.ndarray:
        answers = [each[: len(self.OUTPUTS)] for each in self._answers(texts, progress)]
        return np.array(answers, np.float32).reshape(len(texts), len(self.OUTPUTS))

    def meanings(self, titles: pl.Series, progress: Progress = silent) -> np.ndarray:
        """A unit vector for each of some `readable` titles."""
        vectors = np.stack(self._answers([(f"{TITLE_TAG} {title}", None) for title in titles], progress))
        vectors = vectors[:, len(self.OUTPUTS) :]
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    def _best(self, texts: pl.DataFrame, progress: Progress) -> pl.DataFrame:
        """A work with several titles is judged by the one that fits best."""
        distinct = texts.select("left", "right").unique()
        scores = pl.DataFrame(self.scores(distinct.rows(), progress), schema=self.OUTPUTS, orient="row")
        scored = texts.join(distinct.hstack(scores), on=["left", "right"])
        return scored.sort("pair", *self.OUTPUTS).unique("pair", keep="last", maintain_order=True).select(self.OUTPUTS)

    def _answers(self, texts: Sequence[tuple[str, str | None]], progress: Progress) -> list[np.ndarray]:
        if not texts:
            return []
        session, tokenizer = self._session, self._tokenizer
        names = [each.name for each in session.get_inputs()]
        done: list[int] = []

        def answers(start: int, stop: int) -> list[np.ndarray]:
            found = []
            # One text a call: int8 scales are set per call, so in a batch an answer would hang on its neighbours.
            for text, other in texts[start:stop]:
                tokens, roles = self.inputs(tokenizer.encode(text, other))
                given = {"tokens": tokens[None], "roles": roles[None]}
                found.append(session.run(None, {name: given[name] for name in names})[0][0])
            done.append(stop - start)
            progress("Reading with the transformer", sum(done), len(texts))
            return found

        return [each for batch in in_parallel(answers, len(texts), TEXTS_PER_BATCH) for each in batch]

    @cached_property
    def _tokenizer(self) -> Tokenizer:
        return Tokenizer.from_file(str(self.folder / self.TOKENIZER_FILE))

    @cached_property
    def _session(self) -> Any:
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        return onnxruntime.InferenceSession(self.folder / self.NETWORK_FILE, options, ["CPUExecutionProvider"])


def pair_records(pairs: pl.DataFrame, candidates: CandidatePairs) -> pl.DataFrame:
    """Row for row with `pairs`: the recording's texts as `text_...`, and the work's as `work_text_...`."""
    works = candidates.catalogue.rows(pairs["work"]).select(pl.col(*WORK_TEXT, "alt_titles").name.prefix("work_text_"))
    return candidates.recordings[pairs["recording"]].select(pl.col(*RECORDING_TEXT).name.prefix("text_")).hstack(works)


def without_strangers(records: pl.DataFrame) -> pl.DataFrame:
    """Less the line's names where none is like the work's. So a song that a thousand acts cover is read once."""
    is_alike = (pl.col("name_evidence") > 0) | (pl.col("name_sound_ratio") > LIKE_NAMES)
    return records.with_columns(pl.when(is_alike).then(name) for name in ("text_artist", "text_writers"))


def by_work_title(records: pl.DataFrame) -> pl.DataFrame:
    """Each of the records, with its row as `pair`, once for each of the work's titles."""
    others = pl.col("work_text_alt_titles").str.split(LIST_SEPARATOR).fill_null([])
    titles = pl.concat_list("work_text_title", others).list.head(MOST_TITLES)
    texts = records.select(pl.col("^(work_)?text_(title|alt_titles|artist|writers|performers)$"))
    return texts.with_row_index("pair").with_columns(work_text_title=titles).explode("work_text_title")


def pair_texts(records: pl.DataFrame, in_latin_letters: bool = False) -> pl.DataFrame:
    """`pair`, `left` and `right`. As in Katakis and Vikatos (2021), less the empty columns."""
    records, spelled = by_work_title(records), fold if in_latin_letters else readable

    def serialised(prefix: str, columns: dict[str, int]) -> pl.Series:
        texts = {
            name: spelled(records[prefix + name].str.head(most)).str.strip_chars() for name, most in columns.items()
        }
        return tagged(pl.DataFrame(texts).select(pl.all().replace("", None)))

    return records.select("pair", left=serialised("text_", RECORDING_TEXT), right=serialised("work_text_", WORK_TEXT))


def readable(texts: pl.Series) -> pl.Series:
    """In their own script. Lower case cannot forge a tag."""
    return repaired(texts.fill_null("")).str.normalize("NFKC").str.to_lowercase()


def network_inputs(encoding: Encoding) -> tuple[np.ndarray, np.ndarray]:
    """The tokens, and for each its role: which side it is on, and whether the other side has it too."""
    ids, sides = encoding.ids, encoding.type_ids
    split = sides.count(0)
    shared = set(ids[:split]) & set(ids[split:])
    return np.array(ids), np.array([2 * side + (token in shared) for token, side in zip(ids, sides, strict=True)])
