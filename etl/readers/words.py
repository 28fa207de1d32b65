"""Words out of identifiers."""

import re
from functools import cache
from importlib.resources import files

from symspellpy import SymSpell

from oqa.kbs.text import PREPOSITIONS

_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")


@cache
def _segmenter() -> SymSpell:
    segmenter = SymSpell(max_dictionary_edit_distance=0, prefix_length=1)
    segmenter.load_dictionary(str(files("symspellpy") / "frequency_dictionary_en_82_765.txt"), 0, 1)
    return segmenter


@cache
def segment(letters: str) -> str:
    """`teamplaysinleague` is `team plays in league`."""
    if not (letters.isascii() and letters.isalpha() and letters.islower()) or len(letters) > 200:
        return letters
    return str(_segmenter().word_segmentation(letters).corrected_string)


def segment_if_sure(word: str) -> str:
    """`containedby` is two words; a term that the dictionary merely lacks stays whole."""
    if len(word) < 7 or word in _segmenter().words:
        return word
    parts = segment(word).split()
    is_sure = all(part in PREPOSITIONS or (len(part) > 3 and part in _segmenter().words) for part in parts)
    return " ".join(parts) if is_sure else word


def camel_words(identifier: str) -> str:
    """`RadioStation` is `radio station`."""
    return " ".join(_CAMEL_HUMP.sub(" ", identifier).replace("_", " ").lower().split())
