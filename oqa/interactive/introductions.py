"""Questions that ask for a description: `What can I ask?` and `Who is Grace Kim?`."""

import re
from collections.abc import Sequence
from dataclasses import replace

from oqa.kbs.lookup import Match, entities_named, facts_of
from oqa.kbs.store import Store
from oqa.kbs.text import plain
from oqa.logic.model import Entity, LogicalForm, Output, Pattern, Variable
from oqa.query.executor import Executor
from oqa.result_data import Answer, ResultColumn
from oqa.results import Description, Result

MAX_NAMESAKE_COUNT = 5

_DATA = r"(?:(?:the|this|my|our|your) )?(?:data|data ?set|database|store|kb|knowledge base|tables?|files?)"
_OVERVIEW_QUESTION = re.compile(
    rf"(?:please )?(?:help(?: me)?|what (?:(?:kinds?|sorts?|types?) of )?(?:questions |things |else )?"
    rf"(?:can|could|should|may) (?:i|we|you) (?:ask|answer|do|tell me)(?: you)?(?: about)?(?: here| {_DATA})?"
    rf"|what do you (?:know|have)(?: about)?|what(?:s| is) (?:in )?(?:here|loaded|{_DATA})"
    rf"|(?:what|which) (?:data|tables|columns|sources|fields) "
    rf"(?:(?:is|are) (?:there|loaded|available|here)|do (?:you|i|we) have)"
    rf"|(?:describe|summari[sz]e|tell me about) {_DATA})(?: please)?"
)
_NAME_QUESTION = re.compile(
    r"(?:please )?(?:(?P<request>describe|tell me (?:more |all |everything )?about|what do (?:you|we) know about)"
    r"|(?:who|what)(?: is| are| was| were|['’]?s)) (?P<name>.+?)[\s?.!]*",
    re.IGNORECASE,
)


def is_overview_question(question: str) -> bool:
    return _OVERVIEW_QUESTION.fullmatch(plain(question)) is not None


def build_overview_result(question: str, description: Description) -> Result:
    examples = description.example_questions
    return Result(
        question,
        "answered",
        tuple(map(Answer, examples)),
        confidence=1.0,
        interpretation="What the store holds, with example questions",
        columns=(ResultColumn("example question", "text"),),
        rows=tuple(zip(examples)),
        description=description,
    )


def parse_name_question(question: str) -> tuple[str, bool] | None:
    """Return the possible name, and whether the wording can only ask for its description."""
    match = _NAME_QUESTION.fullmatch(" ".join(question.split()))
    return match and (match["name"], bool(match["request"]))


def find_subjects(store: Store, name: str, sources: Sequence[str]) -> list[Match]:
    """The entities with this name that facts are about. A mere value, as in `Who is remote?`, is not one."""

    def is_subject(match: Match) -> bool:
        facts = facts_of(store, match.entity)
        return any(each.arg1_entity == match.entity and (not sources or each.source in sources) for each in facts)

    # `Who is the manager?` asks for the holder of a role.
    matches = (each for each in entities_named(store, name, MAX_NAMESAKE_COUNT) if not _adds_article(name, each.name))
    return list(filter(is_subject, matches))


def _adds_article(written: str, name: str) -> bool:
    return plain(written).startswith("the ") and not plain(name).startswith("the ")


def list_entity_facts(
    executor: Executor, question: str, subjects: Sequence[Match], sources: Sequence[str], explain: bool
) -> Result:
    relation, value = Variable("relation"), Variable("value")
    pattern = Pattern(tuple(Entity(each.entity, each.name) for each in subjects), relation, value)
    result = executor.run(LogicalForm((Output(relation), Output(value)), (pattern,)), sources, explain)
    notes = (f"{len(subjects)} entities have this name; the evidence tells them apart.",) * (len(subjects) > 1)
    interpretation = f"The facts about {subjects[0].name}"
    return replace(result, question=question, interpretation=interpretation, notes=notes + result.notes)
