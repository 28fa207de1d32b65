-- In a file called oqa.duckdb, DuckDB finds `oqa.edges` ambiguous, and reads `oqa.oqa.edges` as catalog, schema, table.
-- In any other file that name finds these stand-ins, so the views below work whatever the file is called.
CREATE SCHEMA oqa.oqa;
CREATE VIEW oqa.oqa.parts AS FROM oqa.parts;
CREATE VIEW oqa.oqa.terms AS FROM oqa.terms;
CREATE VIEW oqa.oqa.relations AS FROM oqa.relations;
CREATE VIEW oqa.oqa.edges AS FROM oqa.edges;
CREATE VIEW oqa.oqa.names AS FROM oqa.names;
CREATE VIEW oqa.oqa.templates AS FROM oqa.templates;
CREATE VIEW oqa.oqa.rewrites AS FROM oqa.rewrites;
CREATE VIEW oqa.oqa.weights AS FROM oqa.weights;

CREATE VIEW triples AS
SELECT a.text AS arg1, r.text AS rel, b.text AS arg2, p.source, e.confidence, e.count,
       a.id AS arg1_id, r.id AS rel_id, b.id AS arg2_id, p.path AS file, e.line, c.text AS context,
       e.node AS arg1_entity, r.key AS rel_key, e.other AS arg2_entity,
       ['thing', 'number', 'date', 'mediator', 'label', 'time', 'duration'][e.kind + 1] AS arg2_kind, e.value AS arg2_value, p.extracted
FROM oqa.oqa.edges e
JOIN oqa.oqa.relations r ON r.relation = e.relation
JOIN oqa.oqa.parts p ON p.part = e.part
JOIN oqa.oqa.terms a ON a.term = e.node_term
JOIN oqa.oqa.terms b ON b.term = e.other_term
LEFT JOIN oqa.oqa.terms c ON c.term = e.context
WHERE e.relation > 0;
COMMENT ON VIEW triples IS 'Every loaded fact, with its text as given.';
COMMENT ON COLUMN triples.confidence IS 'From 0 to 1, if the source gives one.';
COMMENT ON COLUMN triples.count IS 'How often the source saw the fact, if it says.';
COMMENT ON COLUMN triples.context IS 'The sentence or URL that the fact came from.';
COMMENT ON COLUMN triples.arg1_entity IS 'Equal numbers are one entity, across spellings and sources.';
COMMENT ON COLUMN triples.rel_key IS 'The lemmas of the relation, without articles and auxiliaries.';
COMMENT ON COLUMN triples.arg2_entity IS 'Equal numbers are one entity, across spellings and sources.';
COMMENT ON COLUMN triples.arg2_kind IS 'thing, number, date, time, duration, mediator (a nameless node) or label (an alias).';
COMMENT ON COLUMN triples.arg2_value IS 'A number; a date as year.monthday (1943-02-25 is 1943.0225); a time or a duration in seconds.';
COMMENT ON COLUMN triples.extracted IS 'Whether the fact was extracted from text rather than curated.';

CREATE VIEW relations AS
SELECT r.text AS rel, p.source, sum(r.facts)::BIGINT AS facts, r.key AS rel_key, r.negated,
       arg_min(a.text, r.relation) AS example_arg1, arg_min(b.text, r.relation) AS example_arg2
FROM oqa.oqa.relations r
JOIN oqa.oqa.parts p USING (part)
JOIN oqa.oqa.terms a ON a.term = r.example_arg1
JOIN oqa.oqa.terms b ON b.term = r.example_arg2
GROUP BY r.text, p.source, r.key, r.negated ORDER BY 3 DESC, 1, 2;
COMMENT ON VIEW relations IS 'Each relation of each source, with its count of facts and an example.';

CREATE VIEW entities AS
SELECT entity, arg_max(name, (NOT extracted, facts, name)) AS name, sum(facts)::BIGINT AS facts,
       list_sort(list_distinct(flatten(list(spellings)))) AS spellings,
       list_sort(list_distinct(flatten(list(aliases)))) AS aliases,
       list_sort(list_distinct(flatten(list(ids)))) AS ids,
       list_sort(list_distinct(list(source))) AS sources
FROM (
    SELECT n.entity, p.source, p.extracted, max(n.facts) AS facts, min(t.text) FILTER (n.role = 0) AS name,
           list(t.text) FILTER (n.role = 0) AS spellings, list(t.text) FILTER (n.role = 1) AS aliases,
           list(t.id) FILTER (n.scheme > 0) AS ids
    FROM oqa.oqa.names n JOIN oqa.oqa.terms t USING (term) JOIN oqa.oqa.parts p ON p.part = n.part
    WHERE n.role <= 1 AND n.scheme != 5
    GROUP BY n.entity, n.part, p.source, p.extracted
)
GROUP BY entity;
COMMENT ON VIEW entities IS 'Each named thing, with the spellings, aliases and ids that were linked into it.';

CREATE VIEW templates AS FROM oqa.oqa.templates;
COMMENT ON VIEW templates IS 'Question templates that paraphrase each other; _ is the slot.';

CREATE VIEW rewrites AS FROM oqa.oqa.rewrites;
COMMENT ON VIEW rewrites IS 'Relations that can stand for each other; inverted swaps the arguments.';

CREATE VIEW weights AS FROM oqa.oqa.weights ORDER BY abs(weight) DESC, feature;
COMMENT ON VIEW weights IS 'The feature weights that `oqa train` saved in this store.';

CREATE MACRO words_of(phrase) AS regexp_extract_all(lower(strip_accents(phrase)), '[\pL\pN]+');
COMMENT ON MACRO words_of IS 'The lower-case words of a text, without accents.';

CREATE MACRO search(keywords) AS TABLE
FROM triples WHERE list_has_all(words_of(concat_ws(' ', arg1, rel, arg2)), words_of(keywords))
ORDER BY length(arg1) + length(rel) + length(arg2), arg1, rel, arg2, source;
COMMENT ON MACRO TABLE search IS 'The facts that hold all these words, shortest first.';

CREATE MACRO facts_about(name_or_id) AS TABLE
WITH named AS (
    SELECT entity FROM oqa.oqa.names JOIN oqa.oqa.terms USING (term)
    WHERE role <= 1 AND (lower(text) = lower(name_or_id) OR id = name_or_id)
)
FROM triples WHERE arg1_entity IN (FROM named)
UNION ALL
FROM triples WHERE arg2_entity IN (FROM named) AND arg1_entity NOT IN (FROM named);
COMMENT ON MACRO TABLE facts_about IS 'The facts of every entity with this name, alias or id, under any of its spellings.';
