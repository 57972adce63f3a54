// The dialogs: help, alias, merge and sign-in.

import { $, dotted, fill, listed, make, own, quiet, titleOf } from "./dom.js";
import { chosenWork, state, worksToMerge } from "./state.js";

function open(id, submit) {
  $(id).querySelector("form").onsubmit = (event) => {
    event.preventDefault();
    $(id).close();
    submit();
  };
  $(id).showModal();
}

export function openAlias(save) {
  const names = [chosenWork()?.writers, chosenWork()?.performers].filter(Boolean).join("|").split("|");
  fill("names", names.map((name) => make("option", { value: name.trim() })));
  $("alias-name").value = state.card?.recordings[state.row].artist ?? "";
  $("alias-other").value = "";
  open("alias", () => save($("alias-name").value, $("alias-other").value));
}

export function openMerge(save) {
  const works = worksToMerge();
  const first = works.find((work) => work.work_id === chosenWork()?.work_id) ?? works[0];
  const option = (work) =>
    make(
      "label",
      {},
      make("input", { type: "radio", name: "kept", value: work.work_id, checked: work === first, autofocus: work === first }),
      make("strong", {}, `${work.work_id} `, own(titleOf(work))),
      quiet(dotted(work.writers && own(listed(work.writers)), work.performers && own(listed(work.performers)), work.iswc)),
    );
  fill("merge-works", works.map(option));
  open("merge", () => {
    const kept = $("merge-works").querySelector(":checked").value;
    save([kept, ...works.map((work) => work.work_id).filter((id) => id !== kept)]);
  });
}

export function bindDialogs() {
  for (const dialog of document.querySelectorAll("#help, #alias, #merge")) {
    dialog.querySelector("[data-closes]").onclick = () => dialog.close();
    dialog.onmousedown = ({ target, clientX: x, clientY: y }) => {
      const { left, right, top, bottom } = dialog.getBoundingClientRect();
      if (target === dialog && (x < left || x > right || y < top || y > bottom)) dialog.close();
    };
  }
  $("sign-in").querySelector("form").onsubmit = (event) => {
    event.preventDefault();
    sessionStorage.token = $("token").value.trim();
    location.reload();
  };
}
