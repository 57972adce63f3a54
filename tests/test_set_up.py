"""scripts/set_up.py, on a PATH that holds nothing but a stand-in for apt-get."""

import os
import runpy
from pathlib import Path

import pytest

SCRIPTS = Path(__file__).parents[1] / "scripts"


@pytest.fixture
def install(saved, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(SCRIPTS)
    script = runpy.run_path(str(SCRIPTS / "set_up.py"))
    saved(f'#!/bin/sh\necho "$@" >> {tmp_path}/calls\n', "bin/apt-get").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    programs = (script["Program"](("apt-get",), "apt", "apt"), script["Program"](("java",), "jre", "openjdk"))

    def as_user(number):
        monkeypatch.setattr(os, "geteuid", lambda: number)
        script["install_programs"](programs)

    return as_user


def test_root_gets_just_the_missing_programs(install, tmp_path):
    install(0)
    assert (tmp_path / "calls").read_text().endswith("--no-install-recommends jre\n")


def test_any_other_user_gets_the_one_command_to_run(install, tmp_path):
    with pytest.raises(SystemExit, match=r"(?s)need java .*sudo sh -c 'apt-get update .* jre'$"):
        install(1000)
    assert not (tmp_path / "calls").exists()
