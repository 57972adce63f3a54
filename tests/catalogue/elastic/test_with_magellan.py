"""The linking paper's other design: the server blocks, and Magellan decides."""

from musiclink.formats import read_table
from musiclink.linking.evaluation import evaluate
from tests.lab.baselines.test_magellan import candidates, folder
from tests.lab.comparison.suite import suite

__all__ = ["candidates", "folder", "suite"]


def test_one_command_runs_it(musiclink, on_cluster, suite, folder, tmp_path):
    links, options = tmp_path / "links.csv", ("--model", folder, "--matcher", "magellan-forest", "--precision", 0.9)
    musiclink("link", suite / "test_usage.csv", on_cluster(suite / "catalogue.csv"), "-o", links, *options)
    assert set(read_table(links).filter(match_status="linked")["match_method"]) == {"magellan-forest"}
    figures = evaluate(links, suite / "test_truth.csv")
    assert figures["precision"] > 0.9
    assert figures["recall"] > 0.4
