"""Noun phrases for the variables of a form: `the order`, `the capital of France`."""

import re
from collections import Counter
from itertools import takewhile

from oqa.kbs.text import IS_A, lemma, name_key, relation_words, spaced_relation
from oqa.logic.model import (
    Argument,
    Clause,
    Entity,
    Identifier,
    Inverse,
    LogicalForm,
    Pattern,
    Rank,
    Relation,
    Scan,
    Variable,
)
from oqa.logic.traversal import iter_nodes

# A longer variable name is a word that the user chose.
MAX_SYMBOL_LENGTH = 2
# A relation that reads as a verb phrase: `is part of`, `born in`, `directed`, `borders`.
_VERB_PHRASE = re.compile(
    r"(?:is|are|was|were|has|have|had|does|do|did|can|will)\b.*|.*\b(?:of|in|on|at|by|to|for|from|with|\w+[^e]ed)"
    r"|\w+[^isu]s"
)


class VariableNames:
    """`definitions` are the top-level patterns that a name already states."""

    def __init__(self, root: LogicalForm) -> None:
        nodes = list(iter_nodes(root))
        self._use_counts = Counter(node for node in nodes if isinstance(node, Variable))
        self.phrases = {
            one: one.name.upper() if len(one.name) <= MAX_SYMBOL_LENGTH else one.name for one in self._use_counts
        }
        self.plurals = dict(self.phrases)
        self.nouns: dict[Variable, str] = {}
        self.definitions: set[Clause] = set()
        # The table or the type of each variable that has one.
        self.classes = {
            node.variable: format_words(node.source) if isinstance(node.source, str) else "rows"
            for node in nodes
            if isinstance(node, Scan)
        }
        self._subjects: set[Argument] = set()
        # `whether:` states its last clause, and a pattern after a rank does not restrict the ranking.
        clauses = takewhile(lambda clause: not isinstance(clause, Rank), root.clauses[: None if root.head else -1])
        patterns = [one for one in clauses if isinstance(one, Pattern)]
        for pattern in patterns:
            self._define_by_type(pattern)
        class_counts = Counter(self.classes.values())
        for variable, name in self.classes.items():
            suffix = f" {self.phrases[variable]}" * (class_counts[name] > 1)
            self.nouns[variable] = make_singular(name)
            self.phrases[variable], self.plurals[variable] = f"the {self.nouns[variable]}{suffix}", name + suffix
        for pattern in patterns:
            self._define_by_relation(pattern)

    def format_argument(self, argument: Argument) -> str:
        if isinstance(argument, Variable):
            return self.phrases[argument]
        names = (
            one.name if isinstance(one, Entity) else one.id if isinstance(one, Identifier) else one.text
            for one in argument
        )
        return " or ".join(dict.fromkeys(names))

    def _define_by_type(self, pattern: Pattern) -> None:
        match pattern:
            case Pattern(Variable() as subject, (relation,), (_,) as type_name) if subject not in self.classes:
                if not isinstance(relation, Inverse) and is_type_relation(format_relation(pattern.rel)):
                    self.classes[subject] = make_plural(self.format_argument(type_name))
                    self.definitions.add(pattern)

    def _define_by_relation(self, pattern: Pattern) -> None:
        if isinstance(pattern.rel, Variable) or len({isinstance(one, Inverse) for one in pattern.rel}) > 1:
            return
        subject, value = (pattern.arg1, pattern.arg2)[:: -1 if isinstance(pattern.rel[0], Inverse) else 1]
        relation = format_relation(pattern.rel)
        if not isinstance(value, Variable) or value in self.nouns or self._use_counts[value] < 2 or value == subject:
            return
        # An earlier phrase holds the old name of `value`.
        if value in self._subjects:
            return
        phrase = f"the {relation} of {self.format_argument(subject)}"
        if not is_verb_phrase(relation) and not is_type_relation(relation) and phrase not in self.phrases.values():
            self.nouns[value], self.phrases[value] = relation, phrase
            self._subjects.add(subject)
            self.plurals[value] = f"values of {phrase}"
            self.definitions.add(pattern)


def format_relation(relation: Relation) -> str:
    assert not isinstance(relation, Variable)
    literals = (one.relation if isinstance(one, Inverse) else one for one in relation)
    return " or ".join(
        dict.fromkeys(format_words(one.id if isinstance(one, Identifier) else one.text) for one in literals)
    )


def format_words(name: str) -> str:
    """`birthPlace`, `birth_place` and `/people/birth_place` are `birth place`."""
    last_segment = name.rsplit("/", 1)[-1] if name.startswith(("/", "http")) else name
    return spaced_relation(last_segment).replace("_", " ").lower()


def normalize_name(name: str) -> str:
    """Equal for `UnitPrices`, `unit_price` and `unit price`."""
    return " ".join(map(name_key, relation_words(name).split())) or name


def is_verb_phrase(relation: str) -> bool:
    return _VERB_PHRASE.fullmatch(relation) is not None


def is_type_relation(relation: str) -> bool:
    return relation_words(relation) == IS_A


def make_singular(phrase: str) -> str:
    modifiers, space, noun = phrase.rpartition(" ")
    return modifiers + space + lemma(noun) if noun.endswith("s") and noun.islower() else phrase


def make_plural(phrase: str) -> str:
    if phrase.endswith(("s", "people", "men", "staff")):
        return phrase
    return re.sub(r"(?<=[^aeiou])y$", "ie", phrase) + ("es" if phrase.endswith(("x", "ch", "sh")) else "s")
