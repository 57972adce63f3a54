// Draws the header and the side: progress, the lists, and colleagues.

import { perform } from "./actions.js";
import { $, button, count, dotted, figure, fill, line, listed, make, measures, own, quiet, scoreOf, stateTag, tag, titleOf } from "./dom.js";
import { VIEWS, isFiltered, pickedItems, shownViews, sizeOf, state } from "./state.js";

const percent = (share) => `${(100 * share).toFixed(1)}%`;
let scrolledTo = null;

export function drawSide() {
  drawProgress(state.list.progress);
  const tab = (view) =>
    button([VIEWS[view], make("span", {}, figure(sizeOf(view)))], () => perform("view", view), { ariaPressed: view === state.view });
  fill("views", shownViews().map(tab));
  $("filters").hidden = state.view === "general";
  drawPrecision(state.list.progress.precision);
  drawRows(state.view === "general" ? [] : state.list.rows);
  const names = [...new Set(Object.values(state.list.colleagues).flat())];
  fill("team", names.length > 0 && line(`Also here: ${names.join(", ")}`), state.list.latest && line(state.list.latest));
  $("team").hidden = !$("team").firstChild;
}

function drawProgress({ money, cleared, of }) {
  const meter = (part, words, max, value) => make("div", {}, make("strong", {}, part), words, make("progress", { max, value }));
  const [first, ...others] = money
    .toSorted((a, b) => (b.currency === state.filters.currency) - (a.currency === state.filters.currency))
    .map((sum) => meter(sum.cleared, ` of ${sum.of} ${sum.currency} cleared`, 100, sum.percent));
  // Other currencies show as far as there is room.
  fill("progress", first, meter(figure(cleared), ` of ${count(of, "recording")}`, of || 1, cleared), others);
}

function drawPrecision({ size, right, wrong, skipped, estimate, low, high }) {
  $("precision").hidden = state.view !== "sample";
  fill(
    "precision",
    estimate === null
      ? `${count(size, "automatic link")}, drawn at random. Accept or reject them in this order to measure precision.`
      : [
          make("strong", {}, `Precision ${percent(estimate)}`),
          `, 95% interval ${percent(low)} to ${percent(high)}. ${right} right, ${wrong} wrong, of ${size} drawn.`,
          skipped > 0 && ` The interval is wider for ${skipped} skipped.`,
        ],
  );
}

function drawRows(rows) {
  const { questions, recordings } = state.list;
  const canPick = ["review", "unmatched"].includes(state.view);
  const box = (picks, checked, ariaLabel) =>
    make("input", {
      type: "checkbox",
      checked,
      ariaLabel,
      title: ariaLabel,
      onclick(event) {
        event.stopPropagation();
        perform("pick", picks, !checked);
      },
    });
  const size = questions === recordings ? count(recordings, "recording") : `${count(recordings, "recording")} in ${count(questions, "question")}`;
  const words = state.picked.size ? `${count(pickedItems().length, "recording")} picked, for N or O` : size + (isFiltered() ? ", filtered" : "");
  fill("summary", canPick && box(rows, state.picked.size > 0, "Pick all the rows shown"), make("span", {}, words));
  $("summary").hidden = !rows.length;

  const entry = (row) =>
    make(
      "li",
      { ariaCurrent: row.question === state.card?.question, onclick: () => perform("open", row.question) },
      canPick && row.can_be_decided && box([row], state.picked.has(row.question), "Pick this row"),
      make("div", {}, rowCells(row)),
    );
  fill("items", rows.map(entry));
  $("items").className = canPick ? "pickable" : "";
  $("more").hidden = !rows.length || rows.length >= questions;
  if (scrolledTo !== state.showing) $("items").querySelector('[aria-current="true"]')?.scrollIntoView({ block: "nearest" });
  scrolledTo = state.showing;
}

function rowCells(row) {
  const { work, decision, money } = row;
  const isGroup = row.size > 1;
  const colleagues = state.list.colleagues[row.subject];
  const value = money.length > 1 ? `${money[0]} +${money.length - 1}` : measures(row)[0];
  const standing = !decision && stateTag(row.state);
  const link = !decision && row.match_status === "linked" && work;
  return [
    line(titleOf(isGroup ? work : row)),
    make("span", { title: measures(row).join(", ") }, value),
    line(listed(isGroup ? work.writers : row.artist || row.writers || row.isrc)),
    colleagues ? tag(colleagues.join(", "), "colleague", "has it open") : standing || (isGroup ? tag(count(row.size, "recording")) : quiet(decision?.reviewer ?? scoreOf(row))),
    link && make("p", { className: "line outcome" }, "→ ", dotted(listed(work.work_id), own(listed(work.title)))),
    decision && make("p", { className: "line outcome", title: decision.words }, decision.words),
  ];
}
