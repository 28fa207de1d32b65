"""A user's own rewrites: synonyms, vetoes and files."""

from functools import cache
from itertools import product
from pathlib import Path

import polars as pl

from oqa.kbs.errors import OqaError
from oqa.kbs.rule_files import UNSCORED, read_rules, write_rules
from oqa.kbs.rule_tables import add_rules, forget_decisions, schema_of, stored_rules
from oqa.kbs.rules import IMPORTED, REWRITES, USER, VETO
from oqa.kbs.store import Store
from oqa.kbs.text import lemma, lemma_table, plain, relation_key
from oqa.rewrite.mining import confidence


def add_synonym(store: Store, rel1: str, rel2: str, inverted: bool = False) -> None:
    """Each relation answers for the other, with its arguments swapped if `inverted`. Lifts a veto between them."""
    spellings = _spellings(rel1, rel2)
    first, second = spellings[0]
    if first == second and not inverted:
        raise OqaError(f"{rel1!r} and {rel2!r} already match as {first!r}: give two different relations")
    with store.write() as connection:
        forget_decisions(connection, REWRITES, spellings)
        add_rules(connection, REWRITES, _rules([(first, second, inverted, None, 1.0, USER)]))


def veto_rewrite(store: Store, rel1: str, rel2: str) -> None:
    """Neither answers for the other, in either order of arguments, whatever is shipped, mined or imported."""
    spellings = _spellings(rel1, rel2)
    with store.write() as connection:
        forget_decisions(connection, REWRITES, spellings)
        add_rules(connection, REWRITES, _rules([(*pair, False, None, 0.0, VETO) for pair in spellings]))


def forget_rewrite(store: Store, rel1: str, rel2: str) -> None:
    """Undoes a synonym or a veto."""
    with store.write() as connection:
        if not forget_decisions(connection, REWRITES, _spellings(rel1, rel2)):
            raise OqaError(f"you gave no synonym or veto for {rel1!r} and {rel2!r}: to stop another rule, veto it")


def export_rewrites(store: Store, path: str | Path) -> int:
    with store.read() as cursor:
        return write_rules(stored_rules(cursor, REWRITES), Path(path), store.path)


def import_rewrites(store: Store, path: str | Path) -> int:
    """Returns how many rules it took. Those that join a relation to itself, or have no words, say nothing."""
    rules = read_rules(Path(path), REWRITES, _listed_key, ("joint_count", "marg_count1", "marg_count2"))
    counted = confidence(pl.col("both"), pl.col("first"), pl.col("second")).clip(0, 1)
    unscored = pl.col("origin").replace_strict({USER: 1.0, VETO: 0.0, IMPORTED: UNSCORED}, default=UNSCORED)
    rules = (
        rules.with_columns(
            pl.col("inverted").fill_null(False),
            shared=pl.coalesce("shared", "both"),
            confidence=pl.coalesce("confidence", counted, unscored),
        )
        .drop_nulls(REWRITES.sides)
        .filter((pl.col("rel1") != pl.col("rel2")) | pl.col("inverted") | (pl.col("origin") == VETO))
    )
    with store.write() as connection:
        return add_rules(connection, REWRITES, rules.select(list(REWRITES.columns)))


def _rules(rows: list[tuple[str, str, bool, None, float, str]]) -> pl.DataFrame:
    return pl.DataFrame(rows, schema=schema_of(REWRITES), orient="row")


def _spellings(rel1: str, rel2: str) -> list[tuple[str, str]]:
    """The keys of the relations as English first, then as they would be if copied from a list of rules."""
    for text in (rel1, rel2):
        if not relation_key(text):
            raise OqaError(f"the relation {text!r} has no words: give one such as 'married to'")
    firsts, seconds = ((relation_key(text), _listed_key(text)) for text in (rel1, rel2))
    return list(dict.fromkeys(product(firsts, seconds)))


def _listed_key(text: str) -> str:
    """Leaves a key as it is: `found by` is the key of `founded by`, though its own key would be `find by`."""
    key, words = relation_key(text), plain(text).split()
    is_key = len(words) == len(key.split()) and all(lemma(word) == word or word in _lemmas() for word in words)
    return " ".join(words) if is_key else key


@cache
def _lemmas() -> frozenset[str]:
    return frozenset(lemma_table("lookup").values())
