"""A program that drops or changes a condition is vetoed, and the right program is not. No network is involved."""

import pytest

import oqa
from oqa.parser.neural.inputs import list_names
from oqa.parser.neural.linking import MatchType, link_values, match_name, split_words
from oqa.parser.neural.mentions import Mentions
from oqa.parser.neural.retrieval import find_unrelated_tables
from oqa.parser.neural.schema import read_schema
from oqa.ranking.program_vetoes import VETOES, ProgramAlignment
from oqa.similarity.encoder import Encoder
from oqa.similarity.scorer import Similarity
from training.parser.notation import parse_program

FILES = {
    "staff.csv": """name,region,manager,salary,hired,height (cm)
Amy O'Neil,North,,900,2020-05-01,170
Ben Marsh,South,Amy O'Neil,500,2021-02-11,182
Cleo Finch,South,Ben Marsh,400,2024-06-30,165
""",
    "plants.csv": "name,color\nFern,green\nPoppy,red\n",
}


@pytest.fixture(scope="module")
def link_question(tmp_path_factory):
    directory = tmp_path_factory.mktemp("vetoes")
    for name, text in FILES.items():
        (directory / name).write_text(text)
    kb = oqa.open(directory / "store.duckdb")
    kb.load([directory / name for name in FILES])
    with kb.store.read() as cursor:
        schema = read_schema(cursor)

    def link(question):
        words = tuple(split_words(question))
        name_matches = {reference: match_name(words, name) for reference, name in list_names(schema).items()}
        return Mentions(question, schema, words, link_values(question, words, schema), name_matches)

    return link


@pytest.fixture(scope="module")
def similarity():
    return Similarity(Encoder())


def parse_actions(mentions, program):
    tables = mentions.schema.tables.items()
    headers = {id_: (table.stored.name, [each.stored.header for each in table.columns]) for id_, table in tables}
    return parse_program(f"@staff {program}", headers)


@pytest.mark.parametrize(
    ("veto", "question", "wrong_program", "addition"),
    [
        ("drops_number", "staff who earn over 450", "show @staff", 'where > [salary] "450"'),
        ("drops_period", "who was hired in Q2", "show @staff", 'where = [hired] "Q2"'),
        ("drops_period", "who was hired last year", "show @staff", 'where = [hired] "last year"'),
        ("drops_value", "total salary in the South", "show sum [salary]", "where = [region] `South`"),
        ("drops_grouping", "total salary per region", "show sum [salary]", "show [region]"),
        ("drops_exclusion", "staff other than those in the North", "show @staff", "where != [region] `North`"),
        ("changes_operator", "staff with region != North", "show @staff", "where != [region] `North`"),
        ("reverses_direction", "staff by decreasing salary", "show @staff", "desc [salary]"),
    ],
)
def test_dropped_condition_is_vetoed(link_question, similarity, veto, question, wrong_program, addition):
    mentions = link_question(question)
    assert veto in list_vetoes(mentions, wrong_program, similarity)
    assert list_vetoes(mentions, f"{wrong_program} {addition}", similarity) == []


@pytest.mark.parametrize(
    ("veto", "question", "wrong_program", "right_program"),
    [
        (
            "reverses_direction",
            "salaries below 450",
            'show [salary] where > [salary] "450"',
            'show [salary] where < [salary] "450"',
        ),
        (
            "drops_self_join",
            "the manager of Cleo Finch's manager",
            "show [manager] where = [name] `Cleo Finch`",
            "show follow [manager] [manager] where = [name] `Cleo Finch`",
        ),
        ("counts_unrelated_noun", "How many elephants are there?", "show count", None),
        ("ignores_unit", "Ben Marsh's height in feet", "show [height (cm)] where = [name] `Ben Marsh`", None),
    ],
)
def test_changed_question_is_vetoed(link_question, similarity, veto, question, wrong_program, right_program):
    mentions = link_question(question)
    assert list_vetoes(mentions, wrong_program, similarity) == [veto]
    assert right_program is None or list_vetoes(mentions, right_program, similarity) == []


def list_vetoes(mentions, program, similarity):
    alignment = ProgramAlignment(parse_actions(mentions, program), mentions, similarity)
    return [veto.__name__ for veto in VETOES if veto(alignment)]


def test_possessive_is_not_part_of_a_name(link_question):
    mentions = link_question("What is Cleo's salary?")
    actions = parse_actions(mentions, "show [salary] where = [name] `Cleo Finch`")
    mentions.check_values(actions)
    assert mentions.find_uncovered_words(actions) == []


@pytest.mark.parametrize("name", ["Amy O'Neil", "Amy O\N{RIGHT SINGLE QUOTATION MARK}Neil", "amy oneil"])
def test_name_with_an_apostrophe_matches_exactly(link_question, name):
    matches = link_question(f"salary of {name}").value_matches
    assert {(match.text, match.type) for match in matches} == {("Amy O'Neil", MatchType.EXACT)}


@pytest.mark.parametrize(
    ("question", "expected"),
    [("name and salary of each", {"plants"}), ("name of the red one", {"staff"}), ("every name", set())],
)
def test_table_that_explains_nothing_more_is_left_out(link_question, question, expected):
    mentions = link_question(question)
    unrelated = find_unrelated_tables(mentions.schema, mentions.name_matches, mentions.value_matches)
    assert {mentions.schema.tables[each].stored.name for each in unrelated} == expected
