"""Matches the mined relation rewrites and paraphrase templates against one question."""

from dataclasses import dataclass, replace
from functools import cached_property

from oqa.index.relations import RelationPath, make_key_cue
from oqa.kbs.rules import USER
from oqa.kbs.text import ARTICLES, AUXILIARIES, PREPOSITIONS, stem
from oqa.language.question import Question
from oqa.language.tokens import get_first_index
from oqa.paraphrase.templates import Paraphrase, Templates
from oqa.rewrite.rules import Rewrites
from oqa.weights import DenseFeatures

# The start and end index of a run of tokens.
TokenRange = tuple[int, int]

_MIN_SYMMETRY_CONFIDENCE = 0.5
_MAX_PHRASE_TOKENS, _MAX_PARAPHRASES = 4, 20
_IMPLIED_PREPOSITIONS: dict[str, tuple[str, ...]] = {"place": ("in", "at"), "time": ("in", "on")}


@dataclass(frozen=True, slots=True)
class RewriteMatch:
    mask: int
    phrase: str
    inverted: bool
    confidence: float
    is_user_rule: bool


class MinedRuleMatcher:
    """`templates` and `rewrites` are None in an ablation."""

    def __init__(self, question: Question, templates: Templates | None, rewrites: Rewrites | None) -> None:
        self._question, self._templates, self._rewrites = question, templates, rewrites
        self._word_indexes = list_word_indexes(question)
        self._paraphrases: dict[TokenRange, list[Paraphrase]] = {}
        self._paraphrase_stems: dict[TokenRange, list[tuple[float, frozenset[str]]]] = {}

    @cached_property
    def rewrite_matches(self) -> dict[str, list[RewriteMatch]]:
        """For each relation key, the phrases of the question that rewrite to it."""
        tokens, matches = self._question.tokens, dict[str, list[RewriteMatch]]()
        if not (rewrites := self._rewrites):
            return matches
        indexes = [i for i, token in enumerate(tokens) if token.word not in ARTICLES and token.lemma not in AUXILIARIES]
        # A preposition may be fronted or omitted: `where was she born` matches `born in`.
        prepositions = _IMPLIED_PREPOSITIONS.get(self._question.expected_type, ())
        prepositions += (tokens[0].word,) if tokens[0].word in PREPOSITIONS else ()
        for start in range(len(indexes)):
            max_length = _MAX_PHRASE_TOKENS if tokens[indexes[start]].weight else 1
            for end in range(start + 1, min(start + max_length, len(indexes)) + 1):
                phrase = " ".join(tokens[index].lemma for index in indexes[start:end])
                mask = sum(1 << index for index in indexes[start:end])
                for key in (phrase, *(f"{phrase} {preposition}" for preposition in prepositions)):
                    for rule in rewrites.of(key):
                        match = RewriteMatch(mask, key, rule.inverted, rule.confidence, rule.origin == USER)
                        matches.setdefault(rule.rel2, []).append(match)
                        # `parent of` is the inverse of `parent`.
                        if " " not in rule.rel2 and rule.rel2 != key:
                            matches.setdefault(f"{rule.rel2} of", []).append(replace(match, inverted=not rule.inverted))
        return matches

    @cached_property
    def substitutes(self) -> dict[str, list[tuple[int, float]]]:
        """For each stem, the index and score of each token that a paraphrase replaces with it."""
        substitutes: dict[str, list[tuple[int, float]]] = {}
        if templates := self._templates:
            for index in self._word_indexes:
                for word, score in templates.substitutes(self._question.tokens[index].lemma).items():
                    substitutes.setdefault(stem(word), []).append((index, score))
        return substitutes

    @cached_property
    def cues(self) -> set[str]:
        """The retrieval keys of the extracted relations that the question may refer to."""
        return self.expand_stems(0) | set(map(make_key_cue, self.rewrite_matches))

    def expand_stems(self, covered_tokens: int) -> set[str]:
        """Return the stems of the uncovered tokens and of their substitutes."""
        stems = {self._question.tokens[index].stem for index in self._word_indexes if not covered_tokens >> index & 1}
        return stems | {
            substitute
            for substitute, sources in self.substitutes.items()
            if any(not covered_tokens >> index & 1 for index, _ in sources)
        }

    def is_symmetric(self, relation: RelationPath) -> bool:
        """True for `marry`, whose best rewrite `spouse` rewrites to its own inverse."""
        if not (rewrites := self._rewrites):
            return False
        keys = (relation.key, *(rule.rel2 for rule in rewrites.of(relation.key)[:1]))
        return any(
            rule.rel2 == key and rule.inverted and rule.confidence >= _MIN_SYMMETRY_CONFIDENCE
            for key in keys
            for rule in rewrites.of(key)
        )

    def get_paraphrases(self, slot: TokenRange) -> list[Paraphrase]:
        if slot not in self._paraphrases:
            templates, words = self._templates, [token.word.lstrip("'") for token in self._question.tokens]
            self._paraphrases[slot] = templates.paraphrases(words, *slot)[:_MAX_PARAPHRASES] if templates else []
        return self._paraphrases[slot]

    def extract_features(self, relation: RelationPath, covered_tokens: int, slot: TokenRange) -> DenseFeatures:
        features: DenseFeatures = {}
        content = self._question.content
        if matches := [each for each in self.rewrite_matches.get(relation.key, ()) if not each.mask & covered_tokens]:
            best = max(matches, key=lambda match: match.confidence * (1 if match.mask & content else 0.3))
            features["rewrite"] = best.confidence**0.5 * (1 if best.mask & content else 0.3)
            is_subject_first = get_first_index(best.mask) >= slot[0] or best.phrase.endswith(" of")
            agrees = (relation.inverse == best.inverted) == is_subject_first
            features["rewrite_direction"] = features["rewrite"] * (1 if agrees else -1)
        if not (stems := relation.stems):
            return features
        sources = (source for word in stems for source in self.substitutes.get(word, ()))
        if scores := [score for index, score in sources if not covered_tokens >> index & 1]:
            features["substitute"] = max(scores)
        if slot not in self._paraphrase_stems:
            self._paraphrase_stems[slot] = [
                (paraphrase.score, frozenset(map(stem, paraphrase.target.split())))
                for paraphrase in self.get_paraphrases(slot)
            ]
        if targets := self._paraphrase_stems[slot]:
            features["paraphrase"] = max(score * len(stems & target) for score, target in targets) / len(stems)
        return features


def list_word_indexes(question: Question) -> list[int]:
    """Return the indexes of the content tokens that are not numbers."""
    return [index for index, token in enumerate(question.tokens) if token.weight and not token.word[0].isdigit()]
