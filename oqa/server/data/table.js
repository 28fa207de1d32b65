// A result as a sortable table.

import { createElement, formatNumber } from "./dom.js";

const INITIAL_ROW_COUNT = 24;
const collator = new Intl.Collator("en", { numeric: true });

function parseDuration(text) {
  const [, sign, ...parts] = text.match(/^(-?)P(?:(\d+)D)?T?(?:(\d+)H)?(?:(\d+)M)?(?:([\d.]+)S)?$/) ?? [];
  return (sign ? -1 : 1) * [86400, 3600, 60, 1].reduce((total, seconds, index) => total + seconds * (parts[index] ?? 0), 0);
}

// Nulls sort last in both directions.
function sortIndexes(rows, columnIndex, type, direction) {
  const keys = rows.map((row) => (type === "duration" && row[columnIndex] ? parseDuration(String(row[columnIndex])) : row[columnIndex]));
  const compareKeys = (left, right) => (typeof left === "number" && typeof right === "number" ? left - right : collator.compare(left, right));
  return [...keys.keys()].sort((left, right) =>
    (keys[left] === null) - (keys[right] === null) || direction * compareKeys(keys[left], keys[right]));
}

// `createSelector(index)` returns the button that chooses a row.
export function renderTable({ columns, rows, cells }, selectedIndex, createSelector) {
  const getClasses = (index) => (columns[index].type === "number" ? ".number" : "") + (columns[index].requested ? "" : ".faint");
  const body = createElement("tbody", {});
  const moreButton = createElement("button.link", { onclick: () => showRows(body.rows.length + 200) });
  let order = [...rows.keys()];
  const showRows = (count) => {
    for (const rowIndex of order.slice(body.rows.length, count)) {
      body.append(createElement("tr", {},
        cells[rowIndex].map((text, index) => createElement(`td${getClasses(index)}`, {}, text)),
        createElement("td", {}, createSelector(rowIndex))));
    }
    moreButton.textContent = `… and ${formatNumber(rows.length - body.rows.length)} more`;
    moreButton.hidden = body.rows.length === rows.length;
  };
  const sortByColumn = (index) => {
    const isDescending = headers[index].ariaSort === "ascending";
    for (const header of headers) header.ariaSort = null;
    headers[index].ariaSort = isDescending ? "descending" : "ascending";
    order = sortIndexes(rows, index, columns[index].type, isDescending ? -1 : 1);
    const shownCount = body.rows.length;
    body.replaceChildren();
    showRows(shownCount);
  };
  const headers = columns.map(({ name }, index) =>
    createElement(`th${getClasses(index)}`, { scope: "col" }, createElement("button.sort", { onclick: () => sortByColumn(index) }, name)));
  showRows(Math.max(INITIAL_ROW_COUNT, selectedIndex + 1));
  const head = createElement("thead", {}, createElement("tr", {}, headers, createElement("td", {})));
  return createElement("div.table", {}, createElement("table", {}, head, body), moreButton);
}
