"""Chooses the tokens that a relation covers."""

from dataclasses import dataclass

from oqa.index.relations import RelationPath
from oqa.kbs.text import ARTICLES
from oqa.language.tokens import get_first_index, get_last_index, get_word
from oqa.language.words import NAMING_NOUNS
from oqa.linking.relation_matcher import STRONG_MATCH_SCORE, SYNONYM_SCORE, RelationMatcher, TokenMatch
from oqa.weights import DenseFeatures

# A weaker match aligns a token only as the seed.
_MIN_SECONDARY_SCORE = 0.3


@dataclass(frozen=True, slots=True)
class Alignment:
    """The tokens that a relation covers. `seed_index` is the index of the main one."""

    mask: int
    seed_index: int
    features: DenseFeatures

    @property
    def score(self) -> float:
        return self.features.get("alignment", 0.0)


# A floating relation covers no token.
FLOATING = Alignment(0, -1, {"floating": 1.0, "relation_covered": -1.0})


def align_tokens(matcher: RelationMatcher, relation: RelationPath, available: int, anchor: int) -> list[Alignment]:
    """Return the best alignment within the mask `available`, and the one nearest to the mask `anchor` on each side."""
    matches = [match for match in matcher.match_relation(relation) if available >> match.token_index & 1]
    if len(matches) < 2:
        return [_grow_alignment(matcher, relation, matches, seed, allows_gaps=False) for seed in matches]
    tokens, start, end = matcher.question.tokens, get_first_index(anchor), get_last_index(anchor)

    def score_proximity(match: TokenMatch) -> float:
        return -min(abs(match.token_index - start), abs(match.token_index - end)) / 100 if anchor else 0.0

    best = max(matches, key=lambda match: match.score * tokens[match.token_index].weight + score_proximity(match))
    strong = [each for each in matches if each.score >= _MIN_SECONDARY_SCORE and tokens[each.token_index].weight == 1]
    sides = ([each for each in strong or [best] if (each.token_index < start) == is_left] for is_left in (True, False))
    nearest = [max(side, key=lambda match: score_proximity(match) + match.score / 1000) for side in sides if side]
    alignments = [
        *(_grow_alignment(matcher, relation, matches, seed, allows_gaps=False) for seed in nearest),
        _grow_alignment(matcher, relation, matches, best, allows_gaps=True),
    ]
    return list({alignment.mask: alignment for alignment in alignments}.values())


def _grow_alignment(
    matcher: RelationMatcher, relation: RelationPath, matches: list[TokenMatch], seed: TokenMatch, allows_gaps: bool
) -> Alignment:
    tokens, seed_index = matcher.question.tokens, seed.token_index
    token_scores, word_scores = {seed_index: seed.score}, {seed.word_index: seed.score}
    for index, word_index, score in sorted(matches, key=lambda each: (-each.score, abs(each.token_index - seed_index))):
        if index not in token_scores:
            between = range(seed_index, index, 1 if index > seed_index else -1)
            is_adjacent = all(other in token_scores or tokens[other].word in ARTICLES for other in between)
            # A repeated word belongs to another join: `the manager of the manager`.
            is_repeated = any(tokens[other].word == tokens[index].word for other in token_scores)
            is_reachable = is_adjacent or (allows_gaps and word_index not in word_scores)
            if is_repeated or score < _MIN_SECONDARY_SCORE or not is_reachable:
                continue
            token_scores[index] = score
        word_scores[word_index] = max(word_scores.get(word_index, 0.0), score)
    features = _extract_features(matcher, relation, seed_index, token_scores, word_scores)
    return Alignment(sum(1 << index for index in token_scores), seed_index, features)


def _extract_features(
    matcher: RelationMatcher,
    relation: RelationPath,
    seed_index: int,
    token_scores: dict[int, float],
    word_scores: dict[int, float],
) -> DenseFeatures:
    question, best_score = matcher.question, max(token_scores.values())
    tokens, seed = question.tokens, question.tokens[seed_index]
    coverage = min(1.0, sum(word_scores.values()) / (len(relation.core) or 1))
    scale = 0.75 + 0.25 * min(1.0, coverage / max(word_scores.values()))
    matches_head = len(relation.core) - 1 in word_scores
    # The type noun `order` matches only the modifier of `order date`, and does not ask for the date.
    if not matches_head and all(matcher.type_tokens >> index & 1 for index in token_scores):
        scale = 0.2
    alignment_score = scale * max(score * max(tokens[index].weight, 0.6) for index, score in token_scores.items())
    features = {
        "coverage": scale * sum(score * tokens[index].weight for index, score in token_scores.items()),
        "alignment": alignment_score,
        "floating": max(0.0, 1 - 2 * alignment_score),
        "relation_covered": coverage - 1,
        "same_stem": float(1.0 in token_scores.values()),
        "alignment_score_gap": sum(
            max(0.0, matcher.best_scores.get(index, 0.0) - score) for index, score in token_scores.items()
        ),
        "alignment_discontiguous": max(token_scores) - min(token_scores) > len(token_scores),
    }
    # A verb may match a relation loosely, but a noun that is not its synonym names another attribute.
    if not (question.verbs | question.graded) >> seed_index & 1 and seed.weight == 1:
        features["noun_weak_match"] = best_score < SYNONYM_SCORE
        features["noun_mismatch"] = max(0.0, 1 - best_score * min(1.0, 2 * scale) / STRONG_MATCH_SCORE)
        # The plural `clients` does not ask for `client since`.
        features["plural_modifier"] = (
            matcher.has_schema
            and seed.word.endswith("s")
            and seed.word != seed.lemma
            and get_word(tokens, seed_index - 1) != "what"
            and seed.word not in relation.content
            and not matches_head
            and NAMING_NOUNS.isdisjoint(relation.core[-1:])
        )
    elif matcher.has_schema and question.graded >> seed_index & 1:
        features["adjective_mismatch"] = max(0.0, 1 - best_score / STRONG_MATCH_SCORE)
    return features
