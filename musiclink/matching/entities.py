"""Wraps named entities in tokens of their type, as Katakis and Vikatos (2021) do after Ditto (Li et al., 2020)."""

import os
from pathlib import Path
from typing import Any

import polars as pl

from musiclink.core.errors import InputError
from musiclink.core.extras import needing

with needing("ner"):
    import spacy

MODEL_VARIABLE, DEFAULT_MODEL = "MUSICLINK_SPACY_MODEL", "en_core_web_sm"
ENTITY_TYPES = ("PERSON", "DATE", "WORK_OF_ART", "ORG")
ENTITY_TOKENS = tuple(f"[{slash}{kind}]" for kind in ENTITY_TYPES for slash in ("", "/"))
# Parts of spaCy's own pipelines that its entity recogniser does not read.
UNUSED = ("tagger", "parser", "senter", "attribute_ruler", "lemmatizer", "morphologizer")


class EntityTagger:
    def __init__(self, model: str | Path | None = None) -> None:
        """`model` is an installed spaCy pipeline's name, or its folder."""
        name = model or os.environ.get(MODEL_VARIABLE) or DEFAULT_MODEL
        try:
            self.pipeline = spacy.load(name, exclude=UNUSED)
        except (OSError, ValueError, AttributeError) as error:
            raise InputError(
                f"{name}: is not a spaCy pipeline that can be loaded. Install one with "
                f"`python -m spacy download {DEFAULT_MODEL}`, or give its folder in {MODEL_VARIABLE}."
            ) from error
        if "tok2vec" in self.pipeline.pipe_names and not self.pipeline.get_pipe("tok2vec").listening_components:  # type: ignore[attr-defined]
            self.pipeline.remove_pipe("tok2vec")
        self.name = "{lang}_{name}".format_map(self.pipeline.meta)
        self._tagged: dict[str, str] = {}

    def __call__(self, texts: pl.Series) -> pl.Series:
        """`by Ann Lee` becomes `by [PERSON] Ann Lee [/PERSON]`. Each distinct text is read once."""
        distinct = texts.drop_nulls().unique(maintain_order=True).to_list()
        new = [text for text in distinct if text not in self._tagged]
        self._tagged.update(zip(new, map(_wrapped, self.pipeline.pipe(new)), strict=True))
        return texts.replace(distinct, [self._tagged[text] for text in distinct]) if distinct else texts


def _wrapped(document: Any) -> str:
    text = document.text
    for entity in reversed(document.ents):
        if (kind := entity.label_) in ENTITY_TYPES:
            text = f"{text[: entity.start_char]}[{kind}] {entity.text} [/{kind}]{text[entity.end_char :]}"
    return text
