"""Scores how well question tokens match relations: by stem, word affinity, abbreviation or rewrite."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from oqa.index.relations import RelationPath
from oqa.kbs.text import stem
from oqa.language.abbreviations import MAX_ABBREVIATION_LENGTH, find_abbreviated_tokens, is_word
from oqa.language.question import Question
from oqa.language.tokens import list_indexes
from oqa.language.words import SIZE_ADJECTIVES, find_base_adjective
from oqa.linking.mined_rules import MinedRuleMatcher, RewriteMatch, TokenRange, list_word_indexes
from oqa.paraphrase.templates import Templates
from oqa.rewrite.rules import Rewrites
from oqa.similarity.scorer import Similarity
from oqa.weights import DenseFeatures

# Match scores are from 0 to 1, and 1 is an equal stem.
MIN_AFFINITY, MIN_MATCH_SCORE, STRONG_MATCH_SCORE, SYNONYM_SCORE = 0.12, 0.5, 0.75, 0.85
_ABBREVIATION_SCORE, _WORD_AS_ABBREVIATION_SCORE = SYNONYM_SCORE, 0.6
# If over this fraction of the header words are abbreviations, a short dictionary word such as `prod` may be one too.
_MIN_ABBREVIATED_FRACTION = 0.3
_MIN_REWRITE_CONFIDENCE = 0.2
# Subtracted from the similarity features, so that an arbitrary join does not raise the score.
_SIMILARITY_BASELINE = 0.45
_MIN_SIMILARITY_TO_ENCODE = 0.4


@dataclass(frozen=True)
class LexicalResources:
    """A field is None in an ablation."""

    similarity: Similarity | None
    templates: Templates | None
    rewrites: Rewrites | None


class TokenMatch(NamedTuple):
    """`word_index` is an index into `RelationPath.content`."""

    token_index: int
    word_index: int
    score: float


class RelationMatcher:
    """Caches the match scores of one question.

    `value_tokens` and `type_tokens` name entities and types, so their weak matches are discounted. `headers` are the
    words of the retrieved schema: with them, abbreviations match too. Without a schema the relations are too numerous
    to encode, so word vectors approximate the encoder.
    """

    def __init__(
        self,
        question: Question,
        resources: LexicalResources,
        mined_rules: MinedRuleMatcher,
        value_tokens: int = 0,
        type_tokens: int = 0,
        headers: list[str] | None = None,
    ) -> None:
        self.question, self.mined_rules, self.type_tokens = question, mined_rules, type_tokens
        self._similarity, self.has_schema = resources.similarity, headers is not None
        self._name_tokens = value_tokens | type_tokens | question.name_like
        self._word_indexes = list_word_indexes(question)
        self._exact_only_tokens = _find_operator_words(question)
        abbreviation_count = sum(not is_word(word) for word in headers or ())
        self._has_abbreviated_headers = abbreviation_count > _MIN_ABBREVIATED_FRACTION * len(headers or ())
        # For each token index, its best score against any relation or type of the schema.
        self.best_scores: dict[int, float] = {}
        self.applied_rewrites: dict[tuple[RelationPath, int], RewriteMatch] = {}
        self._adjective_scores: dict[tuple[str, RelationPath], float] = {}
        self._word_matches: dict[str, list[tuple[int, float]]] = {}
        self._relation_matches: dict[RelationPath, list[TokenMatch]] = {}
        self.word_forms = frozenset(form for token in question.tokens for form in (token.word, token.lemma))
        self.stems = frozenset(question.tokens[index].stem for index in self._word_indexes)
        self.prepare_words(headers or ())

    def prepare_words(self, relation_words: Iterable[str]) -> None:
        """Score these words in one batch, since a call of the affinity network has a high fixed cost."""
        if not (new_words := [word for word in dict.fromkeys(relation_words) if word not in self._word_matches]):
            return
        tokens = self.question.tokens
        for word, scores in zip(new_words, self._compute_affinities(new_words), strict=True):
            if (word_stem := stem(word)) in self.stems:
                scores |= {index: 1.0 for index in self._word_indexes if tokens[index].stem == word_stem}
            elif word.isdigit() and self.has_schema:
                # The year of a header such as `2024 revenue`.
                scores |= {index: 1.0 for index, token in enumerate(tokens) if token.word == word and len(word) == 4}
            elif self._may_be_abbreviation(word):
                score = _WORD_AS_ABBREVIATION_SCORE if is_word(word) else _ABBREVIATION_SCORE
                scores |= {index: max(scores.get(index, 0.0), score) for index in find_abbreviated_tokens(tokens, word)}
            self._word_matches[word] = list(scores.items())

    def _compute_affinities(self, words: list[str]) -> list[dict[int, float]]:
        scores: list[dict[int, float]] = [{} for _ in words]
        if not (similarity := self._similarity) or not self._word_indexes:
            return scores
        expansions = [
            (column, expansion)
            for column, word in enumerate(words)
            if self._may_be_abbreviation(word) and not is_word(word)
            for expansion in similarity.expansions(word)
        ]
        question_words = [self.question.tokens[index].word for index in self._word_indexes]
        affinities = similarity.affinity(question_words, words + [word for _, word in expansions], not self.has_schema)
        matrix = affinities[:, : len(words)]
        for expansion_column, (column, _) in enumerate(expansions, len(words)):
            matrix[:, column] = np.maximum(matrix[:, column], _ABBREVIATION_SCORE * affinities[:, expansion_column])
        for row, column in np.argwhere(matrix >= MIN_AFFINITY).tolist():
            index, score = self._word_indexes[row], min(float(matrix[row, column]), 0.95)
            if score < SYNONYM_SCORE and self._name_tokens >> index & 1:
                score = 0.0 if self.question.name_like >> index & 1 else score / 2
            if score >= MIN_AFFINITY and not self._exact_only_tokens >> index & 1:
                scores[column][index] = score
        return scores

    def _may_be_abbreviation(self, word: str) -> bool:
        is_terse = self._has_abbreviated_headers and len(word) <= 4
        return self.has_schema and len(word) <= MAX_ABBREVIATION_LENGTH and (is_terse or not is_word(word))

    def match_word(self, word: str) -> list[tuple[int, float]]:
        """Return the index and score of each token that matches a word of a relation or type."""
        self.prepare_words((word,))
        return self._word_matches[word]

    def match_relation(self, relation: RelationPath) -> list[TokenMatch]:
        if (matches := self._relation_matches.get(relation)) is not None:
            return matches
        self.prepare_words(relation.content)
        matches = self._relation_matches[relation] = [
            TokenMatch(token_index, word_index, score)
            for word_index, word in enumerate(relation.content)
            for token_index, score in self._word_matches[word]
        ]
        synonym_indexes = {match.token_index for match in matches if match.score >= SYNONYM_SCORE}
        for rewrite in self.mined_rules.rewrite_matches.get(relation.key, ()):
            if not rewrite.is_user_rule and rewrite.confidence < _MIN_REWRITE_CONFIDENCE:
                continue
            score = 1.0 if rewrite.is_user_rule else min(STRONG_MATCH_SCORE, rewrite.confidence**0.5)
            for index in list_indexes(rewrite.mask & self.question.content & ~self._exact_only_tokens):
                if rewrite.is_user_rule or index not in synonym_indexes:
                    matches += [
                        TokenMatch(index, word_index, score) for word_index in range(len(relation.content) or 1)
                    ]
                    self.applied_rewrites.setdefault((relation, index), rewrite)
        return matches

    def score_adjective(self, adjective: str, relation: RelationPath) -> float:
        """Combine word affinity with the similarity of `how <adjective> is _`, which separates related attributes."""
        if (adjective, relation) not in self._adjective_scores:
            score, similarity = float(relation.stems == {stem(adjective)}), self._similarity
            if similarity and relation.content and not score:
                pattern = similarity.patterns([f"how {adjective} is _"]).learned[0]
                pattern_score = float(similarity.relations([relation.text], not self.has_schema).learned[0] @ pattern)
                score = 0.7 * self.score_word(adjective, relation) + 0.4 * max(0.0, pattern_score)
                # `large` prefers a physical size to a count.
                if adjective in SIZE_ADJECTIVES:
                    score *= 0.75 + 0.3 * self.score_word("size", relation)
            # `highest` does not grade `lowest bid`.
            has_other_extreme = any(find_base_adjective(w, "est") not in (None, adjective) for w in relation.content)
            self._adjective_scores[adjective, relation] = min(score, 1.0) * (0.3 if has_other_extreme else 1.0)
        return self._adjective_scores[adjective, relation]

    def score_word(self, word: str, relation: RelationPath) -> float:
        """Score a word that the question implies but does not contain."""
        if self._similarity is None or not relation.content:
            return float(stem(word) in relation.stems)
        return float(self._similarity.affinity([word], list(relation.content), not self.has_schema).max())

    def score_pattern(self, slot: TokenRange, relations: list[RelationPath]) -> list[float]:
        """Return each relation's similarity to the question with `slot` as its topic."""
        if not (similarity := self._similarity) or not relations:
            return [0.0] * len(relations)
        pattern = similarity.patterns([self.question.make_pattern(*slot)]).learned[0]
        vectors = similarity.relations([relation.text for relation in relations], not self.has_schema)
        scores: list[float] = (vectors.learned @ pattern).tolist()
        return scores

    def extract_similarity_features(self, slot: TokenRange, relations: list[RelationPath]) -> list[DenseFeatures]:
        if not (similarity := self._similarity) or not relations:
            return [{} for _ in relations]
        pattern = similarity.patterns([self.question.make_pattern(*slot)])
        vectors = similarity.relations([relation.text for relation in relations], not self.has_schema)
        # Word vectors ignore the function words that separate `made of` from `made up of`, so encode close phrases.
        approximate_scores = () if self.has_schema else (vectors.learned @ pattern.learned[0]).tolist()
        if close := [index for index, score in enumerate(approximate_scores) if score >= _MIN_SIMILARITY_TO_ENCODE]:
            vectors.learned[close], vectors.plain[close] = similarity.relations([relations[i].text for i in close])
        scores, cosines = (vectors.learned @ pattern.learned[0]).tolist(), (vectors.plain @ pattern.plain[0]).tolist()
        best_score = max(scores)
        return [
            {
                "similarity": score - _SIMILARITY_BASELINE,
                "similarity_gap": score - best_score,
                "cosine": cosine - _SIMILARITY_BASELINE,
            }
            for score, cosine in zip(scores, cosines, strict=True)
        ]

    def classify_noun(self, word: str) -> dict[str, float]:
        return self._similarity.noun_class(word) if self._similarity else {}

    def find_max_cosine(self, noun: str, others: list[str]) -> float:
        return self._similarity.nearness(noun, others) if self._similarity else 0.0


def _find_operator_words(question: Question) -> int:
    """Return the tokens that match a relation only by stem, because they are probably operators."""
    mask = question.count_tokens | question.sum_tokens | question.average_tokens
    mask |= question.negations | question.sharing_tokens | question.exclusion_tokens
    for degree in question.degrees:
        mask |= degree.mask
    for comparison in question.comparisons:
        mask |= 0 if comparison.degree else comparison.mask
    return mask
