import subprocess
import sys
from pathlib import Path

import pytest

from musiclink import InputError
from musiclink.core.folders import FolderFormat, locked

NOTES = FolderFormat("notes", 1)


def write(folder, text):
    with NOTES.writing(folder) as draft:
        (draft / "note").write_text(text)


def test_a_failed_second_rename_puts_the_old_folder_back(tmp_path, monkeypatch):
    write(tmp_path / "out", "old")
    rename = Path.rename

    def failing(path, target):
        if path.name == "new":
            raise OSError(28, "No space left on device")
        return rename(path, target)

    monkeypatch.setattr(Path, "rename", failing)
    with pytest.raises(InputError, match="No space left"):
        write(tmp_path / "out", "new")
    assert (tmp_path / "out/note").read_text() == "old"
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


def test_the_next_run_clears_up_after_a_killed_one(tmp_path):
    write(tmp_path / "out", "old")
    killed = "import os, pathlib; from musiclink.core.folders import locked\n" + (
        "with locked(pathlib.Path('out')) as swap: swap.start(); swap.finish(lambda: os._exit(9))"
    )
    assert subprocess.run([sys.executable, "-c", killed], cwd=tmp_path).returncode == 9
    with pytest.raises(ZeroDivisionError), NOTES.writing(tmp_path / "out"):
        raise ZeroDivisionError
    assert (tmp_path / "out/note").read_text() == "old"
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


def test_an_update_stops_while_the_index_is_being_rebuilt(tmp_path, musiclink, examples):
    index, catalogue = tmp_path / "index", examples / "catalogue.csv"
    assert musiclink("index", catalogue, "-o", index).exit_code == 0
    update = [Path(sys.executable).with_name("musiclink"), "index", catalogue, "--update", "-o", index]
    with locked(index):
        rival = subprocess.run(update, capture_output=True, text=True)
        assert musiclink("index", index, "-o", index).exit_code == 0
    assert rival.returncode == 1 and "another run is writing it" in rival.stderr
