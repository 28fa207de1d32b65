"""Looks up other wordings of a question, and of its words."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

from duckdb import DuckDBPyConnection

from oqa.kbs.rules import (
    DEFAULT,
    REWRITES,
    TEMPLATES,
    USER,
    LineIndex,
    rules_in_use,
    shipped_index,
    stored_lines,
    vetoed_pairs,
)
from oqa.paraphrase.wording import template_of, template_word

DEFAULTS_FOLDER = Path(__file__).parent / "data"
TEMPLATES_FILE = "templates.tsv"
SUBSTITUTES_FILE = "substitutes.tsv"


class Paraphrase(NamedTuple):
    """The question fits `template`, and means `target` with the same mention in the slot."""

    template: str
    target: str
    score: float
    count: int  # type: ignore[assignment]
    origin: str


@dataclass(frozen=True)
class _Rules:
    shipped: LineIndex
    stored: LineIndex
    vetoes: frozenset[tuple[str, str]]


class Templates:
    def __init__(self, templates: _Rules, words: _Rules) -> None:
        self._templates, self._words = templates, words

    @classmethod
    def load(cls, cursor: DuckDBPyConnection, defaults: Path | None = DEFAULTS_FOLDER) -> Self:
        """The store's rules and those in the `defaults` folder, less the store's vetoes."""
        rows = rules_in_use(cursor, TEMPLATES)
        rest = "score, coalesce(count, 0), origin"
        templates = stored_lines(cursor, f"template1, template2, {rest}", rows)
        templates += stored_lines(cursor, f"template2, template1, {rest}", rows)
        words = stored_lines(cursor, "word1, word2, score", "FROM oqa.substitutes WHERE score > 0")
        # A veto of two relation words, or of templates that differ only by them, parts the words too.
        parted = vetoed_pairs(cursor, REWRITES).union(
            cursor.execute("SELECT word1, word2 FROM oqa.substitutes WHERE score = 0").fetchall()
        )
        shipped_templates, shipped_words = (
            shipped_index(defaults / name) if defaults else LineIndex() for name in (TEMPLATES_FILE, SUBSTITUTES_FILE)
        )
        return cls(
            _Rules(shipped_templates, LineIndex(templates), vetoed_pairs(cursor, TEMPLATES)),
            _Rules(shipped_words, LineIndex(words), parted),
        )

    def paraphrases(self, words: Sequence[str], start: int, end: int) -> list[Paraphrase]:
        """Best first, for a question's plain words with the mention `words[start:end]` in the slot."""
        template, rules = template_of(words, start, end), self._templates
        rows = rules.stored.rows(template) + [[*row, DEFAULT] for row in rules.shipped.rows(template)]
        found = (
            Paraphrase(template, target, float(score), int(count), origin) for target, score, count, origin in rows
        )
        best: dict[str, Paraphrase] = {}
        for paraphrase in sorted(found, key=lambda paraphrase: (-paraphrase.score, paraphrase.origin != USER)):
            if (template, paraphrase.target) not in rules.vetoes:
                best.setdefault(paraphrase.target, paraphrase)
        return list(best.values())

    def substitutes(self, lemma: str) -> dict[str, float]:
        """The lemmas that paraphrases put in this one's place, best first, with scores up to 1."""
        word, rules = template_word(lemma), self._words
        found = ((other, float(score)) for other, score in rules.stored.rows(word) + rules.shipped.rows(word))
        best: dict[str, float] = {}
        for other, score in sorted(found, key=lambda pair: -pair[1]):
            if (word, other) not in rules.vetoes:
                best.setdefault(other, score)
        return best
