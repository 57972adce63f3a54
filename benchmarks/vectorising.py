"""Vectorising beside sentence-transformers' default `encode`: the time, and blocking recall with the vectors.

python benchmarks/vectorising.py FOLDER... [--model S-MiniLM] [--rows 500]

Each FOLDER holds left.csv, right.csv and matches.csv. Every encoder gets the same texts and threads, and is warmed up.
The right table queries the left one. Recall is left out with --rows, which times a sample.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import polars as pl
from sentence_transformers import SentenceTransformer

from musiclink.embeddings import load_embedder, model_named, nearest
from musiclink.embeddings.devices import best_device, has_bfloat16
from musiclink.formats import read_table

KS = (1, 5, 10)


def texts_of(table: pl.DataFrame) -> list[str]:
    return table.select(pl.concat_str(table.columns[1:], separator=" ", ignore_nulls=True)).to_series().to_list()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--model", default="S-MiniLM")
    parser.add_argument("--rows", type=int, help="take only each table's first rows")
    arguments = parser.parse_args()
    encoders = {
        "sentence-transformers": SentenceTransformer(model_named(arguments.model).checkpoint),
        "default": load_embedder(arguments.model),
        f"fast ({'bfloat16' if has_bfloat16(best_device()) else 'int8'})": load_embedder(arguments.model, fast=True),
    }

    print("| Data | Encoder | Seconds | Speed | Processor seconds | Speed | Mean shift | Recall at 1 | 5 | 10 |")
    for folder in arguments.folders:
        left, right = (read_table(folder / f"{side}.csv")[: arguments.rows] for side in ("left", "right"))
        texts, matches = texts_of(left) + texts_of(right), read_table(folder / "matches.csv").rows()
        left_ids, right_ids = left.to_series().to_numpy(), right.to_series()
        baseline = None
        for name, encoder in encoders.items():
            encoder.encode(texts[:8])
            start = np.array([time.perf_counter(), time.process_time()])
            vectors = encoder.encode(texts)
            seconds = np.array([time.perf_counter(), time.process_time()]) - start
            baseline = baseline or (seconds, vectors)
            cells = [f"{own:.1f} | {theirs / own:.2f}x" for own, theirs in zip(seconds, baseline[0], strict=True)]
            cells.append(f"{np.linalg.norm(vectors - baseline[1], axis=1).mean():.1g}")
            if not arguments.rows:
                rows, _ = nearest(vectors[len(left) :], vectors[: len(left)], max(KS))
                found = dict(zip(right_ids, left_ids[rows], strict=True))
                cells += [f"{np.mean([one in found[other][:k] for one, other in matches]):.4f}" for k in KS]
            print(f"| {folder.name} | {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
