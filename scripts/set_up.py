"""Installs what the tests need besides Python's packages, or stops with the command that would. `make test` runs it."""

import os
import shutil
import subprocess
import sys
from typing import NamedTuple

import search_server

from musiclink.core.errors import InputError
from musiclink.lab.baselines import magellan_process


class Program(NamedTuple):
    commands: tuple[str, ...]  # any one of them on PATH will do
    debian: str
    homebrew: str


PROGRAMS = (
    Program(("chromium", "chromium-browser", "google-chrome"), "chromium", "chromium"),  # for the pages
    Program(("firefox", "firefox-esr"), "firefox-esr", "firefox"),  # for the review page
    Program(("openrefine", "refine"), "openrefine", "openrefine"),  # as a client of `serve`
    Program(("java",), "default-jre-headless", "openjdk@17"),  # for Spark
    Program(("c++",), "g++", "gcc"),  # to build Magellan
)


def install_programs(programs: tuple[Program, ...] = PROGRAMS) -> None:
    missing = [program for program in programs if not any(map(shutil.which, program.commands))]
    if not missing:
        return
    needs = f"The tests need {', '.join(program.commands[0] for program in missing)} on PATH."
    if not shutil.which("apt-get"):
        packages = " ".join(program.homebrew for program in missing)
        sys.exit(f"{needs} Use your system's package manager, or run:\n\n    brew install {packages}")
    packages = " ".join(program.debian for program in missing)
    command = f"apt-get update -qq && apt-get install -y -qq --no-install-recommends {packages}"
    quietly = {"env": os.environ | {"DEBIAN_FRONTEND": "noninteractive"}, "stdout": subprocess.DEVNULL}
    if os.geteuid() != 0 or subprocess.run(command, shell=True, check=False, **quietly).returncode:
        sys.exit(f"{needs} Run:\n\n    sudo sh -c '{command}'")


def main() -> None:
    install_programs()
    search_server.installed()
    try:
        magellan_process.environment(lambda step, done, _total: done or print(step))
    except InputError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
