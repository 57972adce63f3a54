import itertools
import runpy
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import settings

from musiclink.cli import main
from musiclink.formats import ReadOptions, read_catalogue
from musiclink.normalize import Normalizer

pytest_plugins = ["tests.fixtures.society", "tests.fixtures.servers", "tests.fixtures.browsers"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """A skipped test has checked nothing, so it fails. scripts/set_up.py installs what a test needs."""
    report = yield
    if report.skipped:
        report.outcome = "failed"
    return report


pytest_make_collect_report = pytest_runtest_makereport


@pytest.fixture
def saved(tmp_path):
    """Saves text or bytes under a name, and gives the path."""

    def save(content, name="file.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture(scope="session")
def examples():
    return Path(__file__).parents[1] / "examples"


@pytest.fixture
def musiclink():
    """Runs the command line in this process. A crash is raised, not turned into an exit status."""
    return lambda *arguments: CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture(scope="session")
def search_nodes():
    """`with search_nodes(count) as nodes` runs a real OpenSearch cluster, and installs it first if need be."""
    return runpy.run_path(str(Path(__file__).parents[1] / "scripts" / "search_server.py"))["running"]


@pytest.fixture(scope="session")
def search_server(search_nodes):
    """The URL of a node that all tests share."""
    with search_nodes(1) as (node,):
        yield node.url


@pytest.fixture(scope="session")
def on_cluster(search_server):
    """Indexes a catalogue, by default under a new name, and gives its address."""
    from musiclink.catalogue.elastic import index_catalogue

    names = (f"catalogue-{number}" for number in itertools.count())

    def index(catalogue, name=None, url=search_server):
        return index_catalogue(read_catalogue(catalogue, ReadOptions()), url, name or next(names), Normalizer())

    return index
