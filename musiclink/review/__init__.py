"""People's part in the flow: the decisions store, how a run obeys it, and the page on which decisions are made.

docs/review.md is the reference.
"""
