"""Passages as the evidence and the explanation of a result."""

from oqa.kbs.passages.index import StoredPassage
from oqa.passages.candidates import Calibration, PassageAnalysis, PassageCandidate
from oqa.passages.merging import MergedCandidate
from oqa.passages.reading import Excerpt
from oqa.result_data import PASSAGE_RELATION, Explanation, Fact, FeatureContribution

_NEAREST_COUNT = 3


def cite_candidate(candidate: PassageCandidate) -> tuple[Fact, ...]:
    return tuple(_cite_excerpt(excerpt, candidate.form) for excerpt in candidate.excerpts)


def list_nearest_passages(analysis: PassageAnalysis) -> tuple[Fact, ...]:
    passages = [each.passage for each in analysis.retrieval.passages[:_NEAREST_COUNT]]
    return tuple(_create_fact(each, each.text, each.text, (0, 0)) for each in passages)


def _cite_excerpt(excerpt: Excerpt, form: str) -> Fact:
    context = excerpt.sentence.context
    # The reader's span is marked in a sentence answer only if the reader prefers it to no answer.
    marked = excerpt.span if form == "span" or excerpt.margin > 0 else excerpt.sentence.extent
    span = marked.start - context.start, marked.stop - context.start
    return _create_fact(excerpt.passage, excerpt.get_text(marked), excerpt.get_text(context), span)


def _create_fact(passage: StoredPassage, text: str, context: str, span: tuple[int, int]) -> Fact:
    return Fact(
        passage.heading,
        PASSAGE_RELATION,
        text,
        passage.source,
        context=context,
        span=span,
        file=passage.file,
        line=passage.line,
        page=passage.page,
    )


def explain_candidate(
    analysis: PassageAnalysis, merged: MergedCandidate, calibration: Calibration, query: Explanation | None
) -> Explanation:
    """`query` explains the query's result, which `merged` may be."""
    steps = [
        ("retrieve", f"{each.passage.heading}: relevance {each.relevance:.1f}, cosine {each.cosine:.2f}")
        for each in analysis.retrieval.passages[:_NEAREST_COUNT]
    ]
    if candidate := merged.passage:
        steps.append(("read", f'"{candidate.text}", {candidate.excerpts[0].margin:+.1f} against no answer'))
    if merged.is_query or candidate is None:
        query = query or Explanation((), "")
        steps.append(("merge", f"with the passages, the query's confidence is {merged.confidence:.2f}"))
        return Explanation((*query.steps, *steps), query.sql, query.score, query.shares)
    shares = tuple(
        FeatureContribution(name, value, calibration[model].get(name, 0.0))
        for model, features in ((candidate.form, candidate.features), ("merged", merged.features))
        for name, value in features.items()
    )
    return Explanation(tuple(steps), "", sum(share.points for share in shares), shares)
