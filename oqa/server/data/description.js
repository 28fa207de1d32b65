// What the store holds: the start page, the dialog, and the answer to "What can I ask?".

import { createAction, createElement, createExpandableList, createSection, fetchJson, formatCount, formatNumber, postJson } from "./dom.js";
import { renderFact } from "./evidence.js";
import { createNameLink, createQuestionLink, dispatchRoute } from "./router.js";

const joinNodes = (nodes, separator) => nodes.flatMap((node, index) => (index ? [separator, node] : [node]));
const truncateText = (text) => (text.length > 40 ? `${text.slice(0, 39)}…` : text);
const renderRemainder = (total, shownCount, noun, name) =>
  total > shownCount && createElement("p.faint", {}, createNameLink(name, null, `… ${formatCount(total - shownCount, `more ${noun}`)}`));

function renderSchemaTable(headers, rows) {
  return createElement("div.table", {}, createElement("table.schema", {},
    createElement("thead", {}, createElement("tr", {}, headers.map((header) => createElement("th", { scope: "col" }, header)))),
    createElement("tbody", {}, rows.map((row) => createElement("tr", {}, row.map((cell) => createElement("td", {}, cell)))))));
}

function renderColumnValues(column) {
  const values = column.common_values.map(({ text, count }) => [
    column.type.endsWith("text") ? createNameLink(text, null, truncateText(text)) : text,
    count > 1 && ` (${formatNumber(count)})`,
  ]);
  if (column.minimum !== null) values.push([...new Set([column.minimum, column.maximum])].join(" to "));
  else if (column.distinct_count > values.length) values.push(`… ${formatNumber(column.distinct_count)} distinct`);
  return [joinNodes(values, ", "), column.missing_count && createElement("span.faint", {}, ` · ${formatNumber(column.missing_count)} missing`)];
}

function renderTableSummary(table, joins) {
  const rows = table.columns.map((column) => [
    createNameLink(`${table.name}.${column.name}`, null, column.name),
    column.type + (column.unit ? ` (${column.unit})` : ""),
    renderColumnValues(column),
  ]);
  return createSection(`Table ${table.name} · ${formatCount(table.row_count, "row")}`,
    rows.length && renderSchemaTable(["Column", "Type", "Values"], rows),
    renderRemainder(table.column_count, rows.length, "column", table.name),
    joins.filter((join) => join.table === table.name).map((join) =>
      createElement("p.faint.join", {}, `${join.columns.join(" + ")} joins ${join.target_table}.${join.target_columns.join(" + ")}`)));
}

function renderRelations(sourceName, relations, source) {
  const rows = relations.map((relation) => [
    relation.name + (relation.unit ? ` (${relation.unit})` : ""),
    formatNumber(relation.fact_count),
    `${truncateText(relation.example_arg1)} → ${truncateText(relation.example_arg2)}`,
  ]);
  return createSection(`Relations in ${sourceName}`,
    renderSchemaTable(["Relation", "Facts", "Example"], rows),
    source && renderRemainder(source.relation_count, rows.length, "relation", sourceName));
}

function renderSource(source) {
  const origin = source.file_count === 1 ? source.files[0].split(/[\\/]/).at(-1) : formatCount(source.file_count, "file");
  return createElement("div", {},
    createNameLink(source.name), ` ${formatCount(source.fact_count, "fact")}`,
    source.passage_count && ` and ${formatCount(source.passage_count, "passage")}`, ` from ${origin}`,
    source.skipped_row_count && `; ${formatCount(source.skipped_row_count, "row")} skipped`,
    source.load_warnings.map((warning) => createElement("p.note.faint", {}, warning)),
    renderRemainder(source.load_warning_count, source.load_warnings.length, "warning", source.name));
}

const renderEntity = (entity) =>
  createSection(`${entity.name} · ${formatCount(entity.fact_count, "fact")}`, createExpandableList(entity.facts, 30, renderFact));

export const renderExamples = (questions) =>
  questions.length && createSection("Try asking", createElement("ul.examples", {}, questions.map((question) => createElement("li", {}, createQuestionLink(question)))));

const renderTerm = (term) => [createElement("b", {}, term.name), ` (${term.kind}): ${term.interpretation} `];

export function renderDescription(description) {
  const { sources, tables, joins, relations, entities, terms, notes } = description;
  return [
    renderExamples(description.example_questions),
    entities.map(renderEntity),
    tables.map((table) => renderTableSummary(table, joins)),
    [...Map.groupBy(relations, (relation) => relation.source)].map(([name, group]) =>
      renderRelations(name, group, sources.find((source) => source.name === name))),
    sources.length && createSection("Sources", createExpandableList(sources, 12, renderSource)),
    terms.length && createSection("Terms", createExpandableList(terms, 12, renderTerm)),
    notes.map((note) => createElement("p.note", {}, note)),
  ];
}

function createDeleteButton(label, name, url) {
  const wrapper = createElement("span", {});
  const deleteItem = createAction(wrapper, async () => {
    await fetchJson(url, { method: "DELETE" });
    dispatchRoute(true);
  });
  const onclick = (event) => event.detail > 1 || deleteItem(event);
  wrapper.append(createElement("button.link", { onclick, ariaLabel: `${label} ${name}` }, label));
  return wrapper;
}

export function renderTermEditor(terms) {
  const nameInput = createElement("input", { placeholder: "revenue", ariaLabel: "Term", required: true });
  const definitionInput = createElement("input", { placeholder: "price times quantity", ariaLabel: "Definition", required: true });
  const form = createElement("form.definition", {}, nameInput, "is", definitionInput, createElement("button", {}, "Define"));
  form.onsubmit = createAction(form, async () => {
    await postJson("api/terms", { name: nameInput.value, definition: definitionInput.value });
    dispatchRoute(true);
  });
  return createSection("Your terms",
    createExpandableList(terms, 12, (term) =>
      [renderTerm(term), createDeleteButton("Remove", term.name, `api/terms?${new URLSearchParams({ name: term.name })}`)]),
    createElement("p.faint", {}, "Define a synonym for a column or a value, a formula, or a condition on rows."),
    form);
}

export const renderCorrections = (corrections) =>
  corrections.length && createSection("Your corrections", createExpandableList(corrections.toReversed(), 8, (correction) => [
    createQuestionLink(correction.question),
    ` ${correction.interpretation ?? `Not ${correction.wrong_answers.join("; ")}`} `,
    createDeleteButton("Undo", correction.question, `api/corrections/${correction.id}`),
  ]));
