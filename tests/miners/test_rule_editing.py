import subprocess
import sys

import pytest

from oqa.kbs import rules
from oqa.kbs.errors import OqaError
from oqa.paraphrase.editing import (
    add_paraphrase,
    export_templates,
    forget_paraphrase,
    import_templates,
    veto_paraphrase,
)
from oqa.paraphrase.mining import mine_paraphrases
from oqa.paraphrase.templates import Templates
from oqa.rewrite.editing import add_synonym, export_rewrites, forget_rewrite, import_rewrites, veto_rewrite
from oqa.rewrite.mining import mine_rewrites
from oqa.rewrite.rules import Rewrites

WEDDINGS = [(f"A{n}", rel, f"B{n}") for n in range(4) for rel in ("married", "spouse", "founded by")]
QUESTIONS = [[f"who wrote {book}", f"who penned {book}", f"who read {book}"] for book in ("Emma", "Dune")]


def rewrites(kb, key, **options):
    with kb.store.read() as cursor:
        return Rewrites.load(cursor, **options).of(key)


def templates(kb, **options):
    with kb.store.read() as cursor:
        return Templates.load(cursor, **options)


def targets(kb, question, start, **options):
    return [found.target for found in templates(kb, **options).paraphrases(question.split(), start, start + 1)]


def test_a_synonym_is_certain_and_works_both_ways(kb):
    add_synonym(kb.store, "reports to", "Manages", inverted=True)
    assert rewrites(kb, "report to")[0] == ("manage", True, 1, "user")
    assert rewrites(kb, "manage")[0] == ("report to", True, 1, "user")


def test_decisions_outlive_mining_and_replace_each_other(kb):
    kb.load(facts=WEDDINGS)
    add_synonym(kb.store, "married", "spouse")
    veto_rewrite(kb.store, "found by", "marry")
    mine_rewrites(kb.store)
    mine_rewrites(kb.store)
    assert kb.sql("SELECT count(*) FROM oqa.rewrites WHERE origin = 'mined'") == [(6,)]
    assert rewrites(kb, "marry", defaults=None) == [("spouse", False, 1, "user")]
    veto_rewrite(kb.store, "spouse", "married")
    assert rewrites(kb, "marry", defaults=None) == []
    forget_rewrite(kb.store, "marry", "spouse")
    assert [(rule.rel2, rule.origin) for rule in rewrites(kb, "marry", defaults=None)] == [("spouse", "mined")]


def test_shipped_rules_can_be_vetoed(kb):
    kb.load(facts=WEDDINGS)
    rewrite, target = rewrites(kb, "marry")[0], targets(kb, "where did ann die", 2)[0]
    assert rewrite.origin == "default"
    assert "currency" in templates(kb).substitutes("money")
    veto_rewrite(kb.store, "marry", rewrite.rel2)
    veto_rewrite(kb.store, "currency", "money")
    veto_paraphrase(kb.store, "Where did _ die?", target)
    assert rewrite.rel2 not in [rule.rel2 for rule in rewrites(kb, "marry")]
    assert target not in targets(kb, "where did ann die", 2)
    assert "currency" not in templates(kb).substitutes("money")


def test_template_decisions_outlive_mining_and_reach_the_words(kb):
    add_paraphrase(kb.store, "Who is _'s scribe?", "who wrote _")
    veto_paraphrase(kb.store, "who read _", "who wrote _")
    mine_paraphrases(kb.store, [kb.cluster_file(QUESTIONS)])
    assert targets(kb, "who wrote it", 2, defaults=None) == ["who _ scribe", "who pen _"]
    assert list(templates(kb, defaults=None).substitutes("write")) == ["scribe", "pen"]
    forget_paraphrase(kb.store, "who wrote _", "who read _")
    assert "read" in templates(kb, defaults=None).substitutes("write")


@pytest.mark.parametrize("suffix", [".tsv", ".parquet"])
def test_export_and_import_lose_nothing(kb, suffix):
    kb.load(facts=WEDDINGS)
    mine_rewrites(kb.store)
    mine_paraphrases(kb.store, [kb.cluster_file(QUESTIONS)])
    add_synonym(kb.store, "boss", "manages", inverted=True)
    veto_rewrite(kb.store, "founded by", "spouse")
    veto_paraphrase(kb.store, "who founded _", "who wrote _")
    (kb.folder / "copy").mkdir()
    copy = type(kb)(kb.folder / "copy")
    for table, export, import_ in (
        ("rewrites", export_rewrites, import_rewrites),
        ("templates", export_templates, import_templates),
    ):
        path = kb.folder / f"{table}{suffix}"
        assert export(kb.store, path) == import_(copy.store, path) == import_(copy.store, path) > 3
        rows = f"SELECT * REPLACE (replace(origin, 'mined', 'imported') AS origin) FROM oqa.{table} ORDER BY ALL"
        assert copy.sql(rows) == kb.sql(rows)


