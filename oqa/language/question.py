"""Analyzes a question: its tokens, its expected answer type and its candidate operators."""

from dataclasses import dataclass
from typing import Literal

from oqa.kbs.errors import OqaError
from oqa.kbs.text import PREPOSITIONS
from oqa.language import words
from oqa.language.fillers import count_preamble_tokens, find_filler_tokens
from oqa.language.operators import ComparisonPhrase, Degree, Superlative, find_comparisons, find_superlatives
from oqa.language.tokens import Token, get_word, list_indexes, make_span_mask, tokenize

MAX_CHARACTERS = 1000
MAX_TOKENS = 100

ExpectedType = Literal["thing", "person", "place", "time", "quantity", "truth"]
_QUANTIFYING = words.SUM_WORDS | words.AVERAGE_WORDS | {"maximum", "minimum"}
_BEFORE_NOUNS = (
    {"what", "which", "whose", "many", "much", "same", "no", "more", "most", words.POSSESSIVE}
    | (words.FREQUENCY_WORDS - {"often"})
    | (words.DETERMINERS - {"that"})
    | PREPOSITIONS
    | words.HAVE
    | words.BE
)
_EXPECTED_TYPES: dict[str, ExpectedType] = {
    "who": "person",
    "whom": "person",
    "whose": "person",
    "where": "place",
    "when": "time",
}


@dataclass(frozen=True, slots=True)
class Question:
    """Every `int` field is a mask of tokens. `focus` is the phrase that names the type of the answer."""

    text: str
    tokens: tuple[Token, ...]
    wh: str
    expected_type: ExpectedType
    focus: int
    content: int
    filler_tokens: int
    verbs: int
    graded: int
    name_like: int
    possessed: int
    gendered: int
    superlatives: tuple[Superlative, ...]
    comparisons: tuple[ComparisonPhrase, ...]
    count_tokens: int
    sum_tokens: int
    average_tokens: int
    negations: int
    sharing_tokens: int
    exclusion_tokens: int
    disjunctions: int

    @property
    def degrees(self) -> list[Degree]:
        return [phrase.degree for phrase in self.superlatives] + [
            phrase.degree for phrase in self.comparisons if phrase.degree
        ]

    @property
    def focus_head(self) -> int:
        """The last word of the focus."""
        return 1 << self.focus.bit_length() >> 1

    def quote_tokens(self, mask: int) -> str:
        return " ".join(self.tokens[index].text for index in list_indexes(mask))

    def make_pattern(self, start: int, end: int) -> str:
        """Return the question with `tokens[start:end]` replaced by a slot."""
        pattern_words = [token.word.lstrip("'") for token in self.tokens]
        return " ".join([*pattern_words[:start], "_", *pattern_words[end:]] if end > start else pattern_words)

    def sum_weights(self, mask: int) -> float:
        return sum([self.tokens[index].weight for index in list_indexes(mask & self.content)])


def parse_question(text: str) -> Question:
    if len(text) > MAX_CHARACTERS or len(tokens := tokenize(text)) > MAX_TOKENS:
        raise OqaError(f"The question is too long: keep it within {MAX_CHARACTERS} characters and {MAX_TOKENS} words.")
    if not tokens:
        raise OqaError("The question has no words: ask something like 'Who wrote Emma?'")

    def find_tokens(vocabulary: frozenset[str]) -> int:
        return sum(1 << index for index, token in enumerate(tokens) if token.word in vocabulary)

    superlatives, comparisons = tuple(find_superlatives(tokens)), tuple(find_comparisons(tokens))
    in_comparisons = in_superlatives = 0
    for comparison in comparisons:
        in_comparisons |= comparison.mask
    for superlative in superlatives:
        in_superlatives |= superlative.degree.mask
    start = count_preamble_tokens(text, tokens)
    filler_tokens, wh_index = find_filler_tokens(text, tokens, start), _find_wh_index(tokens, start)
    wh = "" if wh_index is None else _get_wh_phrase(tokens, wh_index)
    count_tokens, sum_tokens, average_tokens = (
        _find_count_tokens(tokens),
        find_tokens(words.SUM_WORDS),
        find_tokens(words.AVERAGE_WORDS),
    )
    verbs = sum(1 << index for index in range(len(tokens)) if _is_verb(tokens, index))
    is_yes_no = _is_yes_no_question(tokens[start:])
    operators = (
        find_tokens(words.FREQUENCY_WORDS)
        | in_comparisons
        | in_superlatives
        | count_tokens
        | sum_tokens
        | average_tokens
    )
    non_focus_tokens = operators | filler_tokens | find_tokens(words.NEGATIONS)
    focus = 0 if is_yes_no or wh in ("when", "where", "why") else _find_focus(tokens, wh_index, non_focus_tokens, verbs)
    return Question(
        text=text,
        tokens=tokens,
        wh="whether" if is_yes_no else wh,
        expected_type="truth" if is_yes_no else _infer_expected_type(tokens, wh, focus, count_tokens),
        focus=0 if wh == "whose" else focus,
        content=sum(1 << index for index, token in enumerate(tokens) if token.weight),
        filler_tokens=filler_tokens,
        verbs=verbs,
        possessed=focus if wh == "whose" else 0,
        gendered=sum(
            1 << index
            for index, token in enumerate(tokens)
            if token.lemma in words.GENDERED and not token.is_capitalized
        ),
        name_like=sum(
            1 << index for index, token in enumerate(tokens) if token.is_capitalized or not token.in_dictionary
        ),
        graded=2 << wh_index if wh_index is not None and wh == "how adjective" else 0,
        superlatives=superlatives,
        comparisons=comparisons,
        count_tokens=count_tokens,
        sum_tokens=sum_tokens,
        average_tokens=average_tokens & ~in_comparisons,
        negations=find_tokens(words.NEGATIONS) & ~in_comparisons,
        sharing_tokens=find_tokens(words.SHARING_WORDS),
        exclusion_tokens=find_tokens(words.EXCLUSION_WORDS),
        disjunctions=find_tokens(frozenset({"or", "nor"})) & ~in_comparisons,
    )


