"""Research: the embeddings study, the comparison of matchers, baselines and their charts. Linking needs none of it."""
