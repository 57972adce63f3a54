// Draws the page from its state. Text only ever becomes text nodes, and amounts arrive already written out.

export const VIEWS = {
  review: "To review",
  unmatched: "Unmatched",
  sample: "Sample",
  linked: "Linked",
  disputed: "Disputed",
  waiting: "Awaiting votes",
  done: "Decided",
};
const STATES = { voting: "has votes", waiting: "you voted", disputed: "disputed", done: "decided" };
const STATUSES = { review: "In review", linked: "Linked", unmatched: "Unmatched" };
const ROWS = [
  ["Title", "title", "title"],
  ["Other titles", null, "alt_titles"],
  ["Writers", "writers", "writers"],
  ["Artist", "artist", "performers"],
  ["ISRC", "isrc", "isrcs"],
  ["ISWC", "iswc", "iswc"],
];

export const $ = (id) => document.getElementById(id);

export function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.flat().filter((child) => child));
  return element;
}

const quiet = (...text) => make("p", { className: "quiet" }, ...text);
const tag = (text, kind = "") => make("span", { className: `tag ${kind}` }, text);
const stateTag = (state) => STATES[state] && tag(STATES[state], state);
const figure = (number) => number.toLocaleString("en");
const count = (number, noun) => `${figure(number)} ${noun}${number === 1 ? "" : "s"}`;
const percent = (share) => `${(100 * share).toFixed(1)}%`;
const dotted = (...parts) => parts.filter(Boolean).join(" · ");
const listed = (text) => text.replace(/ *\| */g, "; ");
// What an item is ranked by, then the lesser measures.
const measures = (item) => [item.money.join(" + "), item.plays && `${item.plays} plays`, count(item.lines, "line")].filter(Boolean);
export const titleOf = (recording) => recording.title || "(no title)";

function marked(runs = []) {
  const nodes = [];
  runs.forEach(([text, differs], at) => {
    const joinsTwoMarks = text === " " && runs[at - 1]?.[1] && runs[at + 1]?.[1];
    if (!differs && !joinsTwoMarks) nodes.push(listed(text));
    else if (nodes.at(-1) instanceof Element) nodes.at(-1).append(text);
    else nodes.push(make("mark", {}, text));
  });
  return nodes;
}

function fill(id, ...children) {
  $(id).replaceChildren(...children.flat().filter((child) => child));
}

export function say(text, failed = false) {
  Object.assign($("message"), { textContent: text, className: failed ? "failed" : "" });
}

