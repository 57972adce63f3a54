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


def test_a_rehearsal_saves_the_kernels_that_python_calls(saved, tmp_path):
    source = KERNELS.rpartition("print")[0] + "from musiclink.core.compiled import compile_for\n"
    subprocess.run([sys.executable, saved(source + "compile_for(lambda: filled(2))", "kernels.py")], check=True)
    assert [path.name.partition("-")[0] for path in tmp_path.glob("__pycache__/*.nbc")] == ["kernels.filled"]


def test_the_helper_of_a_first_run_can_rehearse_a_link():
    subprocess.run([sys.executable, "-m", "musiclink.cli.compiling"], check=True)
