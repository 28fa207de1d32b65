"""The beam search. Its limits are counts and score margins, never time, so results are the same on any machine."""

import math
from collections.abc import Iterable, Iterator, Sequence

from oqa.parser.context import SearchContext
from oqa.parser.derivation import Derivation, RootDerivation
from oqa.parser.profile import UnaryRule
from oqa.parser.rules.root import complete_derivation


def search_derivations(context: SearchContext) -> list[RootDerivation]:
    """Return the complete derivations, best first."""
    grammar, config, breadth = context.profile.grammar, context.profile.beam, context.breadth
    best_scores: dict[tuple[object, ...], float] = {}
    leaves = (leaf for rule in grammar.leaf_rules for leaf in rule(context))
    newest = _collect_new_states(context, leaves, best_scores)[: config.max_leaves * breadth]
    min_leaf_score = newest[0].total_score - 2 * config.level_margin * breadth if newest else 0.0
    frontier = config.prune_leaves(context, [leaf for leaf in newest if leaf.total_score >= min_leaf_score])
    operands, expanded, roots = list(newest), list[Derivation](), list[RootDerivation]()
    for level in range(config.max_levels + 1):
        for derivation in newest[: config.max_roots_per_level * breadth]:
            if level < 2 or context.can_beat_best(derivation.total_score, derivation.covered_tokens):
                roots += complete_derivation(context, derivation)
        context.best_root_score = max((root.score for root in roots), default=-math.inf)
        if level == config.max_levels or not newest:
            break
        frontier, expanded = _prune_by_best_root(context, frontier), _prune_by_best_root(context, expanded)
        context.scope.graph.prefetch_edges([derivation.denotation for derivation in frontier])
        children = [
            *(child for parent in frontier for rule in grammar.unary_rules for child in rule(context, parent)),
            *_apply_binary_rules(context, frontier, operands),
            # Derivations of earlier levels have not been combined with the newest ones yet.
            *_apply_binary_rules(context, expanded[: 2 * config.width * breadth], newest),
        ]
        newest = _collect_new_states(context, children, best_scores)
        operands = sorted(operands + newest, key=lambda derivation: (len(derivation.path), -derivation.score))
        expanded += frontier
        frontier = _select_frontier(context, newest)
    roots.sort(key=lambda root: -root.score)
    return context.profile.ranking.rerank(context, roots)


def _apply_binary_rules(
    context: SearchContext, parents: list[Derivation], operands: list[Derivation]
) -> Iterator[Derivation]:
    rules = context.profile.grammar.binary_rules
    return (child for parent in parents for rule in rules for child in rule(context, parent, operands))


def _apply_modifiers(
    context: SearchContext, derivations: Iterable[Derivation], rules: Sequence[UnaryRule]
) -> Iterator[Derivation]:
    for derivation in derivations:
        yield derivation
        for rule in rules:
            yield from rule(context, derivation)


def _collect_new_states(
    context: SearchContext, derivations: Iterable[Derivation], best_scores: dict[tuple[object, ...], float]
) -> list[Derivation]:
    """Apply the modifiers, and return the derivations that improve on `best_scores`, best first."""
    for rules in context.profile.grammar.modifier_stages:
        derivations = _apply_modifiers(context, derivations, rules)
    improved = []
    for derivation in sorted(derivations, key=lambda derivation: -derivation.total_score):
        key = derivation.state_key
        if derivation.total_score > best_scores.get(key, -math.inf):
            best_scores[key] = derivation.total_score
            improved.append(derivation)
    return improved


def _prune_by_best_root(context: SearchContext, derivations: list[Derivation]) -> list[Derivation]:
    return [each for each in derivations if each.is_literal or context.can_beat_best(each.score, each.covered_tokens)]


def _select_frontier(context: SearchContext, derivations: list[Derivation]) -> list[Derivation]:
    """`derivations` are sorted best first."""
    config = context.profile.beam
    best_scores: dict[bool, float] = {}
    frontier = []
    for derivation in derivations:
        best_score = best_scores.setdefault(
            derivation.has_ranking and config.separates_rankings, derivation.total_score
        )
        is_competitive = derivation.total_score >= best_score - config.level_margin * context.breadth
        if is_competitive and config.is_extensible(context, derivation):
            frontier.append(derivation)
    return frontier[: config.width * context.breadth]
