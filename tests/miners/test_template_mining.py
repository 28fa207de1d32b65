import gzip
import math
import runpy
from pathlib import Path

import polars as pl
import pytest

from oqa.kbs.errors import OqaError
from oqa.kbs.shuffle import workspace
from oqa.kbs.text import plain
from oqa.paraphrase.clusters import in_template_words, read_clusters
from oqa.paraphrase.counting import count_template_pairs
from oqa.paraphrase.defaults import questions_by_relation, write_default_templates
from oqa.paraphrase.groups import templates_from_groups
from oqa.paraphrase.merging import merge_clusters
from oqa.paraphrase.mining import default_min_count, mine_paraphrases
from oqa.paraphrase.templates import Templates
from oqa.paraphrase.wording import read_template, template_of, template_words

PEER = runpy.run_path(str(Path(__file__).parents[2] / "eval" / "mining_speed.py"))
PLACES = ("Narnia", "Oz", "Gondor")
MONEY = [[f"What money does {place} use?", f"What currency is used in {place}?"] for place in PLACES]


def normal(question):
    return " ".join(template_words(plain(question).split()))


@pytest.mark.parametrize(("seed", "min_count", "memory"), [(1, 1, 10**9), (2, 2, 600_000), (3, 4, 10**9)])
def test_counts_match_brute_force(kb, set_memory, seed, min_count, memory):
    set_memory(memory)
    clusters = kb.random_clusters(seed, 150)
    distinct = {frozenset(map(normal, cluster)) for cluster in clusters}
    expected = PEER["count_with_counter"](map(list, distinct), min_count)
    with workspace(None, None, None, progress=False) as space:
        merged = merge_clusters(clusters, space, similarity=1)
        counted = count_template_pairs(space, merged.partitions, min_count, 5)
    assert merged.left == len(distinct)
    assert len(expected) > 10
    assert set(counted.iter_rows()) == expected


def test_mining_and_asking_word_a_question_alike():
    questions = ["What's  Ann 's job?", "What did Zoë do?", "do do do", "the", "Is 3.5 half-way, U.S.?", "a\u00a0b\nc"]
    rows = in_template_words(pl.DataFrame({"question": questions}).with_row_index("cluster"))
    assert dict(rows.iter_rows()) == {n: normal(q) for n, q in enumerate(questions) if normal(q)}


@pytest.mark.parametrize(
    ("question", "start", "end", "template"),
    [
        ("who did ann lee marry", 2, 4, "who _ marry"),
        ("which is the capital of oz", 5, 6, "what capital of _"),
        ("whats ann s job", 1, 2, "what _ job"),
        ("what does ann do", 2, 3, "what _ do"),
        ("who founded oz", 2, 3, "who find _"),
    ],
)
def test_templates_ignore_grammar_and_read_back_unchanged(question, start, end, template):
    assert template_of(question.split(), start, end) == template == read_template(template)


def test_mined_templates_and_their_substitutes_are_used(kb):
    mine_paraphrases(kb.store, [kb.cluster_file([*MONEY, ["who is ann", "ann"]])], min_count=3)
    rule = "SELECT count, pmi FROM oqa.templates WHERE template2 = 'what money _ use'"
    assert kb.sql(rule) == [(3, pytest.approx(math.log(4 / 3), abs=1e-4))]
    with kb.store.read() as cursor:
        templates = Templates.load(cursor, defaults=None)
    found = templates.paraphrases(plain("Which currency is used in Middle Earth?").split(), 5, 7)
    assert found == [("what currency use in _", "what money _ use", 0.375, 3, "mined")]
    assert list(templates.substitutes("money")) == ["currency"]


def test_repeated_clusters_count_once(kb):
    big = [f"how {word} is Oz" for word in "big large wide vast huge broad great grand long roomy".split()]  # noqa: SIM905
    other = ["how big is Narnia", "how large is Narnia"]
    clusters = [big, big[::-1], big[:-1], [*big, "size of Oz"], [question.upper() for question in other], other]
    report = mine_paraphrases(kb.store, [kb.cluster_file(clusters)], min_count=2)
    assert "6 clusters (2 after merging)" in str(report)
    assert kb.sql("SELECT template1, template2, count FROM oqa.templates") == [("how big _", "how large _", 2)]


