// Marks the words that one side has and the other lacks. musiclink sends each text cut into words with plain forms.

import { listed, make } from "./dom.js";
import { state } from "./state.js";

const TITLES = [["title"], ["title", "alt_titles"]];
const NAMES = [["artist", "writers"], ["writers", "performers"]];
const CODES = { isrc: "isrcs", isrcs: "isrc", iswc: "iswc" };

function runsOf(text) {
  const words = [state.found?.words, state.card.words].find((each) => each && Object.hasOwn(each, text));
  return text ? (words?.[text] ?? [[text, null]]) : [];
}

const codeRuns = (text) => (text ?? "").split(/(\|)/).map((run) => [run, run.replace(/\W/g, "").toUpperCase() || null]);
// "I" and "V" are numbers too, and a number must be seen to differ.
const isInitial = (word, other) => /^[^ivx\d]$/.test(word) && other.startsWith(word);

// `side` is 0 for a recording against a work, and 1 for a work against a recording.
function marked(name, ours, theirs, side) {
  const [read, others] = name in CODES ? [codeRuns, [CODES[name]]] : [runsOf, [TITLES, NAMES].find((pair) => pair[side].includes(name))[1 - side]];
  const words = others.flatMap((other) => read(theirs?.[other])).map(([, word]) => word).filter(Boolean);
  // A blank side does not disagree.
  const differs = (word) => word && words.length > 0 && !words.some((other) => other === word || isInitial(word, other));
  const runs = read(ours[name]).map(([text, word]) => [text, differs(word)]);
  const nodes = [];
  runs.forEach(([text, isMarked], at) => {
    const joinsTwoMarks = text === " " && runs[at - 1]?.[1] && runs[at + 1]?.[1];
    if (!isMarked && !joinsTwoMarks) nodes.push(listed(text));
    else if (nodes.at(-1) instanceof Element) nodes.at(-1).append(text);
    else nodes.push(make("mark", {}, text));
  });
  return nodes;
}

export const ofRecording = (name, recording, work) => (name ? marked(name, recording, work, 0) : []);
export const ofWork = (name, work, recording) => (work ? marked(name, work, recording, 1) : []);
