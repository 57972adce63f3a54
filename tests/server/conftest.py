"""One review server for a module's browser tests. Its links are written out, so nothing depends on the model."""

import pytest

from musiclink.store.database import DecisionStore, decisions_in
from tests.fixtures.servers import Server

HEADER = "title,artist,writers,isrc,amount,currency,source,match_status,match_work_id,match_score,match_candidates\n"


class Review(Server):
    def __init__(self, folder, links, catalogue, *options):
        (folder / "links.csv").write_text(HEADER + links, encoding="utf-8")
        (folder / "catalogue.csv").write_text(catalogue, encoding="utf-8")
        self.store = folder / "decisions.sqlite"
        super().__init__("review", "links.csv", "catalogue.csv", "--reviewer", "first", *options, folder=folder)

    def decisions(self):
        with DecisionStore(self.store, read_only=True) as store:
            return [one for one in decisions_in(store.history()) if not one.undone_at]

    def standing(self):
        return [(one.recording.artist, one.kind, *one.work_ids) for one in self.decisions()]

    def clear(self):
        with DecisionStore(self.store) as store:
            store.undo([one.number for one in self.decisions()], "the next test")
            store.execute("DELETE FROM assignments")


@pytest.fixture(scope="module")
def shared_review(request, examples, tmp_path_factory):
    """Of the module's LINKS, with its WORKS added to the examples' catalogue, and its OPTIONS."""
    module = vars(request.module)
    catalogue = (examples / "catalogue.csv").read_text(encoding="utf-8") + module.get("WORKS", "")
    with Review(tmp_path_factory.mktemp("review"), module["LINKS"], catalogue, *module.get("OPTIONS", ())) as server:
        yield server


@pytest.fixture
def review(shared_review):
    shared_review.clear()
    return shared_review
