"""The index terms of a text, for loading and for asking."""

import re

from oqa.kbs.text import plain, stem

STOP_WORDS = frozenset(
    "a about am an and any are as at be been being but by can could d did do does for from had has have he her hers "  # noqa: SIM905
    "him his how i if in into is it its ll m me my of on or our re s shall she should so t than that the their them "
    "then there these they this those to ve was we were what when where which who whom whose why will with would you "
    "your".split()
)
_MAX_TOKEN_BYTES = 64
# Bytes above 127 are kept, so UTF-8 sequences stay whole.
_FOLD_ASCII = bytes(
    code if code > 127 else ord(chr(code).lower()) if chr(code).isalnum() else 32 for code in range(256)
)
# In UTF-8: U+00A0 to U+00BF (no-break space, signs) and U+2000 to U+20BF (dashes, quotes, currencies).
_WIDE_PUNCTUATION = re.compile(rb"\xc2[\xa0-\xbf]|\xe2[\x80-\x82][\x80-\xbf]")


def fold_text(encoded: bytes) -> bytes:
    """Lower the case of UTF-8 text and replace its punctuation with spaces. Byte offsets do not change."""
    return _WIDE_PUNCTUATION.sub(lambda match: b" " * len(match[0]), encoded.translate(_FOLD_ASCII))


def normalize_token(token: bytes) -> str:
    """Return the stem, or an empty string for a token that is not indexed."""
    word = token.decode() if token.isascii() else plain(token.decode())
    return "" if word in STOP_WORDS or len(token) > _MAX_TOKEN_BYTES else stem(word)


def extract_terms(text: str) -> list[str]:
    return list(filter(None, map(normalize_token, fold_text(text.encode(errors="replace")).split())))
