"""Ranks closed-world relations and types by their words, cheaply enough for thousands of them."""

from collections.abc import Collection, Iterable

from oqa.index.catalog import EntityType, SourceCatalog
from oqa.index.relations import RelationPath
from oqa.language.abbreviations import MAX_ABBREVIATION_LENGTH, find_abbreviated_tokens, is_word
from oqa.language.question import Question
from oqa.language.tokens import get_first_index
from oqa.linking.mined_rules import MinedRuleMatcher
from oqa.linking.relation_matcher import SYNONYM_SCORE, LexicalResources, RelationMatcher


class LexicalRetriever:
    """Scores by stems, rewrites, abbreviations and word vectors. It never calls the encoder."""

    def __init__(
        self, catalog: SourceCatalog, question: Question, resources: LexicalResources, mined_rules: MinedRuleMatcher
    ) -> None:
        self._catalog, self._question, self._similarity = catalog, question, resources.similarity
        self._matcher = RelationMatcher(question, resources, mined_rules)
        self._word_scores: dict[str, list[tuple[int, float]]] = {}

    def search_relations(self, tokens: int, min_score: float) -> list[RelationPath]:
        """Return the relations that match a token of the mask `tokens`, best first."""
        scores = self._score_relations(self._catalog.relation_numbers if tokens else (), tokens)
        return [relation for relation in self._sort_relations(scores) if scores[relation] >= min_score]

    def search_types(self, tokens: int, min_score: float) -> list[EntityType]:
        types = [entity_type for entity_type in self._catalog.types.values() if tokens and entity_type.head_words]
        self._prepare_words(entity_type.head_words[0] for entity_type in types)
        scores = {each: _get_max_score(self._word_scores[each.head_words[0]], tokens) for each in types}
        return sorted((each for each in types if scores[each] >= min_score), key=lambda each: -scores[each])

    def limit_relations(self, relations: Collection[RelationPath], limit: int) -> list[RelationPath]:
        """Keep the `limit` best matches, in their given order. Unmatched relations are ranked by their fact count."""
        if len(relations) <= limit:
            return list(relations)
        scores = self._score_relations(relations, self._question.content)
        matched = [relation for relation in self._sort_relations(scores) if scores[relation]][: limit // 2]
        largest = self._sort_relations({relation: float(relation.is_type) for relation in relations})
        kept = set(list(dict.fromkeys([*matched, *largest]))[:limit])
        return [relation for relation in relations if relation in kept]

    def find_matching_tokens(self, words: list[str], relations: Iterable[RelationPath], min_score: float) -> int:
        """Return the tokens that match one of `words`, or that rewrite to one of `relations`."""
        self._prepare_words(words)
        matches = [match for word in words for match in self._word_scores[word]]
        matches += [match for relation in relations for match in self._match_relation(relation)]
        return sum(1 << index for index in {index for index, score in matches if score >= min_score})

    def _sort_relations(self, scores: dict[RelationPath, float]) -> list[RelationPath]:
        fact_counts = self._catalog.fact_counts
        return sorted(scores, key=lambda relation: (-scores[relation], -fact_counts[relation.words]))

    def _score_relations(self, relations: Collection[RelationPath], tokens: int) -> dict[RelationPath, float]:
        self._prepare_words(word for relation in relations for word in relation.content)
        return {relation: _get_max_score(self._match_relation(relation), tokens) for relation in relations}

    def _match_relation(self, relation: RelationPath) -> list[tuple[int, float]]:
        matches = [match for word in relation.content for match in self._word_scores[word]]
        if relation.key in self._matcher.mined_rules.rewrite_matches:
            matches += [(match.token_index, match.score) for match in self._matcher.match_relation(relation)]
        return matches

    def _prepare_words(self, words: Iterable[str]) -> None:
        new_words = [word for word in dict.fromkeys(words) if word not in self._word_scores]
        self._word_scores |= {word: [] for word in new_words}
        tokens, texts = self._question.tokens, [word for word in new_words if not word.isdigit()]
        self._matcher.prepare_words(texts)
        for word in texts:
            self._word_scores[word] += self._matcher.match_word(word)
            if len(word) <= MAX_ABBREVIATION_LENGTH and not is_word(word):
                self._word_scores[word] += [(index, SYNONYM_SCORE) for index in find_abbreviated_tokens(tokens, word)]
        # The matcher excludes degree words, but `oldest` must retrieve `age`.
        for degree in self._question.degrees:
            if degree.adjective and self._similarity and texts:
                [scores] = self._similarity.affinity([degree.adjective], texts, rough=True).tolist()
                for word, score in zip(texts, scores, strict=True):
                    self._word_scores[word].append((get_first_index(degree.mask), score))


def _get_max_score(matches: list[tuple[int, float]], tokens: int) -> float:
    return max([score for index, score in matches if tokens >> index & 1], default=0.0)
