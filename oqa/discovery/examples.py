"""Example questions. Each is generated with its query, and kept only if asking it gives that query's result."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice, zip_longest
from typing import NamedTuple

from oqa.description import ColumnSummary, DescriptionData, EntitySummary, TableSummary
from oqa.discovery.relations import list_typical_facts
from oqa.kbs.errors import OqaError
from oqa.kbs.store import Store
from oqa.kbs.tables.catalog import read_catalog
from oqa.kbs.tables.model import StoredTable
from oqa.kbs.tables.words import is_id_header
from oqa.kbs.text import ALIAS, PREPOSITIONS, lemma
from oqa.logic.model import Text
from oqa.logic.naming import format_words, is_type_relation, is_verb_phrase, make_plural
from oqa.logic.printing import format_expression, format_name
from oqa.results import Result

EXAMPLE_COUNT = 6
MAX_ATTEMPT_COUNT = 14
MAX_SOURCE_COUNT = 3
MAX_QUESTION_LENGTH = 90
# An example should not take long, nor fill the screen.
MAX_ANSWER_COUNT = 50


class Proposal(NamedTuple):
    question: str
    query: str


def select_examples(
    store: Store, description: DescriptionData, ask: Callable[[str], Result], run_query: Callable[[str], Result]
) -> tuple[str, ...]:
    with store.read() as cursor:
        stored = {table.name: table for table in read_catalog(cursor).values()}
    sources = list(dict.fromkeys(relation.source for relation in description.relations))
    # Extracted relations are noisy, and make ungrammatical questions.
    extracted = {source.name for source in description.sources if source.is_extracted}
    sources = ([source for source in sources if source not in extracted] or sources)[:MAX_SOURCE_COUNT]
    tables = sorted(description.tables, key=lambda table: -table.row_count)
    groups = [
        *(_rotate(list(_propose_for_table(each, stored[each.name])), 2 * index) for index, each in enumerate(tables)),
        *map(_propose_for_entity, description.entities),
        *(_propose_for_source(store, source, description) for source in sources),
    ]
    proposals = {each.question: each for each in chain.from_iterable(zip_longest(*groups)) if each}
    attempts = islice(
        (each for each in proposals.values() if len(each.question) <= MAX_QUESTION_LENGTH), MAX_ATTEMPT_COUNT
    )

    def is_answered(proposal: Proposal) -> bool:
        with suppress(OqaError):
            expected = run_query(f"{proposal.query} limit {MAX_ANSWER_COUNT + 1}")
            if 0 < len(expected.answers) <= MAX_ANSWER_COUNT:
                return _list_texts(ask(proposal.question)) == _list_texts(expected)
        return False

    return tuple(each.question for each in islice(filter(is_answered, attempts), EXAMPLE_COUNT))


def _list_texts(result: Result) -> set[str]:
    return {text.casefold() for text in result.texts}


def _rotate(proposals: list[Proposal], offset: int) -> list[Proposal]:
    """Different tables then start with different kinds of question."""
    offset %= len(proposals) or 1
    return proposals[offset:] + proposals[:offset]


def _propose_for_table(summary: TableSummary, table: StoredTable) -> Iterator[Proposal]:
    noun, scan = table.types[0], f"?r in {format_name(table.name)}"
    plural = make_plural(noun)
    naming = [table.columns[index].name for index in table.naming_columns]
    columns = [each for each in summary.columns if each.name not in naming and not is_id_header(each.name)]
    numbers = sorted((each for each in columns if each.type == "number"), key=lambda each: -each.distinct_count)
    categories = [each for each in columns if each.type == "text" and 1 < each.distinct_count < summary.row_count]
    categories.sort(key=lambda each: each.distinct_count)
    for number, category in zip(numbers[:1], categories, strict=False):
        yield Proposal(
            f"What is the average {_format_header(number)} by {_format_header(category)}?",
            f"{_format_path(category)}, avg({_format_path(number)}): {scan}",
        )
    for category in categories[-1:]:
        value = category.common_values[0].text
        yield Proposal(
            f"Which {plural} have {_format_header(category)} {value}?",
            f"?r: {scan} {_format_path(category)} = {_quote(value)}",
        )
    for number in numbers[:1]:
        yield Proposal(
            f"Which {noun} has the highest {_format_header(number)}?",
            f"?r: {scan} {_format_path(number)} = {{ max({_format_path(number)}): {scan} }}",
        )
    for category in categories[:1]:
        yield Proposal(
            f"How many {plural} are there for each {_format_header(category)}?",
            f"{_format_path(category)}, count(?r): {scan}",
        )
    names = [each for each in summary.columns if [each.name] == naming and each.common_values]
    for name, column in zip(names, [*categories[-1:], *columns], strict=False):
        value = name.common_values[0].text
        yield Proposal(
            f"What is the {_format_header(column)} of {value}?",
            f"{_format_path(column)}: {scan} {_format_path(name)} = {_quote(value)}",
        )
    for column in [each for each in columns if each.type in ("date", "timestamp")][:1]:
        yield Proposal(f"What is the latest {_format_header(column)}?", f"max({_format_path(column)}): {scan}")
    yield Proposal(f"How many {plural} are there?", f"count(?r): {scan}")


def _propose_for_entity(entity: EntitySummary) -> Iterator[Proposal]:
    for fact in entity.facts:
        yield from _propose_lookup(fact.arg1, fact.rel)


def _propose_for_source(store: Store, source: str, description: DescriptionData) -> Iterator[Proposal]:
    for subject, relation in list_typical_facts(store, source) if description.sources else ():
        yield from _propose_lookup(subject, relation)
    for each in (relation for relation in description.relations if relation.source == source):
        if is_type_relation(each.name):
            query = f"count(?x): (?x, is a, {_quote(each.example_arg2)})"
            yield Proposal(f"How many {make_plural(each.example_arg2)} are there?", query)
        yield from _propose_lookup(each.example_arg1, each.name)


def _propose_lookup(subject: str, relation: str) -> Sequence[Proposal]:
    words = format_words(relation)
    verb, _, rest = words.partition(" ")
    if (
        words == ALIAS
        or is_type_relation(words)
        or subject.startswith(("/", "_:"))
        or (lemma(verb) in ("be", "have") and not rest)
    ):
        return ()
    # One word in -s may be a verb or a plural noun: `borders`, `teams`.
    if not rest and verb.endswith("s") and is_verb_phrase(words):
        question = f"What are the {words} of {subject}?"
    elif not is_verb_phrase(words):
        question = f"What is the {words} of {subject}?"
    elif lemma(verb) == "be":
        question = f"What {verb} {subject} {rest}?"
    elif verb.endswith("ed") and rest in PREPOSITIONS:
        question = f"What was {subject} {words}?"
    else:
        question = f"What {'does' if verb.endswith('s') else 'did'} {subject} {f'{lemma(verb)} {rest}'.strip()}?"
    return [Proposal(question, f"?x: ({_quote(subject)}, {_quote(relation)}, ?x)")]


def _format_header(column: ColumnSummary) -> str:
    return format_words(column.name)


def _format_path(column: ColumnSummary) -> str:
    return f"?r.{format_name(column.name)}"


def _quote(text: str) -> str:
    return format_expression(Text(text))
