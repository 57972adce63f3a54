// Requests to musiclink, and whether it is answering them.

import { $ } from "./dom.js";

const STOPPED = "musiclink has stopped, and nothing is being saved. Start it again, and open the address that it prints.";
const SILENT = "musiclink is not answering. A decision that is under way is not saved until the page says so.";
const PATIENCE_MS = 2500;

// The token leaves the address, where it would be seen and bookmarked.
if (location.hash) {
  sessionStorage.token = location.hash.slice(1);
  history.replaceState(null, "", location.pathname);
}
addEventListener("hashchange", () => location.reload());

// Kept only across a reload: a duplicated tab copies the storage, and must be another tab.
const tab = sessionStorage.tab ?? `${crypto.getRandomValues(new BigUint64Array(1))}`;
delete sessionStorage.tab;
addEventListener("pagehide", () => {
  sessionStorage.tab = tab;
  post("leave", {}, { keepalive: true }).catch(() => {});
});

export const identity = { tab, reviewer: "", queue_id: null };
export const trouble = () => $("trouble").textContent;

function warn(text) {
  Object.assign($("trouble"), { hidden: !text, textContent: text });
}

function post(request, values, options = {}) {
  const headers = { "Content-Type": "application/json", Authorization: `Bearer ${sessionStorage.token ?? ""}` };
  return fetch(`review/${request}`, { method: "POST", headers, body: JSON.stringify({ ...identity, ...values }), ...options });
}

export async function ask(request, values = {}) {
  const response = await post(request, values).catch(() => null);
  // A proxy's own error page is no JSON.
  const answer = await response?.json().catch(() => undefined);
  if (answer === undefined) {
    warn(response?.status === 500 ? "" : STOPPED);
    throw new Error(`musiclink ${response?.status === 500 ? "failed" : "does not answer"}, so this may not have been saved.`);
  }
  warn([409, 503].includes(response.status) ? answer.detail : "");
  if ([401, 403].includes(response.status)) askForToken(answer.detail);
  if (!response.ok) throw new Error(answer.detail);
  return answer;
}

// For a request that is always quick. It is not given up, since a suspended server answers when it wakes.
export async function askImpatiently(request, values) {
  const timer = setTimeout(() => warn(SILENT), PATIENCE_MS);
  return ask(request, values).finally(() => clearTimeout(timer));
}

function askForToken(refusal) {
  $("refusal").textContent = sessionStorage.token ? refusal : "Open the whole address that musiclink printed, or enter your token.";
  if (!$("sign-in").open) $("sign-in").showModal();
}
