"""What the words of a header or a file name say about a table."""

import re
from functools import lru_cache

from oqa.kbs.text import IS_A, lemma_table, relation_words


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


ID_WORDS = _words("id ids key code codes no nr num number ref reference identifier uuid guid sku pk fk")
NAME_WORDS = _words("name title label")
# Digits under these headers are spelt, not counted.
CODE_WORDS = _words(
    "zip zipcode postcode postal phone telephone tel mobile fax isbn ean upc barcode ssn iban version ip"
)
_VAGUE_WORDS = _words(
    "data dataset export exported dump backup copy final draft latest new old all my our list table sheet file csv "
    "tsv xlsx json raw clean cleaned sample master tbl dim untitled download output result results rows records "
    "items info full updated of the and"
)
_MONTHS = "january february march april may june july august september october november december"
MONTH_NUMBERS = {"sept": 9} | {
    spelling: number for number, name in enumerate(_MONTHS.split(), 1) for spelling in (name, name[:3])
}
_NAME_QUALIFIERS = _words("full display common short long official first last given family unique primary legal")
_IRREGULAR_PLURALS = {"people": "person", "staff": "staff", "series": "series", "species": "species", "news": "news"}


def header_words(header: str) -> list[str]:
    """Without a remark in brackets, which is mostly a unit. `id_client` has the words of `client_id`."""
    return _header_text(header).split()


@lru_cache(maxsize=4096)
def _header_text(header: str) -> str:
    text = re.sub(r"(?<=\w)\s*[(\[].*?[)\]]", "", header).replace("#", " no ")
    words = relation_words(text)
    return (
        "type" if words == IS_A else _split_id_suffix(re.sub(r"^id (?!no$|num|code|type|card)(\w+)$", r"\1 id", words))
    )


def _split_id_suffix(words: str) -> str:
    """`SHIPMENTNUMBER` and `customerid` are two words each; `valid` and `postcode` are one."""
    compound = re.fullmatch(r"([a-z]{4,}?)(id|number|num|no|code|key)", words)
    if compound is None or words in CODE_WORDS:
        return words
    dictionary = lemma_table("index")
    is_one_word = any(words in dictionary[part] for part in ("noun", "adj", "verb"))
    return f"{compound[1]} {compound[2]}" if compound[1] in dictionary["noun"] and not is_one_word else words


def have_same_words(one: str, other: str) -> bool:
    return "".join(header_words(one)) == "".join(header_words(other))


def singular(word: str) -> str:
    if word in _IRREGULAR_PLURALS:
        return _IRREGULAR_PLURALS[word]
    if not word.endswith(("s", "men", "children")) or word.endswith(("ss", "us", "is")) or len(word) < 3:
        return word
    return lemma_table("lookup").get(word) or re.sub(r"(?<=[sxz])es$|(?<=[cs]h)es$|s$", "", re.sub("ies$", "y", word))


def _singular_phrase(words: list[str]) -> str:
    return " ".join([*words[:-1], singular(words[-1])]) if words else ""


def type_of_name(name: str) -> str:
    """`Order_Items-export 2024-03 (2)` holds things of the type `order item`; `data` says nothing."""
    name = re.sub(r"(?i)\b(?:work)?book ?\d+\b", "", name)
    spaced = re.sub(r"(?<=[^\W\d_]{3})(?=\d)", " ", name)
    words = [word for word in relation_words(spaced).split() if not re.fullmatch(r"(?:[vqh]|fy)?\d[\dtz.]*", word)]
    telling = [word for word in words if word not in _VAGUE_WORDS and word not in MONTH_NUMBERS]
    if telling and words[-1] in ("items", "results", "records"):
        telling.append(words[-1])
    return _singular_phrase(telling or [word for word in words if word in ("items", "records")])


def is_plural_of(text: str, kind: str) -> bool:
    head = kind.rpartition(" ")[2]
    words = re.findall(r"[^\W\d_]+", relation_words(text))
    return any(singular(word) == head and (word != head or word in _IRREGULAR_PLURALS) for word in words)


def type_of_header(header: str) -> str:
    """`Product`, `employee_name` and `order no` each name a type; `full name` does not."""
    words = header_words(header)
    while words and (words[-1] in ID_WORDS or words[-1] in NAME_WORDS):
        words.pop()
    if words[:2] == ["name", "of"]:
        words = words[2:]
    words = [word for word in words if word not in _NAME_QUALIFIERS]
    if words and words[-1] in ("hostname", "username", "filename"):
        words[-1] = words[-1].removesuffix("name")
    return "" if words[:1] in (["column"], ["surname"]) else _singular_phrase(words)


def is_id_header(header: str) -> bool:
    words = header_words(header)
    return bool(words) and words[-1] in ID_WORDS


def without_id_words(header: str) -> list[str]:
    words = header_words(header)
    while words and words[-1] in ID_WORDS:
        words.pop()
    return words


def abbreviates(short: str, word: str) -> bool:
    """`dept` and `cust` stand for longer words; `product` does not stand for `production`."""
    return short == word or (3 <= len(short) <= 4 and bool(re.match(".?.?.?.?.?.?".join(map(re.escape, short)), word)))
