from contextlib import ExitStack

import pytest

from musiclink.formats import read_links
from musiclink.live import LiveLinker
from musiclink.review.questions import Selection
from musiclink.review.service import Choice, ReviewService, Terms
from musiclink.store.assignments import Reviewer
from musiclink.store.database import DecisionStore


class Sitting:
    """A review service, used as its page uses it."""

    def __init__(self, service, live):
        self.service, self.live = service, live

    def page(self, reviewer="first", **selection):
        return self.service.page(Reviewer(reviewer, reviewer), Selection(**selection), 50)

    def listed(self, field="title", **selection):
        return [row[field] for row in self.page(**selection)["rows"]]

    def next_card(self, reviewer="first", **selection):
        questions = self.listed("question", reviewer=reviewer, **selection)
        return self.service.open_first(Reviewer(reviewer, reviewer), Selection(**selection), questions)

    def card(self, text, reviewer="first", view="review"):
        question = self.listed("question", text=text, reviewer=reviewer, view=view)[0]
        return self.service.open(Reviewer(reviewer, reviewer), Selection(view=view, text=text), question)

    def decide(self, card, kind, *work_ids, reviewer="first", in_sample=False):
        choice = Choice(kind, [one["item"] for one in card["recordings"]], work_ids)
        saved = self.service.decide(Reviewer(reviewer, reviewer), [choice], "", card["seen"], in_sample)
        return saved | {"message": saved["message"].replace("\u2068", "").replace("\u2069", "")}

    def rescore(self):
        while self.service.rescore(self.live.current):
            pass


@pytest.fixture
def sitting(society, saved):
    """Starts a review of a links file, or of its text. Written out, its scores do not depend on the model."""
    with ExitStack() as stack:

        def start(links, catalogue=None, **terms):
            log = read_links(saved(links, "written.csv") if isinstance(links, str) else links)
            store = stack.enter_context(DecisionStore(society.store))
            live = LiveLinker(catalogue or society.catalogue, decisions=society.store)
            return Sitting(ReviewService(log, live.current(), store, Terms(**terms)), live)

        yield start
