"""Which words of the question a program accounts for."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from rapidfuzz.distance import OSA

from oqa.kbs.text import lemma, plain
from oqa.language import words as english
from oqa.language.abbreviations import is_word
from oqa.language.words import find_base_adjective, get_lemmas
from oqa.parser.neural.grammar import Action, CellValue, ColumnRef, Span, TableRef
from oqa.parser.neural.linking import MatchType, ValueMatch, Word, split_words
from oqa.parser.neural.literals import MissingValueError
from oqa.parser.neural.schema import Schema

_MAX_NEAR_MISS_DISTANCE = 2
_GRAMMAR_WORDS = (
    english.LIGHT_WORDS
    | english.NEGATIONS
    | english.AVERAGE_WORDS
    | english.BOUNDS.keys()
    | {"vs", "versus", "id", "ids"}
)


class NearMissError(MissingValueError):
    """The column holds a similar value."""


@dataclass(frozen=True)
class Mentions:
    question: str
    schema: Schema
    words: Sequence[Word]
    value_matches: Sequence[ValueMatch]
    name_matches: Mapping[TableRef | ColumnRef, Mapping[int, MatchType]]

    def find_value_match(self, value: CellValue) -> ValueMatch | None:
        matches = (match for match in self.value_matches if match.text == value.text)
        return min(matches, key=lambda match: match.type, default=None)

    def find_covered_words(self, actions: Sequence[Action]) -> set[int]:
        covered: set[int] = set()
        for action in actions:
            match action:
                case TableRef():
                    covered.update(self.name_matches.get(action, ()))
                    for index in self.schema.tables[action.table].stored.naming_columns:
                        covered.update(self.name_matches.get(ColumnRef(action.table, index), ()))
                case ColumnRef():
                    covered.update(self.name_matches.get(action, ()), self.name_matches.get(TableRef(action.table), ()))
                case CellValue() if match := self.find_value_match(action):
                    covered.update(match.word_indexes)
                case Span(text) | CellValue(text):
                    texts = {word.text for word in split_words(text)}
                    covered.update(index for index, word in enumerate(self.words) if word.text in texts)
        return covered

    def find_uncovered_words(self, actions: Sequence[Action]) -> list[int]:
        """Content words only."""
        covered = self.find_covered_words(actions)
        return [index for index, word in enumerate(self.words) if word.is_content and index not in covered]

    def list_cues(self) -> list[str]:
        """The stems of the words that name no value and no header exactly, and the question's first two words."""
        linked = {
            index for match in self.value_matches if match.type == MatchType.EXACT for index in match.word_indexes
        }
        linked.update(
            index for found in self.name_matches.values() for index in found if found[index] == MatchType.EXACT
        )
        stems = [word.stem for index, word in enumerate(self.words) if word.plain.isalpha() and index not in linked]
        return list(dict.fromkeys([*stems, " ".join(word.plain for word in self.words[:2])]))

    def is_name_like(self, index: int) -> bool:
        """A word that must be matched as it is. An adjective may stand for a name: `French`."""
        word = self.words[index]
        if not word.is_content or word.plain.removesuffix("s") in get_lemmas("adj"):
            return False
        is_capitalized = index > 0 and word.text[0].isupper() and self.words[index - 1].text not in ".?!"
        return any(map(str.isdigit, word.text)) or is_capitalized or not _is_common_word(word.plain)

    def check_values(self, actions: Sequence[Action]) -> None:
        """Raises if a value stands in for a name or id that is merely like it: `marian` for `marion`."""
        column = None
        for position, action in enumerate(actions):
            column = action if isinstance(action, ColumnRef) else column
            match = self.find_value_match(action) if isinstance(action, CellValue) else None
            if not isinstance(action, CellValue) or (match and match.type == MatchType.EXACT):
                continue
            covered = self.find_covered_words([*actions[:position], *actions[position + 1 :]])
            parts = plain(action.text).split()
            shared = match.word_indexes if match and match.type == MatchType.PARTIAL else ()
            for index, word in enumerate(self.words):
                if index in covered or word.plain in (*parts, "".join(parts)) or not word.is_content:
                    continue
                is_adjacent = any(self._are_adjacent(index, other) for other in shared) and self.is_name_like(index)
                if is_adjacent or (self._may_be_name(index) and any(_is_near_miss(word.plain, part) for part in parts)):
                    first, last = min([index, *shared]), max([index, *shared])
                    written = " ".join(each.text for each in self.words[first : last + 1])
                    reference = match.column if match else column
                    raise NearMissError(
                        re.sub(r" (\W) ", r"\1", written), self.schema.get_column(reference) if reference else None
                    )

    def _may_be_name(self, index: int) -> bool:
        """Also a noun that the dictionary lists, as it does many first names."""
        word = self.words[index].plain
        return self.is_name_like(index) or not any(
            word.removesuffix("s") in get_lemmas(part) for part in ("adj", "verb")
        )

    def _are_adjacent(self, one: int, other: int) -> bool:
        return all(not word.plain for word in self.words[min(one, other) + 1 : max(one, other)])


def _is_common_word(word: str) -> bool:
    is_graded = any(find_base_adjective(word, ending) for ending in ("er", "est"))
    is_listed = any(form in get_lemmas(part) for form in (word, lemma(word)) for part in ("noun", "verb", "adj", "adv"))
    return (is_listed and len(word) > 2) or is_graded or word in _GRAMMAR_WORDS


def _is_near_miss(word: str, part: str) -> bool:
    """An inflection of the value is not: `refunds` for `refunded`."""
    is_inflection = _is_common_word(word) and is_word(part) and (word.startswith(part[:-2]) and len(word) != len(part))
    limit = min(_MAX_NEAR_MISS_DISTANCE, max(len(part) // 3, not (word + part).isalpha()))
    return not is_inflection and OSA.distance(word, part) <= limit
