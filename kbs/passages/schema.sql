-- Passages belong to parts whose layout is `passages`. Each load is sorted by passage.
CREATE TABLE oqa.passages (
    passage INTEGER, part INTEGER,
    segment INTEGER,  -- the first passage of the batch with which it was indexed
    term_count INTEGER, line BIGINT, page INTEGER, heading VARCHAR,
    text VARCHAR USING COMPRESSION uncompressed,
    vectors BLOB  -- int8 sentence embeddings, one for each window of the text; null if not embedded
);

-- The inverted index. Each segment is sorted by term.
CREATE TABLE oqa.postings (
    term BIGINT,  -- text_hash(stem)
    segment INTEGER,
    postings BLOB USING COMPRESSION uncompressed  -- little-endian uint32: (passage - segment) << 8 | term frequency
);

CREATE VIEW oqa.oqa.passages AS FROM oqa.passages;

CREATE VIEW passages AS
SELECT passage, source, path AS file, heading, line, page, text FROM oqa.oqa.passages JOIN oqa.oqa.parts USING (part);
COMMENT ON VIEW passages IS 'Each paragraph, list or group of table rows of the loaded documents.';
COMMENT ON COLUMN passages.passage IS 'Ascends in reading order within a file.';
COMMENT ON COLUMN passages.heading IS 'The title and the headings above the passage, joined by " > ".';
COMMENT ON COLUMN passages.line IS 'The line of the file on which the passage starts. Null for PDF and docx.';
COMMENT ON COLUMN passages.page IS 'The page of a PDF, from 1.';

-- Replaces the view of format 2, which omits a source that has only passages.
CREATE OR REPLACE VIEW sources AS
SELECT source, sum(facts)::BIGINT AS facts, coalesce(any_value(r.relations), 0) AS relations,
       count(DISTINCT path) AS files, bool_or(extracted) AS extracted, list(DISTINCT path ORDER BY path) AS paths
FROM oqa.oqa.parts
LEFT JOIN (
    SELECT source, count(DISTINCT text) AS relations FROM oqa.oqa.relations JOIN oqa.oqa.parts USING (part) GROUP BY source
) r USING (source)
GROUP BY source ORDER BY source;
COMMENT ON VIEW sources IS 'Each source, with its counts of facts, relations and files.';
