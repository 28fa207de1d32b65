"""The tables of a store, and the codes in their columns."""

from enum import IntEnum

FORMAT_VERSION = 3
OLDEST_FORMAT_VERSION = 2
# The type of the rows of a table whose name and headers do not say what they are.
UNNAMED_TYPE = "row"


class Kind(IntEnum):
    """What an entity is."""

    THING = 0
    NUMBER = 1
    DATE = 2
    MEDIATOR = 3
    LABEL = 4
    TIME = 5
    DURATION = 6


# The kinds whose edges have a `value`.
VALUE_KINDS = (Kind.NUMBER, Kind.DATE, Kind.TIME, Kind.DURATION)
NAMED_KINDS = (Kind.THING, *VALUE_KINDS)


class Role(IntEnum):
    """How a row of `names` names its entity."""

    NAME = 0
    ALIAS = 1
    TYPE = 2
    TYPE_HEAD = 3


class Scheme(IntEnum):
    """Different ids of one scheme are different entities. Hosts and files get higher numbers, by hash."""

    NONE = 0
    FREEBASE_MID = 1
    FREEBASE_KEY = 2
    ROW = 3
    OTHER = 4
    VALUE = 5


PART_TABLES = ("stored_edges", "names", "words", "ids", "stored_terms", "relations", "cell_terms", "parts")

TABLES = """
CREATE SCHEMA oqa;

-- format_version; revision, a random token that every write renews; next_term.
CREATE TABLE oqa.meta (name VARCHAR, value VARCHAR);

-- The facts, or the passages, that one file gave to one source.
-- Every row below belongs to a part, and is deleted with it.
CREATE TABLE oqa.parts (
    part INTEGER, path VARCHAR, source VARCHAR, layout VARCHAR, extracted BOOLEAN, facts BIGINT, relations INTEGER
);

-- Text and ids as given, in order of term. Compressed, a whole row group would be decoded for one text.
CREATE TABLE oqa.stored_terms (
    term INTEGER, part INTEGER,
    text VARCHAR USING COMPRESSION uncompressed, id VARCHAR USING COMPRESSION uncompressed
);

-- One row for each spelling in each part. Numbers start at 1.
CREATE TABLE oqa.relations (
    relation INTEGER, part INTEGER, text VARCHAR USING COMPRESSION uncompressed, id VARCHAR,
    words VARCHAR USING COMPRESSION uncompressed,  -- relation_words(text)
    hash INTEGER,  -- words_hash(words)
    key VARCHAR,  -- relation_key(text)
    negated BOOLEAN, facts BIGINT,
    example_arg1 INTEGER, example_arg2 INTEGER,  -- terms
    unit VARCHAR  -- of the numbers in arg2
);

-- Each fact from its arg1 (relation > 0) and from its arg2 (relation < 0; not from labels).
-- Each load is sorted by node.
CREATE TABLE oqa.stored_edges (
    node INTEGER, relation INTEGER, other INTEGER,
    kind TINYINT,   -- of other
    value DOUBLE,   -- of other, if its kind is in VALUE_KINDS
    part INTEGER, node_term INTEGER,
    other_offset INTEGER,  -- small, and so cheap to store: an entity has the number of its first term
    confidence FLOAT, count INTEGER, line BIGINT,  -- null where not given
    context INTEGER,  -- a term
    other_term INTEGER AS (other + other_offset)
);

-- Each load is sorted by key. Mediators and labels have no names. The arg2 of an is-a fact also has a TYPE row under
-- its name and, if that has several words, a TYPE_HEAD row under its head noun.
CREATE TABLE oqa.names (
    key BIGINT,     -- text_hash(name_key(name))
    exact BIGINT,   -- exact_hash(name)
    entity INTEGER, role TINYINT, part INTEGER,
    term INTEGER,   -- the name or alias itself
    facts INTEGER,  -- the entity's facts in this part; for a type, its members
    scheme INTEGER  -- of the term's id
);

-- What ids and values stand for. Each load is sorted by hash.
CREATE TABLE oqa.ids (
    hash BIGINT,    -- text_hash(id), unless the id is local to a file (`_:1`) or to a source (all digits)
    entity INTEGER, part INTEGER, scheme INTEGER
);

-- The words of names and aliases of several words. Each load is sorted by word.
CREATE TABLE oqa.words (
    word BIGINT,    -- text_hash(name_key(word))
    entity INTEGER, role TINYINT, part INTEGER, term INTEGER, facts INTEGER,
    position TINYINT, length TINYINT  -- counted in words, from 0, without a leading article
);

-- Files that `oqa train` saves.
CREATE TABLE oqa.models (name VARCHAR, content BLOB);
CREATE TABLE oqa.weights (feature VARCHAR, weight DOUBLE);

-- origin is mined, imported, user or veto.
CREATE TABLE oqa.templates (
    template1 VARCHAR, template2 VARCHAR, count BIGINT, pmi DOUBLE, score DOUBLE, origin VARCHAR
);
CREATE TABLE oqa.rewrites (
    rel1 VARCHAR, rel2 VARCHAR, inverted BOOLEAN, shared BIGINT, confidence DOUBLE, origin VARCHAR
);

-- Derived from the templates.
CREATE TABLE oqa.substitutes (word1 VARCHAR, word2 VARCHAR, score DOUBLE);
"""

TABLES_SINCE_FORMAT_3 = """
-- The user's tables in schema main. The definition is a `StoredTable` as JSON.
CREATE TABLE oqa.tables (id INTEGER, definition VARCHAR);

-- The distinct values of each fact set of a large table. A row with no text only gives the relation and the context.
CREATE TABLE oqa.cell_terms (
    part INTEGER, table_id INTEGER, fact_set INTEGER, text VARCHAR,
    relation INTEGER, entity INTEGER, term INTEGER, kind TINYINT, value DOUBLE, context INTEGER, facts INTEGER
);

-- The `Fingerprint` of each loaded file.
CREATE TABLE oqa.files (path VARCHAR, content_hash VARCHAR, line_hashes BIGINT[]);

-- What readers use. Loading a large table adds its views to these two.
CREATE VIEW oqa.edges AS SELECT * EXCLUDE (other_offset) FROM stored_edges;
CREATE VIEW oqa.terms AS FROM stored_terms;
"""
