"""Features of an answer's text and popularity."""

from oqa.index.entity_sets import EntitySet
from oqa.index.entity_statistics import EntityStatistics
from oqa.kbs.text import plain, stem
from oqa.parser.context import SearchContext
from oqa.weights import DenseFeatures

_ARTICLES = frozenset({"the", "a", "an"})


def extract_surface_features(
    context: SearchContext, entities: EntitySet
) -> list[tuple[DenseFeatures, EntityStatistics]]:
    question = context.question
    focus_stems, expects_number = set(context.get_stems(question.focus)), question.expected_type in ("time", "quantity")
    all_statistics = context.catalog.entity_statistics.get_statistics(entities.ids.tolist())
    results = []
    for text, statistics in zip(context.index.get_texts(entities.terms), all_statistics, strict=True):
        words, is_proper = plain(text).split(), _is_proper_name(text)
        stems = set(map(stem, words))
        dense: DenseFeatures = {
            "answer_popularity": statistics.popularity,
            "answer_curated": statistics.is_curated,
            "answer_proper": is_proper,
            "answer_generic": not is_proper and not _ARTICLES.isdisjoint(words[:1]),
            "answer_length": min(len(words), 6) / 3,
            "answer_has_digits": expects_number and any(map(str.isdigit, text)),
            "answer_names_focus": is_proper and not focus_stems.isdisjoint(stems),
            "answer_repeats_question": not (stems - context.matcher.stems - _ARTICLES),
        }
        results.append((dense, statistics))
    return results


def _is_proper_name(text: str) -> bool:
    words = text.split()
    name = words[1:] if words[0].lower() in _ARTICLES and words[1:] else words
    return not name[0][0].islower() and not name[-1][0].islower()
