-- An erasure can empty a part of these tables. It must stay, or it would be taken for one that damage has removed.
ALTER TABLE commit_rows MODIFY SETTING remove_empty_parts = 0;
ALTER TABLE memberships MODIFY SETTING remove_empty_parts = 0;
ALTER TABLE ref_update_rows MODIFY SETTING remove_empty_parts = 0;
ALTER TABLE ref_rows MODIFY SETTING remove_empty_parts = 0;
ALTER TABLE facts MODIFY SETTING remove_empty_parts = 0;
ALTER TABLE custom_rows MODIFY SETTING remove_empty_parts = 0;
ALTER TABLE time_bounds MODIFY SETTING remove_empty_parts = 0;

-- Old custom events, each once. cold.ts makes the table anew on the cold disk before it moves any here.
CREATE TABLE IF NOT EXISTS cold_custom_rows AS custom_rows ENGINE = MergeTree ORDER BY (app, id, repo);

-- An event that is in both tables, as during a move, counts in the hot one.
CREATE OR REPLACE VIEW held_custom_rows AS
SELECT * FROM custom_rows FINAL
UNION ALL
SELECT * FROM cold_custom_rows
WHERE sipHash128(toString(app), id, repo) NOT IN (
  SELECT sipHash128(toString(app), id, repo) FROM custom_rows WHERE (SELECT count() FROM cold_custom_rows) > 0);

CREATE OR REPLACE VIEW custom_events AS
SELECT id, app, event_type, timestamp, dimensions, measures, received FROM held_custom_rows;

-- The time of the ref update that put a commit on the default branch. Unlike `landed_at`, a sync's counts too.
ALTER TABLE model_commits ADD COLUMN IF NOT EXISTS reached Nullable(Int64);

-- A watch holds secrets, so it is no event. The row of one that was removed has an empty question.
CREATE TABLE IF NOT EXISTS watches (
  name     String,
  id       String,
  created  Int64,
  changed  Int64,
  question String,
  options  String,  -- as JSON
  format   String,
  url      String,
  secret   String
) ENGINE = ReplacingMergeTree(changed) ORDER BY name
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1;

-- What watches are asked about: each ref update that came through the log, and the commits that those brought or landed.
CREATE TABLE IF NOT EXISTS watch_feed (
  repo_key String,
  kind     LowCardinality(String),
  item     String,
  time     Int64,
  received Int64,
  done     Bool
) ENGINE = ReplacingMergeTree(done) ORDER BY (repo_key, kind, item)
TTL toDateTime(intDiv(received, 1000)) + INTERVAL 14 DAY
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1;

-- The messages to receivers. `rows` is empty where the question has yet to give them, for the `ids`.
CREATE TABLE IF NOT EXISTS watch_outbox (
  id       String,
  watch    String,
  repo_key String,
  created  Int64,
  ids      Array(String),
  rows     String CODEC(ZSTD),
  error    String,
  state    Enum8('new' = 0, 'failed' = 1, 'expired' = 2, 'sent' = 3),
  progress UInt8 MATERIALIZED toUInt8(state)
) ENGINE = ReplacingMergeTree(progress) ORDER BY id
TTL toDateTime(intDiv(created, 1000)) + INTERVAL 14 DAY
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1;
