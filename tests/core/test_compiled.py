import os
import resource
import subprocess
import sys

import pytest

KERNELS = """
import gc
import numpy as np
from musiclink.core.compiled import kernel, lean_kernel

@lean_kernel
def doubled(number):
    return 2 * number

@kernel
def filled(count):
    return np.full(count, doubled(count))

print(filled(2).tolist(), doubled(5), gc.isenabled())
"""


@pytest.fixture
def run(saved):
    def without_a_home(**options):
        environment = {"PATH": os.environ["PATH"], "HOME": os.devnull, "PYTHONDONTWRITEBYTECODE": "1"}
        command = [sys.executable, saved(KERNELS, "kernels.py")]
        done = subprocess.run(command, env=environment, capture_output=True, text=True, **options)
        assert (done.stdout, done.stderr) == ("[4, 4] 10 True\n", "")

    return without_a_home


def test_kernels_are_saved_beside_their_source(run, tmp_path):
    run()
    assert len(list(tmp_path.glob("__pycache__/kernels.*.nbc"))) == 2


def test_kernels_run_where_no_folder_can_be_written(run, saved):
    # Unlike a folder's mode, a file in its place stops root too.
    saved("", "__pycache__")
    run()


def test_kernels_run_when_the_disk_is_full(run):
    run(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)))
