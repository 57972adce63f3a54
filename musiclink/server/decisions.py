"""The routes by which a program records and undoes decisions."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Path
from pydantic import BaseModel, ConfigDict, Field

from musiclink.review import wording
from musiclink.review.drafts import Draft, completed
from musiclink.review.service import undo_own
from musiclink.server.backend import Backend, Caller, Reviewing
from musiclink.store.assignments import Reviewer
from musiclink.store.consensus import keyed
from musiclink.store.database import decisions_in
from musiclink.store.decisions import KINDS, Decision, Recording
from musiclink.store.works import WorkFinder

SOURCE = "API"
MOST_DECISIONS = 1000
Text = Annotated[str, Field(max_length=10_000)]
_EXAMPLE: dict[str, Any] = {"decision": "accept", "title": "Home", "artist": "Northern Aviary", "work_ids": ["W005"]}


class NewDecision(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, json_schema_extra={"examples": [_EXAMPLE]})
    decision: Literal[KINDS]  # type: ignore[valid-type]
    title: Text | None = None
    artist: Text | None = None
    writers: Text | None = None
    isrc: Text | None = None
    iswc: Text | None = None
    work_ids: list[Text] = Field([], max_length=100, description="A medley has several. A merge keeps the first.")
    alias: Text | None = Field(None, description="For an alias: another name of the artist.")
    note: Text | None = None


class NewDecisions(BaseModel):
    model_config = ConfigDict(extra="forbid")
    decisions: list[NewDecision] = Field(min_length=1, max_length=MOST_DECISIONS)
    overrule: bool = Field(False, description="Without it, a decision that contradicts an earlier one goes to review.")


class Recorded(BaseModel):
    number: int
    state: str = Field(description="settled, or unsettled while votes are lacking or reviewers disagree.")
    words: str


class RecordedDecisions(BaseModel):
    decisions: list[Recorded]


def routes(backend: Backend) -> APIRouter:
    router = APIRouter(prefix="/v1/decisions", tags=["Decisions"])

    @router.post("", status_code=201)
    def record_decisions(asked: NewDecisions, caller: Reviewing) -> RecordedDecisions:
        """Saves all of them or none, in the name of the token's owner."""
        return RecordedDecisions.model_validate({"decisions": _record(backend, asked, caller)})

    @router.delete("/{number}", status_code=204)
    def undo_decision(number: Annotated[int, Path(ge=1, lt=2**63)], caller: Reviewing) -> None:
        """It stays in the store's history, marked as undone."""
        with backend.open_store() as store:
            undo_own(store, [number], Reviewer(caller.owner))

    return router


def _record(backend: Backend, asked: NewDecisions, caller: Caller) -> list[dict[str, Any]]:
    linker = backend.linker()
    seen = linker.decisions.history["number"].max() if linker.decisions and asked.overrule else 0

    def draft(place: int, new: NewDecision) -> Draft:
        recording = Recording(
            *((cell or "").strip() or None for cell in (new.title, new.artist, new.writers, new.isrc, new.iswc))
        )
        details: dict[str, Any] = {"alias": new.alias, "note": new.note, "votes": backend.votes, "seen": seen or 0}
        decision = Decision(new.decision, recording, caller.owner, source=SOURCE, **details)
        return Draft(decision, new.work_ids, f"Decision {place}: ")

    drafts = [draft(*each) for each in enumerate(asked.decisions, 1)]
    decisions = completed(drafts, WorkFinder(linker.catalogue, linker.normalizer))
    with backend.open_store() as store:
        saved = keyed(store.numbered(store.add(decisions)), linker.normalizer)
    stored = backend.linker().decisions
    consensuses = stored.consensus_on(saved["key"]) if stored else {}
    return [
        {"number": one.number, "state": consensuses[key].state_of(one), "words": wording.in_a_sentence([one])}
        for key, one in zip(saved["key"], decisions_in(saved), strict=True)
    ]
