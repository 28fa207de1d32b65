"""NELL's dumps, and its `concept:` names in triple files."""

from collections.abc import Iterator

import polars as pl

from oqa.etl.head import Head
from oqa.etl.readers.words import segment
from oqa.etl.reading import Reading, field, ignore, map_distinct, reject
from oqa.kbs.text import IS_A

_CONCEPT = r"^concept[:_](?P<category>[a-z0-9]+)(?:[:_](?P<name>.+))?$"
_INVERSE = r"^(?:candidate:)?concept:inverseof|_inv$"
_NO_SPELLINGS = pl.DataFrame(schema={"text": pl.String, "spelling": pl.String})
_ROOT_CATEGORY = "everypromotedthing"


def _relation_words(relation: str) -> str:
    name = relation.rpartition(":")[2].removeprefix("inverseof").removesuffix("_inv")
    return IS_A if name == "generalizations" else segment(name) or relation


def _name_words(name: pl.Expr) -> pl.Expr:
    # NELL numbers its namesakes (`henry001`), and starts no name with a digit (`n2009`).
    bare = name.str.replace(r"([a-z_])00[0-9]$", "${1}").str.replace(r"^n([0-9])", "${1}")
    return bare.str.replace_all("_+", " ").str.strip_chars()


def _find_spellings(rows: pl.DataFrame) -> pl.DataFrame:
    """For each concept's `text`, the `spelling` among its literal strings from which NELL made its name."""
    candidates = pl.concat(
        rows.select(text=field(concept), best=field(best), listed=field(listed))
        for concept, listed, best in ((0, 6, 8), (2, 7, 9))
    ).unique("text", maintain_order=True)
    listed = pl.col("listed").fill_null("").str.extract_all('"[^"]+"').list.eval(pl.element().str.strip_chars('"'))
    spellings = candidates.select("text", spelling=pl.concat_list("best", listed)).explode("spelling")
    name = pl.col("text").str.extract(_CONCEPT, 2).str.replace_all("[^a-z0-9]", "")
    letters = pl.col("spelling").str.normalize("NFC").str.to_lowercase().str.replace_all("[^a-z0-9]", "")
    is_source = pl.any_horizontal(
        form == letters
        for numbered in (name, name.str.replace("00[0-9]$", ""))
        for form in (numbered, numbered.str.replace("^n([0-9])", "${1}"))
    )
    return spellings.filter(is_source).unique("text", keep="first")


def _concepts(texts: pl.Series, spellings: pl.DataFrame) -> pl.DataFrame:
    """For each distinct text: its words, and its id and category if it is a concept."""
    concepts = texts.unique().to_frame("text").join(spellings, on="text", how="left")
    concepts = concepts.with_columns(pl.col("text").str.extract_groups(_CONCEPT).struct.unnest())
    concepts = concepts.with_columns(type=map_distinct(concepts["category"], segment))
    name_words = _name_words(pl.col("name")).replace("", None)
    concepts = concepts.with_columns(words=pl.coalesce("spelling", name_words, "type", "text"))
    is_thing = pl.col("name").is_not_null() & ~pl.col("words").str.contains("^[0-9]+$")
    return concepts.select(
        "text",
        "words",
        id=pl.when(is_thing).then(pl.format("concept:{}:{}", "category", "name")),
        type=pl.when(is_thing & (pl.col("category") != _ROOT_CATEGORY)).then("type"),
    )


class NellNames:
    """Rewords the facts of one file, and states each entity's category once."""

    def __init__(self) -> None:
        self._typed = pl.Series(dtype=pl.UInt64)

    @staticmethod
    def are_used(relations: pl.Series) -> bool:
        return bool(relations.str.starts_with("concept:").any())

    def reword(self, facts: pl.DataFrame, spellings: pl.DataFrame = _NO_SPELLINGS) -> Iterator[pl.DataFrame]:
        is_inverse = pl.col("rel").str.contains(_INVERSE)
        facts = facts.with_columns(
            arg1=pl.when(is_inverse).then("arg2").otherwise("arg1"),
            arg2=pl.when(is_inverse).then("arg1").otherwise("arg2"),
            rel=map_distinct(facts["rel"], _relation_words),
            rel_id="rel",
            extracted=True,
        )
        concepts = _concepts(pl.concat([facts["arg1"], facts["arg2"]]), spellings)
        typed = []
        for arg in ("arg1", "arg2"):
            named = facts.select(text=arg).join(concepts, on="text", how="left", maintain_order="left")
            facts = facts.with_columns(named["words"].alias(arg), named["id"].alias(f"{arg}_id"))
            typed.append(named.select(arg1="words", arg2="type", arg1_id="id", line=facts["line"]))
        yield facts
        yield self._new_categories(pl.concat(typed).drop_nulls("arg2"), facts.filter(pl.col("rel") == IS_A))

    def _new_categories(self, categories: pl.DataFrame, stated: pl.DataFrame) -> pl.DataFrame:
        key = pl.concat_str("arg1_id", "arg2", separator=" ").hash()
        self._typed.append(stated.select(key).to_series())
        new = categories.sort("line").filter(key.is_first_distinct() & ~key.is_in(self._typed.implode()))
        self._typed.append(new.select(key).to_series())
        return new.with_columns(rel=pl.lit(IS_A), extracted=True)


def _is_header(row: list[str]) -> bool:
    return [name.lower() for name in row[:3]] == ["entity", "relation", "value"]


def _is_dump_header(row: list[str]) -> bool:
    return _is_header(row) and row[3].lower().startswith("iteration")


def is_dump(head: Head) -> bool:
    """The header suffices, since one row can be longer than the whole `head`."""
    return head.mostly(lambda row: len(row) >= 10 and (row[0].startswith("concept:") or _is_dump_header(row)))


def read_dump(reading: Reading) -> Iterator[pl.DataFrame]:
    names = NellNames()
    for rows in reading.rows(10, has_header=_is_header(reading.head.tab_rows[0])):
        # A candidate has one probability for each component that proposed it.
        probabilities = field(4).str.strip_chars("[]").str.split(", ").cast(pl.List(pl.Float32), strict=False)
        facts = rows.select("line", arg1=field(0), rel=field(1), arg2=field(2), confidence=probabilities.list.max())
        facts = reject(
            reading.report,
            facts,
            pl.any_horizontal(pl.all().is_null()),
            "expected an entity, a relation, a value, an iteration and a probability",
        )
        facts = ignore(reading.report, facts, pl.col("arg2") == f"concept:{_ROOT_CATEGORY}")
        yield from names.reword(facts.with_columns(pl.col("confidence").fill_nan(None)), _find_spellings(rows))
