"""What form of answer a question expects from a passage."""

import re
from dataclasses import dataclass

from oqa.kbs.passages.terms import extract_terms
from oqa.language.question import ExpectedType, parse_question

# `I` after a capitalized word is a numeral, as in `World War I`, unless that word starts the question.
_FIRST_PERSON = re.compile(r"(^|^\w+ |\b[a-z']+,? )(?:([Aa])m [Ii]|[Ii](['’]m| am)?)\b(?![.-]\w)|(?:^M|\bm)y(self)?\b")
_PERSONAL = re.compile(r"(?i)\b(?:we|our|you|your)\b")
_REQUEST = re.compile(r"(?i)^(?:(?:can|could|do|would) you (?:please )?(?:know|tell me)|please tell me|tell me) ")
_DEONTIC = re.compile(r"(?i)\b(?:should|must|allowed|permitted)\b")
_CONSEQUENCE = re.compile(r"(?i)\bwhat (?:happens|if|about)\b|\bwhat does\b.*\b(?:mean|say)\b")
_WHOLE_POLICY = re.compile(
    r"(?i)^(?:what(?:'s|’s| is| are) (?:(?!of )\S+ ){1,4}|(?:\w+ ){1,2})(?:polic(?:y|ies)|rules|procedure|steps)"
    r"(?: (?:on|for|about|to|regarding)\b|\W*$)"
)
_FACTOID_CUE = re.compile(r"(?i)^name\b|\b(?:what|which|who|whom|whose)\b")
_BARE_WHAT = re.compile(r"(?i)\bwhat (?:should|must|can|may|will|do|are you)\b")
_NAMING = re.compile(r"\b(?:called|known|named|referred|abbreviated|spelled|spelt|pronounced)\b")
_NAME = re.compile(r"(?<=[ (\"“])(?:[A-Z]\w+|\d\w*)")


@dataclass(frozen=True)
class PassageQuestion:
    # In the second person, in which manuals and policies are written.
    text: str
    expected_type: ExpectedType
    # A how, why, yes-or-no or policy question, which a short span does not answer.
    expects_sentence: bool
    # Whether it asks what applies to the asker.
    is_policy: bool
    # Whether it names a whole policy or procedure, as in `What is the travel policy?`.
    asks_for_policy: bool
    # Whether it asks for several things.
    is_plural: bool
    # The terms of capitalized words and numbers.
    name_terms: frozenset[str]


def _address_asker(match: re.Match[str]) -> str:
    prefix, inverted_verb, verb, reflexive = match.groups("")
    if match[1] is None:
        return f"your{reflexive}"
    return f"{prefix}{inverted_verb}re you" if inverted_verb else f"{prefix}you{' are' if verb else ''}"


def analyze_question(text: str) -> PassageQuestion:
    parsed = parse_question(text)
    head = parsed.quote_tokens(parsed.focus_head)
    # A command line may hold undecodable bytes, which the tokenizers refuse.
    text = text.encode(errors="replace").decode()
    text = _FIRST_PERSON.sub(_address_asker, _REQUEST.sub("", text))
    is_policy = bool(_PERSONAL.search(text) or _DEONTIC.search(text))
    asks_for_policy = bool(_WHOLE_POLICY.search(text))
    is_keywords = not parsed.wh and not _FACTOID_CUE.search(text)
    is_manner = parsed.wh == "how" and not _NAMING.search(text)
    is_open_ended = (
        parsed.wh in ("why", "whether")
        or is_keywords
        or is_manner
        or asks_for_policy
        or bool(_CONSEQUENCE.search(text))
    )
    return PassageQuestion(
        text,
        parsed.expected_type,
        expects_sentence=is_open_ended or (is_policy and bool(_BARE_WHAT.search(text))),
        is_policy=is_policy,
        asks_for_policy=asks_for_policy,
        is_plural=parsed.expected_type == "thing" and (head.endswith("s") or not head),
        name_terms=frozenset(extract_terms(" ".join(_NAME.findall(text)))),
    )
