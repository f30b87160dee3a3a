ALTER TABLE commit_rows ADD COLUMN IF NOT EXISTS message_truncated Bool;

-- A view's columns are fixed when it is made, so these three are made again to pass the new column on.
CREATE OR REPLACE VIEW named_commit_rows AS
WITH (SELECT * FROM repo_lookup) AS lookup
SELECT transform(repo_key, lookup.keys, lookup.names, '') AS repo, lower(hex(id)) AS commit, *
FROM commit_rows FINAL
SETTINGS use_skip_indexes_if_final_exact_mode = 0;

CREATE OR REPLACE VIEW held_commits AS
SELECT repo, on_default_branch, push_id, c.* EXCEPT repo
FROM named_commit_rows AS c
JOIN (SELECT * FROM named_memberships WHERE home_key = repo_key) AS m USING (repo, commit)
UNION ALL
SELECT m.repo, on_default_branch, push_id, c.* EXCEPT repo
FROM (SELECT * FROM named_commit_rows
      WHERE shareable AND repo_key IN (SELECT repo_key FROM facts WHERE kind = 'lends')) AS c
JOIN (SELECT * FROM named_memberships WHERE home_key != '' AND home_key != repo_key) AS m
  ON c.repo_key = m.home_key AND c.commit = m.commit;

CREATE OR REPLACE VIEW commits AS
SELECT repo, commit, arrayMap(parent -> lower(hex(parent)), c.parents) AS parents,
       author_name, author_email, author_time, committer_name, committer_email,
       nullIf(sort_time, toDateTime64('1900-01-01', 0, 'UTC')) AS committer_time,
       message, is_merge, on_default_branch, push_id,
       author_offset, committer_offset, toBool(detail = 0) AS is_shallow, message_truncated
FROM held_commits AS c;

-- Parts that an earlier release staged are of version 1. They have `parts` 0, and count once another part comes.
ALTER TABLE event_parts
  ADD COLUMN IF NOT EXISTS type    LowCardinality(String),
  ADD COLUMN IF NOT EXISTS version UInt16 DEFAULT 1,
  ADD COLUMN IF NOT EXISTS parts   UInt32,
  ADD COLUMN IF NOT EXISTS staged  Int64;

-- The split events that have landed whole, so that a part which is delivered again is not taken for a new event.
CREATE TABLE IF NOT EXISTS joined_events (
  event String
) ENGINE = ReplacingMergeTree ORDER BY event
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1;

-- A late hook sends its ref update under the id of the one that a sync inferred. The hook's stands.
ALTER TABLE ref_update_rows MODIFY COLUMN
  fullness UInt64 MATERIALIZED length(paths) + (rev_type IS NOT NULL) + if(source = 'hook', 1000000000000, 0);
