// What each key and button does.

import { openAlias, openMerge } from "./dialogs.js";
import { $, say } from "./dom.js";
import { advance, loadList, noteKey, openNext, openPrevious, openQuestion, openView, reopen } from "./navigation.js";
import { ask, trouble } from "./server.js";
import { chosenWork, isGroup, obstacle, pickedItems, shownViews, state, ticked, worksOnShow, worksToAccept } from "./state.js";
import { inTurn } from "./turns.js";

const NEXT_TICK = { yes: "no", no: "later", later: "yes" };
const ids = (works) => works.map((work) => work.work_id);

// Sends a decision, and keeps it for `undo`.
async function save(request, values) {
  const { numbers, message, is_disputed: isDisputed } = await ask(request, values);
  state.undoable.push({ numbers, question: state.card?.question, item: state.card?.recordings[0].item });
  say(message, isDisputed);
  return isDisputed;
}

async function decide(...choices) {
  const { card, picked } = state;
  const seen = picked.size ? Math.min(...[...picked.values()].map((row) => row.seen)) : card.seen;
  const note = state.notes.get(noteKey()) ?? "";
  const values = { choices: choices.filter((one) => one.items.length), note, seen, in_sample: state.view === "sample" };
  const isDisputed = await save("decide", values);
  state.notes.delete(noteKey());
  if (picked.size) return openView();
  const [{ kind, work_ids: [workId] = [] }] = values.choices;
  const judgesSample = state.view === "sample" && chosenWork()?.is_linked;
  const staysOpen = isDisputed || (kind === "reject" && !judgesSample);
  await (staysOpen && !isGroup() ? reopen(kind === "reject" && workId) : advance());
}

const concerned = () => (state.picked.size ? pickedItems() : ticked("yes", "no"));

const DECISIONS = {
  accept() {
    const work_ids = ids(worksToAccept());
    return decide({ kind: "accept", items: ticked("yes"), work_ids }, { kind: "reject", items: ticked("no"), work_ids });
  },
  reject: () => decide({ kind: "reject", items: concerned(), work_ids: [chosenWork().work_id] }),
  missing: () => decide({ kind: "not in catalogue", items: concerned() }),
  notOurs: () => decide({ kind: "not ours", items: concerned() }),
};

async function undo({ numbers, question, item }) {
  say((await ask("undo", { numbers })).message);
  state.undoable = state.undoable.filter((step) => !step.numbers.some((number) => numbers.includes(number)));
  await loadList();
  if (item === undefined || state.view === "general") return;
  await openQuestion(state.list.rows.some((row) => row.question === question) ? question : `item:${item}`);
}

async function saveGeneral(request, values) {
  await save(request, values);
  await loadList();
  if (request === "merge" && state.card) await openQuestion(state.card.question);
}

export async function search(text, start = 0) {
  if (!state.card) return;
  if (!text.trim()) return Object.assign(state, { found: null, chosen: firstChoice() });
  const found = await ask("search", { text, start, item: state.card.recordings[0].item });
  const earlier = start ? state.found : { works: [], words: {} };
  state.found = { ...found, text, works: [...earlier.works, ...found.works], words: { ...earlier.words, ...found.words } };
  if (!start) state.chosen = found.works.length ? 0 : -1;
}

const firstChoice = () => state.card.candidates.findIndex((work) => state.card.chosen.includes(work.work_id));
const choose = (at) => worksOnShow()[at] && (state.chosen = at);

function step(by) {
  if (!isGroup() || state.found) return choose(state.chosen + by);
  if (state.card.recordings[state.row + by]) state.row += by;
}

function tick(row = state.row, value = undefined) {
  if (!isGroup()) return;
  const { item } = state.card.recordings[row];
  state.ticks.set(item, value ?? NEXT_TICK[state.ticks.get(item)]);
  state.row = row;
}

function pick(rows, isPicked = !state.picked.has(rows[0]?.question)) {
  for (const row of rows.filter((one) => one.can_be_decided && ["review", "unmatched"].includes(state.view))) {
    if (isPicked) state.picked.set(row.question, { ...row, seen: state.list.seen });
    else state.picked.delete(row.question);
  }
}

const OTHERS = {
  mark(work = chosenWork()) {
    if (!state.marked.delete(work.work_id)) state.marked.set(work.work_id, work);
  },
  tickAll(value = ticked("yes").length ? "no" : "yes") {
    if (isGroup()) state.ticks = new Map([...state.ticks.keys()].map((item) => [item, value]));
  },
  clear() {
    if (!state.found) state.picked.clear();
    $("search").value = "";
    return state.found && search("");
  },
  view(view) {
    const views = shownViews();
    return openView(view ?? views[(views.indexOf(state.view) + 1) % views.length]);
  },
  choose,
  tick,
  pick: (rows = state.list.rows.filter((row) => row.question === state.card?.question), isPicked) => pick(rows, isPicked),
  down: () => step(1),
  up: () => step(-1),
  next: openNext,
  previous: openPrevious,
  open: openQuestion,
  alone: (row = state.row) => isGroup() && openQuestion(`item:${state.card.recordings[row].item}`),
  moreWorks: () => search(state.found.text, state.found.works.length),
  undo: (last = state.undoable.at(-1)) => (last ? undo(last) : say("There is nothing to undo.", true)),
  agree: (number) => saveGeneral("agree", { number }),
  merge: () => openMerge((work_ids) => inTurn(() => saveGeneral("merge", { work_ids }))),
};

// These move the focus, and must do so before the next letter is typed.
const AT_ONCE = {
  search: () => $("search").select(),
  filter() {
    $("drawer").ariaExpanded = true;
    $("text").select();
  },
  note: () => $("note").focus(),
  help: () => $("help").showModal(),
  alias: () => openAlias((name, alias) => inTurn(() => saveGeneral("alias", { name, alias }))),
};

export function perform(action, ...values) {
  if (!state.list) return;
  if (action in AT_ONCE) return AT_ONCE[action]();
  if (action in DECISIONS && trouble()) return say("Nothing was decided, since musiclink is not answering.", true);
  const onScreen = { showing: state.showing, ids: ids(worksOnShow()) };
  // The note is in `state.notes` by its turn, and the box must be free for what is typed next.
  if (action in DECISIONS || action === "next" || action === "previous") $("note").value = "";
  inTurn(async () => {
    try {
      const why = (!values.length && obstacle(action)) || (action in DECISIONS && unseen(action, onScreen));
      await (why ? say(why, true) : (DECISIONS[action] ?? OTHERS[action])(...values));
    } finally {
      if (document.activeElement !== $("note")) $("note").value = state.notes.get(noteKey()) ?? "";
    }
  });
}

// Keys may be typed ahead, but a decision is on a question that stood on the screen when its key went down.
// So did its work, unless that was asked for by its identifier.
function unseen(action, onScreen) {
  if (onScreen.showing !== state.showing) return "That key came before this question was on the screen, so nothing was decided.";
  const isNamed = state.found?.is_identified && state.found.total === 1;
  const isSeen = !["accept", "reject"].includes(action) || isNamed || onScreen.ids.includes(chosenWork().work_id);
  return !isSeen && "That key came before this work was on the screen, so nothing was decided.";
}
