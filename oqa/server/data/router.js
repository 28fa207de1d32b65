// The URL holds the whole state: `q`, `source` and `pick` for the result, `answer` and `row` for the chosen answer,
// and `name` and `entity` for the dialog. Each change dispatches `route` on the window.

import { createElement } from "./dom.js";

const RESULT_KEYS = ["q", "source", "pick"];

export const getParameters = () => new URLSearchParams(location.search);

export const getResultParameters = () => new URLSearchParams([...getParameters()].filter(([key]) => RESULT_KEYS.includes(key)));

// A null value deletes its key.
export function buildUrl(changes, parameters = getParameters()) {
  for (const [key, value] of Object.entries(changes)) {
    if (value === null || value === undefined) parameters.delete(key);
    else parameters.set(key, value);
  }
  return `?${parameters}`;
}

export function dispatchRoute(isRefresh = false) {
  window.dispatchEvent(new CustomEvent("route", { detail: { isRefresh } }));
}

// `dialogDepth` counts the history entries since the dialog opened.
export function navigate(url, { isRefresh = false } = {}) {
  const isDialog = new URLSearchParams(url).has("name");
  const isOpenedByUrl = getParameters().has("name") && !history.state?.dialogDepth;
  const dialogDepth = isDialog && !isOpenedByUrl ? (history.state?.dialogDepth ?? 0) + 1 : 0;
  if (url !== location.search) history.pushState({ dialogDepth }, "", url);
  dispatchRoute(isRefresh);
}

export function replaceParameters(changes) {
  history.replaceState(history.state, "", buildUrl(changes));
}

export function leaveDialog() {
  if (history.state?.dialogDepth) return history.go(-history.state.dialogDepth);
  replaceParameters({ name: null, entity: null });
  dispatchRoute();
}

// `getUrl` is called again on a click, since the chosen answer may have changed.
function createLink(getUrl, children) {
  const onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    navigate(getUrl());
  };
  return createElement("a", { href: getUrl(), onclick }, children);
}

export const createNameLink = (name, entity, text = name) => createLink(() => buildUrl({ name, entity }), text);

export const createQuestionLink = (question, text = question) =>
  createLink(() => buildUrl({ q: question, pick: null }, getResultParameters()), text);

export const createUnfilteredLink = (text) => createLink(() => buildUrl({ source: null, pick: null }, getResultParameters()), text);

window.addEventListener("popstate", () => dispatchRoute());
