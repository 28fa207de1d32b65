"""Reranks the complete derivations of a search, with features that compare them with each other."""

from dataclasses import replace

import numpy as np

from oqa.index.entity_sets import EntitySet
from oqa.language.tokens import get_last_index, get_word
from oqa.parser.context import SearchContext
from oqa.parser.derivation import RootDerivation
from oqa.parser.profile import merge_vectors
from oqa.ranking.features.surface import extract_surface_features
from oqa.weights import DenseFeatures, FeatureVector

_MAX_RERANKED, _ANSWER_SAMPLE_SIZE, _MAX_COMPARED_ANSWERS = 12, 3, 100
# Subtracted, so that a typical entity list scores the same as a count or a yes/no answer.
_BASELINES = {"answer_popularity": 0.8, "answer_curated": 1.0, "answer_proper": 1.0, "answer_length": 0.7}


def prefer_group_sums(context: SearchContext, roots: list[RootDerivation]) -> list[RootDerivation]:
    """The shop that `sold the most copies` has the largest sum, so drop the derivation of the largest single sale."""
    if any(superlative.degree.adjective for superlative in context.question.superlatives):
        return roots
    summed = {(r.child.path, r.uncovered_tokens) for r in roots if r.child.is_ranked and r.has_feature("measure_sums")}
    return [
        root
        for root in roots
        if (root.child.path, root.uncovered_tokens) not in summed
        or not (root.child.has_ranking and not root.child.is_ranked and root.has_feature("implicit_start"))
    ]


def rerank_by_answers(context: SearchContext, roots: list[RootDerivation]) -> list[RootDerivation]:
    """Add the surface features of each derivation's answers, and its agreement with other derivations."""
    question, roots = context.question, _drop_truncated_paths(context, roots)[: _MAX_RERANKED * context.breadth]
    if not (lists := [root for root in roots if root.is_entity_list]):
        return roots
    denotations = (root.child.denotation for root in lists)
    samples = [each.select(np.argsort(-each.support, kind="stable")[:_ANSWER_SAMPLE_SIZE]) for each in denotations]
    surface_features = iter(extract_surface_features(context, EntitySet.concatenate(samples)))
    contexts = tuple(f"focus {stem}" for stem in context.get_stems(question.focus & ~question.verbs))
    contexts += ("place",) if question.expected_type == "place" else ()
    reranked = [root for root in roots if not root.is_entity_list]
    for root, sample, agreement in zip(lists, samples, _extract_agreement_features(lists), strict=True):
        answers, statistics = zip(*(next(surface_features) for _ in range(len(sample))), strict=True)
        means = {name: sum(each[name] for each in answers) / len(answers) for name in answers[0]}
        dense = {name: mean - _BASELINES.get(name, 0.0) for name, mean in means.items()} | agreement
        features = FeatureVector(dense, tuple((f"answer is {role}", contexts) for role in statistics[0].roles))
        root_features = merge_vectors({}, [root.root_features, features])
        reranked.append(replace(root, score=root.score + context.weights.score(features), root_features=root_features))
    return sorted(reranked, key=lambda root: -root.score)


def _extract_agreement_features(roots: list[RootDerivation]) -> list[DenseFeatures]:
    """For each derivation, the precision and recall of its answers against those of the best other relation."""
    answer_ids = [root.child.denotation.ids[:_MAX_COMPARED_ANSWERS] for root in roots]
    unique_ids, columns = np.unique(np.concatenate(answer_ids), return_inverse=True)
    sizes = np.array([len(ids) for ids in answer_ids])
    incidence = np.zeros((len(roots), len(unique_ids)), np.float32)
    incidence[np.repeat(np.arange(len(roots)), sizes), columns] = 1
    labels = np.array([root.child.last_label for root in roots])
    relative_probabilities = np.exp([(root.score - roots[0].score) / 2 for root in roots])
    overlaps = incidence @ incidence.T * (labels[:, None] != labels) * relative_probabilities
    precisions, recalls = (overlaps / sizes[:, None]).max(axis=1).tolist(), (overlaps / sizes).max(axis=1).tolist()
    return [
        {"agreement_precision": precision, "agreement_recall": recall}
        for precision, recall in zip(precisions, recalls, strict=True)
    ]


def _drop_truncated_paths(context: SearchContext, roots: list[RootDerivation]) -> list[RootDerivation]:
    """For `the population of the birthplace`, drop the birthplace if a derivation continues to the population."""
    question = context.question
    prefixes = {
        (child.topic_tokens, child.path[:-1])
        for child in (root.child for root in roots if not root.uncovered_tokens)
        if child.topic
        and len(child.path) > 1
        and child.head_tokens & question.focus
        and get_word(question.tokens, get_last_index(child.head_tokens) + 1) == "of"
        and not any(relation.extracted for relation in child.path)
    }
    return [
        root
        for root in roots
        if not (root.uncovered_tokens & question.focus and (root.child.topic_tokens, root.child.path) in prefixes)
    ]
