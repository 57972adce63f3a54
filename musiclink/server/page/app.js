// Starts the page, and ties its boxes to what they do.

import { perform, search } from "./actions.js";
import { bindDialogs } from "./dialogs.js";
import { $, make } from "./dom.js";
import { METHODS } from "./draw-card.js";
import { draw } from "./draw.js";
import { bindKeys } from "./keys.js";
import { FILTERS, keepInTouch, loadList, noteKey, openView } from "./navigation.js";
import { ask, identity } from "./server.js";
import { ROWS_AT_A_TIME, state } from "./state.js";
import { afterEachTurn, inTurn, whenTyped } from "./turns.js";

const FLOORS = { stake: "Least amount", plays: "Least plays", lines: "Least lines" };

async function start() {
  const setup = (state.setup = await ask("setup"));
  Object.assign(identity, { queue_id: setup.queue_id, reviewer: (setup.may_rename && sessionStorage.reviewer) || setup.reviewer });
  Object.assign($("reviewer"), { value: identity.reviewer, readOnly: !setup.may_rename });
  Object.assign($("votes"), { hidden: setup.votes < 2, textContent: `${setup.votes} must agree` });
  Object.assign($("floor"), { value: Number(setup.floor) ? setup.floor : "", placeholder: FLOORS[setup.measure] });
  for (const [id, values] of [["source", setup.sources], ["currency", setup.currencies]]) {
    $(id).append(...values.map((value) => make("option", { value }, value)));
    $(id).hidden = values.length < 2;
  }
  keepInTouch();
  await openView();
}

function clearFilters() {
  for (const id of FILTERS.filter((name) => name !== "order")) $(id).value = "";
  inTurn(() => openView());
}

afterEachTurn(() => draw(clearFilters));
bindKeys(perform);
bindDialogs();
$("methods").textContent = Object.entries(METHODS).map(([name, meaning]) => `${name}: ${meaning}.`).join(" ");
for (const id of FILTERS) whenTyped($(id), () => openView());
whenTyped($("search"), search);
$("note").oninput = ({ target: { value } }) => inTurn(() => state.notes.set(noteKey(), value));
$("more").onclick = () => inTurn(() => loadList(state.rowCount + ROWS_AT_A_TIME));
$("drawer").onclick = () => ($("drawer").ariaExpanded = $("drawer").ariaExpanded !== "true");
for (const id of ["items", "card"]) $(id).addEventListener("click", () => ($("drawer").ariaExpanded = false));
$("reviewer").onchange = ({ target: { value } }) =>
  inTurn(() => {
    sessionStorage.reviewer = identity.reviewer = value;
    state.undoable = [];
    return openView();
  });
inTurn(start);
