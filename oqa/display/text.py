"""Wording that the terminal and the notebook share."""

import re
from pathlib import PurePath

from oqa.result_data import Answer, Fact, ResultData

_BREAKS = re.compile("[\t\n\r\u2028\u2029]+")
# Control codes, the marks that reorder a line, and the stand-ins for undecodable bytes.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """One line that cannot steer a terminal: an escape character reads `\\x1b`."""
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], _BREAKS.sub(" ", text))


def shortened(text: str, length: int | None) -> str:
    return text if length is None or len(text) <= length else text[: length - 1] + "…"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def verdict(result: ResultData) -> str:
    """What stands in for the answers when there are none."""
    if result.status == "none":
        return "None: nothing in the loaded facts qualifies."
    return f"{result.status.capitalize()}: {result.reason}"


def describe_coverage(answer: Answer) -> str:
    """Such as `Covers 1,200 rows; the evidence is a sample.` Empty if there is nothing to say."""
    if answer.row_count is None:
        return "The evidence is a sample." if answer.is_sample else ""
    return f"Covers {counted(answer.row_count, 'row')}{'; the evidence is a sample' if answer.is_sample else ''}."


def list_runners_up(result: ResultData) -> list[str]:
    """Tied answers may share their runners-up."""
    return list(dict.fromkeys(runner_up.text for answer in result.answers for runner_up in answer.runners_up))


def describe_location(fact: Fact) -> str:
    """Of an excerpt of a document, such as `leave.md:12, Leave > Sickness` or `manual.pdf, page 3, Safety`."""
    file = PurePath(fact.file or "").name + (f":{fact.line}" if fact.line else "")
    return ", ".join(filter(None, [file, f"page {fact.page}" if fact.page else "", fact.arg1]))


def split_at_span(fact: Fact) -> tuple[str, str, str]:
    """Return the context of an excerpt before, in and after its span."""
    (start, stop), context = fact.span or (0, 0), fact.context or ""
    return context[:start], context[start:stop], context[stop:]


def fact_detail(fact: Fact) -> str:
    """Such as `seen 3 times, confidence 0.81`."""
    details = [f"seen {fact.count:,} times"] if fact.count and fact.count > 1 else []
    if fact.confidence is not None and fact.confidence < 0.995:
        details.append(f"confidence {fact.confidence:.2f}")
    return ", ".join(details)
