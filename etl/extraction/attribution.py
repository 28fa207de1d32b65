"""Whether a sentence only attributes a clause to a speaker, a quotation or an opinion."""

import re

from oqa.etl.extraction.phrases import first_word, set_off, word_set
from oqa.etl.extraction.tree import Word
from oqa.kbs.text import lemma

_REPORTING_VERBS = word_set(
    "say tell add note report announce state explain write claim allege argue assert insist maintain contend suggest "
    "testify believe think suspect speculate warn inform assure complain declare recall conclude estimate predict"
)
_CLAIM_NOUNS = word_set(
    "claim allegation accusation rumour rumor report story theory belief suggestion assertion charge ground idea "
    "notion myth suspicion speculation fear hope lie"
)
_OPINION_NOUNS = word_set("opinion view estimation telling")
# `According to the census` cites evidence; `according to Jones` reports a claim.
_EVIDENCE_NOUNS = word_set(
    "census data statistic statistics figure record survey study measurement register constitution law"
)
_QUOTATION = re.compile(r"""(?<![^\s(\[:—])(?:"(?=\S)[^"]*"|‘.*?’(?!\w))|“[^”]*(?:”|$)|``.*?''""")


def mark_quotations(text: str, sentences: list[list[Word]]) -> None:
    """Set `Word.is_quoted`. A quotation may span several sentences of `text`."""
    if spans := [range(*match.span()) for match in _QUOTATION.finditer(text)]:
        for sentence in sentences:
            for word in sentence:
                word.is_quoted = any(word.start in span for span in spans)


def is_reporting_verb(word: Word) -> bool:
    return lemma(word.lower) in _REPORTING_VERBS


def is_claim_noun(word: Word) -> bool:
    return lemma(word.lower) in _CLAIM_NOUNS


def is_attributed(verb: Word) -> bool:
    """True inside a quotation, and with a dependent such as `according to Jones` or `as Jones claims`."""
    return verb.is_quoted or any(map(_is_attribution, verb.children))


def _is_attribution(word: Word) -> bool:
    if word.dep == "prep" and word.lower == "according":
        source = (word.child("prep") or word).child("pobj")
        # Without a comma, `sorted according to size` gives a manner.
        is_detached = word.index < word.head.index or set_off(word)
        return is_detached and (source is None or lemma(source.lower) not in _EVIDENCE_NOUNS)
    if word.dep == "prep":
        noun = word.child("pobj")
        if word.lower != "in" or noun is None or noun.lower not in _OPINION_NOUNS:
            return False
        # `In view of the weather` has no holder.
        return noun.child("poss", "det") is not None
    if word.dep not in ("parataxis", "advcl", "conj") or not is_reporting_verb(word):
        return False
    # `Smith, Jones says, stole it`, `as Jones claims` and `or so Jones says` have no complement of their own.
    has_complement = word.child("ccomp", "xcomp", "dobj") is not None
    return word.dep == "parataxis" or (not has_complement and first_word(word).lower in ("as", "so"))
