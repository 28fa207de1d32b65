"""The SQL that finds the names of a graph's nodes.

Each step makes a table with one large join or grouping: several at once run out of memory instead of spilling.
"""

from oqa.etl.readers.statements import ENDED_SUFFIX, Form, Role

# The best statement of a group is found as a number, with its rank above its row: text in an aggregate cannot spill.
_ROW = "((1::BIGINT << 48) - 1)"
_RANKED_ROW = f"(((form = {Form.FOREIGN})::BIGINT * 256 + role * 16 + form) << 48) + position"

START = """
CREATE TABLE statements (
    subject VARCHAR, predicate VARCHAR, object VARCHAR, form TINYINT, unit VARCHAR, line BIGINT, role TINYINT,
    file INTEGER, count INTEGER  -- how often a list repeats the object
);
CREATE VIEW numbered AS SELECT rowid AS position, * FROM statements;
"""

FOR_ALL_FILES = f"""
CREATE TABLE best AS
SELECT subject AS node, coalesce(
    min({_RANKED_ROW}) FILTER (role <= {Role.NAME}),
    -- A title names a numbered thing, unless that has names of other kinds and so is a person with a job.
    CASE WHEN regexp_matches(subject, '^[^_].*[0-9]$') AND NOT bool_or(suffix(predicate, 'Name'))
         THEN min({_RANKED_ROW}) FILTER (role = {Role.TITLE} AND form < {Form.NODE}) END
) & {_ROW} AS position
FROM numbered GROUP BY subject;

CREATE TABLE subjects AS
SELECT node, object AS name, form < {Form.FOREIGN} AS has_english_name
FROM best LEFT JOIN (FROM numbered WHERE role <= {Role.NAME} OR role = {Role.TITLE}) USING (position);

DROP TABLE best;
"""

# Leaves the file's statements in `here`, each once and with its names.
FOR_ONE_FILE = f"""
CREATE OR REPLACE VIEW stated AS SELECT *, form = {Form.NODE} AS is_node FROM numbered WHERE file = {{file}};

CREATE OR REPLACE TABLE found AS
SELECT min({_RANKED_ROW}) & {_ROW} AS position FROM stated
GROUP BY subject, object, unit, is_node, role = {Role.TYPE}, CASE WHEN role > {Role.TYPE} THEN predicate END,
         CASE WHEN role = {Role.EXPORTED} THEN position END;

CREATE OR REPLACE TABLE here AS
SELECT * REPLACE (greatest(role, {Role.ALIAS}) AS role) FROM stated SEMI JOIN found USING (position);

CREATE OR REPLACE TABLE here AS
SELECT here.*, name AS subject_name, has_english_name FROM here JOIN subjects ON node = subject;

CREATE OR REPLACE TABLE here AS
SELECT here.*, name AS object_name, node IS NOT NULL AS is_described
FROM here LEFT JOIN subjects ON node = CASE WHEN is_node THEN object END;

CREATE OR REPLACE TABLE predicates AS
SELECT predicate, node, name
FROM (SELECT DISTINCT predicate FROM stated) JOIN subjects ON node = replace(predicate, '{ENDED_SUFFIX}', '');

CREATE OR REPLACE TABLE translations AS
SELECT position FROM here WHERE form = {Form.FOREIGN} AND role = {Role.ALIAS} AND has_english_name
UNION ALL
SELECT position FROM (FROM here WHERE form = {Form.FOREIGN})
SEMI JOIN (FROM stated WHERE form < {Form.FOREIGN}) USING (subject, predicate);

-- A name is no fact, unless nothing else in the file tells of its bearer.
CREATE OR REPLACE TABLE found AS
SELECT position FROM (FROM here WHERE role = {Role.ALIAS} AND object = subject_name)
SEMI JOIN (
    SELECT subject FROM here WHERE role > {Role.ALIAS}
    UNION ALL SELECT object FROM here WHERE is_node
    UNION ALL SELECT node FROM predicates
) USING (subject);

CREATE OR REPLACE TABLE here AS
SELECT here.*, name AS predicate_name, form = {Form.TEXT} AS is_text,
       position IN (FROM found) AS is_name, position IN (FROM translations) AS is_translation
FROM here LEFT JOIN predicates USING (predicate);
"""

IN_ORDER = "FROM here ORDER BY position"
