// Steps run one after another in the order of the keys, so that none is lost and no answer arrives out of turn.

import { say } from "./dom.js";

let steps = Promise.resolve();
let waiting = 0;
let redraw = () => {};

export const afterEachTurn = (draw) => (redraw = draw);
export const drawNow = () => redraw();

export function inTurn(step) {
  document.body.ariaBusy = ++waiting > 0;
  steps = steps
    .then(step)
    .catch((error) => say(error.message, true))
    .then(() => redraw())
    .catch(reportError)
    .finally(() => (document.body.ariaBusy = --waiting > 0));
}

// Takes a turn once typing pauses, or the box is left. An input method's unfinished word is not acted on.
export function whenTyped(box, step, pause = 150) {
  let timer = null;
  const flush = () => {
    if (timer === null) return;
    clearTimeout(timer);
    timer = null;
    const { value } = box;
    inTurn(() => step(value));
  };
  const wait = (event) => {
    clearTimeout(timer);
    timer = event.isComposing ? null : setTimeout(flush, pause);
  };
  box.addEventListener("input", wait);
  box.addEventListener("compositionend", wait);
  box.addEventListener("blur", flush);
}
