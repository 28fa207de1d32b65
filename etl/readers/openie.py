"""The output of ReVerb and of Open IE 4 and 5."""

import re
from collections.abc import Iterator

import polars as pl

from oqa.etl.head import Head
from oqa.etl.reading import Reading, field, reject
from oqa.kbs.text import PREPOSITIONS, is_negated, relation_words

_CONFIDENCE = re.compile(r"[01](?:\.[0-9]+)?|[0-9.]+[eE]-[0-9]+")
_PART = re.compile(r"(?:^|; )(?:\w*Argument|Relation)\((.*?),List\((?:\[\d+, \d+\)|\{\d*\}|null|, )*\)\)(?=; |$)")
_CONDITION = re.compile(r"(?:only |even |as )?(?:if|unless|whether|provided|assuming|in case)\b", re.IGNORECASE)
_SCHEMA = {
    **dict.fromkeys(("arg1", "rel", "arg2", "context"), pl.String()),
    "confidence": pl.Float32(),
    "line": pl.Int64(),
}


def is_reverb_dump(head: Head) -> bool:
    def fits(row: list[str]) -> object:
        has_numbers = len(row) == 10 and row[0].isdecimal() and row[7].isdecimal() and _CONFIDENCE.fullmatch(row[8])
        return has_numbers and row[9].startswith("http")

    return head.mostly(fits)


def is_reverb_output(head: Head) -> bool:
    return head.mostly(
        lambda row: len(row) == 18 and "".join([row[1], *row[5:11]]).isdecimal() and re.search(r"\bB-NP", row[14])
    )


def is_openie(head: Head) -> bool:
    return head.mostly(lambda row: len(row) >= 6 and row[3].startswith("Relation("))


def read_reverb_dump(reading: Reading) -> Iterator[pl.DataFrame]:
    for rows in reading.rows(10):
        count = field(7).cast(pl.Int32, strict=False)
        first_url = field(9).str.split("|").list.first()
        yield _reverb_facts(reading, rows, 1, field(8), "10 columns of a ReVerb dump", count=count, context=first_url)


def read_reverb_output(reading: Reading) -> Iterator[pl.DataFrame]:
    for rows in reading.rows(13):
        yield _reverb_facts(reading, rows, 2, field(11), "18 columns of ReVerb's output", context=field(12))


def _reverb_facts(
    reading: Reading, rows: pl.DataFrame, first: int, confidence: pl.Expr, layout: str, **others: pl.Expr
) -> pl.DataFrame:
    facts = rows.select(
        "line",
        arg1=field(first),
        rel=field(first + 1),
        arg2=field(first + 2),
        confidence=confidence.cast(pl.Float32, strict=False),
        extracted=True,
        **others,
    )
    malformed = pl.any_horizontal(pl.exclude("context").is_null()) | ~pl.col("confidence").is_between(0, 1)
    return reject(reading.report, facts, malformed, f"expected the {layout}")


def read_openie(reading: Reading) -> Iterator[pl.DataFrame]:
    report = reading.report
    for rows in reading.rows(6):
        facts = []
        for confidence, context, *fields, sentence, line in rows.iter_rows():
            subjects, relations, objects = (_parts(text) for text in fields)
            is_whole = len(subjects) == len(relations) == 1 and bool(objects) == bool(fields[2]) and sentence
            if not is_whole or not _CONFIDENCE.fullmatch(confidence or ""):
                report.skip(line, "expected a confidence, a context, arguments, a relation and a sentence")
            elif context or any(_CONDITION.match(text) for text in objects):
                report.ignored += 1
                report.note("extractions that hold only in a context (someone says, hopes, denies; if) were left out")
            elif not objects:
                report.ignored += 1
            else:
                pairs = _binary(relations[0], objects)
                facts += [(subjects[0], rel, arg2, sentence, float(confidence), line) for rel, arg2 in pairs]
        yield pl.DataFrame(facts, _SCHEMA, orient="row").with_columns(extracted=True)


def _parts(text: str | None) -> list[str]:
    # Brackets mark words that the extractor supplied: `[is] president [of]`.
    parts = (re.sub(r"\[(\w+)\]", r"\1", part).strip() for part in _PART.findall(text or ""))
    return [part for part in parts if part]


def _binary(relation: str, objects: list[str]) -> list[tuple[str, str]]:
    """(gave; a talk; in Oslo) is (gave, a talk) and (gave a talk in, Oslo)."""
    pairs: list[tuple[str, str]] = []
    stem = relation
    for text in objects:
        word, _, rest = text.partition(" ")
        has_preposition = rest and word.lower() in PREPOSITIONS
        pairs.append((f"{stem} {word.lower()}", rest) if has_preposition else (stem, text))
        if len(pairs) == 1 and not has_preposition:
            stem = f"{relation} {text}"
    # Who did not win in May may have won in June.
    if len(objects) > 1 and is_negated(relation_words(relation)):
        return [(pairs[0][0], " ".join([pairs[0][1], *objects[1:]]))]
    return pairs
