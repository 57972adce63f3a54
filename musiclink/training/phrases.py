"""Made-up titles in many languages. The cut-down transformer learns what the whole one takes them to mean."""

import numpy as np
import polars as pl

WORDS_PER_LANGUAGE = 40_000
# Titles are most often translated from and into these, so they get more phrases than the others' one share.
SHARES = {"ja": 14, "zh": 8, "zh-Hant": 4, "ko": 9, "en": 8, "ru": 2, "ar": 2}
WITHOUT_SPACES = ("ja", "zh", "zh-Hant")
MOST_WORDS = 6
# Titles are made of rarer words than running text is.
FLATTENING = 0.6


def word_lists() -> pl.DataFrame:
    """`language`, `word` and `frequency`, from Robyn Speer's wordfreq."""
    import wordfreq
    from opencc import OpenCC

    words = pl.concat(
        pl.DataFrame(list(wordfreq.get_frequency_dict(language, "small").items()), ["word", "frequency"], orient="row")
        .head(WORDS_PER_LANGUAGE)
        .with_columns(language=pl.lit(language))
        for language in sorted(wordfreq.available_languages("small"))
    )
    chinese, traditional = words.filter(language="zh"), OpenCC("s2t")
    written = pl.Series([traditional.convert(word) for word in chinese["word"]])
    return pl.concat([words, chinese.with_columns(word=written, language=pl.lit("zh-Hant"))])


def made_up_titles(words: pl.DataFrame, count: int, seed: int) -> pl.Series:
    rng, lists = np.random.default_rng(seed), words.partition_by("language")
    shares = np.array([SHARES.get(each["language"][0], 1) for each in lists])
    titles = []
    for each, wanted in zip(lists, rng.multinomial(count, shares / shares.sum()), strict=True):
        chances = each["frequency"].to_numpy() ** FLATTENING
        lengths = np.minimum(rng.geometric(0.4, wanted), MOST_WORDS)
        drawn = each["word"].gather(rng.choice(len(each), lengths.sum(), p=chances / chances.sum()))
        gap = "" if each["language"][0] in WITHOUT_SPACES else " "
        numbered = drawn.to_frame().with_columns(title=np.repeat(np.arange(wanted), lengths))
        titles.append(numbered.group_by("title", maintain_order=True).agg(pl.col("word").str.join(gap))["word"])
    return pl.concat(titles)
