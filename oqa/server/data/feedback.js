// Right, Wrong, the corrected answer, and Undo.

import { createAction, createElement, fetchJson, postJson } from "./dom.js";
import { dispatchRoute, getResultParameters, replaceParameters } from "./router.js";

function refreshResult() {
  replaceParameters({ pick: null, answer: null, row: null });
  dispatchRoute(true);
}

export function renderFeedback(result) {
  const texts = result.answers.map((answer) => answer.text);
  const panel = createElement("div.feedback", {});
  const saveMark = async (mark, query = "") => {
    const reply = await postJson(`api/feedback${query}`, { question: result.question, ...mark });
    if (reply.reason) throw new Error(reply.reason);
    return reply.correction;
  };
  // The second click of a double click would hit the button that replaces this one.
  const createButton = (label, action) => {
    const runAction = createAction(panel, action);
    return createElement("button", { type: "button", onclick: (event) => event.detail > 1 || runAction(event) }, label);
  };
  const createUndoButton = (id) => createButton("Undo correction", async () => {
    await fetchJson(`api/corrections/${id}`, { method: "DELETE" });
    refreshResult();
  });

  const input = createElement("textarea", { placeholder: "The right answer, or one on each line", ariaLabel: "The right answer", rows: 2 });
  const saveAnswers = async () => {
    const answers = input.value.split("\n").map((line) => line.trim()).filter(Boolean);
    if (!answers.length) throw new Error("The answer is blank: type the right one.");
    await saveMark({ answers });
    refreshResult();
  };
  const form = createElement("div.bar", {}, input, createButton("Save", saveAnswers));

  const markRight = async () => {
    if (await saveMark({ answers: texts }, `?${getResultParameters()}`)) refreshResult();
    else panel.replaceChildren(createElement("span.faint", { role: "status" }, "Marked as right."));
  };
  const markWrong = async () => {
    const correction = texts.length && (await saveMark({ wrong_answers: texts }));
    panel.replaceChildren(...[form, correction && createUndoButton(correction.id)].filter(Boolean));
    input.focus();
  };
  if (result.status === "unknown") panel.append(form);
  else panel.append(createButton("Right", markRight), createButton("Wrong", markWrong));
  if (result.correction_id) panel.append(createUndoButton(result.correction_id));
  return panel;
}
