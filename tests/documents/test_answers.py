import subprocess
import sys

import huggingface_hub
import pytest

import oqa
from oqa.passages.models import READER, RERANKER, PassageModels
from oqa.passages.questions import analyze_question
from oqa.passages.sentences import split_sentences
from oqa.similarity.encoder import Encoder

GUIDE = """# Harbour guide

## History

The café ☕ at the pier is new. The harbour was built in 1874 by Ingrid Sølheim, an engineer from Bergen.

## Mooring

Overnight mooring costs 45 euros. Swimming is forbidden because the currents are dangerous.

To reserve a berth:

1. Call the harbour office.
2. Give the length of your boat.

## Animals

Dogs are welcome on the quay if they are kept on a leash.
"""
FACTS = (
    "Seaco\tfounder\tAnna Holm\nSeaco\theadquarters\tBergen\nNordvik\tfounder\tPer Berg\nNordvik\theadquarters\tOslo\n"
)


@pytest.fixture(scope="module")
def harbour(tmp_path_factory):
    directory = tmp_path_factory.mktemp("harbour")
    (directory / "guide.md").write_text(GUIDE, encoding="utf-8")
    (directory / "news.txt").write_text("Seaco was founded by Anna Holm in 1987, and builds ferries.")
    (directory / "facts.tsv").write_text(FACTS)
    (directory / "staff.csv").write_text("name,salary\nAda,50000\nBo,70000\nCy,60000\n")
    kb = oqa.open(directory / "oqa.duckdb")
    kb.load(directory)
    return kb


def test_span_is_marked_in_its_sentence_with_its_location(harbour):
    result = harbour.ask("Who built the harbour?")
    assert result.rows == (("Ingrid Sølheim",),)
    [evidence] = result.to_dict()["answers"][0]["evidence"]
    assert evidence["context"] == "The harbour was built in 1874 by Ingrid Sølheim, an engineer from Bergen."
    assert evidence["context"][slice(*evidence["span"])] == "Ingrid Sølheim"
    assert "guide.md:5, guide > Harbour guide > History\n    The harbour was built in 1874 by «Ingrid" in str(result)
    assert "<mark>Ingrid Sølheim</mark>" in result._repr_html_()


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("Why is swimming forbidden?", "Swimming is forbidden because the currents are dangerous."),
        (
            "How do I book a berth?",
            "To reserve a berth:\n1. Call the harbour office.\n2. Give the length of your boat.",
        ),
        ("Can I bring my puppy?", "Dogs are welcome on the quay if they are kept on a leash."),
    ],
)
def test_open_ended_question_gets_the_sentence_or_list(harbour, question, expected):
    assert harbour.ask(question).texts == [expected]


def test_unanswerable_question_is_unknown_with_the_nearest_passages(harbour):
    result = harbour.ask("How deep is the harbour?")
    assert (result.status, result.answers) == ("unknown", ())
    assert result.passages[0].file.endswith("guide.md")
    assert "Nearest passages" in str(result)
    assert harbour.ask("How deep is the harbour?", min_confidence=0).status == "answered"


def test_equal_span_merges_with_a_fact_and_supports_it(harbour):
    alone = harbour.ask("Who founded Seaco?", sources="facts")
    merged = harbour.ask("Who founded Seaco?", sources=["facts", "news"], explain=True)
    assert merged.texts == alone.texts == ["Anna Holm"]
    assert [fact.source for fact in merged.answers[0].evidence] == ["facts", "news"]
    assert merged.confidence > alone.confidence
    assert {"retrieve", "read", "merge"} <= {stage for stage, _ in merged.explanation.steps}


def test_passage_outvotes_a_fact_of_the_wrong_relation(harbour):
    result = harbour.ask("When was Seaco founded?", sources=["facts", "news"], min_confidence=0)
    assert result.texts == ["1987"]


def test_unrelated_passages_leave_a_table_result_alone(harbour):
    result, alone = (harbour.ask("Who has the highest salary?", sources=each) for each in ([], "staff"))
    assert result.texts == alone.texts == ["Bo"]
    assert result.confidence == pytest.approx(alone.confidence, abs=0.02)


@pytest.mark.parametrize("method", ["load", "extract"])
def test_denied_or_reported_statement_is_not_an_answer(kb, write_file, method):
    text = (
        "Petra Lund and her brother are careful drivers who did not damage the van or the trailer.\n"
        "Hugo Brandt damaged the gate.\n\nJones said that Smith stole Seaco. Holm founded Seaco in 1990.\n"
    )
    getattr(kb, method)(write_file("notes.txt", text))
    for question in ("Who damaged the van?", "Who damaged the trailer?", "Who stole Seaco?", "Did Smith steal Seaco?"):
        assert kb.ask(question).texts == [], question
    assert kb.ask("Who damaged the gate?").texts == ["Hugo Brandt"]
    assert kb.ask("Who founded Seaco?").texts == ["Holm"]
    assert kb.ask("Did Petra Lund damage the van?").texts == ["no"]
    expected = "yes" if method == "extract" else "Holm founded Seaco in 1990."
    assert expected in kb.ask("Did Holm found Seaco?").texts[0]


