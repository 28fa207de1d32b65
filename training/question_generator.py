"""Generates questions from the open KB's relations, in the forms that are rare in real question sets."""

import random
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from oqa.index.entity_sets import EntitySet, Neighborhood
from oqa.index.relations import RelationPath
from oqa.kbs.schema import Kind
from oqa.kbs.text import lemma
from oqa.language.words import get_lemmas
from oqa.learning.examples import Example
from oqa.ranking.semantic_parser import SemanticParser

GeneratedQuestion = tuple[str, list[str]] | None
_MAX_ANSWERS = 40


class QuestionGenerator:
    """Each `make_` method returns a question and its answers, or None if `topic` lacks the needed facts."""

    def __init__(self, parser: SemanticParser, seed: int = 0) -> None:
        self._random, self._graph = random.Random(seed), parser.get_catalog(()).graph
        self._paraphrases = _read_column_paraphrases()
        with parser.index.store.read() as cursor:
            # In order of name, so that the sample does not depend on how entities are numbered.
            sql_template = """
                SELECT entity, arg_min(term, text) AS term FROM oqa.names JOIN oqa.terms USING (term)
                WHERE role = 0 AND facts BETWEEN {} AND 300
                  AND names.part IN (SELECT part FROM oqa.parts WHERE {} extracted)
                  AND regexp_full_match(text, '[A-Za-z]+( [A-Za-z]+){{{},2}}')
                GROUP BY entity ORDER BY min(text), entity
            """
            self._curated = cursor.execute(sql_template.format(12, "NOT", 1)).fetchall()
            # The second sample has frequent entities, whose relations have many paraphrases.
            self._extracted = [
                cursor.execute(sql_template.format(min_facts, "", 0)).fetchall() for min_facts in (2, 12)
            ]

    def sample_examples(
        self, form: Callable[[EntitySet], GeneratedQuestion], count: int, from_text: bool = False
    ) -> Iterator[Example]:
        generated_count = 0
        for _ in range(count * 400):
            entity, term = self._random.choice(self._extracted[generated_count % 2] if from_text else self._curated)
            found = form(EntitySet.from_ids(np.array([entity]), np.array([term])))
            if found and len(found[1]) <= _MAX_ANSWERS:
                question = found[0].lower() if self._random.random() < 0.5 else found[0]
                yield Example(
                    f"{form.__name__.removeprefix('make_')}-{generated_count}", f"{question}?", tuple(found[1])
                )
                if (generated_count := generated_count + 1) == count:
                    return

    def _get_names(self, entities: EntitySet) -> list[str]:
        return self._graph.index.get_texts(entities.terms[: _MAX_ANSWERS + 1])

    def _get_name(self, entities: EntitySet) -> str:
        return self._get_names(entities)[0]

    def _choose_entity(self, entities: EntitySet) -> EntitySet:
        return entities.select(np.array([self._random.randrange(len(entities))]))

    def _find_noun_relations(self, entities: EntitySet, max_size: int = _MAX_ANSWERS) -> Neighborhood:
        """Relations that read well in `the ... of X`."""
        return {
            relation: edges
            for relation, edges in self._graph.get_neighborhood(entities).items()
            if not (
                relation.inverse
                or relation.extracted
                or relation.is_type
                or len(relation.steps) > 1
                or relation.words == "alias"
            )
            and (len(relation.words.split()) == 1 or (len(relation.content) == 2 and " of " in relation.words))
            and lemma(relation.content[0] if relation.content else "") in get_lemmas("noun")
            and edges.size <= max_size
            and not np.isin(edges["kind"], (int(Kind.MEDIATOR), int(Kind.LABEL))).any()
        }

    def _choose_join(
        self, entities: EntitySet, max_size: int = _MAX_ANSWERS, values: bool = True
    ) -> tuple[RelationPath, EntitySet] | None:
        options = [
            (relation, edges.targets)
            for relation, edges in self._find_noun_relations(entities, max_size).items()
            if values or not edges.targets.are_values
        ]
        return self._random.choice(options) if options else None

    def _find_subjects(self, value: EntitySet, relation: RelationPath) -> EntitySet:
        found = (
            edges.targets
            for other, edges in self._graph.get_neighborhood(value).items()
            if other.steps == relation.reversed_steps
        )
        return next(found, value.select(np.zeros(len(value), bool)))

    def _format_possessive(self, relation: RelationPath, owner: str) -> str:
        return (
            f"{owner}'s {relation.words}"
            if self._random.random() < 0.35 and " of " not in owner
            else f"the {relation.words} of {owner}"
        )

    def _make_chain(self, topic: EntitySet, length: int) -> GeneratedQuestion:
        phrase, entities = self._get_name(topic), topic
        for remaining in reversed(range(length)):
            join = self._choose_join(entities, 3 if remaining else _MAX_ANSWERS, values=not remaining)
            if join is None or join[1].is_in(topic).any():
                return None
            phrase, entities = self._format_possessive(join[0], phrase), join[1]
        return f"What is {phrase}", self._get_names(entities)

    def make_one_hop(self, topic: EntitySet) -> GeneratedQuestion:
        return self._make_chain(topic, 1)

    def make_two_hop(self, topic: EntitySet) -> GeneratedQuestion:
        return self._make_chain(topic, 2)

    def make_three_hop(self, topic: EntitySet) -> GeneratedQuestion:
        return self._make_chain(topic, 3)

    def make_paraphrase(self, topic: EntitySet) -> GeneratedQuestion:
        """In the model-written wordings of everyday column names, where the knowledge base has such a relation."""
        neighborhood = self._graph.get_neighborhood(topic)
        options = [
            (relation, edges)
            for relation, edges in neighborhood.items()
            if not relation.inverse and not relation.extracted and relation.words in self._paraphrases
        ]
        if not options:
            return None
        relation, edges = self._random.choice(options)
        phrase_text = self._random.choice(self._paraphrases[relation.words])
        return phrase_text.replace("_ s ", "_'s ").replace("_", self._get_name(topic)), self._get_names(edges.targets)

    def make_measurement(self, topic: EntitySet) -> GeneratedQuestion:
        """A number of the topic, or of what one of its relations leads to."""
        phrase, entities = self._get_name(topic), topic
        if self._random.random() < 0.6 and (join := self._choose_join(topic, 1, values=False)):
            phrase, entities = self._format_possessive(join[0], phrase), join[1]
        neighborhood = self._graph.get_neighborhood(entities)
        numeric = [
            (relation, edges)
            for relation, edges in neighborhood.items()
            if edges.kind == Kind.NUMBER and not relation.inverse and not relation.extracted
        ]
        if not numeric:
            return None
        relation, edges = self._random.choice(numeric)
        return f"What is the {relation.content[-1 if ' of ' in relation.words else 0]} of {phrase}", self._get_names(
            edges.targets
        )

    def make_count(self, topic: EntitySet) -> GeneratedQuestion:
        join = self._choose_join(topic, values=False)
        if join is None or not join[0].words.endswith(("s", "ren")):
            return None
        return f"How many {join[0].words} does {self._get_name(topic)} have", [str(len(join[1]))]

    def make_shared_value(self, topic: EntitySet) -> GeneratedQuestion:
        if (join := self._choose_join(topic, 5, values=False)) is None:
            return None
        relation, others = join[0], self._find_subjects(join[1], join[0])
        others = others.select(~others.is_in(topic))
        phrase_text = self._random.choice(("has the same {} as {}", "shares a {} with {}")).format(
            relation.words, self._get_name(topic)
        )
        if not len(others) or len(others) > _MAX_ANSWERS:
            return None
        if (
            self._random.random() < 0.5
            and (last := self._choose_join(others, 4 * _MAX_ANSWERS))
            and last[0] is not relation
        ):
            return f"What is the {last[0].words} of those that {phrase_text}", self._get_names(last[1])
        return f"Who {phrase_text}", self._get_names(others)

    def make_conjunction(self, topic: EntitySet) -> GeneratedQuestion:
        joins = self._choose_join(topic, values=False), self._choose_join(topic, values=False)
        if not joins[0] or not joins[1]:
            return None
        (relation, value), (other_relation, other_value) = (
            (join[0], self._choose_entity(join[1])) for join in joins if join
        )
        subjects = self._find_subjects(value, relation)
        both, is_negated = (
            subjects.is_in(self._find_subjects(other_value, other_relation)),
            self._random.random() < 0.35,
        )
        if both.all():
            return None
        conjunction = "but not" if is_negated else "and"
        second = "" if other_relation is relation else f"the {other_relation.words} "
        question = (
            f"Who has the {relation.words} {self._get_name(value)} {conjunction} {second}{self._get_name(other_value)}"
        )
        return question, self._get_names(subjects.select(both != is_negated))

    def make_superlative(self, topic: EntitySet) -> GeneratedQuestion:
        if (join := self._choose_join(topic, values=False)) is None:
            return None
        relation, value = join[0], self._choose_entity(join[1])
        subjects = self._find_subjects(value, relation)
        neighborhood = self._graph.get_neighborhood(subjects) if 2 < len(subjects) < 300 else {}
        numeric = [
            (a, edges)
            for a, edges in neighborhood.items()
            if edges.targets.kind == Kind.NUMBER and not a.inverse and not a.extracted and edges.size > 2
        ]
        if not numeric:
            return None
        attribute, edges = self._random.choice(numeric)
        owners, _, values = edges.pairs
        base, word = (
            f"with the {relation.words} {self._get_name(value)}",
            self._random.choice(("highest", "lowest", "largest", "over", "under")),
        )
        if word in ("over", "under"):
            bound = round(float(np.median(values)), 1)
            chosen, phrase_text = (
                values > bound if word == "over" else values < bound,
                f"a {attribute.content[0]} {word} {bound:.15g}",
            )
        else:
            chosen, phrase_text = (
                values == (values.min() if word == "lowest" else values.max()),
                f"the {word} {attribute.content[0]}",
            )
        kept = subjects.select(np.isin(subjects.ids, owners[chosen]))
        return (f"Who {base} has {phrase_text}", self._get_names(kept)) if len(kept) else None

    def make_yes_no(self, topic: EntitySet) -> GeneratedQuestion:
        if (join := self._choose_join(topic, values=False)) is None:
            return None
        relation, value, is_true = join[0], self._choose_entity(join[1]), self._random.random() < 0.6
        if not is_true:
            entity, term = self._random.choice(self._curated)
            other_edges = self._find_noun_relations(EntitySet.from_ids(np.array([entity]), np.array([term]))).get(
                relation
            )
            if other_edges is None or (value := self._choose_entity(other_edges.targets)).is_in(join[1]).any():
                return None
        return f"Is {self._get_name(value)} {self._format_possessive(relation, self._get_name(topic))}", [
            "yes" if is_true else "no"
        ]

    def _choose_phrase(self, topic: EntitySet, inverse: bool) -> tuple[str, EntitySet] | None:
        found = [
            (relation, edges)
            for relation, edges in self._graph.get_neighborhood(topic).items()
            if relation.extracted
            and relation.inverse == inverse
            and 1 <= len(relation.content) <= 2
            and not relation.negated
        ]
        if not found:
            return None
        _, edges = self._random.choice(found)
        spelling = self._graph.index.relations.get_spellings(edges["relation"])[0]
        return (
            (spelling, edges.targets)
            if spelling.split()[0] != "be" and not spelling.startswith(("agent", "item"))
            else None
        )

    def make_extraction(self, topic: EntitySet) -> GeneratedQuestion:
        inverse = self._random.random() < 0.4
        if (found := self._choose_phrase(topic, inverse)) is None:
            return None
        (first_word, _, rest), name = found[0].partition(" "), self._get_name(topic)
        if inverse:
            return f"What {found[0]} {name}", self._get_names(found[1])
        inverted = first_word in ("is", "are", "was", "were", "has", "have", "can") and rest
        return (
            f"What {first_word} {name} {rest}" if inverted else f"What does {name} {lemma(first_word)} {rest}".strip(),
            self._get_names(found[1]),
        )

    def make_typed_extraction(self, topic: EntitySet) -> GeneratedQuestion:
        if (found := self._choose_phrase(topic, inverse=True)) is None or len(found[1]) < 2:
            return None
        for relation, edges in self._graph.get_neighborhood(found[1]).items():
            if relation.is_type and not relation.inverse:
                kind = self._choose_entity(edges.targets)
                name, members = (
                    self._get_name(kind),
                    found[1].select(found[1].is_in(self._find_subjects(kind, relation))),
                )
                if name.isalpha() and len(members) < len(found[1]):
                    return f"What {name.lower()} {found[0]} {self._get_name(topic)}", self._get_names(members)
        return None

    def make_unknown_relation(self, topic: EntitySet) -> GeneratedQuestion:
        """A relation of some other entity, or a noun that is no relation at all."""
        entity, term = self._random.choice(self._curated)
        join = self._choose_join(EntitySet.from_ids(np.array([entity]), np.array([term])))
        noun = join[0].words if join and self._random.random() < 0.5 else self._random.choice(_ABSENT_RELATIONS)
        own = {stem for relation in self._graph.get_neighborhood(topic) for stem in relation.content}
        return None if own & set(noun.split()) - {"of"} else (f"What is the {noun} of {self._get_name(topic)}", [])

    def make_unknown_name(self, topic: EntitySet) -> GeneratedQuestion:
        """A known surname or first name beside an invented word."""
        if (join := self._choose_join(topic)) is None:
            return None
        fake_name = "".join(self._random.choice(part) for part in ("BDKMTZ", "aeou", "rlnv", "dgkt", "aio", "nrsx"))
        words = self._get_name(topic).split()
        name = self._random.choice((f"{fake_name} {words[-1]}", f"{words[0]} {fake_name}", fake_name))
        return f"What is {self._format_possessive(join[0], name)}", []


