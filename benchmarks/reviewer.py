"""Counts the answers with which a simulated reviewer, who knows the truth, brings a suite to a recall.

    python benchmarks/reviewer.py DATA/linking/covers [--recall 0.9] [--every 100]

The reviewer takes the page's questions in its order, in one sitting, and never searches. A card costs one answer, and
one more for each recording that is set apart from the others. Precision and recall are those of `link` with the store.
"""

import argparse
import tempfile
from collections import Counter
from pathlib import Path

import polars as pl

import musiclink
from musiclink.formats import read_links, read_table
from musiclink.review.questions import Selection
from musiclink.review.service import Choice, ReviewService, Terms
from musiclink.store.assignments import Reviewer
from musiclink.store.database import DecisionStore
from musiclink.store.decisions import ACCEPT, MISSING, REJECT

REVIEWER = Reviewer("simulation")
CELLS = ("title", "artist", "writers", "isrc")


def answer(card: dict, truth: dict[tuple, str | None]) -> tuple[list[Choice], int]:
    """The choices and their cost. Recordings that the page has set to "Later" are left so."""
    recordings = [one for one in card["recordings"] if one["is_ticked"]]
    works = {one["item"]: truth[tuple(one[name] for name in CELLS)] for one in recordings}
    shown = [one["work_id"] for one in card["candidates"]]
    if not shown or not any(works.values()):
        return [Choice(MISSING, list(works))], 1
    counts = Counter(works.values())
    chosen = max(shown, key=counts.__getitem__)
    right = [item for item, work in works.items() if work == chosen]
    wrong = [item for item, work in works.items() if work != chosen]
    return [Choice(ACCEPT, right, [chosen]), Choice(REJECT, wrong, [chosen])], 1 + min(len(right), len(wrong))


def next_card(service: ReviewService) -> dict | None:
    for selection in (Selection(view="review"), Selection(view="unmatched")):
        for question in service.lists.questions(REVIEWER.voter, selection)["question"]:
            if (card := service.open(REVIEWER, selection, question, is_ahead=True))["can_be_decided"]:
                return card
    return None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("suite", type=Path, help="a folder with catalogue.csv, dev_usage.csv and dev_truth.csv")
    parser.add_argument("--recall", type=float, default=0.9)
    parser.add_argument("--every", type=int, default=100, help="how many answers lie between two measurements")
    given = parser.parse_args()
    usage, truth = (read_table(given.suite / f"dev_{name}.csv") for name in ("usage", "truth"))
    known = usage.join(truth, on="usage_id").select(pl.col(CELLS).str.strip_chars(), "work_id")
    true_works = {tuple(cells): work_id for *cells, work_id in known.iter_rows()}

    with tempfile.TemporaryDirectory() as folder, DecisionStore(Path(folder) / "decisions.sqlite") as store:
        live = musiclink.LiveLinker(given.suite / "catalogue.csv", decisions=store.path)
        links = live.link(usage)
        service, answers, cards = ReviewService(read_links(links), live.current(), store, Terms()), 0, 0
        print("| Answers | Cards | Precision | Recall |\n|--:|--:|--:|--:|")
        while True:
            figures, before = musiclink.evaluate(links, truth), answers
            print(f"| {answers} | {cards} | {figures['precision']:.4f} | {figures['recall']:.4f} |", flush=True)
            if figures["recall"] >= given.recall:
                return
            while answers // given.every == before // given.every and (card := next_card(service)):
                choices, cost = answer(card, true_works)
                service.decide(REVIEWER, choices, "", card["seen"], in_sample=False)
                answers, cards = answers + cost, cards + 1
                while service.rescore(live.current):
                    pass
            if answers == before:
                return
            links = live.link(usage)


if __name__ == "__main__":
    main()
