// Draws a question: one recording beside a work, or a group of recordings under it.

import { perform } from "./actions.js";
import { $, button, count, dotted, figure, fill, line, listed, make, measures, own, quiet, scoreOf, stateTag, tag, titleOf } from "./dom.js";
import { ofRecording, ofWork } from "./marks.js";
import { chosenWork, isGroup, state, worksOnShow } from "./state.js";

export const METHODS = {
  identifier: "an ISRC, an ISWC or a work number",
  features: "comparing the titles and names",
  transformer: "a language model, asked where that left doubt",
  person: "a reviewer",
  payment: "the work that was paid before",
};
const STATUSES = { review: "In review", linked: "Linked", unmatched: "Unmatched" };
const TICKS = { yes: "Yes", no: "No", later: "Later" };
const FIELDS = [
  ["Title", "title", "title"],
  ["Other titles", null, "alt_titles"],
  ["Writers", "writers", "writers"],
  ["Artist", "artist", "performers"],
  ["ISRC", "isrc", "isrcs"],
  ["ISWC", "iswc", "iswc"],
];
let scrolledTo = null;

export function drawCard() {
  const { card } = state;
  $("card").hidden = !card;
  if (!card) return;
  const recording = card.recordings[state.row];
  $("comparison").hidden = isGroup();
  $("group").hidden = !isGroup();
  if (isGroup()) drawGroup(card, chosenWork());
  else drawAlone(recording, chosenWork());
  drawReason(recording);
  drawNotices(card);
  drawWorks(recording);
  drawPast(card);
  keepChoiceInSight();
}

function drawAlone(recording, work) {
  const [value, ...lesser] = measures(recording);
  fill(
    "heading",
    make("h2", {}, own(titleOf(recording)), " ", stateTag(recording.state)),
    make("strong", {}, value),
    line(recording.artist),
    quiet(dotted(...lesser, recording.sources.slice(0, 3).join(", "))),
  );
  const cell = (text) => make("td", {}, make("div", { dir: "auto" }, text));
  const row = ([label, name, workName]) =>
    (recording[name] || work?.[workName] || name === "writers" || name === "artist") &&
    make("tr", {}, make("th", {}, label), cell(ofRecording(name, recording, work)), cell(ofWork(workName, work, recording)));
  const headings = ["", "Recording, in the log", work ? `Work ${work.work_id}, in the catalogue` : "No work is chosen"];
  fill("comparison", make("tr", {}, headings.map((text) => make("th", {}, text))), FIELDS.map(row));
}

function drawGroup(card, work) {
  const listRow = state.list.rows.find((row) => row.question === card.question);
  const credit = (label, names) => names && [label, own(listed(names))];
  fill(
    "heading",
    make("h2", {}, own(work ? titleOf(work) : "No work is chosen")),
    make("strong", {}, listRow && measures(listRow)[0]),
    make("p", { className: "credits" }, work && dotted(credit("Written by ", work.writers), credit("performed by ", work.performers))),
    quiet(work && dotted(work.work_id, work.iswc)),
  );
  const ticks = (current, set) =>
    make("div", { className: "ticks" }, Object.entries(TICKS).map(([tick, label]) => button(label, () => set(tick), { className: tick, ariaPressed: tick === current })));
  const entry = (one, at) => {
    const tick = state.ticks.get(one.item);
    return make(
      "li",
      { className: tick, ariaCurrent: at === state.row, onclick: () => perform("tick", at, tick) },
      ticks(tick, (value) => perform("tick", at, value)),
      line(one.title ? ofRecording("title", one, work) : titleOf(one)),
      line(dotted(one.artist && own(one.artist), one.writers && own(ofRecording("writers", one, work)))),
      quiet(scoreOf(one)),
      make("span", { title: measures(one).join(", ") }, measures(one)[0]),
      button("Open", () => perform("alone", at), { className: "link", title: "Open this recording alone (E)" }),
    );
  };
  const later = card.left_over > 0 && ` ${figure(card.left_over)} more will follow.`;
  const scrolled = $("group").querySelector("ol")?.scrollTop;
  fill(
    "group",
    make(
      "div",
      {},
      ticks(null, (value) => perform("tickAll", value)),
      make("h3", {}, `Are these ${card.recordings.length} recordings this work?`, later),
      quiet("↑ ↓ and X set an exception"),
    ),
    make("ol", {}, card.recordings.map(entry)),
  );
  if (scrolledTo?.[0] === state.showing) $("group").querySelector("ol").scrollTop = scrolled;
}

