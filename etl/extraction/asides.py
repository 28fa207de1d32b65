"""Facts in the brackets after a name: dates of birth and death, and other names."""

import re
from collections.abc import Iterator

from oqa.etl.extraction.dates import DATE, iso_date
from oqa.kbs.text import ALIAS

BORN, DIED = "was born on", "died on"

_ANY_DATE = re.sub(r"\?P<\w+>", "?:", DATE.pattern)
_LIFE = re.compile(rf"(?:^|[;,] ?|born (?:\D{{1,40}} )?)({_ANY_DATE})(?:,? [^\d–—;-]{{1,40}})? ?[–—-]+ ?({_ANY_DATE})")
_BIRTH = re.compile(rf"\b(?:born|b\.) (?:\D{{1,40}} )??({_ANY_DATE})")
_DEATH = re.compile(rf"\b(?:died|d\.) (?:\D{{1,40}} )??({_ANY_DATE})")
_OTHER_NAME = re.compile(
    r"(?:^|[;,] )(?:(?:also|better|commonly) )?(?:known as|called|aka|born) "
    r"\"?\s?([A-Z][^\d,;\"()]*?)\"?(?:$|[,;]| on | or | in )"
)
_BEFORE_CHRIST = re.compile(r"\bB\.?C")
_ABBREVIATION = re.compile(r"[A-Z]{2,8}")
_ADULT_YEARS = range(15, 116)


def aside_facts(name: str, aside: str, is_person: bool) -> Iterator[tuple[str, str]]:
    """Relations and second arguments. Two bare years are a life only for a person: wars and reigns have them too."""
    born, died = (match and iso_date(match[1]) for match in (_BIRTH.search(aside), _DEATH.search(aside)))
    if is_person and (life := _LIFE.search(aside)):
        start, end = iso_date(life[1]), iso_date(life[2])
        if start and end and _year(end) - _year(start) in _ADULT_YEARS:
            born, died = start, end
    for relation, date in ((BORN, born), (DIED, died)):
        if date and not _BEFORE_CHRIST.search(aside):
            yield relation if date.count("-") == 2 else relation.removesuffix("on") + "in", date
    if (other := _OTHER_NAME.search(aside)) and not DATE.match(aside, other.start(1)):
        yield ALIAS, other[1].strip()
    elif _ABBREVIATION.fullmatch(aside) and aside == "".join(
        word[0] for word in name.removeprefix("The ").split() if word[0].isupper()
    ):
        yield ALIAS, aside


def _year(date: str) -> int:
    return int(date.partition("-")[0])
