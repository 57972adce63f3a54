"""How ordinary a title is, in the world and in the catalogue at hand. A run fits its odds of a namesake to these."""

import numpy as np
import polars as pl

from musiclink.catalogue import Catalogue
from musiclink.catalogue.blocking import TITLES
from musiclink.catalogue.blocking.bm25 import word_terms
from musiclink.catalogue.blocking.postings import spread
from musiclink.matching.feature_table import EITHER, FALLS, RISES, Features
from musiclink.matching.rarity import Rarity
from musiclink.normalize.phrases import Phrases

COMMONNESS_FEATURES: Features = {
    "works_titled": FALLS,
    "title_surprisal": RISES,
    "times_recorded": FALLS,
    "catalogue_surprisal": RISES,  # by the words of the catalogue's other titles
    "title_letters": EITHER,
}


def commonness(titles: Phrases, forms: np.ndarray, catalogue: Catalogue, rarity: Rarity) -> pl.DataFrame:
    """`title_key` and COMMONNESS_FEATURES, for these forms of works' titles."""
    distinct, places = np.unique(forms, return_inverse=True)
    keys = titles.keys[distinct]
    works_titled = catalogue.blocker.holders(TITLES, keys).astype(np.float32)
    form_of, words = spread(titles.phrase_starts[distinct], np.diff(titles.phrase_starts)[distinct])
    holders = catalogue.blocker.holders(TITLES, word_terms(titles, catalogue.normalizer.respellings)[words])
    # The title's own works are left out, or having a namesake would make its words look common.
    elsewhere = np.maximum(holders - works_titled[form_of], 0) + 0.5
    return pl.DataFrame(
        {
            "title_key": keys,
            "works_titled": works_titled,
            "title_surprisal": rarity.surprisals(titles)[distinct],
            "times_recorded": rarity.titles.count(keys),
            "catalogue_surprisal": np.bincount(form_of, np.log((len(catalogue) + 1) / elsewhere), len(keys)),
            "title_letters": np.diff(titles.word_starts[titles.phrase_starts])[distinct],
        }
    ).cast(dict.fromkeys(COMMONNESS_FEATURES, pl.Float32))[places]
