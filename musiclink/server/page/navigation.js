// Going through the lists and their cards. The state changes only once musiclink has answered.

import { $, say } from "./dom.js";
import { ask, askImpatiently } from "./server.js";
import { ROWS_AT_A_TIME, selection, state } from "./state.js";
import { drawNow, inTurn } from "./turns.js";

export const FILTERS = ["text", "order", "floor", "highest_score", "source", "currency"];
const MOST_ROWS = 5000;
const CHECK_IN_MS = 1500;

const questions = () => state.list.rows.map((row) => row.question);
const hasMoreRows = () => state.list.rows.length < Math.min(state.list.questions, MOST_ROWS);

export async function loadList(count = state.rowCount) {
  const rowCount = Math.min(count, MOST_ROWS);
  Object.assign(state, { list: await ask("list", { ...selection(), count: rowCount }), rowCount });
  const place = questions().indexOf(state.card?.question);
  if (place >= 0) state.place = place;
}

export async function openView(view = state.view) {
  const given = FILTERS.map($).filter((box) => box.value && box.validity.valid);
  const filters = Object.fromEntries(given.map((box) => [box.id, box.value]));
  const list = await ask("list", { ...selection(view, filters), count: ROWS_AT_A_TIME });
  Object.assign(state, { view, filters, list, rowCount: ROWS_AT_A_TIME, place: 0, picked: new Map() });
  show(null);
  await openFirst(view === "general" ? [] : questions());
}

// Passes over what has been decided meanwhile, and what a colleague has open.
async function openFirst(wanted) {
  show(await ask("first", { ...selection(), questions: wanted }));
}

export async function openQuestion(question) {
  const card = await ask("open", { ...selection(), question });
  if (!card) say("That question has been settled meanwhile.", true);
  await (card ? show(card) : loadList());
}

// The rows after the card's own, which may have left the list.
async function following() {
  if (state.place + 5 >= state.list.rows.length && hasMoreRows()) await loadList(state.rowCount + ROWS_AT_A_TIME);
  const isListed = questions()[state.place] === state.card?.question;
  return questions().slice(state.place + (isListed ? 1 : 0));
}

export async function openNext() {
  if (state.view === "general") return;
  await openFirst(await following());
  if (!state.card) state.place = state.list.rows.length;
}

export async function openPrevious() {
  if (state.view !== "general" && state.place > 0) await openQuestion(questions()[Math.min(state.place, questions().length) - 1]);
}

// After a decision: on down the list, and from its end to whatever is left.
export async function advance() {
  const left = state.card?.question;
  const card = await ask("first", { ...selection(), questions: await following() });
  if (card) show(card);
  await loadList();
  if (!card) await openFirst([...questions().filter((question) => question !== left), left].filter(Boolean));
}

// The same recording again, with the marks that were made on it.
export async function reopen(rejectedId) {
  const { marked, showing } = state;
  marked.delete(rejectedId);
  await openQuestion(`item:${state.card.recordings[0].item}`);
  const place = state.card.candidates.findIndex((work) => marked.has(work.work_id));
  Object.assign(state, { marked, showing, chosen: place >= 0 ? place : state.chosen });
  await loadList();
}

function show(card) {
  const chosen = card?.candidates.filter((work) => card.chosen.includes(work.work_id)) ?? [];
  const isAlone = card?.recordings.length === 1;
  Object.assign(state, {
    card,
    showing: state.showing + 1,
    news: null,
    found: null,
    chosen: card?.candidates.indexOf(chosen[0]) ?? -1,
    marked: new Map(chosen.length > 1 ? chosen.map((work) => [work.work_id, work]) : []),
    ticks: new Map(card?.recordings.map((one) => [one.item, isAlone || one.is_ticked ? "yes" : "later"])),
    row: 0,
  });
  const place = questions().indexOf(card?.question);
  if (place >= 0) state.place = place;
  // What is being typed ahead is meant for this card.
  if (document.activeElement !== $("search")) $("search").value = "";
  if (document.activeElement !== $("note")) $("note").value = state.notes.get(noteKey()) ?? "";
  document.querySelector("main").scrollTop = 0;
  drawNow();
  // Asked now and thrown away, so that the server has done its comparing by the time this one is decided.
  const next = card && questions()[state.place + 1];
  if (next) setTimeout(() => ask("open", { ...selection(), question: next, is_ahead: true }).catch(() => {}), 50);
}

// By recording, since a group's first is also shown alone.
export const noteKey = () => state.card?.recordings[0].item;

export async function keepInTouch() {
  const { card, showing } = state;
  const open = card && { subject: card.subject, items: card.recordings.map((one) => one.item), seen: card.seen };
  const answer = await askImpatiently("check-in", open ?? {}).catch(() => null);
  setTimeout(keepInTouch, CHECK_IN_MS);
  if (!answer || !state.list) return;
  const news = showing === state.showing ? answer.notice : state.news;
  const hasTeamMoved = JSON.stringify(answer.colleagues) !== JSON.stringify(state.list.colleagues);
  if (answer.version === state.list.version && news === state.news && !hasTeamMoved) return;
  state.news = news;
  inTurn(() => loadList().catch(() => {}));
}
