"""Trains a model folder from labelled logs. It needs the `train` extra."""
