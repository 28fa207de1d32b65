"""The one definition of how text is compared, for loading and for asking."""

import gzip
import re
import unicodedata
from functools import cache, lru_cache
from importlib.util import find_spec
from pathlib import Path

import orjson
import Stemmer
from xxhash import xxh3_64_intdigest

IS_A = "is a"
ALIAS = "alias"

ARTICLES = frozenset({"a", "an", "the"})
AUXILIARIES = frozenset({"be", "do", "have", "will", "would", "can", "could", "shall", "should", "also"})
NEGATIONS = frozenset({"not", "never", "no", "nor", "neither", "cannot"})
PREPOSITIONS = frozenset(
    "about across after against along among around as at before behind between by during for from in inside into "  # noqa: SIM905
    "near of on onto over through throughout to toward towards under upon via with within without".split()
)

_IS_A_SPELLINGS = re.compile(
    r"(?:(?:is|are|be) )?(?:an? )?(?:instance|kind|type) of|(?:is|be) an?|isa|(?:rdf )?type|generalizations"
)
_ALIAS_SPELLINGS = re.compile(r"alias(?:es)?|(?:is )?also known as|aka|alt(?:ernative|ernate)? (?:label|name)s?")

_ACCENTS_AND_APOSTROPHES = re.compile("[\u0300-\u036f'’]+")
_PUNCTUATION = re.compile(r"[^\w\n +#.]|_")
_ASCII_PUNCTUATION = {code: " " for code in range(128) if _PUNCTUATION.match(chr(code))}
_FULL_STOP = re.compile(r"\.(?:(?<!\d\.)|(?!\d))")
_SPACES = re.compile("  +")
_LEADING_ARTICLE = re.compile(r"\n(?:the|an?) ")
_PLURAL_S = re.compile(r"s\n(?<=\w\w\ws\n)(?<![su]s\n)(?<!sis\n)")
_PLURAL_E = re.compile(r"e\n(?:(?<=\w\w[sxzo]e\n)|(?<=[cs]he\n))")
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_CONTRACTED_NOT = re.compile(r"n['’?]t\b|(?<= )n t\b", re.IGNORECASE)


def plain_lines(lines: str) -> str:
    """`plain` of each line. Millions of names go through each pattern as one string, far faster than one by one."""
    lines = unicodedata.normalize("NFKD", f"\n{lines}\n").casefold()
    if lines.isascii():
        lines = lines.replace("'", "").translate(_ASCII_PUNCTUATION)
    else:
        lines = _PUNCTUATION.sub(" ", _ACCENTS_AND_APOSTROPHES.sub("", lines))
    return _SPACES.sub(" ", _FULL_STOP.sub(" ", lines)).replace(" \n", "\n").replace("\n ", "\n")[1:-1]


def folded_lines(lines: str) -> str:
    """Plain names that also ignore a leading article, a final plural and spaces: `the star fruits` is `starfruit`."""
    lines = _LEADING_ARTICLE.sub("\n", f"\n{lines}\n")
    return _PLURAL_E.sub("\n", _PLURAL_S.sub("\n", lines).replace("ie\n", "y\n")).replace(" ", "")[1:-1]


def plain_texts(texts: list[str]) -> list[str]:
    return plain_lines("\n".join([text.replace("\n", " ") for text in texts])).split("\n") if texts else []


def plain(text: str) -> str:
    """Lower-case words without accents or punctuation, one space apart."""
    return plain_lines(text.replace("\n", " "))


def fold_plain_texts(plain_names: list[str]) -> list[str]:
    return folded_lines("\n".join(plain_names)).split("\n") if plain_names else []


def name_key(text: str) -> str:
    return folded_lines(plain(text))


def text_hash(text: str) -> int:
    """Fits a BIGINT, and never changes: stores hold it."""
    return xxh3_64_intdigest(text.encode()) >> 1


def exact_hash(text: str) -> int:
    """Tells apart the few spellings that share a name key, so 16 bits are enough."""
    return text_hash(plain(text)) & 0xFFFF


def words_hash(words: str) -> int:
    """Finds a relation by its words without reading those of all the others."""
    return text_hash(words) >> 39


def head_noun(plain_phrase: str) -> str:
    """`tropical fruit` and `fruit from asia` are both fruit."""
    words = plain_phrase.split()
    ends = (i for i, word in enumerate(words) if i and (word in PREPOSITIONS or word in ("that", "which", "who")))
    return words[next(ends, len(words)) - 1] if words else ""


@cache
def lemma_table(name: str) -> dict[str, str]:
    """One of spaCy's English tables, read without importing spaCy."""
    spec = find_spec("spacy_lookups_data")
    assert spec is not None and spec.origin is not None
    table: dict[str, str] = orjson.loads(
        gzip.decompress((Path(spec.origin).parent / "data" / f"en_lemma_{name}.json.gz").read_bytes())
    )
    return table


def lemma(word: str) -> str:
    # The table knows no parts of speech: it takes `number` for a degree of `numb`, and `does` for deer.
    if word.endswith(("er", "est")):
        return word
    return "do" if word == "does" else lemma_table("lookup").get(word, word)


@lru_cache(maxsize=1 << 17)
def stem(word: str) -> str:
    """`wrote`, `writes` and `writing` share a stem."""
    # A stemmer is not safe to share between threads, and is cheap to make.
    return str(Stemmer.Stemmer("english", 0).stemWord(lemma(word)))


def relation_words(text: str) -> str:
    """`birthPlace`, `birth_place` and `Birth Place` are the same words; is-a and alias each have one spelling."""
    return one_spelling(plain(spaced_relation(text)))


def spaced_relation(text: str) -> str:
    if "'" in text or "’" in text:
        text = _CONTRACTED_NOT.sub(" not", text)
    if text.startswith(("No. ", "no. ", "NO. ")):
        text = f"number {text[4:]}"
    return text if text.islower() else _CAMEL_HUMP.sub(" ", text)


def one_spelling(words: str) -> str:
    if _IS_A_SPELLINGS.fullmatch(words):
        return IS_A
    return ALIAS if _ALIAS_SPELLINGS.fullmatch(words) else words


def relation_key(text: str) -> str:
    """The lemmas of a relation without articles and auxiliaries: `was invented by` is `invent by`."""
    return key_of_words(relation_words(text))


def key_of_words(words: str) -> str:
    if words == IS_A:
        return IS_A
    lemmas = [lemma(word) for word in words.split() if word not in ARTICLES]
    return " ".join([word for word in lemmas if word not in AUXILIARIES] or lemmas)


def is_negated(words: str) -> bool:
    """Whether relation words deny the fact. `not only` affirms it, and a final `no` is short for number."""
    tokens = words.replace("not only", "").removesuffix(" no").split()
    return words != "no" and not words.startswith("no of ") and not NEGATIONS.isdisjoint(tokens)
