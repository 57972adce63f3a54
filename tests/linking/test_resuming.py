import subprocess
import sys

import pytest

import musiclink

# Dies without warning, as under kill -9, once a step has got so far.
KILLED_RUN = """
import os, sys
import musiclink
from musiclink.linking import batches

batches.RECORDINGS_PER_BATCH = 25
log, catalogue, output, fatal_step = sys.argv[1:]
musiclink.link_to_file(log, catalogue, output, progress=lambda step, done, _: step == fatal_step and os._exit(9))
"""


class Stop(Exception):
    pass


def stopping_at(fatal_step, after=0):
    def progress(step, done, total):
        if step == fatal_step and done >= after:
            raise Stop

    return progress


def batches_left(job, output, **settings):
    """Runs to the end, and gives how many batches each step of matching began with."""
    left = {}
    musiclink.link_to_file(
        *job, output, progress=lambda step, done, total: left.setdefault(step, (total or 0) - done), **settings
    )
    return left["Comparing candidates"], left["Weighing the evidence"]


@pytest.fixture
def output(tmp_path):
    (tmp_path / "out").mkdir()
    return tmp_path / "out" / "links.csv"


@pytest.fixture
def unbroken(job, tmp_path):
    return batches_left(job, tmp_path / "unbroken.csv"), (tmp_path / "unbroken.csv").read_bytes()


def test_a_run_killed_while_writing_leaves_the_old_file_and_matches_nothing_again(job, output, unbroken):
    output.write_text("last month")
    killed = subprocess.run([sys.executable, "-c", KILLED_RUN, *job, output, "Writing the links"])
    assert (killed.returncode, output.read_text()) == (9, "last month")
    assert batches_left(job, output) == (0, 0)
    assert output.read_bytes() == unbroken[1]
    assert list(output.parent.iterdir()) == [output]


def test_only_missing_and_half_written_batches_are_done_again(job, output, unbroken):
    with pytest.raises(Stop):
        musiclink.link_to_file(*job, output, progress=stopping_at("Learning from the whole log"))
    assert not output.exists()
    cut, lost, *_ = output.parent.glob(".*/matched/*/compared-*")
    cut.write_bytes(cut.read_bytes()[:-1])
    lost.unlink()
    assert batches_left(job, output) == (2, unbroken[0][1])
    assert output.read_bytes() == unbroken[1]


@pytest.mark.parametrize("changed", ["log", "catalogue", "matcher", "aliases"])
def test_nothing_is_kept_from_a_run_on_other_input(job, output, unbroken, saved, changed):
    with pytest.raises(Stop):
        musiclink.link_to_file(*job, output, progress=stopping_at("Deciding"))
    log, catalogue = job
    log, catalogue = (
        saved(path.read_text(encoding="utf-8").replace("Farrant", "Ferrand"), path.name) if name == changed else path
        for name, path in (("log", log), ("catalogue", catalogue))
    )
    settings = {"matcher": "features", "aliases": saved("name,alias\nVolna,Trio Sol\n", "aliases.csv")}
    assert (
        batches_left((log, catalogue), output, **{name: settings[name] for name in {changed} & set(settings)})
        == (unbroken[0])
    )


def test_bad_input_leaves_nothing_behind(job, output, saved):
    with pytest.raises(musiclink.InputError):
        musiclink.link_to_file(saved("artist\nVolna\n"), job[1], output)
    assert not list(output.parent.iterdir())