def _is_yes_no_question(tokens: tuple[Token, ...]) -> bool:
    """True for `Is it ...?`; false for the requests `Can you tell me ...?` and `Do you know who ...?`."""
    first_word = tokens[0].word
    is_request = get_word(tokens, 1) in words.REQUEST_OPENERS and first_word not in words.BE | words.HAVE | {"did"}
    starts_with_auxiliary = (
        first_word in words.AUXILIARIES and not is_request and get_word(tokens, 1) != words.POSSESSIVE
    )
    return starts_with_auxiliary and all(token.word not in ("what", "how") or token.is_capitalized for token in tokens)


def _find_wh_index(tokens: tuple[Token, ...], start: int) -> int | None:
    """The interrogative is the initial wh-word, or else the last one. Any other starts a relative clause."""
    wh_indexes = (index for index in range(start, len(tokens)) if tokens[index].word in words.WH_WORDS)
    if not (candidates := [index for index in wh_indexes if index == start or not tokens[index].is_capitalized]):
        return None
    if not any(token.weight == 1 for token in tokens[start : candidates[0]]):
        return candidates[0]
    is_imperative = tokens[start].weight < 1 and tokens[start].word in words.LIGHT_WORDS
    is_relative_clause = tokens[candidates[-1]].word == "where" and get_word(
        tokens, candidates[-1] + 1
    ) not in words.AUXILIARIES | {""}
    return None if is_imperative or is_relative_clause or tokens[candidates[-1]].word == "whose" else candidates[-1]


def _get_wh_phrase(tokens: tuple[Token, ...], index: int) -> str:
    word, next_word = tokens[index].word.removesuffix("s"), get_word(tokens, index + 1)
    if word == "how" and next_word not in words.FUNCTION_WORDS:
        return f"how {next_word}" if next_word in ("many", "much") else "how adjective"
    return "what" if word == "which" else word


def _find_count_tokens(tokens: tuple[Token, ...]) -> int:
    mask = 0
    for index, token in enumerate(tokens):
        pair = (token.word, get_word(tokens, index + 1))
        before = tokens[index - 1] if index else token
        # In a compound such as `phone number of`, `number` is not a count operator.
        is_compound = (
            index and before.weight == 1 and not before.word.endswith("st") and before.word not in _QUANTIFYING
        )
        if pair == ("how", "many") or (pair in (("number", "of"), ("count", "of")) and not is_compound):
            mask |= make_span_mask(index, index + 2)
        elif token.word == "count" and index == 0:
            mask |= 1
    return mask


def _is_verb(tokens: tuple[Token, ...], index: int) -> bool:
    token, before = tokens[index], get_word(tokens, index - 1)
    if not token.weight or token.is_capitalized or token.lemma not in words.get_lemmas("verb"):
        return False
    if token.word.endswith("ing") and before in ("what", "which") and token.word in words.get_lemmas("noun"):
        return False
    if token.word.endswith(("ed", "ing")) or (token.lemma != token.word and not token.word.endswith("s")):
        return not (
            before in ("the", words.POSSESSIVE) or (before.endswith("est") and token.word.endswith("ing"))
        ) or token.word not in words.get_lemmas("noun")
    if token.lemma not in words.get_lemmas("noun") or (index == 1 and _is_what_subject(tokens)):
        return True
    if index == 0 or before in _BEFORE_NOUNS or before.endswith("est") or get_word(tokens, index + 1) == "of":
        return False
    is_listed = before in ("show", "list", "find", "count", "me") or get_word(tokens, index + 1) in words.AUXILIARIES
    if (is_listed or before.endswith(("ed", "ing"))) and token.word.endswith("s"):
        return False
    # In `the unit price` the second noun is part of a compound, unless `do` requires a main verb.
    has_do_support = any(earlier.lemma == "do" for earlier in tokens[:index])
    # With no auxiliary, a bare verb needs a plural subject: `seed tray` and `placed order 7` have none.
    previous = tokens[index - 1]
    if not has_do_support and token.word == token.lemma and previous.weight == 1 and not _may_be_plural(previous):
        return False
    determiner = get_word(tokens, index - 2)
    return has_do_support or not (determiner in ("the", words.POSSESSIVE) or determiner.endswith("est"))


