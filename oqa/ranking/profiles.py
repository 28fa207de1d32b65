"""The search profile of each kind of source: every difference between the two searches is declared here."""

import math

from oqa.index.sources import World
from oqa.linking.linked_question import link_with_schema, link_without_schema
from oqa.parser import pruning
from oqa.parser.profile import BeamConfig, Grammar, RankingConfig, SearchProfile
from oqa.parser.rules import booleans, comparisons, leaves
from oqa.parser.rules.containment import repeat_containment
from oqa.parser.rules.gender import apply_gender_filter
from oqa.parser.rules.implicit_leaves import generate_implicit_leaves
from oqa.parser.rules.intersection import apply_intersection
from oqa.parser.rules.join import apply_join
from oqa.parser.rules.membership import apply_membership
from oqa.parser.rules.nonzero_filter import apply_nonzero_filter
from oqa.parser.rules.superlatives import apply_superlative
from oqa.parser.rules.type_filter import apply_type_filter
from oqa.parser.rules.union import apply_union
from oqa.ranking import reranking, vetoes
from oqa.ranking.features import answer_type, join
from oqa.ranking.features.coverage import extract_coverage_features

_NAME_RULES = (leaves.generate_entity_leaves, leaves.generate_list_leaves)
_UNARY_RULES = (apply_join, apply_superlative, comparisons.apply_bound)
_BINARY_RULES = (apply_intersection, apply_union, apply_membership, comparisons.apply_comparative)
_JOIN_EXTRACTORS = (join.extract_relation_features, join.extract_direction_features, join.extract_chain_features)
_VETOES = (vetoes.drops_negation_or_bound, vetoes.reverses_verb)

CLOSED_WORLD = SearchProfile(
    world="closed",
    link_question=link_with_schema,
    grammar=Grammar(
        leaf_rules=(
            *_NAME_RULES,
            booleans.generate_true_leaves,
            booleans.generate_false_leaves,
            leaves.generate_type_leaves,
            generate_implicit_leaves,
        ),
        unary_rules=(*_UNARY_RULES, comparisons.apply_zero_count, apply_nonzero_filter),
        binary_rules=_BINARY_RULES,
        modifier_stages=((repeat_containment, apply_gender_filter), (apply_type_filter,)),
    ),
    beam=BeamConfig(
        max_leaves=16,
        width=12,
        max_roots_per_level=30,
        max_levels=9,
        level_margin=4.5,
        pruning_margin=2.0,
        max_joins_per_derivation=24,
        max_operands=40,
        separates_rankings=True,
        prune_leaves=pruning.keep_all_leaves,
        select_relations=pruning.select_all_curated,
        is_extensible=pruning.may_need_another_step,
    ),
    ranking=RankingConfig(
        join_extractors=(*_JOIN_EXTRACTORS, join.extract_schema_join_features),
        answer_extractors=(answer_type.extract_answer_features, answer_type.extract_schema_answer_features),
        extract_coverage=extract_coverage_features,
        rerank=reranking.prefer_group_sums,
        vetoes=(*_VETOES, vetoes.drops_condition, vetoes.omits_grouping, vetoes.asserts_absence),
        softmax_temperature=1.0,
        # These measure the size of the source, and not how well the question was parsed.
        uncalibrated_features=frozenset(
            {"answers", "answers_many", "mention_popularity", "type_members", "type_support"}
        ),
    ),
    max_path_length=5,
    assumes_complete=True,
    allows_floating=True,
    max_join_size=math.inf,
    max_set_size=math.inf,
    min_coordinated_share=-math.inf,
)

OPEN_WORLD = SearchProfile(
    world="open",
    link_question=link_without_schema,
    grammar=Grammar(
        leaf_rules=(*_NAME_RULES, leaves.generate_operand_type_leaves),
        unary_rules=_UNARY_RULES,
        binary_rules=_BINARY_RULES,
        modifier_stages=((apply_gender_filter,), (apply_type_filter,)),
    ),
    beam=BeamConfig(
        max_leaves=10,
        width=3,
        max_roots_per_level=60,
        max_levels=5,
        level_margin=2.5,
        pruning_margin=3.0,
        max_joins_per_derivation=8,
        max_operands=20,
        separates_rankings=False,
        prune_leaves=pruning.prune_leaves_by_lookahead,
        select_relations=pruning.select_most_similar,
        is_extensible=pruning.has_uncovered_word,
    ),
    ranking=RankingConfig(
        join_extractors=(*_JOIN_EXTRACTORS, join.extract_relation_word_features),
        answer_extractors=(answer_type.extract_answer_features, answer_type.extract_support_features),
        extract_coverage=extract_coverage_features,
        rerank=reranking.rerank_by_answers,
        vetoes=_VETOES,
        softmax_temperature=2.0,
        uncalibrated_features=frozenset(),
    ),
    max_path_length=3,
    assumes_complete=False,
    allows_floating=False,
    max_join_size=400,
    max_set_size=3000,
    min_coordinated_share=0.5,
)

PROFILES: dict[World, SearchProfile] = {"open": OPEN_WORLD, "closed": CLOSED_WORLD}
