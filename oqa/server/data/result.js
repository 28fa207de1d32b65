// A result: its interpretation, answers, other readings and explanation.

import { renderChart } from "./chart.js";
import { renderDescription } from "./description.js";
import { createAction, createElement, createExpandableList, createSection, fetchResponse, formatCount, formatPercent } from "./dom.js";
import { renderEvidence, renderFact } from "./evidence.js";
import { renderFeedback } from "./feedback.js";
import { buildUrl, createNameLink, createQuestionLink, createUnfilteredLink, getParameters, getResultParameters, navigate, replaceParameters } from "./router.js";
import { renderTable } from "./table.js";

// The text identifies an answer after a reload. `row` tells equal texts apart.
function findChosenIndex({ answers }) {
  const parameters = getParameters();
  const row = Number(parameters.get("row") ?? -1);
  const isChosen = (answer) => answer?.text === parameters.get("answer");
  return isChosen(answers[row]) ? row : Math.max(0, answers.findIndex(isChosen));
}

function renderAnswers(result, evidencePanel) {
  let chosenIndex = findChosenIndex(result);
  const chooseAnswer = (index, button) => {
    const { text } = result.answers[(chosenIndex = index)];
    replaceParameters({ answer: text, row: result.answers.findIndex((answer) => answer.text === text) === index ? null : index });
    for (const other of list.querySelectorAll("[aria-pressed]")) other.ariaPressed = other === button;
    evidencePanel.replaceChildren(renderEvidence(result.answers[index], index));
  };
  const createSelector = (classes, index, label) =>
    createElement(`button${classes}`, { ariaPressed: index === chosenIndex, onclick: (event) => chooseAnswer(index, event.currentTarget) }, label);
  const isTable = result.is_table || (result.rows.length > 1 && (result.columns.length > 1 || result.rows.length > 12 || result.columns[0].type !== "text"));
  const list = isTable
    ? renderTable(result, chosenIndex, (index) => createSelector(".link.why", index, "Why"))
    : createExpandableList(result.answers, Math.max(24, chosenIndex + 1), (answer, index) => createSelector(".answer", index, answer.text), ".answers");
  evidencePanel.replaceChildren(renderEvidence(result.answers[chosenIndex], chosenIndex));
  return createElement(result.chart ? "div.with-chart" : "div", {}, list, result.chart && renderChart(result));
}

function renderSuggestions({ unmatched_words: words = [], suggestions = [] }) {
  const renderSuggestion = ({ name, kind, question }) =>
    createElement("li", {}, createNameLink(name), createElement("span.faint", {}, ` ${kind} · `), createQuestionLink(question));
  return words.map((word) => {
    const nearest = suggestions.filter((suggestion) => suggestion.word === word);
    return createElement("div.unmatched", {},
      "Nothing matches ", createElement("mark", {}, word), nearest.length ? ". Nearest:" : ".",
      createElement("ul", {}, nearest.map(renderSuggestion)));
  });
}

// After a pick, that number holds the original reading.
function createPickButton(alternative, number, isOffered) {
  const onclick = () => navigate(buildUrl({ pick: getParameters().get("pick") === String(number) ? null : number }, getResultParameters()));
  return createElement("button.pick", { onclick, ariaKeyShortcuts: isOffered ? `${number} Alt+${number}` : null },
    isOffered && createElement("kbd", {}, String(number)), " ", alternative.interpretation ?? alternative.query,
    createElement("span.faint", {}, ` → ${alternative.answers.join("; ") || "no answers"}`));
}

function renderCloseReadings({ alternatives, status }) {
  const buttons = alternatives.map((each, index) => each.is_close && createPickButton(each, index + 1, true)).filter(Boolean);
  return buttons.length && createElement("div.readings", {},
    createElement("p.faint", {}, status === "unknown" ? "Did you mean" : "Or did you mean"), buttons);
}