def test_an_empty_export_imports(kb):
    kb.load(facts=WEDDINGS)
    for name in ("none.tsv", "none.parquet"):
        assert export_rewrites(kb.store, kb.folder / name) == import_rewrites(kb.store, kb.folder / name) == 0
        assert export_templates(kb.store, kb.folder / name) == import_templates(kb.store, kb.folder / name) == 0


def test_imports_the_2014_release_layout(kb):
    counted = (
        "inverted\t1\tjoint_count\t20\tmarg_count1\t30\tmarg_count2\t30\tpmi\t-9.5\trel1\tcarve\trel2\tbe carve by\n"
    )
    assert import_rewrites(kb.store, kb.file("r.txt", counted + "inverted\t0\trel1\tbe a fan of\trel2\tadmire\n")) == 2
    assert rewrites(kb, "carve", defaults=None) == [("carve by", True, 0.4813, "imported")]
    assert rewrites(kb, "fan of", defaults=None)[0].rel2 == "admire"
    pair = "id\tp1\ttemplate1\twho carve $y ?\ttemplate2\twho be $y 's sculptor ?"
    pair += "\tcount1\t15\tcount2\t15\tcount12\t6\tpmi\t0.4\n"
    assert import_templates(kb.store, kb.file("t.txt", pair + "id\tp2\ttemplate1\t$y ?\ttemplate2\twho be $y ?\n")) == 1
    assert kb.sql("FROM oqa.templates") == [("who _ sculptor", "who carve _", 6, 0.4, 0.3, "imported")]


@pytest.mark.parametrize(
    "text",
    ['"rel1"\t"rel2"\t"inverted"\n"wed"\t"spouse"\t"no"\n', "\ufeffRel2\tnote\tRel1\r\n\r\n spouse \tmine\twed\t\r\n"],
)
def test_imports_a_file_as_people_write_it(kb, text):
    import_rewrites(kb.store, kb.file("mine.tsv", text))
    assert rewrites(kb, "wed", defaults=None) == [("spouse", False, 0.5, "imported")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "does not hold rewrites"),
        ("a\tb\n", "does not hold rewrites"),
        ("rel1\trel2\tconfidence\na\tb\t1\nc\td\t0,5\n", "line 3: write confidence as a plain number"),
        ("rel1\trel2\tconfidence\na\tb\t80\n", "line 2: give a confidence from 0 to 1"),
        ("rel1\trel2\tinverted\na\tb\tmaybe\n", "true or false"),
        ("rel1\trel2\torigin\na\tb\tvetoed\n", "origins"),
        ("rel1\trel2\na\n", "line 2: give rel1 and rel2"),
    ],
)
def test_a_bad_file_imports_nothing(kb, text, message):
    add_synonym(kb.store, "wed", "spouse")
    with pytest.raises(OqaError, match=message):
        import_rewrites(kb.store, kb.file("bad.tsv", text))
    assert kb.sql("SELECT count(*) FROM oqa.rewrites") == [(1,)]


@pytest.mark.parametrize(
    ("change", "first", "second"),
    [
        (add_synonym, "?", "spouse"),
        (add_synonym, "married", "marries"),
        (forget_rewrite, "wed", "spouse"),
        (add_paraphrase, "who is it", "who is _"),
        (add_paraphrase, "_ and _", "who is _"),
        (veto_paraphrase, "who is the _", "who was _"),
    ],
)
def test_a_meaningless_decision_is_refused(kb, change, first, second):
    with pytest.raises(OqaError):
        change(kb.store, first, second)


def test_a_huge_table_gives_up_its_weakest_rules(kb, monkeypatch):
    monkeypatch.setattr(rules, "MOST_RULES_IN_USE", 2)
    import_rewrites(kb.store, kb.file("r.tsv", "rel1\trel2\tconfidence\nx\tp\t0.1\nx\tq\t0.3\nx\tr\t0.2\n"))
    assert [rule.rel2 for rule in rewrites(kb, "x", defaults=None)] == ["q", "r"]


def test_look_ups_import_nothing_heavy():
    code = "import sys, oqa.paraphrase.templates, oqa.rewrite.rules; print({'polars', 'pyarrow'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
