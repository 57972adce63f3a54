// The page's state, and what each action does to it.

import { $, drawCandidates, drawCard, drawItems, drawProgress, make, say, shownViews, titleOf } from "./draw.js";
import { bindKeys } from "./keys.js";

const TYPING_PAUSE_MS = 150;
const DECIDING = ["accept", "reject", "missing", "notOurs"];

const state = {
  view: "review",
  items: [], // as far as they are loaded; a decided one stays until the list is loaded again
  next: null,
  at: 0,
  progress: null,
  card: null,
  candidates: [],
  isSearch: false,
  chosen: 0,
  medley: new Set(),
  undoable: [],
};

async function ask(request, values = {}) {
  const body = JSON.stringify({ reviewer: $("reviewer").value, ...values });
  const response = await fetch(request, { method: "POST", body }).catch(() => {
    throw new Error("musiclink does not answer, so this may not have been saved. Start it again and open its new address.");
  });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

// Steps run one after another, so that an answer never arrives for a card that has been left.
let steps = Promise.resolve();
let waiting = 0;
function inTurn(step) {
  document.body.ariaBusy = ++waiting > 0;
  steps = steps
    .then(step)
    .catch((error) => say(error.message, true))
    .finally(() => {
      document.body.ariaBusy = --waiting > 0;
      draw();
    });
}

function draw() {
  if (!state.progress) return;
  drawProgress(state, (view) => inTurn(() => openView(view)));
  drawItems(state, (at) => inTurn(() => openAt(at)));
  drawCard(state, (number) => inTurn(() => undo({ item: state.card.item, numbers: [number] })));
  drawCandidates(state, (at) => perform("choose", at));
}

async function loadItems(start) {
  const filters = Object.fromEntries(["text", "source", "currency"].map((id) => [id, $(id).value]));
  const { items, next, progress } = await ask("items", { view: state.view, start, ...filters });
  Object.assign(state, { items: start ? [...state.items, ...items] : items, next, progress });
}

async function openView(view) {
  state.view = view;
  await loadItems(0);
  await openAt(0);
}

async function openAt(at) {
  if (at >= state.items.length && state.next !== null) await loadItems(state.next);
  const place = Math.max(0, Math.min(at, state.items.length));
  await openCard(state.items[place]?.item);
  state.at = place;
  // Asked now and thrown away, so that the server has done its comparing by the time this one is decided.
  if (state.items[place + 1]) ask("card", { item: state.items[place + 1].item }).catch(() => {});
}

async function openCard(item) {
  const card = item === undefined ? null : await ask("card", { item });
  const works = card?.accepted.length ? card.accepted : (card?.works ?? []);
  const shown = works.filter((id) => card.candidates.some(({ work }) => work.work_id === id));
  Object.assign(state, { card, medley: new Set(works.length > 1 ? shown : []) });
  if (card) markState(item, card.state);
  $("note").value = "";
  showCandidates();
  document.querySelector("main").scrollTop = 0;
}

function showCandidates() {
  $("search-title").value = $("search-name").value = "";
  Object.assign(state, { candidates: state.card?.candidates ?? [], isSearch: false, chosen: 0 });
}

function markState(item, itemState) {
  const listed = state.items.find((one) => one.item === item);
  if (listed) listed.state = itemState;
}

async function advance() {
  // Passes over what a colleague has decided since the list was loaded.
  do await openAt(state.at + 1);
  while (state.card?.state === "done" && state.view !== "done");
}

async function decide(kind, work_ids, words) {
  const { card } = state;
  const values = { item: card.item, kind, work_ids, note: $("note").value, seen: card.seen };
  const outcome = await ask("decide", values);
  state.undoable.push({ item: card.item, numbers: outcome.numbers });
  state.progress = outcome.progress;
  markState(card.item, outcome.state);
  const isDisputed = outcome.state === "disputed";
  const sequel = { disputed: " Another reviewer disagrees.", waiting: " It waits for more votes." }[outcome.state];
  say(`Saved: “${titleOf(card)}” ${words}.${sequel ?? ""}`, isDisputed);
  await (isDisputed || (kind === "reject" && state.view !== "sample") ? openCard(card.item) : advance());
}

async function undo({ item, numbers }) {
  const outcome = await ask("undo", { item, numbers });
  state.undoable = state.undoable.filter((step) => !numbers.includes(step.numbers[0]));
  state.progress = outcome.progress;
  say("Undone.");
  const at = state.items.findIndex((one) => one.item === item);
  if (at >= 0) return openAt(at);
  await openCard(item);
  state.items.splice(state.at, 0, state.card);
}

async function search() {
  const [title, name] = [$("search-title").value, $("search-name").value];
  if (!state.card) return;
  if (!title && !name) return showCandidates();
  const { candidates } = await ask("search", { item: state.card.item, title, name });
  Object.assign(state, { candidates, isSearch: true, chosen: 0 });
}

async function saveAlias() {
  const [name, alias] = [$("alias-name").value, $("alias-other").value];
  const { numbers } = await ask("alias", { name, alias });
  state.undoable.push({ item: state.card.item, numbers });
  say(`Saved: “${name}” is also “${alias}”.`);
}

const chosenWork = () => state.candidates[state.chosen]?.work;
const choose = (at) => state.candidates[at] && (state.chosen = at);

const ACTIONS = {
  accept() {
    const ids = state.medley.size ? [...state.medley] : [chosenWork().work_id];
    return decide("accept", ids, `is ${ids.join(" + ")}`);
  },
  reject: () => decide("reject", [chosenWork().work_id], `is not ${chosenWork().work_id}`),
  missing: () => decide("not in catalogue", [], "is not in the catalogue"),
  notOurs: () => decide("not ours", [], "is not ours"),
  medley: () => state.medley.delete(chosenWork().work_id) || state.medley.add(chosenWork().work_id),
  choose,
  down: () => choose(state.chosen + 1),
  up: () => choose(state.chosen - 1),
  next: () => openAt(state.at + 1),
  previous: () => openAt(state.at - 1),
  clear: showCandidates,
  undo: () => (state.undoable.length ? undo(state.undoable.at(-1)) : say("There is nothing to undo.", true)),
  view() {
    const views = shownViews(state);
    return openView(views[(views.indexOf(state.view) + 1) % views.length]);
  },
};

// These move the focus, and must do so before the next letter is typed.
const AT_ONCE = {
  search: () => $("search-title").select(),
  filter: () => $("text").select(),
  note: () => $("note").focus(),
  help: () => $("help").showModal(),
  alias() {
    if (!state.card) return;
    const names = [chosenWork()?.writers, chosenWork()?.performers].filter(Boolean).join("|").split("|");
    $("names").replaceChildren(...names.map((name) => make("option", { value: name.trim() })));
    $("alias-name").value = state.card.artist ?? "";
    $("alias-other").value = "";
    $("alias").showModal();
  },
};

function perform(action, ...values) {
  if (action in AT_ONCE) return AT_ONCE[action]();
  const { card, candidates } = state;
  inTurn(async () => {
    if (document.querySelector(`[data-action="${action}"]`)?.disabled) return;
    // A decision is on what stood on the screen when the key went down, or it is not made.
    if (DECIDING.includes(action) && (state.card !== card || state.candidates !== candidates)) {
      return say("The page was still changing, so that key was ignored.", true);
    }
    await ACTIONS[action](...values);
    if (["choose", "down", "up"].includes(action)) $("candidates").children[state.chosen]?.scrollIntoView({ block: "nearest" });
  });
}

function whenTyped(ids, step) {
  let timer = null;
  const flush = () => {
    if (timer === null) return;
    clearTimeout(timer);
    timer = null;
    inTurn(step);
  };
  for (const id of ids) {
    $(id).onblur = flush;
    $(id).oninput = () => {
      clearTimeout(timer);
      timer = setTimeout(flush, TYPING_PAUSE_MS);
    };
  }
}

async function start() {
  const setup = await ask("setup");
  $("reviewer").value = sessionStorage.reviewer ?? setup.reviewer;
  Object.assign($("votes"), { hidden: setup.votes < 2, textContent: `${setup.votes} must agree` });
  for (const [id, values] of [["source", setup.sources], ["currency", setup.currencies]]) {
    $(id).append(...values.map((value) => make("option", { value }, value)));
    $(id).hidden = values.length < 2;
  }
  await openView(state.view);
}

bindKeys(perform);
whenTyped(["text", "source", "currency"], () => openView(state.view));
whenTyped(["search-title", "search-name"], search);
$("more").onclick = () => inTurn(() => state.next !== null && loadItems(state.next));
$("reviewer").onchange = () => {
  sessionStorage.reviewer = $("reviewer").value;
  state.undoable = [];
  inTurn(() => openView(state.view));
};
$("alias").querySelector("form").onsubmit = (event) => {
  event.preventDefault();
  $("alias").close();
  inTurn(saveAlias);
};
inTurn(start);
