"""A result as an HTML table."""

from html import escape

from oqa.display.tables import format_cells, is_table
from oqa.display.text import describe_coverage, describe_location, list_runners_up, printable, split_at_span, verdict
from oqa.result_data import Answer, Fact, ResultData

ANSWERS_SHOWN = 20
FACTS_SHOWN = 6


def result_html(result: ResultData) -> str:
    parts = [f"<p><b>{_text(result.question)}</b></p>"]
    if result.interpretation:
        parts.append(f"<p>{_text(result.interpretation)}</p>")
    if result.answers:
        rows = _render_table_rows(result) if is_table(result) else _render_answer_rows(result)
        parts.append(f"<table>{rows}</table>{_rest(len(result.answers), ANSWERS_SHOWN)}")
    else:
        parts.append(f"<p>{_text(verdict(result))}</p>")
    parts += [f"<p>{_render_fact(passage)}</p>" for passage in result.passages]
    if runners_up := list_runners_up(result):
        parts.append(f"<p>Runners-up: {_text('; '.join(runners_up))}</p>")
    parts += [f"<p><i>{_text(note)}</i></p>" for note in result.notes]
    if result.query:
        parts.append(f"<p>confidence {result.confidence:.2f} <code>{_text(result.query)}</code></p>")
    # The classes keep a notebook from typesetting text between dollar signs.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _render_answer_rows(result: ResultData) -> str:
    return "".join(
        f"<tr>{_render_cell('th', _text(answer.text))}{_render_cell('td', _render_evidence(answer))}</tr>"
        for answer in result.answers[:ANSWERS_SHOWN]
    )


def _render_table_rows(result: ResultData) -> str:
    def render_row(tag: str, texts: list[str], last_cell: str) -> str:
        alignments = ("right" if column.type == "number" else "left" for column in result.columns)
        cells = (_render_cell(tag, _text(text), side) for text, side in zip(texts, alignments, strict=True))
        return f"<tr>{''.join(cells)}{_render_cell(tag, last_cell)}</tr>"

    return render_row("th", [column.name for column in result.columns], "") + "".join(
        render_row("td", texts, f"<details><summary>evidence</summary>{_render_evidence(answer)}</details>")
        for texts, answer in zip(format_cells(result, ANSWERS_SHOWN), result.answers, strict=False)
    )


def _render_cell(tag: str, html: str, alignment: str = "left") -> str:
    return f'<{tag} style="text-align: {alignment}">{html}</{tag}>'


def _render_evidence(answer: Answer) -> str:
    html = "<br>".join(map(_render_fact, answer.evidence[:FACTS_SHOWN]))
    html += _rest(len(answer.evidence), FACTS_SHOWN)
    if coverage := describe_coverage(answer):
        rows_query = f" All rows: <code>{_text(answer.rows_query)}</code>" if answer.rows_query else ""
        html += f"<div>{coverage}{rows_query}</div>"
    return html


def _render_fact(fact: Fact) -> str:
    if not fact.span:
        return f"{_text(str(fact))} <small>{_text(fact.source)}</small>"
    before, span, after = map(_text, split_at_span(fact))
    return f"{before}<mark>{span}</mark>{after} <small>{_text(describe_location(fact))}</small>"


def _rest(total: int, shown: int) -> str:
    return f"<div>… and {total - shown:,} more</div>" if total > shown else ""


def _text(text: str) -> str:
    return escape(printable(text))
