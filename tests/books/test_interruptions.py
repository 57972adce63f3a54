"""A folder and its postings appear together or not at all."""

import resource
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from musiclink import Books
from musiclink.books import postings, splits
from musiclink.review import exchange
from musiclink.store.connection import Connection
from musiclink.store.database import DecisionStore
from musiclink.store.ledger import DRAFT, distributions

LINES = "title,work,amount / Qxz,W1,100 / Kkp,?,5"
RECONCILE = "reconcile links-1.csv catalogue.csv --shares shares.csv -q -o"
MAIN = "from musiclink.cli import main; main()"
KILLED_AS_IT_APPEARS = f"""
import os, sys
sys.addaudithook(lambda step, paths: step == "os.rename" and str(paths[1]).endswith("out") and os.kill(os.getpid(), 9))
{MAIN}
"""


def recorded():
    if not Path("decisions.sqlite").exists():
        return []
    with DecisionStore("decisions.sqlite", read_only=True) as store:
        return [(one.name, one.state) for one in distributions(store) if one.state != "withdrawn"]


def states_during(action, copies):
    """Copies of the working folder around each step that changes it, as a kill at that moment would leave it."""
    here, found = Path.cwd(), []

    def watched(step):
        def call(*arguments, **options):
            try:
                found.append(shutil.copytree(here, copies / str(len(found))))
                return step(*arguments, **options)
            finally:
                found.append(shutil.copytree(here, copies / str(len(found))))

        return call

    with pytest.MonkeyPatch.context() as patch:
        for owner, name in (
            (Path, "rename"),
            (Path, "hardlink_to"),
            (Connection, "insert"),
            (postings.Postings, "sums"),
        ):
            patch.setattr(owner, name, watched(getattr(owner, name)))
        action()
    contents = {
        tuple((str(file.relative_to(copy)), file.stat().st_size) for file in sorted(copy.rglob("*"))): copy
        for copy in found
    }
    return list(contents.values())


@pytest.mark.parametrize("step", ["first draft", "second draft", "discard"])
def test_a_kill_at_any_step_loses_nothing_and_pays_nothing_twice(office, step, tmp_path_factory, monkeypatch):
    office.links(LINES)
    if step != "first draft":
        office.run(f"{RECONCILE} out")
        office.shares("W1,Ann,60 / W1,Bo,40")
    command = "discard out" if step == "discard" else f"{RECONCILE} out"
    states = states_during(lambda: office.run(command), tmp_path_factory.mktemp("killed"))
    assert len(states) >= 3
    for state in states:
        monkeypatch.chdir(state)
        assert recorded() or not Path("out").exists()
        if Path("decisions.sqlite").exists():
            verdict = Books().verify()
            assert (verdict.problems, verdict.notes) == ([], [])
        assert Path("out").exists() == bool(recorded())
        office.run(f"{RECONCILE} other", 1 if recorded() else 0)
        (folder,) = (name for name in ("out", "other") if Path(name).exists())
        assert recorded() == [(folder, DRAFT)]


def test_a_real_kill_as_the_folder_appears(office):
    office.links(LINES)
    killed = subprocess.run([sys.executable, "-c", KILLED_AS_IT_APPEARS, *f"{RECONCILE} out".split()], check=False)
    assert (killed.returncode, Path("out").exists()) == (-signal.SIGKILL, False)
    office.run("close out")
    assert "Ann,EUR,100.00" in Path("out/payable.csv").read_text()
    assert not list(Path().glob(".*"))


def test_of_two_processes_at_once_only_one_pays(office):
    office.links(LINES)
    commands = ([sys.executable, "-c", MAIN, *f"{RECONCILE} {folder}".split()] for folder in ("a", "b"))
    runs = [subprocess.Popen(command, stderr=subprocess.PIPE, text=True) for command in commands]
    said = "".join(run.communicate()[1] for run in runs)
    assert sorted(run.returncode for run in runs) == [0, 1] and "Traceback" not in said
    assert [name for name in ("a", "b") if Path(name).exists()] == [name for name, _ in recorded()] != []


def test_a_second_run_into_the_same_folder_stops(office, monkeypatch):
    links, sums, said = office.links(LINES), postings.Postings.sums, []

    def meanwhile(self):
        monkeypatch.setattr(postings.Postings, "sums", sums)
        # A thread may take its own lock again.
        with ThreadPoolExecutor(1) as rival:
            said.append(rival.submit(office.reconcile, "work,amount / W2,7", "out", "--no-decisions", 1).result())
        return sums(self)

    monkeypatch.setattr(postings.Postings, "sums", meanwhile)
    assert office.reconcile(links, "out").payable == {"Ann": 100}
    assert "another run is writing it" in said[0]


def test_two_imports_of_one_table_at_once_add_it_once(office, monkeypatch):
    office.write("answers.csv", "title,artist,work_id / Qxz,Vvk,W1")
    command, completed = "decisions import decisions.sqlite answers.csv catalogue.csv", exchange.completed

    def meanwhile(*arguments):
        monkeypatch.setattr(exchange, "completed", completed)
        assert "1 decision(s) added" in office.run(command)
        return completed(*arguments)

    monkeypatch.setattr(exchange, "completed", meanwhile)
    assert "0 decision(s) added" in office.run(command)


@pytest.mark.parametrize("room", [50, 1_000, 6_000, "for the folder only"])
def test_a_full_disk_leaves_the_last_draft_whole(office, room):
    before = office.reconcile(LINES, "out").payable
    office.shares("W1,Ann,60 / W1,Bo,40")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    try:
        size = room if isinstance(room, int) else Path("decisions.sqlite").stat().st_size // 2
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
        said = office.run(f"{RECONCILE} out", 1)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert "out: cannot be written" in said or "decisions.sqlite: cannot be" in said
    office.run("close out")
    assert before == {"Ann": 100} and "Ann,EUR,100.00" in Path("out/payable.csv").read_text()


def test_a_store_that_refuses_the_write_leaves_no_folder(office):
    with DecisionStore("decisions.sqlite") as store:
        store.execute("CREATE TRIGGER refuse BEFORE INSERT ON ledger BEGIN SELECT RAISE(ABORT, 'no room'); END")
    assert "no room" in office.reconcile(LINES, "out", status=1)
    assert (recorded(), Path("out").exists()) == ([], False)


def test_postings_are_made_in_batches_however_many_parties_a_work_has(month, monkeypatch):
    sizes, divide = [], splits.Splits.divide

    def measured(*arguments):
        sizes.append((found := divide(*arguments)).height)
        return found

    monkeypatch.setattr(splits, "POSTINGS_PER_BATCH", 5_000)
    monkeypatch.setattr(splits.Splits, "divide", measured)
    shares = [{"work_id": "W1", "party": f"Party {number}", "share": "0.19%"} for number in range(500)]
    run = month([{"work": "W1", "amount": "5"}] * 100, shares)
    assert run.buckets == {"payable": 475, "unclaimed": 25}
    assert max(sizes) < 5_600 and sum(sizes) > 50_000
