"""Magellan needs older libraries than musiclink does, so it runs in an environment of its own, made on first use."""

import json
import os
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from musiclink.core.digests import digest_of
from musiclink.core.errors import InputError
from musiclink.core.extras import needing
from musiclink.core.progress import Progress

WORKER = Path(__file__).parent / "worker"
HOME_VARIABLE = "MUSICLINK_MAGELLAN_HOME"
# The last Python that Magellan's build tools run on. uv downloads it where it is missing.
PYTHON = "3.11"
Arrays = dict[str, np.ndarray]


def run_magellan(task: str, pairs: pl.DataFrame, types: Sequence[str], progress: Progress) -> Arrays:
    """worker/work.py says what the tasks take and give."""
    python = _python_in(environment(progress))
    with tempfile.TemporaryDirectory(prefix="musiclink-") as scratch:
        folder = Path(scratch)
        pairs.write_parquet(folder / "pairs.parquet")
        (folder / "types.json").write_text(json.dumps(list(types)), encoding="utf-8")
        _run([python, "-I", WORKER / "work.py", task, folder], "Magellan failed")
        with np.load(folder / "answer.npz", allow_pickle=False) as answer:
            return dict(answer)


def environment(progress: Progress) -> Path:
    """Named after its pins, and renamed into place once whole, so that a broken or rival build does no harm."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    home = Path(os.environ.get(HOME_VARIABLE) or cache / "musiclink").absolute()
    folder = home / f"magellan-{digest_of((WORKER / 'requirements.txt').read_bytes())[:12]}"
    if _python_in(folder).exists():
        return folder
    if folder.exists():
        raise InputError(f"{folder}: Magellan's environment has lost its Python. Delete it, and it is made again.")
    with needing("magellan"):
        from uv import find_uv_bin

    step = "Building Magellan's environment (once)"
    failure = "Magellan's environment could not be built. That needs PyPI and a C++ compiler"
    progress(step, 0, None)
    try:
        home.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".magellan-", dir=home) as scratch:
            uv, draft = find_uv_bin(), Path(scratch) / "new"
            _run([uv, "venv", "--quiet", "--no-project", "--relocatable", "--python", PYTHON, draft], failure)
            pins = ("requirements.txt", "--build-constraints", "building.txt")
            _run([uv, "pip", "sync", "--quiet", "--python", _python_in(draft), *pins], failure)
            draft.rename(folder)
    except OSError as error:
        if not _python_in(folder).exists():
            raise InputError(
                f"{home}: cannot be written: {error.strerror}. Name another in {HOME_VARIABLE}."
            ) from error
    progress(step, 1, 1)
    return folder


def _python_in(folder: Path) -> Path:
    return folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def _run(command: Sequence[str | Path], failure: str) -> None:
    # In the worker's folder uv finds the build settings, and still reads the user's own settings, such as a mirror.
    done = subprocess.run(command, cwd=WORKER, capture_output=True, text=True, errors="replace", check=False)
    if done.returncode:
        last_words = "\n".join(done.stderr.strip().splitlines()[-12:])
        raise InputError(f"{failure}:\n{last_words or f'exit status {done.returncode}'}")
