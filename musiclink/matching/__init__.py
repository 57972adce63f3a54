"""Compares recordings with their candidate works, scores the pairs, and decides."""
