"""A full disk, a limit on file size, a narrow code page or a kill gives one message at most, and leaves no draft."""

import os
import resource
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from musiclink.core.files import replacing

RELEASED = Path(__file__).parents[1] / "released"
PROGRAM = [sys.executable, "-c", "from musiclink.cli import main; main()"]


@pytest.fixture
def store(tmp_path):
    return shutil.copy(RELEASED / "written/decisions.sqlite", tmp_path)


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


@contextmanager
def files_of_at_most(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_a_full_standard_output_gives_one_message(store):
    for arguments in (["--help"], ["decisions", "export", store]):
        with Path("/dev/full").open("w") as full:
            done = subprocess.run([*PROGRAM, *arguments], stdout=full, stderr=subprocess.PIPE, text=True)
        assert (done.returncode, done.stderr) == (1, "Error: No space left on device.\n")


def test_a_title_outside_the_code_page_is_escaped(saved):
    catalogue = saved("work_id,title\nW1,Причал\n")
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    done = subprocess.run([*PROGRAM, "lookup", "Причал", catalogue], capture_output=True, env=environment)
    assert done.returncode == 0, done.stderr
    assert rb"\u041f\u0440" in done.stdout


@pytest.mark.parametrize("name", ["out.csv", "out.parquet", "out.xlsx"])
@pytest.mark.parametrize("size", [100, 1500])
def test_an_export_past_the_size_limit_leaves_nothing(musiclink, store, tmp_path, name, size):
    with files_of_at_most(size):
        failed = musiclink("decisions", "export", store, "-o", tmp_path / name)
    assert failed.exit_code == 1 and f"{name}: cannot be written" in failed.output
    assert names_in(tmp_path) == ["decisions.sqlite"]


def test_an_update_past_the_size_limit_leaves_the_index(musiclink, tmp_path):
    index = shutil.copytree(RELEASED / "written/index", tmp_path / "index")
    with files_of_at_most(500):
        failed = musiclink("index", RELEASED / "inputs/changes.csv", "--update", "-o", index)
    assert failed.exit_code == 1 and "index: cannot be written" in failed.output
    assert list(tmp_path.iterdir()) == [index]
    assert names_in(index) == names_in(RELEASED / "written/index")


@pytest.mark.parametrize("cell", ["[[1", "7", '["abc"]', '[["W1"]]', "[[1, 2, 3]]", "[[null, null, null]]"])
def test_a_damaged_works_cell_is_named(musiclink, store, cell):
    with closing(sqlite3.connect(store)) as database, database:
        database.execute("UPDATE decisions SET works = ? WHERE number = 2", [cell])
    failed = musiclink("decisions", "export", store)
    assert failed.exit_code == 1 and "decision 2 has unreadable works" in failed.output


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_run_s_draft_is_cleared_by_itself_or_by_the_next(tmp_path, stop):
    program = f"""
import os, time
from musiclink.cli import Commands
from musiclink.core.files import replacing

def write():
    with replacing("out.csv") as draft:
        draft.write_text("half")
        os.kill(os.getpid(), {stop})
        time.sleep(60)

Commands(callback=write, invoke_without_command=True)([])
"""
    assert subprocess.run([sys.executable, "-c", program], cwd=tmp_path).returncode in (-stop, 128 + stop)
    assert len(names_in(tmp_path)) == (stop == signal.SIGKILL)
    with replacing(tmp_path / "out.csv") as draft:
        draft.write_text("whole")
    assert names_in(tmp_path) == ["out.csv"]
