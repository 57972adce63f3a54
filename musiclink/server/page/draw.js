// Draws the whole page from its state. The side and the card have files of their own.

import { perform } from "./actions.js";
import { $, button, count, fill, make, own, quiet, titleOf } from "./dom.js";
import { drawCard } from "./draw-card.js";
import { drawSide } from "./draw-list.js";
import { VIEWS, isFiltered, isGroup, obstacle, pickedItems, sizeOf, state, ticked, worksToAccept } from "./state.js";

export function draw(clearFilters) {
  if (!state.list) return;
  drawSide();
  drawCard();
  drawGeneral(state.list.general);
  $("empty").hidden = Boolean(state.card) || state.view === "general";
  fill("empty", make("p", {}, whyEmpty()), isFiltered() && button("Clear the filters", clearFilters));
  drawFooter();
}

function whyEmpty() {
  const { rows, colleagues } = state.list;
  const size = sizeOf(state.view);
  if (!rows.length && size) return `The filters leave nothing of the ${count(size, "recording")} in “${VIEWS[state.view]}”.`;
  if (!rows.length) return state.view === "review" ? "Nothing is left to review." : `Nothing is in “${VIEWS[state.view]}”.`;
  if (rows.every((row) => row.subject in colleagues)) return "Your colleagues have the last questions open.";
  return `You have reached the end of this list. It still has ${count(state.list.questions, "question")}.`;
}

function drawGeneral(general) {
  $("general").hidden = state.view !== "general";
  const entry = ({ words, tally, votes, numbers, latest }) =>
    make(
      "li",
      {},
      make("div", {}, make("p", {}, words), quiet(tally ?? votes.map((one) => `${one.reviewer}, ${one.decided_at.slice(0, 10)}`).join(" · "))),
      tally && !votes.some((one) => one.number) && button("Agree", () => perform("agree", latest)),
      numbers.length > 0 && button(numbers.length < votes.length ? "Withdraw my vote" : "Remove", () => perform("undo", { numbers })),
    );
  fill("general", make("h2", {}, VIEWS.general), general.length ? make("ol", {}, general.map(entry)) : quiet("There are none."));
}

function drawFooter() {
  for (const control of document.querySelectorAll("footer [data-action]")) {
    // Still clickable, so that it can say why it does nothing.
    control.ariaDisabled = Boolean(obstacle(control.dataset.action));
  }
  const ids = worksToAccept().map((work) => work.work_id);
  const [yes, no] = [ticked("yes").length, ticked("no").length];
  const many = state.picked.size ? pickedItems().length : isGroup() && yes + no;
  const ofGroup = [yes > 0 && `Accept ${yes}`, no > 0 && `${yes ? "reject" : "Reject"} ${no}`].filter(Boolean).join(", ");
  $("accept-label").textContent = isGroup() ? ofGroup || "Accept" : `Accept ${ids.length > 3 ? count(ids.length, "work") : ids.join(" + ")}`;
  $("reject-label").textContent = isGroup() ? `Reject ${yes + no}` : "Reject";
  $("missing-label").textContent = many ? `${many} not in catalogue` : "Not in catalogue";
  $("notOurs-label").textContent = many ? `${many} not ours` : "Not ours";

  const chip = (work) => button([`${work.work_id} `, own(titleOf(work)), " ×"], () => perform("mark", work), { title: "Unmark" });
  fill("marked", make("span", { className: "quiet" }, "Marked:"), [...state.marked.values()].map(chip));
  $("marked").hidden = !state.marked.size;
}
