// What the page holds, and what follows from it.

export const VIEWS = {
  review: "To review",
  unmatched: "Unmatched",
  sample: "Sample",
  linked: "Linked",
  disputed: "Disputed",
  waiting: "Awaiting votes",
  done: "Decided",
  general: "Aliases and merges",
};
export const ROWS_AT_A_TIME = 50;

export const state = {
  setup: null,
  view: "review",
  filters: {}, // those that `list` was loaded with
  list: null,
  rowCount: ROWS_AT_A_TIME,
  place: 0, // of the card's row, or where that was
  picked: new Map(), // by question: rows that are to be decided together
  card: null,
  showing: 0, // rises whenever another question is shown
  news: null, // what colleagues have decided on the card since it was drawn
  found: null, // a search's results, shown in place of the candidates
  chosen: -1, // among the works on show
  marked: new Map(), // by id: a medley's works
  ticks: new Map(), // by item: "yes", "no" or "later"
  row: 0, // in a group
  notes: new Map(), // by question
  undoable: [],
};

export const worksOnShow = () => state.found?.works ?? state.card?.candidates ?? [];
export const chosenWork = () => worksOnShow()[state.chosen];
export const isGroup = () => state.card?.recordings.length > 1;
export const ticked = (...ticks) => [...state.ticks].filter(([, tick]) => ticks.includes(tick)).map(([item]) => item);
export const pickedItems = () => [...state.picked.values()].flatMap((row) => row.items);
export const isFiltered = () => Object.keys(state.filters).some((name) => name !== "order");
export const selection = (view = state.view, filters = state.filters) => ({
  view: view === "general" ? "review" : view,
  ...filters,
});

export function worksToAccept() {
  return state.marked.size ? [...state.marked.values()] : [chosenWork()].filter(Boolean);
}

export function worksToMerge() {
  if (state.marked.size > 1) return [...state.marked.values()];
  return state.card?.candidates.filter((work) => state.card.twins.includes(work.work_id)) ?? [];
}

export function sizeOf(view) {
  return view === "general" ? state.list.general.length : state.list.progress.counts[view];
}

export function shownViews() {
  const isRare = (view) => ["disputed", "waiting", "general"].includes(view);
  return Object.keys(VIEWS).filter((view) => !isRare(view) || sizeOf(view) || view === state.view);
}

// Why an action cannot be taken now, or nothing if it can.
export function obstacle(action) {
  const isAboutWork = ["accept", "reject", "mark"].includes(action);
  if (action === "merge") return worksToMerge().length < 2 && "Mark the works to merge with M first.";
  if (!isAboutWork && !["missing", "notOurs"].includes(action)) return false;
  if (state.picked.size) return isAboutWork && "Rows are picked in the list, and only N or O decides those.";
  if (!state.card) return "No recording is open.";
  if (!state.card.can_be_decided) return state.card.notice;
  if (isAboutWork && !chosenWork()) return "Choose a work first.";
  if (action === "mark") return false;
  if (!ticked("yes", "no").length) return "Every recording is set to “Later”.";
  if (action === "accept") {
    const { work_id: id } = chosenWork();
    return state.marked.size > 0 && !state.marked.has(id) && `${id} is not in the medley. Add it with M, or choose a work that is.`;
  }
  const isMixed = ticked("yes").length > 0 && ticked("no").length > 0;
  return isMixed && "Some recordings are set to “Yes” and some to “No”, which A saves. “Later” leaves one out.";
}
