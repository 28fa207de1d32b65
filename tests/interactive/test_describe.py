from datetime import date

import pytest

import oqa as library
from oqa.display.charts import choose_chart


def test_overview_has_statistics_joins_and_skipped_rows(shared_kb):
    description = shared_kb.describe(examples=False)
    columns = {column.name: column for table in description.tables for column in table.columns}
    assert (columns["salary"].type, columns["salary"].minimum, columns["salary"].maximum) == ("number", 47000, 97000)
    [height] = (column for name, column in columns.items() if name.startswith("height"))
    assert (height.unit, height.missing_count) == ("cm", 1)
    assert columns["order_date"].maximum == date(2024, 6, 15)
    assert [(value.text, value.count) for value in columns["region"].common_values] == [("North", 45), ("South", 15)]
    assert "orders.customer_id → customers.customer_id" in str(description)
    [places] = (source for source in description.sources if source.name == "places")
    assert places.skipped_row_count == 1
    assert "places.tsv:5" in places.load_warnings[0]
    assert [(each.name, each.fact_count) for each in description.relations] == [("country", 3)]


def test_reload_and_drop_remove_load_warnings(kb, tmp_path):
    path = tmp_path / "pets.tsv"
    for text, expected_count in (("a\tb\tc\nzzbroken\n", 1), ("a\tb\tc\n", 0), ("a\tb\tc\nzzbroken\n", 1)):
        path.write_text(f"arg1\trel\targ2\n{text}")
        kb.load(path)
        assert kb.describe("pets", examples=False).sources[0].skipped_row_count == expected_count
    kb.drop("pets")
    assert b"pets.tsv" not in kb.path.read_bytes()


def test_example_questions_are_answered(shared_kb):
    questions = shared_kb.describe().example_questions
    assert len(questions) >= 4
    assert {shared_kb.ask(question).status for question in questions} == {"answered"}
    assert shared_kb.ask("What can I ask?").texts == list(questions)


def test_describe_finds_each_kind_of_name(shared_kb):
    def describe(name):
        return shared_kb.describe(name, examples=False)

    assert [table.name for table in describe("Orders").tables] == ["orders"]
    assert [table.name for table in describe("customer id").tables] == ["customers", "orders"]
    assert [column.name for column in describe("customers.name").tables[0].columns] == ["name"]
    assert describe("country").relations[0].source == "places"
    assert "(Grace Kim, office, Tallinn)" in map(str, describe("grace").entities[0].facts)
    with pytest.raises(library.OqaError, match="did you mean 'salary'"):
        describe("salery")


def test_stale_entity_number_falls_back_to_name(shared_kb):
    stale_number = shared_kb.describe("Alder", examples=False).entities[0].entity
    [entity] = shared_kb.describe("Grace Kim", entity=stale_number, examples=False).entities
    assert entity.entity != stale_number
    assert entity.facts[0].arg1 == "Grace Kim"