def _may_be_plural(token: Token) -> bool:
    is_inflected = token.word != token.lemma and not token.word.endswith(("ed", "ing"))
    return is_inflected or token.word.endswith("s") or token.word in words.UNMARKED_PLURALS or not token.in_dictionary


def _is_what_subject(tokens: tuple[Token, ...]) -> bool:
    """`What causes malaria?` has no other word that could be its verb, and `What states border Ohio?` has."""
    if tokens[0].word != "what" or not tokens[1].word.endswith("s") or get_word(tokens, 2) in PREPOSITIONS:
        return False
    unmodified_indexes = (
        index for index in range(2, len(tokens)) if tokens[index - 1].word not in words.DETERMINERS | PREPOSITIONS
    )
    return len(tokens) > 2 and not any(
        tokens[index].word in words.AUXILIARIES or tokens[index].lemma in words.get_lemmas("verb")
        for index in unmodified_indexes
    )


def _find_focus(tokens: tuple[Token, ...], wh_index: int | None, operators: int, verbs: int) -> int:
    def is_focus_candidate(index: int) -> bool:
        token = tokens[index]
        # A light noun can still be the head of a compound: `phone number`.
        ends_compound = token.weight and index and tokens[index - 1].weight == 1 and token.word == "number"
        is_name = token.is_capitalized and not (token.text.isupper() and token.word.isalpha() and index - 1 == wh_index)
        return (token.weight == 1 or bool(ends_compound)) and not operators >> index & 1 and not is_name

    start = 0 if wh_index is None else wh_index + 1
    later_indexes = [index for index in range(start, len(tokens)) if is_focus_candidate(index)]
    if not later_indexes:
        earlier = [index for index in range(start) if is_focus_candidate(index)]
        return 1 << earlier[-1] if earlier and verbs >> earlier[-1] & 1 else 0
    focus_start = later_indexes[0]
    leading_words = [token.word for token in tokens[start:focus_start]]
    asks_who = wh_index is not None and tokens[wh_index].word == "who"
    if asks_who and not words.HAVE.isdisjoint(leading_words) and words.BE.isdisjoint(leading_words):
        return 0
    # `What takes the longest to cook?` has no focus.
    if wh_index is not None and leading_words and verbs >> start & 1 and tokens[start].word != tokens[start].lemma:
        return 0
    if (
        leading_words
        and leading_words[0] in ("do", "does", "did", "has", "have")
        and (leading_words[0][0] == "d" or operators & 3 << start + 1)
    ):
        return 0
    # `What is the owner's phone number?` has the possessed noun as its focus.
    possessive_indexes = [index for index in range(start, len(tokens)) if tokens[index].word == words.POSSESSIVE]
    if (
        possessive_indexes
        and (wh_index is None or (leading_words and leading_words[0] in words.BE))
        and "of" not in (t.word for t in tokens[: possessive_indexes[0]])
    ):
        focus_start = next((index for index in later_indexes if index > possessive_indexes[-1]), focus_start)
    end = focus_start + 1
    while end in later_indexes and not (verbs >> end - 1 & 3) and not tokens[end - 1].word.endswith("s"):
        end += 1
    # `What kind of book` is ambiguous, so both nouns are in the focus.
    follows_kind_of = (
        get_word(tokens, focus_start - 2) in words.KIND_WORDS and get_word(tokens, focus_start - 1) == "of"
    )
    return make_span_mask(focus_start, end) | (1 << focus_start - 2 if follows_kind_of else 0)


def _infer_expected_type(tokens: tuple[Token, ...], wh: str, focus: int, count_tokens: int) -> ExpectedType:
    if wh.startswith("how ") or (count_tokens and not focus & (count_tokens - 1) & ~count_tokens):
        return "quantity"
    if wh in _EXPECTED_TYPES:
        return _EXPECTED_TYPES[wh]
    asks_time = focus and tokens[focus.bit_length() - 1].word in words.TIME_NOUNS
    return "time" if asks_time else "thing"