_ABSENT_RELATIONS = [
    "shoe size",
    "blood type",
    "phone number",
    "email address",
    "password",
    "favourite colour",
    "salary",
    "postcode",
    "boiling point",
    "serial number",
    "dentist",
    "warranty",
    "pet",
    "licence plate",
    "opening hours",
    "recipe",
    "eye colour",
    "hobby",
]


def _read_column_paraphrases() -> dict[str, list[str]]:
    paraphrases: dict[str, list[str]] = {}
    for line in (Path(__file__).parent / "data" / "columns.txt").read_text().splitlines():
        if line.count("|") == 2 and line[0] != ";":
            names, patterns, _ = ([part.strip() for part in field.split(",")] for field in line.split("|"))
            for name in names:
                paraphrases.setdefault(name, []).extend(patterns)
    return paraphrases


def generate_examples(parser: SemanticParser) -> list[Example]:
    generator = QuestionGenerator(parser)
    forms = (
        (generator.make_one_hop, 100),
        (generator.make_paraphrase, 150),
        (generator.make_measurement, 150),
        (generator.make_two_hop, 250),
        (generator.make_three_hop, 80),
        (generator.make_count, 60),
        (generator.make_shared_value, 100),
        (generator.make_conjunction, 150),
        (generator.make_superlative, 100),
        (generator.make_yes_no, 80),
        (generator.make_unknown_relation, 120),
        (generator.make_unknown_name, 80),
    )
    examples = [example for form, count in forms for example in generator.sample_examples(form, count)]
    return [
        *examples,
        *generator.sample_examples(generator.make_extraction, 900, from_text=True),
        *generator.sample_examples(generator.make_typed_extraction, 150, from_text=True),
    ]