export function drawProgress({ progress, view }, openView) {
  const meter = (part, words, max, reached) =>
    make("div", {}, make("strong", {}, part), words, make("progress", { max, value: reached }));
  fill(
    "progress",
    progress.money.map((sum) => meter(sum.cleared, ` of ${sum.of} ${sum.currency} cleared`, 100, sum.percent)),
    meter(figure(progress.cleared), ` of ${count(progress.of, "recording")}`, progress.of || 1, progress.cleared),
  );
  const button = (name) =>
    make(
      "button",
      { ariaPressed: name === view, onclick: () => openView(name) },
      VIEWS[name],
      make("span", {}, figure(progress.counts[name])),
    );
  fill("views", shownViews({ progress, view }).map(button));

  const { size, right, wrong, skipped, estimate, low, high } = progress.precision;
  $("precision").hidden = view !== "sample";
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

export function shownViews({ progress, view }) {
  const isRare = (name) => name === "disputed" || name === "waiting";
  return Object.keys(VIEWS).filter((name) => !isRare(name) || progress.counts[name] || name === view);
}

export function drawItems({ items, card, next }, openItem) {
  const row = (item, at) =>
    make(
      "li",
      { className: item.state, ariaCurrent: item.item === card?.item, onclick: () => openItem(at) },
      make("span", {}, titleOf(item)),
      make("span", {}, measures(item)[0]),
      quiet(item.artist || listed(item.writers || item.isrc || "")),
      stateTag(item.state) || quiet(item.lines > 1 && measures(item).slice(1).at(-1)),
    );
  fill("items", items.map(row));
  $("more").hidden = next === null;
  $("items").querySelector('[aria-current="true"]')?.scrollIntoView({ block: "nearest" });
}

export function drawCard({ card, view, items }, undo) {
  $("card").hidden = !card;
  $("empty").hidden = Boolean(card);
  $("empty").textContent = items.length ? "You have reached the end of this list." : `Nothing in “${VIEWS[view]}”.`;
  if (!card) return;
  fill(
    "heading",
    make("h2", {}, titleOf(card), " ", stateTag(card.state)),
    make("strong", {}, measures(card)[0]),
    make("p", {}, card.artist),
    quiet(dotted(...measures(card).slice(1), card.sources.slice(0, 3).join(", "))),
  );
  const outcome = dotted(STATUSES[card.match_status], card.match_method, card.match_score && `score ${card.match_score}`);
  fill("reason", tag(outcome), card.match_reason);
  Object.assign($("notice"), { hidden: !card.notice, textContent: card.notice });

  const spelling = (one) =>
    make(
      "p",
      {},
      dotted(titleOf(one), one.artist, one.writers, one.isrc, one.iswc),
      make("span", { className: "quiet" }, ` — ${count(one.lines, "line")}, ${one.match_status} ${one.works.join(" + ")}`),
    );
  const entry = (one) =>
    make(
      "p",
      { className: one.state },
      dotted(`${one.decided_at.slice(0, 16).replace("T", " ")} UTC`, one.reviewer, `${one.kind} ${one.works.join(" + ")}`),
      one.note && ` · “${one.note}”`,
      one.state !== "settled" && ` (${one.state})`,
      one.is_own && one.state !== "undone" && make("button", { onclick: () => undo(one.number) }, "Undo"),
    );
  fill(
    "details",
    card.spelling_count > 1 && make("h3", {}, `A decision covers ${card.spelling_count} spellings of this recording`),
    card.spelling_count > 1 && card.spellings.map(spelling),
    card.history.length > 0 && make("h3", {}, "History"),
    card.history.map(entry),
  );
}

export function drawCandidates({ card, candidates, chosen, medley, isSearch }, choose) {
  const candidate = card && candidates[chosen];
  const ids = medley.size ? [...medley] : candidate ? [candidate.work.work_id] : [];
  $("accept-label").textContent = `Accept ${ids.length > 3 ? count(ids.length, "work") : ids.join(" + ")}`;
  const decidable = card?.can_be_decided;
  const possible = { accept: ids.length, reject: candidate, medley: candidate, missing: true, notOurs: true };
  for (const [action, can] of Object.entries(possible)) {
    document.querySelector(`[data-action="${action}"]`).disabled = !(decidable && can);
  }
  if (!card) return;

  const ours = (name) => (candidate ? marked(candidate.marked.recording[name]) : card.recording[name]);
  const row = ([label, name, workName]) =>
    (card.recording[name] || candidate?.work[workName] || name === "writers" || name === "artist") &&
    make("tr", {}, make("th", {}, label), make("td", {}, ours(name)), make("td", {}, marked(candidate?.marked.work[workName])));
  const headings = ["", "Recording, in the log", candidate ? `Work ${candidate.work.work_id}, in the catalogue` : "Work"];
  fill("comparison", make("tr", {}, headings.map((text) => make("th", {}, text))), ROWS.map(row));

  const entry = ({ work, evidence, rejected, marked: { work: cells } }, at) =>
    make(
      "li",
      { ariaCurrent: at === chosen, onclick: () => choose(at) },
      at < 9 ? make("kbd", {}, `${at + 1}`) : make("span", {}),
      make("p", {}, make("strong", {}, marked(cells.title)), work.writers && " · ", marked(cells.writers)),
      quiet(
        card.works.includes(work.work_id) && tag("linked"),
        card.accepted.includes(work.work_id) && tag("accepted", "done"),
        medley.has(work.work_id) && tag("in medley"),
        rejected && tag("rejected", "disputed"),
        work.work_id,
      ),
      quiet(evidence ? `${evidence[0].toUpperCase()}${evidence.slice(1)}.` : listed(work.performers || "")),
    );
  const nothing = isSearch ? "No work was found." : "No candidate is left. Search the catalogue, or say that it is not there.";
  $("candidates-heading").textContent = isSearch ? "Found in the catalogue" : "Candidates";
  fill("candidates", candidates.length ? candidates.map(entry) : make("li", { className: "nothing" }, nothing));
}