def test_large_table_has_exact_ranges_and_counts(tmp_path):
    kb = library.open(tmp_path / "large.duckdb")
    row_count = 120_000
    rows = {"code": [f"c{index}" for index in range(row_count)], "kind": ["a", "a", "b"] * (row_count // 3)}
    kb.load_rows(rows | {"size": list(range(row_count))}, source="items")
    code, kind, size = kb.describe(examples=False).tables[0].columns
    assert (size.minimum, size.maximum, kind.common_values[0].count) == (0, row_count - 1, 80_000)
    assert code.common_values[0].count == 1


@pytest.mark.parametrize("question", ["Who is Grace Kim?", "tell me about grace kim"])
def test_name_question_lists_facts(shared_kb, question):
    result = shared_kb.ask(question)
    assert {("department", "Research"), ("office", "Tallinn")} <= set(result.rows)
    assert shared_kb.query(result.query).rows == result.rows
    assert result.answers[0].evidence[0].line == 4


def test_name_question_needs_a_subject(shared_kb):
    assert shared_kb.ask("Who is Zed Quill?").status == "unknown"
    assert shared_kb.ask("Who is in Support?").texts == ["Noor Castellan"]


def test_indefinite_article_keeps_the_type_as_answer():
    result = library.starter().ask("What is an apple?")
    assert "fruit" in result.texts
    assert result.description.entities[0].name == "apple"


def test_completion_replaces_the_typed_prefix(shared_kb):
    def complete(text):
        return [text[: each.start] + each.name for each in shared_kb.complete(text)]

    assert complete("office of grace k") == ["office of Grace Kim"]
    assert complete("office of Dufr") == ["office of Karim Dufresne"]
    assert complete("average sala") == ["average salary"]
    assert complete("what is the") == complete("100%_'") == []


def test_unknown_answer_suggests_nearest_names(shared_kb):
    result = shared_kb.ask("What is the salary of Zed Quill in Talin?", min_confidence=1)
    assert result.unmatched_words == ("Zed Quill", "Talin")
    assert [each.question for each in result.suggestions] == ["What is the salary of Zed Quill in Tallinn?"]
    assert 'Nothing matches "Talin". Nearest: Tallinn (value).' in str(result)
    assert shared_kb.ask("What is the wage of Grace Kim?", min_confidence=1).suggestions[0].name == "salary"


def test_source_filter_that_hides_answer_is_named(shared_kb):
    result = shared_kb.ask("What is the salary of Grace Kim?", sources="orders")
    assert (result.status, result.notes) == ("unknown", ("The source filter hides an answer: also select staff.",))
    assert not shared_kb.ask("What is the salary of Zed Quill?", sources="orders").notes


def test_picked_reading_has_its_own_result(shared_kb):
    result = shared_kb.ask("What is the salary of Grace Kim?", min_confidence=1)
    assert result.alternatives[0].is_close
    assert f"1  {result.alternatives[0].interpretation}" in str(result)
    picked = shared_kb.pick_reading(result, 1)
    assert (picked.texts, picked.interpretation) == (["97000"], result.alternatives[0].interpretation)
    with pytest.raises(library.OqaError, match="no reading 9"):
        shared_kb.pick_reading(result, 9)


@pytest.mark.parametrize(
    "query",
    [
        "?o.region, sum(?o.price): ?o in orders",
        'count(?o): (?o, region, "North")',
        "distinct ?o.region: ?o in orders",
        "?r: (?o, region, ?r)",
    ],
)
def test_evidence_pages_cover_every_row_once(shared_kb, query):
    result = shared_kb.query(query)
    index = next((index for index, text in enumerate(result.texts) if text.startswith("North")), 0)
    lines, offset = [], 0
    while offset is not None:
        page = shared_kb.read_evidence(result, index, offset=offset, limit=20)
        lines += [facts[0].line for facts in page.rows]
        offset = page.next_offset
    assert sorted(lines) == list(range(2, 47))


@pytest.mark.parametrize(
    ("head", "expected"),
    [
        ("?o.region, count(?o)", "bar"),
        ("year_month(?o.order_date), sum(?o.price)", "line"),
        ("month(?o.order_date), sum(?o.price)", "line"),
        ("?o.quantity, avg(?o.price)", "bar"),
        ("?o, ?o.price", None),
        ("sum(?o.price), count(?o)", None),
    ],
)
def test_only_grouped_results_get_a_chart(shared_kb, head, expected):
    chart = choose_chart(shared_kb.query(f"{head}: ?o in orders"))
    assert (chart and chart["type"]) == expected


def test_cli_describes_and_picks_without_writing(oqa, kb):
    content = kb.path.read_bytes()
    assert oqa.json("describe", "salary")["tables"][0]["columns"][0]["maximum"] == 97000
    output = oqa("ask", "--min-confidence", 1, input="What is the salary of Grace Kim?\n1\n").stdout
    assert "Did you mean (type its number)" in output
    assert "\n97000\n" in output
    assert kb.path.read_bytes() == content