def test_source_filter_excludes_passages(harbour):
    result = harbour.ask("Who built the harbour?", sources="news", min_confidence=0)
    assert "Sølheim" not in str(result.to_dict())


def test_keyword_index_alone_answers_and_a_drop_takes_effect(kb, write_file):
    kb.load([write_file("guide.md", GUIDE), write_file("other.md", "Tea is a drink.")], embed=False)
    assert kb.sql("SELECT count(vectors) FROM oqa.passages").item() == 0
    assert kb.ask("When was the harbour built?").texts == ["1874"]
    kb.drop("guide")
    result = kb.ask("When was the harbour built?")
    assert (result.status, result.passages) == ("unknown", ())


def test_reload_embeds_only_edited_passages(kb, write_file, monkeypatch):
    kb.load(write_file("guide.md", GUIDE))
    texts, encode = [], Encoder.encode
    monkeypatch.setattr(Encoder, "encode", lambda self, batch: texts.extend(batch) or encode(self, batch))
    kb.load(write_file("guide.md", GUIDE.replace("Dogs", "Cats")))
    assert len(texts) == 1 and "Cats" in texts[0]
    assert kb.sql("SELECT count(*) = count(vectors) FROM oqa.passages").item()


def test_terminal_escapes_in_a_document_stay_text(kb, write_file):
    kb.load(write_file("a.txt", "The harbour was built in 1874 \x1b]0;title\x07 \u202e<script>by Holm."))
    result = kb.ask("When was the harbour built?")
    assert not {"\x1b", "\u202e"} & set(str(result))
    assert "<script>" not in result._repr_html_()


@pytest.mark.parametrize(("name", "is_reader_loaded"), [("facts.tsv", False), ("news.txt", True)])
def test_reader_loads_only_for_passages_and_without_heavy_libraries(harbour, kb, name, is_reader_loaded):
    kb.load(harbour.path.with_name(name))
    ask = f"import oqa, sys; oqa.open({str(kb.path)!r}).ask('Who founded Seaco?')"
    modules = subprocess.check_output([sys.executable, "-c", f"{ask}; print(*sys.modules)"], text=True).split()
    assert ("oqa.passages.models" in modules) == is_reader_loaded
    assert not {"torch", "spacy", "polars", "pyarrow"} & set(modules)


def test_model_errors_name_the_file_and_the_remedy(tmp_path, monkeypatch):
    def refuse_download(*arguments, **options):
        raise ConnectionError

    models = PassageModels(Encoder(), tmp_path)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", refuse_download)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    with pytest.raises(oqa.OqaError, match=rf"Cannot download tokenizer\.json.*{READER.name}.*--encoder"):
        models.score_tokens("Who?", "", "Holm")
    (tmp_path / RERANKER.name).mkdir()
    (tmp_path / RERANKER.name / "tokenizer.json").write_text("{}")
    with pytest.raises(oqa.OqaError, match=r"tokenizer\.json is damaged"):
        models.score_relevance("Who?", "Holm")


def test_quantized_reranker_is_near_the_logit_of_its_model_card(tmp_path):
    text = "Berlin had a population of 3,520,031 registered inhabitants in an area of 891.82 square kilometers."
    logit = PassageModels(Encoder(), tmp_path).score_relevance("How many people live in Berlin?", text)
    assert logit == pytest.approx(8.607, abs=0.4)


@pytest.mark.parametrize(
    ("question", "expected_text", "expects_sentence"),
    [
        ("Am I allowed to use my car?", "Are you allowed to use your car?", True),
        ("What should I wear?", "What should you wear?", True),
        ("How many days do I get?", "How many days do you get?", False),
        ("When did World War I end?", "When did World War I end?", False),
        ("Who wrote My Fair Lady?", "Who wrote My Fair Lady?", False),
    ],
)
def test_question_analysis(question, expected_text, expects_sentence):
    analysis = analyze_question(question)
    assert (analysis.text, analysis.expects_sentence) == (expected_text, expects_sentence)


def test_sentences_keep_abbreviations_questions_and_lists_whole():
    text = "Dr. Holm paid $4.50 in the U.S. Senate. Why?\nIt was due. Bring:\n- a pen\n- a map\nThat is all."
    contexts = dict.fromkeys(text[each.context.start : each.context.stop] for each in split_sentences(text))
    assert list(contexts) == [
        "Dr. Holm paid $4.50 in the U.S. Senate.",
        "Why?\nIt was due.",
        "Bring:\n- a pen\n- a map",
        "That is all.",
    ]
