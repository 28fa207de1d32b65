from collections import Counter, defaultdict
from itertools import product

import pytest

from oqa.kbs.errors import OqaError
from oqa.rewrite.defaults import write_default_rewrites
from oqa.rewrite.mining import DISCOUNT, SMOOTHING, SUPPORT_WEIGHT, default_min_shared, mine_rewrites
from oqa.rewrite.rules import Rewrites


def mined(kb, **options):
    mine_rewrites(kb.store, **options)
    return {row[:3]: row[3:] for row in kb.sql("SELECT rel1, rel2, inverted, shared, confidence FROM oqa.rewrites")}


def brute_force(sources, min_shared):
    pairs, facts_by_source = defaultdict(set), defaultdict(Counter)
    for source, facts in sources.items():
        for arg1, rel, arg2 in facts:
            facts_by_source[rel][source] += 1
            if arg1 != arg2:
                pairs[rel].add((arg1, arg2))
    home = {rel: counts.most_common(1)[0][0] for rel, counts in facts_by_source.items()}
    known = {
        source: {frozenset(pair) for rel in pairs if home[rel] == source for pair in pairs[rel]} for source in sources
    }
    rules = {}
    for rel1, rel2, inverted in product(pairs, pairs, (False, True)):
        shared = sum((pair[::-1] if inverted else pair) in pairs[rel2] for pair in pairs[rel1])
        if shared >= min_shared and (inverted or rel1 != rel2) and (" " in rel1) == (" " in rel2):
            pairs1 = sum(frozenset(pair) in known[home[rel2]] for pair in pairs[rel1]) + SMOOTHING
            pairs2 = sum(frozenset(pair) in known[home[rel1]] for pair in pairs[rel2]) + SMOOTHING
            confidence = (shared - DISCOUNT) / pairs2**SUPPORT_WEIGHT / pairs1 ** (1 - SUPPORT_WEIGHT)
            rules[rel1, rel2, inverted] = (shared, pytest.approx(confidence, abs=1e-4))
    return rules


def couples(relation, numbers, swap=False):
    return [(f"B{n}", relation, f"A{n}") if swap else (f"A{n}", relation, f"B{n}") for n in numbers]


@pytest.mark.parametrize(("seed", "memory"), [(1, 10**9), (2, 25_000)])
def test_counts_and_confidence_match_brute_force(kb, set_memory, seed, memory):
    set_memory(memory)
    facts = sorted(set(kb.random_facts(seed, 700)))
    sources = {"one": [f for f in facts if f[1] < "k"], "two": [f for f in facts if f[1] >= "k"]}
    sources["two"] += sources["one"][:30]
    kb.load(**sources)
    expected = brute_force(sources, 3)
    assert len(expected) > 30
    assert mined(kb, min_shared=3, min_confidence=0) == expected


def test_finds_inverted_rules_across_sources_by_key(kb):
    kb.load(text=couples("invented", range(6)), table=couples("was invented by", range(6), swap=True))
    assert mined(kb, memory_limit="200MB").keys() == {("invent", "invent by", True), ("invent by", "invent", True)}


def test_a_narrow_relation_supports_a_vague_one_more_than_the_reverse(kb):
    kb.load(facts=couples("is in", range(300)) + couples("is capital of", range(20)) + couples("seat of", range(15)))
    rules = mined(kb)
    assert rules["in", "capital of", False][1] > rules["capital of", "in", False][1]
    assert rules["capital of", "seat of", False][1] > rules["capital of", "in", False][1]


def test_a_rare_relation_does_not_beat_a_well_attested_one(kb):
    kb.load(facts=couples("marry", range(50)) + couples("spouse", range(10, 70)) + couples("elope with", range(2)))
    rules = mined(kb)
    assert rules["marry", "spouse", False][1] > 3 * rules["marry", "elope with", False][1]


def test_leaves_out_types_aliases_and_opposite_polarity(kb):
    kb.load(facts=[f for rel in ("marry", "did not marry", "instance of", "alias") for f in couples(rel, range(5))])
    assert mined(kb) == {}


def test_a_year_meets_its_dates_but_two_dates_must_be_equal(kb):
    values = {"born in": "19{}0", "birth date": "19{}0-05-01", "baptism date": "19{}0-06-09"}
    kb.load(facts=[(f"P{n}", rel, value.format(n)) for rel, value in values.items() for n in range(4)])
    rules = mined(kb)
    assert rules["bear in", "birth date", False][0] == 4
    assert ("birth date", "baptism date", False) not in rules


def test_a_pair_under_thousands_of_relations_is_skipped(kb):
    hubs = [fact for n in range(3000) for fact in couples(f"link{n}", (100, 101))]
    kb.load(facts=hubs + couples("marry", range(3)) + couples("wed", range(3)))
    assert mined(kb).keys() == {("marry", "wed", False), ("wed", "marry", False)}


def test_a_store_of_types_alone_gives_no_rules(kb):
    kb.load(facts=couples("is a", range(3)))
    assert mined(kb) == {}


def test_the_threshold_grows_with_the_store():
    assert [default_min_shared(facts) for facts in (0, 4_500_000, 930_000_000)] == [2, 3, 10]


@pytest.mark.parametrize(
    "options", [{"memory_limit": "lots"}, {"min_shared": 0}, {"min_confidence": 5}, {"work_dir": "no/such"}]
)
def test_bad_options_keep_the_earlier_rules(kb, options):
    kb.load(facts=couples("marry", range(3)) + couples("wed", range(3)))
    mine_rewrites(kb.store)
    with pytest.raises(OqaError):
        mine_rewrites(kb.store, **options)
    assert kb.sql("SELECT count(*) FROM oqa.rewrites") == [(2,)]


def test_defaults_are_written_without_offensive_text(kb):
    kb.load(facts=[fact for rel in ("marry", "wed", "shagged") for fact in couples(rel, range(5))])
    assert write_default_rewrites(kb.folder / "out", kb.store) == 2
    with kb.store.read() as cursor:
        assert Rewrites.load(cursor, kb.folder / "out").of("wed") == [("marry", False, 0.283, "default")]
