"""Whether a sentence affirms a clause, or only supposes, wishes, doubts, reports or asks it."""

from oqa.etl.extraction.attribution import is_attributed, is_claim_noun, is_reporting_verb
from oqa.etl.extraction.phrases import first_word, set_off, word_set
from oqa.etl.extraction.tree import Word
from oqa.kbs.text import lemma

NEGATORS = word_set("not n't n’t never no neither nor none nobody nothing nowhere")
# Keeping these in the relation would not do: a question's `acquire` matches `might acquire`.
_UNREAL_MODALS = word_set("would could might may 'd ought")
_HEDGES = word_set(
    "allegedly supposedly purportedly possibly perhaps maybe hypothetically falsely wrongly mistakenly erroneously "
    "almost nearly hopefully hardly scarcely barely rarely seldom reportedly reputedly apparently seemingly "
    "ostensibly presumably probably"
)
_CONDITIONS = word_set("if unless whether lest assuming supposing provided providing suppose")
_OR, _NO = word_set("or nor"), word_set("no neither")
_HAVE = word_set("have 've")
_PURPOSES = word_set("so order for")
# Verbs that present their complement as true. What someone only said or reported is a claim.
_FACTIVE_VERBS = word_set(
    "confirm show reveal find discover know learn realize realise prove demonstrate admit acknowledge remember notice "
    "observe mean establish"
)


def is_denied(verb: Word) -> bool:
    subject = verb.child("nsubj", "nsubjpass")
    return verb.has(NEGATORS) or (subject is not None and is_nothing(subject))


def is_denied_by_conjunction(verb: Word) -> bool:
    """True for both verbs of `neither bought A nor sold B`, and for `nor did he sell B`."""
    conjunctions = verb.all("preconj", "cc") + (verb.head.all("cc") if verb.dep == "conj" else [])
    return any(word.lower in ("neither", "nor") and word.index < verb.index for word in conjunctions)


def is_nothing(noun: Word) -> bool:
    """`nobody`, `no bird`, `neither A nor B` and `few birds`; but `a few` is some."""
    if noun.lower in NEGATORS and noun.tag != "NNP":
        return True
    opening = first_word(noun)
    return opening.lower == "few" or (opening.lower in NEGATORS and opening.dep != "compound") or noun.has(_NO)


def shares_auxiliaries(verb: Word) -> bool:
    """In `did not buy A or sell B`, the `did not` also governs `sell`."""
    return (
        verb.dep == "conj"
        and verb.child("nsubj", "nsubjpass", "aux", "auxpass") is None
        and (verb.tag in ("VB", "VBN", "VBG") or verb.head.has(_OR))
    )


def is_asserted(verb: Word) -> bool:
    """A denial counts as asserted: its `not` goes into the relation."""
    return not _is_unreal(verb) and not is_attributed(verb) and _stands(verb)


def _is_unreal(verb: Word) -> bool:
    subject = verb.child("nsubj", "nsubjpass")
    for child in verb.children:
        if child.lower in _HEDGES or (child.dep == "aux" and child.lower in _UNREAL_MODALS):
            return True
        if _is_condition(child) or (child.lower in ("should", "must") and verb.has(_HAVE)):
            return True
        # `Had she stayed` and `should it fail`.
        if child.dep in ("aux", "auxpass") and child.lower in ("had", "should", "were") and subject:
            return child.index < subject.index
    return shares_auxiliaries(verb) and _is_unreal(verb.head)


def _is_condition(word: Word) -> bool:
    if word.lower in _CONDITIONS:
        return word.dep in ("mark", "prep", "advcl", "advmod")
    if word.dep not in ("advcl", "prep"):
        return False
    if first_word(word).lower == "even":
        return False
    subject, auxiliary = word.child("nsubj", "nsubjpass"), word.child("aux", "auxpass")
    inverted = subject is not None and auxiliary is not None and auxiliary.index < subject.index
    return inverted or any(child.dep == "mark" and child.lower in _CONDITIONS for child in word.children)


def _lacks_gap(verb: Word) -> bool:
    """`the rumour that A owns B` is no relative clause, whatever the parser says: it gives the rumour's content."""
    subject = verb.child("nsubj", "nsubjpass")
    opening = first_word(verb)
    if opening.lower != "that" or subject is None or subject is opening:
        return False
    complements = verb.all("dobj", "attr", "acomp", "auxpass")
    return is_claim_noun(verb.head) or any(child is not opening for child in complements)


def _stands(word: Word) -> bool:
    """Whether what surrounds a clause lets it stand as a fact."""
    head = word.head
    if head is word:
        return True
    if word.dep == "conj":
        if word.child("mark") and head.head is head:
            return False
        shared = word.child("nsubj", "nsubjpass") is None or head.head is not head
        conditional = any(_is_condition(child) for child in head.children)
        either = head.has(_OR) and not is_denied(head)
        # `According to Jones, A and B` attributes both clauses.
        return not (conditional or either or is_attributed(head)) and (not shared or _stands(head))
    if word.dep == "ccomp":
        if word.index < head.index and word.child("mark"):
            return False
        if word.index < head.index and any(
            c.text in (";", ":") and word.index < c.index < head.index for c in head.children
        ):
            return _stands(head)
        spliced = word.index < head.index and head.child("dobj", "attr", "acomp", "auxpass") is not None
        vouched = lemma(head.lower) in _FACTIVE_VERBS and not is_denied(head) and head.child("auxpass") is None
        return (vouched or (spliced and not is_reporting_verb(head))) and is_asserted(head)
    if word.dep == "relcl" and _lacks_gap(word):
        return False
    if word.dep == "relcl" and (set_off(word) or head.tag in ("NNP", "NNPS")):
        return True
    if word.dep in ("xcomp", "csubj", "csubjpass", "pcomp") or (word.dep == "acl" and word.child("mark", "aux")):
        return False
    if word.dep == "advcl" and any(
        c.dep in ("mark", "aux") and (c.lower in _PURPOSES or c.tag == "TO") for c in word.children
    ):
        return False
    if head.tag.startswith("VB"):
        return is_asserted(head) and (word.dep in ("advcl", "parataxis") or not is_denied(head))
    return not is_nothing(head) and _stands(head)