def test_one_filler_alone_makes_no_rule(kb):
    clusters = [["who wrote Emma", "author of Emma", f"Emma part {n}"] for n in range(5)]
    assert mine_paraphrases(kb.store, [kb.cluster_file(clusters)], min_count=2).rules == 0


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.txt", "q:who, then?\ta:Ann\tq:which one\nq:alone\ta:Bob\n"),
        ("a.tsv", "\ufeffwho, then?\twhich one\t\r\n\r\n"),
        ("a.txt", "7\twho, then?\twhich one\t0-0 1-1\n"),
        ("a.csv", 'id,Question1,Question2,is_duplicate\n1,"who, then?",which one,1\n2,how,why,0\n'),
    ],
)
def test_reads_clusters_and_pairs(kb, name, text):
    packed = kb.folder / f"{name}.gz"
    packed.write_bytes(gzip.compress(text.encode()))
    assert list(read_clusters([kb.file(name, text), packed])) == [["who, then?", "which one"]] * 2


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", b"one question\n"),
        ("a.txt", b"caf\xe9\tbar"),
        ("a.gz", b"a\tb"),
        ("gone", None),
        ("a.csv", b"question1;question2\nwho, then;which"),
        ("a.csv", b"Question 1,Question 2,Is Duplicate\nwho,which,maybe"),
    ],
)
def test_a_bad_file_is_named_and_keeps_the_earlier_rules(kb, name, content):
    rules = mine_paraphrases(kb.store, [kb.cluster_file(MONEY)]).rules
    if content:
        (kb.folder / name).write_bytes(content)
    with pytest.raises(OqaError, match=name):
        mine_paraphrases(kb.store, [kb.folder / name])
    assert kb.sql("SELECT count(*) FROM oqa.templates") == [(rules,)] != [(0,)]


def test_questions_without_usable_words_give_no_rules(kb):
    assert mine_paraphrases(kb.store, [kb.cluster_file([["the", "?"], ["who", "what"]])]).rules == 0


def test_the_threshold_grows_with_the_corpus():
    assert [default_min_count(clusters) for clusters in (50, 250_000, 20_000_000)] == [1, 2, 5]


def test_groups_pair_templates_and_discount_ambiguous_ones():
    def asked(group, frame, fillers):
        words = frame.split()
        at = words.index("_")
        return [(group, [*words[:at], filler, *words[at + 1 :]], at, at + 1) for filler in fillers]

    questions = asked("spouse", "who did _ marry", "pqr") + asked("spouse", "who is _ wife", "stu")
    questions += asked("spouse", "who is _", "vwx") + asked("job", "who is _", "hijklm")
    questions += asked("spouse", "who loves _", "zz")
    scores = {
        row[:2]: row[2] for row in templates_from_groups(questions).select("template1", "template2", "score").rows()
    }
    assert scores.keys() == {("who _ marry", "who _ wife"), ("who _", "who _ wife"), ("who _", "who _ marry")}
    assert scores["who _ marry", "who _ wife"] > scores["who _", "who _ wife"]
    assert templates_from_groups([]).is_empty()


def test_defaults_hold_only_repeated_and_decent_rules(kb):
    rude = [[f"why is {place} shit", f"why is {place} bad"] for place in PLACES]
    labelled = "".join(
        f'{{"question": "{frame.format(name)}", "subject": "{name}", "relation": "r"}}\n'
        for name in ("Ann Lee", "Bob")
        for frame in ("Who is {}'s wife?", "Who married {}?")
    )
    clusters = kb.cluster_file([*MONEY, *rude, ["who wrote Emma", "author of Emma"]])
    write_default_templates(kb.folder, [clusters], questions_by_relation(kb.file("train.jsonl", labelled)))
    templates = {line.split("\t")[0] for line in (kb.folder / "templates.tsv").read_text().splitlines()}
    assert templates == {"what money _ use", "what currency use in _", "who _ wife", "who marry _"}
    assert "money\tcurrency\t" in (kb.folder / "substitutes.tsv").read_text()
