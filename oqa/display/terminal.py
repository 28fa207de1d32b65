"""A result as lines of text: the interpretation, the answers, the confidence, then the evidence by source."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import click

from oqa.display.descriptions import format_description
from oqa.display.tables import format_aligned_lines, is_table
from oqa.display.text import (
    counted,
    describe_coverage,
    describe_location,
    fact_detail,
    list_runners_up,
    printable,
    shortened,
    split_at_span,
    verdict,
)
from oqa.result_data import Answer, Explanation, Fact, Proof, ResultData


@dataclass(frozen=True)
class Limits:
    """How much of each list is shown. None shows all of it."""

    answers: int | None = 20
    facts: int | None = 6
    proofs: int | None = 3
    shares: int | None = 12
    characters: int | None = 200
    hint: str = ""
    pick_hint: str = ""


EVERYTHING = Limits(None, None, None, None, None)


def result_text(result: ResultData, limits: Limits = Limits(), colour: bool = False) -> str:
    return "\n".join(_Layout(limits, colour).result(result))


@dataclass(frozen=True)
class _Layout:
    limits: Limits
    colour: bool

    def result(self, result: ResultData) -> Iterator[str]:
        shown = result.answers[: self.limits.answers]
        if result.description and result.status == "answered" and not result.query:
            yield from format_description(result.description)
            return
        if result.interpretation:
            yield self.styled(f"Interpretation: {result.interpretation}", fg="cyan")
        if is_table(result):
            lines = format_aligned_lines(result, self.limits.answers, self.limits.characters)
            yield from (self.styled(line, bold=index == 0) for index, line in enumerate(lines))
        else:
            for answer in shown:
                is_excerpt = any(fact.span for fact in answer.evidence[:1])
                texts = answer.text.split("\n") if is_excerpt else [answer.text]
                yield from (self.styled(text, bold=True, fg="green") for text in texts)
        yield from self.rest(result.answers, self.limits.answers)
        if not shown:
            yield self.styled(verdict(result), bold=True)
        if result.status in ("answered", "none"):
            noun = "row" if is_table(result) else "answer"
            total = f"{counted(len(result.answers), noun)}, " if len(result.answers) > 1 else ""
            yield self.styled(f"{total}confidence {result.confidence:.2f}", dim=True)
        for note in result.notes:
            yield self.styled(f"Note: {note}", fg="yellow")
        yield from self.format_suggestions(result)
        yield from self.format_close_readings(result)
        yield from self.evidence(shown)
        if result.passages:
            yield from ("", self.styled("Nearest passages", fg="cyan"))
            for passage in result.passages:
                yield from self.format_excerpt(passage)
        description = format_description(result.description) if result.description else ()
        for block in (
            self.format_coverage(shown),
            self.format_runners_up(result),
            self.format_query(result),
            description,
        ):
            if block_lines := list(block):
                yield from ("", *block_lines)
        if result.explanation:
            yield from self.explanation(result, result.explanation)

    def format_suggestions(self, result: ResultData) -> Iterator[str]:
        for word in result.unmatched_words:
            names = ", ".join(f"{each.name} ({each.kind})" for each in result.suggestions if each.word == word)
            yield printable(f'Nothing matches "{word}".' + f" Nearest: {names}." * bool(names))

    def format_close_readings(self, result: ResultData) -> Iterator[str]:
        close = [(number, each) for number, each in enumerate(result.alternatives, 1) if each.is_close]
        if close:
            label = "Did you mean" if result.status == "unknown" else "Or did you mean"
            yield from ("", self.styled(label + self.limits.pick_hint, fg="yellow"))
            yield from (printable(f"  {number}  {each.interpretation}") for number, each in close)

    def format_coverage(self, answers: Sequence[Answer]) -> Iterator[str]:
        covered = [answer for answer in answers if describe_coverage(answer)]
        for answer in covered[: self.limits.proofs]:
            label = f"{shortened(answer.text, self.limits.characters)}: " if len(answers) > 1 else ""
            yield self.styled(label + describe_coverage(answer), dim=True)
            if answer.rows_query:
                yield self.styled(f"  all rows  {answer.rows_query}", dim=True)
        yield from self.rest(covered, self.limits.proofs)

    def format_runners_up(self, result: ResultData) -> Iterator[str]:
        if texts := list_runners_up(result):
            yield self.styled("Runners-up", fg="cyan")
            yield from (
                f"  {printable(shortened(text, self.limits.characters))}" for text in texts[: self.limits.facts]
            )
            yield from self.rest(texts, self.limits.facts, "  ")

    def format_query(self, result: ResultData) -> Iterator[str]:
        if result.status == "unknown" and not result.explanation:
            return
        if result.query and result.query != result.question:
            yield self.styled(f"query  {result.query}", dim=True)

    def evidence(self, answers: Sequence[Answer]) -> Iterator[str]:
        by_source: dict[str, dict[str, Fact]] = {}
        for answer in answers:
            for fact in answer.evidence:
                by_source.setdefault(fact.source, {}).setdefault(f"{fact}{fact.span and fact.context}", fact)
        if by_source:
            yield ""
        for source, distinct in by_source.items():
            facts = list(distinct.values())
            yield self.styled(source, fg="cyan")
            for fact in facts[: self.limits.facts]:
                if fact.span:
                    yield from self.format_excerpt(fact)
                    continue
                yield f"  {self.fact(fact)}"
                if fact.context:
                    yield "    " + self.styled(shortened(fact.context, self.limits.characters), dim=True)
            yield from self.rest(facts, self.limits.facts, "  ")

    def format_excerpt(self, fact: Fact) -> Iterator[str]:
        before, span, after = split_at_span(fact)
        text = f"{before}«{span}»{after}" if span else shortened(after, self.limits.characters)
        yield "  " + self.styled(describe_location(fact), dim=True)
        yield from (f"    {printable(line)}" for line in text.split("\n"))

    def explanation(self, result: ResultData, explanation: Explanation) -> Iterator[str]:
        if explanation.steps:
            yield from self.heading("Steps")
            width = max(len(stage) for stage, _ in explanation.steps)
            yield from (printable(f"  {stage:{width}}  {detail}") for stage, detail in explanation.steps)
        for answer in result.answers[: self.limits.proofs]:
            if answer.proof:
                yield from self.heading(f"Proof of {answer.text}")
                yield from self.proof(answer.proof, "  ")
                if answer.is_sample:
                    yield "  " + self.styled(describe_coverage(answer), dim=True)
        if shares := explanation.largest_shares():
            yield from self.heading(f"Score {explanation.score:.2f}")
            for share in shares[: self.limits.shares]:
                working = self.styled(f"{share.value:.3g} × {share.weight:.3g}", dim=True)
                yield f"  {share.points:+7.2f}  {printable(share.feature)}  {working}"
            yield from self.rest(shares, self.limits.shares, "  ")
        if result.alternatives:
            yield from self.heading("Other readings")
            for other in result.alternatives:
                yield printable(f"  {other.confidence:.2f}  {', '.join(other.answers) or 'no answers'}")
                if other.interpretation:
                    yield printable(f"        {other.interpretation}")
                yield "        " + self.styled(other.query, dim=True)
        if explanation.sql:
            yield from self.heading("SQL")
            yield from (f"  {printable(line)}" for line in explanation.sql.strip().splitlines())

    def proof(self, proof: Proof, indent: str) -> Iterator[str]:
        yield indent + printable(proof.step)
        for fact in proof.facts[: self.limits.facts]:
            place = f"{fact.file}:{fact.line}" if fact.file and fact.line else fact.file or ""
            yield f"{indent}  {self.fact(fact)}  {self.styled(f'{fact.source} {place}'.strip(), fg='cyan')}"
        yield from self.rest(proof.facts, self.limits.facts, indent + "  ")
        for premise in proof.premises[: self.limits.facts]:
            yield from self.proof(premise, indent + "  ")
        yield from self.rest(proof.premises, self.limits.facts, indent + "  ")

    def fact(self, fact: Fact) -> str:
        fields = ", ".join(shortened(field, self.limits.characters) for field in (fact.arg1, fact.rel, fact.arg2))
        detail = fact_detail(fact)
        return printable(f"({fields})") + (f"  {self.styled(detail, dim=True)}" if detail else "")

    def heading(self, title: str) -> Iterator[str]:
        yield ""
        yield self.styled(title, bold=True)

    def rest(self, items: Sequence[object], limit: int | None, indent: str = "") -> Iterator[str]:
        if limit is not None and len(items) > limit:
            yield indent + self.styled(f"… and {len(items) - limit:,} more{self.limits.hint}", dim=True)

    def styled(self, text: str, **style: Any) -> str:
        return click.style(printable(text), **style) if self.colour else printable(text)