function createDownloadButton(container) {
  const onclick = createAction(container, async () => {
    const href = URL.createObjectURL(await (await fetchResponse(`api/ask.csv?${getResultParameters()}`)).blob());
    createElement("a", { href, download: "answers.csv" }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  });
  return createElement("button.link", { onclick }, "Download CSV");
}

function renderAnswerCard(result, evidencePanel, isStarter) {
  const isUnknown = result.status === "unknown";
  const count = result.answers.length;
  const footer = createElement("div.footer", {},
    !isUnknown && [createElement("meter", { value: result.confidence, ariaLabel: "Confidence" }), `${formatPercent(result.confidence)} confident`],
    count > 1 && createElement("span.faint", {}, formatCount(count, result.is_table ? "row" : "answer")));
  footer.append(...[count && createDownloadButton(footer), !isStarter && renderFeedback(result)].filter(Boolean));
  return createElement("section.wide", {},
    isUnknown ? createElement("h2", {}, "Unknown") : createElement("h2.interpretation", {}, result.interpretation ?? "Answer"),
    count ? renderAnswers(result, evidencePanel) : createElement("p.reason", {}, result.reason ?? "Nothing in the loaded facts qualifies."),
    renderSuggestions(result),
    result.notes.map((note) => createElement("p.note", {}, note)),
    !count && getParameters().has("source") && createElement("p", {}, createUnfilteredLink("Ask with all sources")),
    renderCloseReadings(result),
    footer);
}

function renderAlternatives({ alternatives }) {
  return alternatives.length && createSection("Other readings", alternatives.map((each, index) =>
    createElement("div.reading", {},
      createElement("span.faint", {}, formatPercent(each.confidence)), createPickButton(each, index + 1, false))));
}

function renderScore({ score, shares }) {
  const getPoints = (share) => share.value * share.weight;
  const renderShare = (share) => createElement("div.share", { title: `${share.value.toFixed(2)} × ${share.weight.toFixed(2)}` },
    createElement("span", {}, share.feature),
    createElement(getPoints(share) < 0 ? "meter.against" : "meter", { value: Math.abs(getPoints(share) / getPoints(shares[0])) }),
    createElement("span", {}, `${getPoints(share) > 0 ? "+" : ""}${getPoints(share).toFixed(2)}`));
  return shares.length && createSection(`Score ${score.toFixed(2)}`, createExpandableList(shares, 8, renderShare));
}

function renderSteps({ steps, sql }, query) {
  const rows = steps.length || !query ? steps : [{ stage: "query", detail: query }];
  return rows.length && createSection("Steps",
    rows.map(({ stage, detail }) => createElement("div.step", {}, createElement("span.faint", {}, stage), createElement("span", {}, detail))),
    sql && createElement("details", {}, createElement("summary", {}, "SQL"), createElement("pre", {}, sql)));
}

export function renderResult(result, isStarter) {
  const description = result.description && createElement("div.wide", {}, renderDescription(result.description));
  if (description && result.status === "answered" && !result.query && !result.answers[0]?.evidence.length) return [description];
  const evidencePanel = createElement("div", { id: "evidence" });
  const explanation = result.explanation ?? { steps: [], shares: [] };
  return [
    renderAnswerCard(result, evidencePanel, isStarter),
    description,
    result.passages && createSection("Nearest passages", result.passages.map(renderFact)),
    createElement("div", {}, evidencePanel, renderSteps(explanation, result.query)),
    createElement("div", {}, renderAlternatives(result), renderScore(explanation)),
  ].filter(Boolean);
}

// A digit picks a reading, except while typing, where it needs Alt.
window.addEventListener("keydown", (event) => {
  const digit = event.code.match(/^(?:Digit|Numpad)(\d)$/)?.[1];
  const isTyping = event.target.matches("textarea, input:not([type=checkbox])");
  if (!digit || event.ctrlKey || event.metaKey || (isTyping && !event.altKey) || document.querySelector("dialog[open]")) return;
  const button = document.querySelector(`[aria-keyshortcuts~="${digit}"]`);
  if (button) event.preventDefault();
  button?.click();
});
