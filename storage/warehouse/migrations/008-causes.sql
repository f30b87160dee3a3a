-- Git's `creatordate` of a tag: the tagger's time, or for a lightweight tag the committer's. It is null for other
-- refs, for a tag that has no date, and for a tag that was last sent by a release that did not read dates.
ALTER TABLE ref_rows ADD COLUMN IF NOT EXISTS created Nullable(DateTime64(0, 'UTC'));

CREATE OR REPLACE VIEW refs AS
WITH (SELECT * FROM repo_lookup) AS lookup
SELECT transform(repo_key, lookup.keys, lookup.names, '') AS repo, ref,
       lower(hex(assumeNotNull(r.rev))) AS rev, lower(hex(peeled)) AS commit,
       toBool(ref = transform(repo_key, lookup.keys, lookup.default_refs, '')) AS is_default, created
FROM ref_rows AS r FINAL
WHERE repo != '' AND r.rev IS NOT NULL AND stamp >= transform(repo_key, lookup.keys, lookup.refs_stamps, 0::Int64)
SETTINGS use_skip_indexes_if_final_exact_mode = 0;

-- One row per repository and fix that blame was run on, from the `causes` settings. Ids are bytes.
-- `causes` is empty where blame found none.
CREATE VIEW IF NOT EXISTS fix_causes AS
SELECT repo_key, unhex(name) AS fix,
       arrayMap(id -> unhex(id), splitByWhitespace(assumeNotNull(value))) AS causes
FROM facts FINAL WHERE kind = 'causes' AND value IS NOT NULL;