function drawReason(recording) {
  const { match_status: status, match_method: method } = recording;
  const score = scoreOf(recording);
  const meaning = dotted(METHODS[method] && `By ${METHODS[method]}`, score && "the score is the chance that the best candidate is right");
  fill(
    "reason",
    tag(dotted(STATUSES[status], method, score && `score ${score}`), "", meaning.join("")),
    recording.is_rescored && tag("rescored", "done", "Decisions made since the run have changed this match"),
    isGroup() && [own(recording.artist || titleOf(recording)), ": "],
    recording.match_reason,
  );
}

function drawNotices(card) {
  const notice = (text, action, kind = "") => make("p", { className: `notice ${kind}` }, make("span", {}, text), action);
  const colleagues = state.list.colleagues[card.subject];
  const twins = `${card.twins.join(" and ")} look like one work, registered ${card.twins.length > 2 ? "several times" : "twice"}. A merge settles all its recordings.`;
  fill(
    "notices",
    state.news && notice(state.news, button("Next question", () => perform("next"))),
    colleagues && state.setup.votes === 1 && notice(`${colleagues.join(" and ")} also ${colleagues.length > 1 ? "have" : "has"} this open.`),
    card.notice && notice(card.notice),
    card.twins.length > 0 && notice(twins, button("Merge…", () => perform("merge")), "offer"),
  );
}

function drawWorks(recording) {
  const { found } = state;
  const works = worksOnShow();
  const entry = (work, at) =>
    make(
      "li",
      { ariaCurrent: at === state.chosen, onclick: () => perform("choose", at) },
      at < 9 ? make("kbd", {}, `${at + 1}`) : make("span", {}),
      line(dotted(make("strong", {}, ofWork("title", work, recording)), work.writers && own(ofWork("writers", work, recording)))),
      quiet(
        work.is_linked && tag("linked"),
        work.chosen_by?.length > 0 && tag(`chosen by ${work.chosen_by.join(", ")}`, "done"),
        state.marked.has(work.work_id) && tag("marked"),
        work.is_rejected && tag("rejected", "disputed"),
        work.work_id,
      ),
      line(work.evidence ? `${work.evidence[0].toUpperCase()}${work.evidence.slice(1)}.` : listed(work.performers)),
    );
  const nothing = found ? "No work has all these words." : "No candidate is left. Search the catalogue, or say that it is not there.";
  const more = found?.total > works.length && button(`Show more of the ${figure(found.total)}`, () => perform("moreWorks"), { className: "link" });
  fill("candidates", works.map(entry), (more || !works.length) && make("li", { className: "nothing" }, more || nothing));
  $("candidates-heading").textContent = !found ? "Candidates" : searchHeading(found);
}

function searchHeading({ works, total, is_similar: isSimilar }) {
  if (isSimilar && works.length) return "No work has all these words. The closest:";
  return works.length < total ? `${works.length} of ${count(total, "work")} found` : `${count(total, "work")} found`;
}

function drawPast({ spellings, spelling_count: spellingCount, history, question, recordings: [{ item }] }) {
  const spelling = (one) =>
    make(
      "p",
      {},
      dotted(...[titleOf(one), one.artist, one.writers, one.isrc, one.iswc].map((text) => text && own(text))),
      make("span", { className: "quiet" }, ` — ${count(one.lines, "line")}, ${one.match_status} ${listed(one.match_work_id)}`),
    );
  const undo = (label, numbers) => button(label, () => perform("undo", { numbers, question, item }));
  const entry = (one) =>
    make(
      "p",
      { className: one.state },
      dotted(`${one.decided_at.slice(0, 16).replace("T", " ")} UTC`, own(one.reviewer), `it ${one.words}`, one.note && ["“", own(one.note), "”"]),
      one.state !== "settled" && ` (${one.state})`,
      one.number && undo("Undo", [one.number]),
      one.saved_with.length > 1 && undo(`Undo all ${one.saved_with.length} saved with it`, one.saved_with),
    );
  fill(
    "details",
    spellingCount > 1 && [make("h3", {}, `A decision covers ${spellingCount} spellings of this recording`), spellings.map(spelling)],
    history.length > 0 && [make("h3", {}, "History"), history.map(entry)],
  );
}

// Only when the choice has moved, or a redraw would undo the reviewer's own scrolling.
function keepChoiceInSight() {
  const [showing, row, chosen] = scrolledTo ?? [];
  const moved = row !== state.row ? "group" : chosen !== state.chosen && "candidates";
  if (showing === state.showing && moved) $(moved).querySelector('[aria-current="true"]')?.scrollIntoView({ block: "nearest" });
  scrolledTo = [state.showing, state.row, state.chosen];
}
