// The keyboard: one table gives the bindings, the hints on the buttons and the help.

import { $, make } from "./draw.js";

const KEYS = {
  accept: [["a"], "Accept the chosen work, or the medley's works"],
  reject: [["r"], "Reject the chosen work for this recording"],
  medley: [["m"], "Add the chosen work to a medley, or take it out"],
  missing: [["n"], "Not in the catalogue: hold the money until it is"],
  notOurs: [["o"], "Not ours: exclude the money"],
  down: [["ArrowDown"], "Choose the next work; 1 to 9 choose by number"],
  up: [["ArrowUp"], "Choose the previous work"],
  next: [["j", "ArrowRight"], "Go to the next recording"],
  previous: [["k", "ArrowLeft"], "Go to the previous recording"],
  search: [["s", "/"], "Search the catalogue; Enter goes to the results"],
  clear: [["Escape"], "Go back from a search to the candidates"],
  note: [["c"], "Write a note for the next decision"],
  alias: [["l"], "Record another name of this act"],
  undo: [["u"], "Undo your last decision"],
  filter: [["f"], "Filter the list"],
  view: [["v"], "Go to the next list"],
  help: [["?"], "Show these keys"],
};
const REPEATING = ["down", "up", "next", "previous"];
const SIGNS = { ArrowDown: "↓", ArrowUp: "↑", ArrowRight: "→", ArrowLeft: "←", Escape: "Esc" };
const cap = (key) => make("kbd", {}, SIGNS[key] ?? key.toUpperCase());

export function bindKeys(perform) {
  for (const [keys, meaning] of Object.values(KEYS)) {
    $("help").querySelector("dl").append(make("dt", {}, keys.map(cap)), make("dd", {}, meaning));
  }
  for (const button of document.querySelectorAll("[data-action]")) {
    const [keys, meaning] = KEYS[button.dataset.action];
    button.append(cap(keys[0]));
    button.title = meaning;
    // The second click of a double click would fall on the next recording.
    button.onclick = (event) => event.detail < 2 && perform(button.dataset.action);
  }
  document.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
    if (document.querySelector("dialog[open]")) return;
    if (event.target.matches("input, select")) {
      if (event.key === "Escape" || event.key === "Enter") event.target.blur();
      return;
    }
    const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
    const action = Object.keys(KEYS).find((name) => KEYS[name][0].includes(key));
    if (/^[1-9]$/.test(key)) perform("choose", key - 1);
    // A key that is held down must not decide recordings that nobody has looked at.
    if (action && (!event.repeat || REPEATING.includes(action))) perform(action);
    if (action) event.preventDefault();
  });
}
