"""A user's own templates: paraphrases, vetoes and files."""

from pathlib import Path

import polars as pl

from oqa.kbs.errors import OqaError
from oqa.kbs.rule_files import UNSCORED, read_rules, refuse_rows, write_rules
from oqa.kbs.rule_tables import add_rules, forget_decisions, schema_of, stored_rules
from oqa.kbs.rules import TEMPLATES, USER, VETO
from oqa.kbs.store import Store
from oqa.paraphrase.mining import score
from oqa.paraphrase.substitutes import refresh_substitutes
from oqa.paraphrase.wording import SLOT, read_template

_FORM = "write each template with one _ for the slot, as in 'who is married to _'"


def add_paraphrase(store: Store, template1: str, template2: str) -> None:
    """Each template means the other. Lifts a veto between them."""
    _decide(store, _pair(template1, template2), 1.0, USER)


def veto_paraphrase(store: Store, template1: str, template2: str) -> None:
    """Neither means the other, whatever is shipped, mined or imported."""
    _decide(store, _pair(template1, template2), 0.0, VETO)


def forget_paraphrase(store: Store, template1: str, template2: str) -> None:
    """Undoes a paraphrase or a veto."""
    with store.write() as connection:
        if not forget_decisions(connection, TEMPLATES, [_pair(template1, template2)]):
            raise OqaError("you gave no paraphrase or veto for these templates: to stop another rule, veto it")
        refresh_substitutes(connection)


def export_templates(store: Store, path: str | Path) -> int:
    with store.read() as cursor:
        return write_rules(stored_rules(cursor, TEMPLATES), Path(path), store.path)


def import_templates(store: Store, path: str | Path) -> int:
    """Returns how many rules it took. Those with a bare slot, or the same template words twice, say nothing."""
    rules = read_rules(Path(path), TEMPLATES, read_template, ("count12", "count1", "count2"))
    refuse_rows(Path(path), rules, pl.any_horizontal(pl.col(TEMPLATES.sides).is_null()), _FORM)
    counted = score(pl.col("both"), pl.col("first"), pl.col("second")).clip(0, 1)
    unscored = pl.col("origin").replace_strict({USER: 1.0, VETO: 0.0}, default=UNSCORED)
    rules = rules.with_columns(
        template1=pl.min_horizontal(TEMPLATES.sides),
        template2=pl.max_horizontal(TEMPLATES.sides),
        count=pl.coalesce("count", "both"),
        score=pl.coalesce("score", counted, unscored),
    ).filter(pl.col("template1") != pl.col("template2"), pl.all_horizontal(pl.col(TEMPLATES.sides) != SLOT))
    with store.write() as connection:
        added = add_rules(connection, TEMPLATES, rules.select(list(TEMPLATES.columns)))
        refresh_substitutes(connection)
    return added


def _pair(template1: str, template2: str) -> tuple[str, str]:
    first, second = read_template(template1), read_template(template2)
    if not first or not second or SLOT in (first, second):
        raise OqaError(_FORM)
    if first == second:
        raise OqaError(f"both templates already match as {first!r}: give two that differ in more than grammar")
    return min(first, second), max(first, second)


def _decide(store: Store, pair: tuple[str, str], strength: float, origin: str) -> None:
    rule = pl.DataFrame([(*pair, None, None, strength, origin)], schema=schema_of(TEMPLATES), orient="row")
    with store.write() as connection:
        forget_decisions(connection, TEMPLATES, [pair])
        add_rules(connection, TEMPLATES, rule)
        refresh_substitutes(connection)
