// Facts, proofs, and all the evidence of an answer, page by page.

import { createAction, createElement, createExpandableList, createSection, fetchJson, formatCount, formatNumber, formatPercent } from "./dom.js";
import { buildUrl, createNameLink, getResultParameters } from "./router.js";

const renderArgument = (text, entity) => (entity ? createNameLink(text, entity) : text);

// `span` counts code points, not UTF-16 units.
function renderExcerpt({ context, span: [start, end], arg1: heading }) {
  const sliceContext = (...range) => [...context].slice(...range).join("");
  return createElement("div.excerpt", {},
    createElement("div.faint", {}, heading),
    sliceContext(0, start), end > start && createElement("mark", {}, sliceContext(start, end)), sliceContext(end));
}

export function renderFact(fact) {
  const details = [
    fact.context,
    fact.count > 1 && `seen ${formatCount(fact.count, "time")}`,
    fact.confidence < 0.995 && `confidence ${formatPercent(fact.confidence)}`,
  ].filter(Boolean);
  const statement = fact.span ? renderExcerpt(fact) : createElement("div", {},
    renderArgument(fact.arg1, fact.arg1_entity), " ", createElement("span.rel", {}, fact.rel), " ",
    renderArgument(fact.arg2, fact.arg2_entity),
    details.length && createElement("div.faint", {}, details.join(" · ")));
  const location = [fact.file?.split(/[\\/]/).at(-1), fact.line && `line ${fact.line}`, fact.page && `page ${fact.page}`].filter(Boolean).join(", ");
  return createElement("div.fact", {}, statement,
    createElement("div.origin", {},
      !location.startsWith(`${fact.source}.`) && createElement("span.source", {}, fact.source), " ",
      createElement("span.location", { title: fact.file ?? "" }, location)));
}

function renderProof({ step, facts, premises }) {
  return createElement("div.proof", {},
    createElement("code", {}, step), createExpandableList(facts, 6, renderFact), createExpandableList(premises, 6, renderProof));
}

function createPager(index, body) {
  const pager = createElement("div.pager", {});
  const offsets = [];
  const createButton = (label, getOffsets) =>
    createElement("button", { onclick: createAction(pager, () => showPage(getOffsets(), label)) }, label);
  const showPage = async (pageOffsets, label) => {
    const offset = pageOffsets.at(-1);
    const page = await fetchJson(`api/evidence${buildUrl({ index, offset }, getResultParameters())}`);
    offsets.splice(0, Infinity, ...pageOffsets);
    body.replaceChildren(...page.rows.map((facts) => createElement("div.evidence-row", {}, facts.map(renderFact))));
    const previous = offset > 0 && createButton("Previous", () => offsets.slice(0, -1));
    const next = page.next_offset !== null && createButton("Next", () => [...offsets, page.next_offset]);
    const range = createElement("span.faint", { tabIndex: -1 }, `${formatNumber(offset + 1)} to ${formatNumber(offset + page.rows.length)}`);
    pager.replaceChildren(...[previous, range, next].filter(Boolean));
    ((label === "Previous" ? previous || next : next || previous) || range).focus({ preventScroll: true });
  };
  pager.append(createButton("All evidence", () => [0]));
  return pager;
}

export function renderEvidence(answer, index) {
  if (!answer.evidence.length && !answer.is_sample && !answer.proof) return "";
  const coverage = [
    answer.row_count !== undefined && `Covers ${formatCount(answer.row_count, "row")}.`,
    answer.is_sample && "The first evidence is a sample.",
  ].filter(Boolean).join(" ");
  const body = createElement("div", {}, answer.proof ? renderProof(answer.proof) : createExpandableList(answer.evidence, 8, renderFact));
  return createSection(`Why ${answer.text}`,
    coverage && createElement("p.faint", {}, coverage),
    body,
    !answer.evidence[0]?.span && createPager(index, body),
    answer.runners_up && createElement("p.faint", {}, `Runners-up: ${answer.runners_up.map(({ text }) => text).join("; ")}`));
}
