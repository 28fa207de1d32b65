"""English cues that license operators, and the evidence by which programs are ranked. Used only in training."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import date
from functools import cache

from oqa.parser.neural.grammar import Action
from oqa.parser.neural.linking import MatchType, link_values, match_name, split_words
from oqa.parser.neural.literals import LiteralResolver
from oqa.parser.neural.schema import Schema
from training.parser.search.tables import Column

_MORE = "more|greater|higher|larger|bigger|longer|taller|heavier|wider|deeper|further|farther|slower|dearer|pricier"
_LESS = "less|fewer|lower|smaller|shorter|lighter|cheaper|closer|quicker"
_CUE_PATTERNS = {
    "maximum": r"(?<!at )(?<!at the )most(?! recent)|highest|largest|biggest|greatest|longest|tallest|heaviest|widest"
    r"|deepest|furthest|farthest|maximum|max|busiest|dearest|priciest|majority|strongest|hottest",
    "minimum": r"(?<!at )least|lowest|smallest|shortest|fewest|lightest|cheapest|minimum|min|closest|nearest|quickest",
    "extreme": r"best|top|worst|oldest|youngest|fastest|slowest|bottom|leading|leader|led"
    r"|(?!west|test|\w*(?:contest|interest|forest|west|apest|quest|guest|rest)\b)\w{3,}est",
    "first": r"first|1st|earliest|top|oldest|debut|opening|soonest|initial",
    "last": r"last|latest|(?:most )?recent(?:ly)?|final|bottom|newest|youngest|current",
    "more": _MORE,
    "less": _LESS,
    "comparative": r"better|worse|older|younger|faster|newer",
    "after": r"after|later|following|follow(?:s|ed)?|next|below|under|behind|succe(?:ssor|eded)|since|subsequent",
    "before": r"before|earlier|prior|previous(?:ly)?|preced\w+|above|ahead|predecessor",
    "negation": r"not|no|\w+n['’]t|didnt|never|without|other than|besides?|except|aside|apart|excluding|non|outside"
    r"|neither|none|zero|missing|blank|empty|un\w+ed|lacks?|fail(?:ed)?",
    "other": r"other|another|else|also|along",
    "same": r"same|tied?|equal|as many|as much|shares?d?|identical",
    "count": r"how many|number|total|count|amount|how often|how long|times|no\. of|# of",
    "distinct": r"different|distinct|unique|types|kinds",
    "sum": r"total|combined|sum|altogether|together|in all|overall|all|adds? up",
    "quantity": r"how many|how much|number|amount|how long|spent?|earn(?:ed)?",
    "average": r"average|mean|avg",
    "difference": r"differen(?:ce|tial)|gap|margin|range|apart|between|span"
    rf"|how (?:many|much)(?: \w+){{0,2}} (?:{_MORE}|{_LESS}|older|younger|faster|better|after|before|later|earlier)",
    "duration": r"how long|how many (?:years|days|nights)",
    "long": r"longe(?:r|st)|most (?:time|years|days)",
    "short": r"shorte(?:r|st)|(?:least|fewest) (?:amount of )?(?:time|years|days)",
    "listing": r"list(?:ed)?|(?<=the )(?:chart|table)|(?<=this )(?:chart|table)",
    "between": r"between",
    "or": r"or",
    "and": r"and|both|either",
    "repeated": r"more than (?:once|one)|multiple|twice|repeat\w*|several",
    "single": r"once|only one",
}
_CUES = {name: re.compile(rf"(?i)\b(?:{pattern})\b") for name, pattern in _CUE_PATTERNS.items()}
_NAME_CREDITS = {MatchType.EXACT: 1.0, MatchType.PARTIAL: 0.8, MatchType.SIMILAR: 0.5}
_QUESTION_WORDS = frozenset({"what", "which", "who", "many", "much", "name", "list", "whose"})

# Word index to the credit for explaining that word.
type Credits = Mapping[int, float]


@dataclass(frozen=True)
class Fragment:
    """Part of a program. A word earns only the highest credit that any part gives it."""

    actions: tuple[Action, ...] = ()
    credits: Credits = field(default_factory=dict)
    cost: float = 0

    @property
    def score(self) -> float:
        return sum(self.credits.values()) - self.cost


def join_fragments(*parts: Fragment | Action, cost: float = 0) -> Fragment:
    actions: list[Action] = []
    credits: dict[int, float] = {}
    for part in parts:
        if isinstance(part, Fragment):
            actions += part.actions
            cost += part.cost
            for index, credit in part.credits.items():
                credits[index] = max(credit, credits.get(index, 0))
        else:
            actions.append(part)
    return Fragment(tuple(actions), credits, cost)


class Question:
    def __init__(self, text: str, schema: Schema, today: date) -> None:
        self.text, self.words = text, split_words(text)
        self.matches = link_values(text, self.words, schema)
        self.literals = LiteralResolver(text, self.matches, today)
        self.cues = {
            name: [index for found in pattern.finditer(text) for index in self.list_word_indexes(*found.span())]
            for name, pattern in _CUES.items()
        }
        self.match_header = cache(self._match_header)

    def list_word_indexes(self, start: int, end: int) -> list[int]:
        return [index for index, word in enumerate(self.words) if start <= word.start < end]

    def get_span_text(self, first_index: int, last_index: int) -> str:
        return self.text[self.words[first_index].start : self.words[last_index].end]

    def find_cue(self, *names: str, excluded: Iterable[int] = ()) -> Fragment | None:
        """A fragment without actions whose credits add up to 1."""
        indexes = {index for name in names for index in self.cues[name]}.difference(excluded)
        return Fragment((), dict.fromkeys(indexes, 1 / len(indexes))) if indexes else None

    def _match_header(self, header: str) -> Credits:
        matches = match_name(tuple(self.words), header) if header else {}
        return {index: _NAME_CREDITS[type_] / len(matches) ** 0.6 for index, type_ in matches.items()}

    def refer_to(self, column: Column, unmentioned_cost: float = 0) -> Fragment:
        credits = self.match_header(column.header)
        return Fragment(column.actions, credits, 0 if credits else unmentioned_cost)

    def refer_to_output(self, column: Column, unmentioned_cost: float) -> Fragment:
        """A mention right after the question word counts for more."""
        fragment = self.refer_to(column, unmentioned_cost)
        start = next((index for index, word in enumerate(self.words) if word.plain in _QUESTION_WORDS), -1)
        content = [index for index, word in enumerate(self.words) if index > start and word.is_content]
        is_focus = any(index in fragment.credits for index in content[:1])
        return join_fragments(fragment, cost=-0.5 * is_focus + 0.3 * (column.kind == "year"))
