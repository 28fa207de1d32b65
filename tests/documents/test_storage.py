import math
import random
from collections import Counter

import pytest

from oqa.kbs.passages.catalog import find_passage_parts
from oqa.kbs.passages.index import PassageIndex, fetch_passages
from oqa.kbs.passages.terms import extract_terms
from oqa.kbs.text import text_hash


def compute_stored_scores(kb, question, sources=()):
    with kb.store.read() as cursor:
        index = PassageIndex(cursor, find_passage_parts(cursor, sources))
        scores = index.sum_scores(index.score_terms(cursor, set(extract_terms(question))))
        return {each.text: scores[each.number] for each in fetch_passages(cursor, scores.nonzero()[0].tolist())}


def compute_reference_scores(passages, question):
    counts = {text: Counter(extract_terms(f"{heading} {text}")) for heading, text in passages}
    mean_length = sum(each.total() for each in counts.values()) / len(counts)
    scores = Counter()
    for term in set(extract_terms(question)):
        matches = {text: each for text, each in counts.items() if term in each}
        idf = math.log(1 + (len(counts) - len(matches) + 0.5) / (len(matches) + 0.5))
        for text, each in matches.items():
            scores[text] += idf * each[term] * 1.9 / (each[term] + 0.9 * (0.6 + 0.4 * each.total() / mean_length))
    return dict(scores)


def test_index_equals_reference_bm25_after_loads_reloads_and_drops(kb, write_file):
    generator = random.Random(2)
    words = ["Café", "cafes", "the", "ships", "shipping", "“ship”", "Ærø", "40", "pay—day", "paid", "harbour", "tide"]

    def write_document(name):
        paragraphs = (" ".join(generator.choices(words, k=generator.randint(30, 60))) + "." for _ in range(4))
        return write_file(f"{name}.md", "\n\n".join(paragraphs))

    for step in range(8):
        names = generator.sample("bcefg", 3)
        kb.load([write_document(name) for name in names])
        if step % 2:
            kb.drop(names[0])
        sources = names[1:] if step % 3 == 0 else []
        rows = kb.sql("SELECT source, heading, text FROM passages").rows()
        passages = [row[1:] for row in rows if row[0] in sources or not sources]
        question = " ".join(generator.sample(words, 3))
        assert compute_stored_scores(kb, question, sources) == pytest.approx(
            compute_reference_scores(passages, question), rel=1e-4
        )


@pytest.mark.parametrize("is_dropped", [True, False])
def test_removed_text_and_its_index_terms_are_erased(kb, write_file, is_dropped):
    path = write_file("private.md", "# Quillhaven\n\nThe code word is zanzibarxq.")
    kb.load([path, write_file("public.md", "The harbour opens at dawn.")])
    assert b"zanzibarxq" in kb.path.read_bytes()
    if is_dropped:
        kb.drop("private")
    else:
        kb.load(write_file("private.md", "The code word was withdrawn."))
    content = kb.path.read_bytes()
    assert b"zanzibarxq" not in content and b"Quillhaven" not in content
    assert kb.sql("FROM oqa.postings WHERE term = ?", [text_hash("zanzibarxq")]).is_empty()
    assert list(compute_stored_scores(kb, "harbour")) == ["The harbour opens at dawn."]


def test_moved_document_replaces_its_passages(kb, write_file):
    path = write_file("old/guide.md", "The harbour opens at dawn.")
    kb.load(path)
    kb.load(path.parent.rename(path.parent.with_name("new")))
    assert [(source.name, source.facts, source.passages) for source in kb.sources()] == [("guide", 0, 1)]


def test_relinking_a_document_table_keeps_the_passages(kb, write_file):
    table = "| ship | port |\n|-|-|\n| Ada | Oslo |\n| Bea | Lima |\n| Cy | Oslo |"
    kb.load(write_file("ships.md", f"The harbour opens at dawn.\n\n{table}"))
    before = kb.sql("FROM passages").rows(), kb.sql("SELECT count(*) FROM triples WHERE source = 'ships'").item()
    kb.load(write_file("ports.csv", "port,depth\nOslo,11\nLima,14\n"))
    kb.drop("ports")
    assert (kb.sql("FROM passages").rows(), kb.sql("SELECT count(*) FROM triples").item()) == before


def test_extract_stores_passages_and_a_later_load_keeps_the_triples(kb, write_file):
    path = write_file("notes.md", "Holm founded Seaco.")
    for store_file in (kb.extract, kb.load):
        store_file(path)
        assert kb.sql("SELECT text FROM passages").rows() == [("Holm founded Seaco.",)]
        assert kb.sql("SELECT arg1, rel, arg2 FROM triples").rows() == [("Holm", "founded", "Seaco")]
    kb.load(write_file("notes.md", "Berg founded Seaco."))
    assert kb.sql("FROM triples").is_empty()
