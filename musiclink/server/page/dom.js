// Building blocks for drawing. Text only ever becomes text nodes, and amounts arrive already written out.

export const $ = (id) => document.getElementById(id);

const present = (children) => children.flat(2).filter((child) => child);

export function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...present(children));
  return element;
}

export function fill(id, ...children) {
  $(id).replaceChildren(...present(children));
}

export function say(text, failed = false) {
  Object.assign($("message"), { textContent: text, className: failed ? "failed" : "" });
}

export function button(label, onclick, properties = {}) {
  const stopping = (event) => {
    event.stopPropagation();
    // The second click of a double click would fall on whatever has taken this button's place.
    if (event.detail < 2) onclick();
  };
  return make("button", { type: "button", onclick: stopping, ...properties }, label);
}

// Users' text runs in its own direction, and is cut short at its own end.
export const own = (...text) => make("bdi", {}, ...text);
export const line = (...text) => make("p", { className: "line", dir: "auto" }, ...text);
export const quiet = (...text) => make("p", { className: "quiet" }, ...text);
export const tag = (text, kind = "", title = "") => make("span", { className: `tag ${kind}`, title }, text);
export const figure = (number) => number.toLocaleString("en");
export const count = (number, noun) => `${figure(number)} ${noun}${number === 1 ? "" : "s"}`;
export const dotted = (...parts) => parts.filter(Boolean).flatMap((part, at) => (at ? [" · ", part] : [part]));
export const listed = (text) => text?.replace(/ *\| */g, "; ") ?? "";
export const titleOf = (recording) => recording.title || "(no title)";
export const scoreOf = ({ match_score: score }) => score !== null && score.toFixed(score > 0.99 && score < 1 ? 4 : 2);

// What a question is ranked by, then the lesser measures.
export function measures({ money, plays, lines }) {
  return [money.join(" + "), plays && `${plays} plays`, count(lines, "line")].filter(Boolean);
}

const STATES = { voting: "has votes", waiting: "you voted", disputed: "disputed", done: "decided" };
export const stateTag = (state) => STATES[state] && tag(STATES[state], state);
