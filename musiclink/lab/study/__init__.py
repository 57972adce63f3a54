"""Compares language models at blocking and matching, on any tables. docs/guides/research.md is the manual.

The experiments are those of Zeakis, Papadakis, Skoutas and Koubarakis, "Pre-trained Embeddings for Entity Resolution:
An Experimental Analysis" (VLDB 2023). `runner.run_study` is the flow.
"""
