"""Tokenizes questions. A set of tokens is a bit mask over token indexes."""

import re
import unicodedata
from dataclasses import dataclass, field, replace
from functools import lru_cache

from oqa.kbs.text import lemma, plain_texts, stem
from oqa.language import words

_TOKEN = re.compile(
    r"""\d{4}-\d\d-\d\d[T\ ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:\d\d)?(?!\w|\ ?[ap]\.?m\b)
      | \d{4}-\d\d(?:-\d\d)?(?![\w-])
      | \d+/\d+/\d+ | \d\d?-\d\d?-\d{4}(?![\w-])
      | \d\d?(?:[:.]\d\d){0,2}\ ?[ap]\.?m\b
      | \d+:\d\d(?::\d\d)?(?:\.\d+)?(?![\w:])
      | (?<![\w.-])-?\d+(?:\.\d+)?e[+-]\d{1,3}\b
      | [^\W\d]\w*(?:-\w+)*-\d\w*(?:-\w+)*
      | (?:(?<=than\ )|(?<=over\ )|(?<=under\ )|(?<=least\ )|(?<=most\ ))
        \d+(?:\.\d+)?(?=(?!(?:[kmbs]|st|nd|rd|th)\b)[a-z]{1,4}\b)
      | (?<![\w.-])-?\d+(?:,\d{3})*(?:\.\d+)?k?(?![\w@]|\.\w)
      | != | [<>]=?
      | \w+?(?=n['’]t\b) | n['’]t\b
      | (?<=[\w.!)])['’](?:s|re|ve|ll|m|d)\b | (?<=s)['’](?!\w)
      | \w(?:[\w\u0300-\u036f+\#]|[.@&]\w|['’](?!(?:s|re|ve|ll|m|d)\b)\w)*
    """,
    re.VERBOSE | re.IGNORECASE,
)
_CLITICS = {"n't": "not", "'s": words.POSSESSIVE, "'": words.POSSESSIVE, "'m": "am", "'d": "would"}
_CURRENCY = re.compile(r" (?:dollar|euro|buck|cent|usd|eur|gbp)s?\b", re.IGNORECASE)
LIGHT_WEIGHT = 0.2


@dataclass(frozen=True, slots=True)
class Token:
    """`weight` is the reward for covering the token: 0 for a function word, 1 for a content word."""

    text: str
    start: int
    word: str
    lemma: str
    stem: str
    weight: float
    is_capitalized: bool
    in_dictionary: bool
    is_price: bool
    # The question text, which includes the symbols that are not tokens: `%`, `€`, `km/h`.
    source: str = field(repr=False)

    @property
    def end(self) -> int:
        return self.start + len(self.text)


def tokenize(question: str) -> tuple[Token, ...]:
    matches = list(_TOKEN.finditer(question))
    normalized_texts = plain_texts([match.group() for match in matches])
    # Capitalization indicates a name only if the question also has lower-case words.
    uses_case = sum(match.group().islower() for match in matches) >= max(1, len(matches) // 5)
    tokens: list[Token] = []
    for match, normalized_text in zip(matches, normalized_texts, strict=True):
        text = match.group()
        word = _CLITICS.get(text.lower().replace("’", "'"), normalized_text or text)
        if word == words.POSSESSIVE and tokens and tokens[-1].word in words.WH_WORDS | {"it", "that", "there"}:
            word = "is"
        word = "not" if word == "!=" else word
        if word == "no" and re.match(r"\.? of\b", question[match.end() :]):
            word = "number"
        is_capitalized = uses_case and text != "I" and any(map(str.isupper, text if tokens else text[1:]))
        weight = 0.0 if word in words.FUNCTION_WORDS else LIGHT_WEIGHT if word in words.LIGHT_WORDS else 1.0
        if word in words.LIGHT_BEFORE_OF and not question[match.end() :].lstrip().lower().startswith("of "):
            weight = 1.0
        word_lemma = lemma(word)
        in_dictionary = (
            weight < 1
            or any(words.find_base_adjective(word, ending) for ending in ("er", "est"))
            or any(
                form in words.get_lemmas(part) for part in ("noun", "verb", "adj", "adv") for form in (word, word_lemma)
            )
        )
        adjacent_characters = (
            question[max(0, match.start() - 1) : match.start()] + question[match.end() : match.end() + 1]
        )
        is_price = text[0].isdigit() and (
            any(unicodedata.category(sign) == "Sc" for sign in adjacent_characters)
            or bool(_CURRENCY.match(question, match.end()))
        )
        token = Token(
            text, match.start(), word, word_lemma, stem(word), weight, is_capitalized, in_dictionary, is_price, question
        )
        tokens += _expand_kinship(token, question[match.end() :].split()[:1] == ["of"])
    return tuple(_replace_occupation_idiom(tokens))


def _replace_occupation_idiom(tokens: list[Token]) -> list[Token]:
    """Map `do for a living` to `occupation`, so that `living` does not match a residence relation."""
    if [token.word for token in tokens[-4:]] != ["do", "for", "a", "living"]:
        return tokens
    return [*tokens[:-1], replace(tokens[-1], word="occupation", lemma="occupation", stem=stem("occupation"))]


def _expand_kinship(token: Token, before_of: bool) -> list[Token]:
    """Expand `grandfather` to `father of parent` or `parent's father`, so that each join has its own token."""
    kin = token.word.removeprefix("grand")
    if kin == token.word or token.is_capitalized or (between := words.INTERMEDIATE_KIN.get(lemma(kin))) is None:
        return [token]
    expansion = (kin, "of", between) if before_of else (between, words.POSSESSIVE, kin)
    return [
        replace(
            token,
            word=word,
            lemma=lemma(word),
            stem=stem(word),
            weight=float(word not in words.FUNCTION_WORDS),
            in_dictionary=True,
        )
        for word in expansion
    ]


def make_span_mask(start: int, end: int) -> int:
    return (1 << end) - (1 << start)


@lru_cache(maxsize=1 << 12)
def list_indexes(mask: int) -> tuple[int, ...]:
    return tuple(index for index in range(mask.bit_length()) if mask >> index & 1)


def get_first_index(mask: int) -> int:
    return (mask & -mask).bit_length() - 1


def get_last_index(mask: int) -> int:
    return mask.bit_length() - 1


def get_gap_mask(left: int, right: int) -> int:
    """Return the tokens between two masks, or 0 if their spans overlap."""
    if not left or not right:
        return 0
    if get_first_index(left) > get_first_index(right):
        left, right = right, left
    right_start = get_first_index(right)
    return make_span_mask(get_last_index(left) + 1, right_start) if get_last_index(left) < right_start else 0


def get_word(tokens: tuple[Token, ...], index: int) -> str:
    return tokens[index].word if 0 <= index < len(tokens) else ""
