"""What linking needs to know of the facts that came before."""

import polars as pl

from oqa.kbs.loading.staging import Staging
from oqa.kbs.loading.terms import name_keys
from oqa.kbs.schema import Kind, Role, Scheme

# A nameless node with more facts than this is a thing in its own right, not a link between a few others.
MEDIATOR_FACTS = 16

# These keep what a chunk fetches from growing with the store's commonest names.
_MOST_NAMESAKES = 30
_BEST_NAMESAKES = 2

_NAMES_A_THING = f"role = {Role.NAME} AND scheme != {Scheme.VALUE}"


class Known:
    """Entities numbered below `next_entity` are in the store, or on their way there."""

    def __init__(self, staging: Staging, parts: pl.DataFrame, next_entity: int) -> None:
        self._staging = staging
        self.next_entity = next_entity
        self.terms_fetched = 0
        self.sources = parts.select("part", "extracted", source=pl.col("source").rank("dense").cast(pl.Int32))

    def identities(self, hashes: pl.Series) -> pl.DataFrame:
        return self._query(hashes, "ids", "hash", "SELECT DISTINCT hash AS identity, entity FROM found")

    def schemes(self, entities: pl.Series) -> pl.DataFrame:
        return self._query(self._old(entities), "ids", "entity", 'SELECT DISTINCT entity AS "group", scheme FROM found')

    def keys(self, keys: pl.Series, scheme: int) -> pl.DataFrame:
        """Those that name a thing, whether any such `is_unusual` (not of this scheme), and whether that `has_id`."""
        sql = f"""SELECT key, bool_or(scheme != {scheme}) AS is_unusual,
                   bool_or(scheme NOT IN ({scheme}, {Scheme.NONE})) AS has_id
            FROM found WHERE {_NAMES_A_THING} GROUP BY key"""
        return self._query(keys, "names", "key", sql)

    def mentions(self, keys: pl.DataFrame) -> pl.DataFrame:
        """One row for each spelling that a curated source, or any extractor, gives to a thing with one of these keys.

        A name that `has_id` may belong with any namesake; a bare one goes to one of the best.
        """
        sql = f"""
            WITH spellings AS (
                SELECT entity AS "group", key, exact, scheme, if(extracted, 0, source) AS source, extracted,
                       min(term) AS term, sum(facts)::INTEGER AS facts
                FROM found JOIN part_sources USING (part) WHERE {_NAMES_A_THING}
                GROUP BY ALL
            )
            FROM spellings WHERE scheme = {Scheme.NONE} UNION ALL
            FROM spellings WHERE scheme != {Scheme.NONE}
            QUALIFY row_number() OVER (PARTITION BY key, exact, scheme ORDER BY facts DESC, term)
                <= if(key IN (FROM with_ids), {_MOST_NAMESAKES}, {_BEST_NAMESAKES})
        """
        rows = self._query(keys["key"], "names", "key", sql, with_ids=keys.filter("has_id").select("key"))
        return self._with_text(rows.drop("key", "exact"))

    def neighbours(self, entities: pl.Series, keys: pl.Series) -> pl.DataFrame:
        """`group`, and the name `key` of whatever is a fact or a mediator away and has one of these keys."""
        entities = self._old(entities)
        sql = f"SELECT DISTINCT entity AS other, key FROM found WHERE role = {Role.NAME}"
        named = self._query(keys if len(entities) else keys.clear(), "names", "key", sql)
        sql = f"""SELECT DISTINCT node AS "group", other, kind FROM found
            WHERE kind = {Kind.MEDIATOR} OR other IN (SELECT other FROM named)"""
        near = self._query(entities, "edges", "node", sql, named=named)
        via = near.filter(pl.col("kind") == Kind.MEDIATOR).select("group", via="other")
        sql = f"SELECT node AS via, other FROM found WHERE kind != {Kind.LABEL}"
        beyond = self._query(via["via"], "edges", "node", sql).filter(pl.len().over("via") <= MEDIATOR_FACTS)
        reached = pl.concat([frame.select("group", "other") for frame in (near, via.join(beyond, on="via"))])
        return reached.join(named, on="other").select("group", "key")

    def _old(self, groups: pl.Series) -> pl.Series:
        return groups.filter(groups < self.next_entity)

    def _with_text(self, rows: pl.DataFrame) -> pl.DataFrame:
        terms = self._query(rows["term"], "terms", "term", "SELECT term, text, id FROM found")
        self.terms_fetched += len(terms)
        return rows.join(terms.with_columns(name_keys(terms["text"])), on="term")

    def _query(self, values: pl.Series, table: str, column: str, sql: str, **frames: pl.DataFrame) -> pl.DataFrame:
        """Runs SQL on `found`, the table's rows that have one of the values in the column."""
        wanted = values.to_frame("wanted") if self.next_entity > 1 else values.clear().to_frame("wanted")
        condition = "false" if wanted.is_empty() else f"{column} IN (FROM wanted)"
        return self._staging.query(
            f"WITH found AS (FROM {self._staging.table(table)} WHERE {condition}) FROM ({sql})",
            wanted=wanted,
            part_sources=self.sources,
            **frames,
        )
