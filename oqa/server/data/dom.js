// Elements, requests and errors.

export const getElement = (id) => document.getElementById(id);
export const formatPercent = (share) => `${Math.round(100 * share)}%`;
export const formatNumber = (number) => number.toLocaleString("en");
export const formatCount = (number, noun) => `${formatNumber(number)} ${noun}${number === 1 ? "" : "s"}`;

// Children are appended as nodes or text, never parsed, so a fact cannot become markup.
export function createElement(tagAndClasses, properties, ...children) {
  const [tag, ...classes] = tagAndClasses.split(".");
  const node = Object.assign(document.createElement(tag), properties);
  node.classList.add(...classes);
  node.append(...children.flat(Infinity).filter(Boolean));
  return node;
}

export const createSection = (title, ...children) => createElement("section", {}, createElement("h2", {}, title), children);

export function createExpandableList(items, initialCount, renderItem, classes = "") {
  const list = createElement(`ul${classes}`, {});
  const appendItems = (start, end) => {
    list.append(...items.slice(start, end).map((item, offset) => createElement("li", {}, renderItem(item, start + offset))));
    if (items.length <= end) return;
    const onclick = () => {
      moreItem.remove();
      appendItems(end, end + 200);
      list.children[end].querySelector("a, button")?.focus();
    };
    const moreItem = createElement("li", {}, createElement("button.link", { onclick }, `… and ${formatNumber(items.length - end)} more`));
    list.append(moreItem);
  };
  appendItems(0, initialCount);
  return list;
}

export async function fetchResponse(url, options) {
  const response = await fetch(url, options).catch(() => {
    throw new Error("The server does not answer. Is oqa serve still running?");
  });
  if (response.ok) return response;
  throw new Error((await response.json().catch(() => ({}))).reason ?? `The server failed (${response.status}).`);
}

export const fetchJson = async (url, options) => (await fetchResponse(url, options)).json();

export const postJson = (url, body) =>
  fetchJson(url, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) });

// The page shows one error at a time.
export function clearError() {
  document.querySelector(".error")?.remove();
}

export function showError(container, error) {
  clearError();
  container.append(createElement("p.error", { role: "alert" }, error.message));
}

// Returns an event handler that shows the error of `action`. Events are ignored while `container` has one in progress.
export function createAction(container, action) {
  return async (event) => {
    event?.preventDefault();
    if (container.ariaBusy === "true") return;
    container.ariaBusy = true;
    try {
      await action(event);
    } catch (error) {
      showError(container, error);
    } finally {
      container.ariaBusy = false;
    }
  };
}
