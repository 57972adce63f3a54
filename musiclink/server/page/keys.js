// The keyboard: one table gives the bindings, the hints on the buttons and the help.

import { $, make } from "./dom.js";

const KEYS = {
  accept: [["a"], "Accept the chosen work, or the medley's works"],
  reject: [["r"], "Reject the chosen work"],
  missing: [["n"], "Not in the catalogue: hold the money until it is"],
  notOurs: [["o"], "Not ours: exclude the money"],
  mark: [["m"], "Mark the chosen work for a medley or a merge, or unmark it"],
  down: [["ArrowDown"], "Choose the next work or, in a group, the next recording. 1 to 9 choose a work"],
  up: [["ArrowUp"], "Choose the previous one"],
  tick: [["x"], "In a group: set the recording to Yes, No or Later"],
  tickAll: [["t"], "In a group: set all to No, or to Yes"],
  alone: [["e"], "In a group: open the recording alone"],
  next: [["j", "ArrowRight"], "Go to the next question"],
  previous: [["k", "ArrowLeft"], "Go to the previous question"],
  pick: [["p"], "Pick this row of the list, to decide many at once with N or O"],
  search: [["s", "/"], "Search the catalogue; Enter goes to the results"],
  clear: [["Escape"], "Leave a search, or drop the picked rows"],
  note: [["c"], "Write a note for the next decision"],
  alias: [["l"], "Record another name of this act"],
  merge: [["g"], "Merge the registrations of one work"],
  undo: [["u"], "Undo your last action, however many recordings it decided"],
  filter: [["f"], "Filter the list"],
  view: [["v"], "Go to the next list"],
  help: [["?"], "Show this help"],
};
const REPEATING = ["down", "up", "next", "previous"];
const SIGNS = { ArrowDown: "↓", ArrowUp: "↑", ArrowRight: "→", ArrowLeft: "←", Escape: "Esc" };
// What a browser reports for a key that an input method has taken.
const COMPOSING = 229;
const cap = (key) => make("kbd", {}, SIGNS[key] ?? key.toUpperCase());

// On an Arabic or a Russian keyboard, a letter counts by its place.
function keyOf({ key, code }) {
  if (/^[ -~]$/.test(key)) return key.toLowerCase();
  return /^(Key|Digit).$/.test(code) && key.length === 1 ? code.at(-1).toLowerCase() : key;
}

export function bindKeys(perform) {
  for (const [keys, meaning] of Object.values(KEYS)) $("keys").append(make("dt", {}, keys.map(cap)), make("dd", {}, meaning));
  for (const button of document.querySelectorAll("[data-action]")) {
    const [keys, meaning] = KEYS[button.dataset.action];
    button.append(cap(keys[0]));
    button.title = meaning;
    // The second click of a double click would fall on the next recording.
    button.onclick = (event) => event.detail < 2 && perform(button.dataset.action);
  }
  // A control that kept the focus would take the next key: Enter would repeat a button, and A would change a filter.
  const release = ({ target }) => !target.closest("dialog") && document.activeElement.blur();
  document.addEventListener("click", (event) => event.target.closest("button, [type=checkbox]") && release(event), true);
  document.addEventListener("change", (event) => event.target.matches("select") && release(event));

  document.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || event.keyCode === COMPOSING) return;
    if (document.querySelector("dialog[open]")) return;
    if (event.target.matches("input:not([type=checkbox])")) {
      if (event.key === "Escape" || event.key === "Enter") event.target.blur();
      return;
    }
    if (event.target.matches("select") && event.key.length > 1) return;
    const key = keyOf(event);
    const action = /^[1-9]$/.test(key) ? "choose" : Object.keys(KEYS).find((name) => KEYS[name][0].includes(key));
    if (!action) return;
    event.preventDefault();
    // A key that is held down must not decide recordings that nobody has looked at.
    if (action === "choose") perform(action, key - 1);
    else if (!event.repeat || REPEATING.includes(action)) perform(action);
  });
}
