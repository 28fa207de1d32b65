// Renders the state that the URL holds.

import { attachCompletion } from "./completion.js";
import { renderCorrections, renderDescription, renderExamples, renderTermEditor } from "./description.js";
import { createAction, createElement, fetchJson, formatCount, getElement, showError } from "./dom.js";
import { renderResult } from "./result.js";
import { buildUrl, dispatchRoute, getParameters, getResultParameters, leaveDialog, navigate } from "./router.js";
import { attachUploads } from "./upload.js";

const FACT_LIMIT = 200;
const main = getElement("result");
const dialog = getElement("details");
const shown = { status: null, resultKey: null, dialogKey: null };
let renderNumber = 0;

function checkSelectedSources() {
  const selected = getParameters().getAll("source");
  for (const checkbox of getElement("sources").querySelectorAll("input")) checkbox.checked = selected.includes(checkbox.value);
}

// Returns whether the store changed. Unchanged checkboxes are kept, so that they keep the focus.
async function updateStatus() {
  const status = await fetchJson("api/status");
  if (JSON.stringify(status) === JSON.stringify(shown.status)) return false;
  const { sources } = (shown.status = status);
  const factCount = sources.reduce((total, source) => total + source.facts, 0);
  getElement("starter").hidden = !status.is_starter;
  getElement("size").textContent = `${formatCount(factCount, "fact")} from ${formatCount(sources.length, "source")}`;
  getElement("sources").replaceChildren(getElement("sources").firstElementChild, ...sources.map(({ name, facts }) =>
    createElement("label", { title: formatCount(facts, "fact") },
      createElement("input", { type: "checkbox", name: "source", value: name }), " ", name)));
  checkSelectedSources();
  return true;
}

// The loaders return a function that renders, which is not called for an outdated response.
// The examples come later, since checking them starts the models.
async function loadOverview() {
  const [description, corrections] = await Promise.all([fetchJson("api/describe?examples=0"), fetchJson("api/corrections"), updateStatus()]);
  const examples = createElement("div", { id: "examples", ariaBusy: true });
  fetchJson("api/describe")
    .then(({ example_questions: questions, notes }) => examples.append(createElement("div", {},
      renderExamples(questions), notes.slice(description.notes.length).map((note) => createElement("p.note", {}, note)))))
    .catch((error) => showError(examples, error))
    .finally(() => (examples.ariaBusy = false));
  return () => [createElement("div.wide", {},
    examples,
    renderDescription({ ...description, terms: [] }),
    !shown.status.is_starter && [renderTermEditor(description.terms), renderCorrections(corrections)])];
}

async function loadResult() {
  const [result] = await Promise.all([fetchJson(`api/ask?${getResultParameters()}&explain=1&cells=1`), updateStatus()]);
  return () => renderResult(result, shown.status.is_starter);
}

async function showMain(question) {
  const number = ++renderNumber;
  const hadFocus = main.contains(document.activeElement);
  main.ariaBusy = true;
  try {
    const render = question ? await loadResult() : await loadOverview();
    if (number !== renderNumber) return;
    main.replaceChildren(...render());
  } catch (error) {
    if (number !== renderNumber) return;
    shown.resultKey = null;
    main.replaceChildren(createElement("section.wide", {}));
    showError(main.firstChild, error);
  }
  main.ariaBusy = false;
  if (hadFocus) main.focus({ preventScroll: true });
}

function showDialog(name, entity) {
  const body = createElement("div", {});
  const loadDetails = (limit) => createAction(body, async () => {
    const description = await fetchJson(`api/describe${buildUrl({ name, entity, limit, examples: 0 }, new URLSearchParams())}`);
    const isTruncated = description.entities.some((each) => each.fact_count > each.facts.length);
    body.replaceChildren(createElement("div", {},
      renderDescription(description), isTruncated && createElement("button.link", { onclick: loadDetails(4 * limit) }, "Load more facts")));
  });
  getElement("details-name").textContent = name;
  getElement("details-body").replaceChildren(body);
  if (!dialog.open) dialog.showModal();
  dialog.querySelector("button").focus();
  loadDetails(FACT_LIMIT)();
}

function showRoute({ detail: { isRefresh } }) {
  const parameters = getParameters();
  const question = parameters.get("q") ?? "";
  const name = parameters.get("name");
  document.title = [name, question, "OQA"].filter(Boolean).join(" · ");
  checkSelectedSources();
  if (isRefresh || shown.resultKey !== String(getResultParameters())) {
    shown.resultKey = String(getResultParameters());
    getElement("question").value = question;
    showMain(question);
  }
  const dialogKey = name && `${parameters.get("entity")} ${name}`;
  if (name && dialogKey !== shown.dialogKey) showDialog(name, parameters.get("entity"));
  shown.dialogKey = dialogKey;
  if (!name) dialog.close();
}

function submitQuestion(event) {
  event.preventDefault();
  getElement("uploads").replaceChildren();
  navigate(`?${new URLSearchParams(new FormData(getElement("ask")))}`, { isRefresh: true });
}

getElement("ask").onsubmit = submitQuestion;
getElement("sources").onchange = submitQuestion;
dialog.onclose = () => !dialog.open && getParameters().has("name") && leaveDialog();
// A load in a terminal shows on the start page when the user returns to it.
window.addEventListener("focus", async () => {
  if ((await updateStatus().catch(() => false)) && !getParameters().get("q")) showMain("");
});
window.addEventListener("route", showRoute);
attachCompletion(getElement("question"), getElement("completions"));
attachUploads();
dispatchRoute();
