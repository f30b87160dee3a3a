-- Every table gives the same result whatever the order of its rows and however often one arrives.
-- Each syncs its inserts, since the log's offsets are committed on the strength of them.
-- None is partitioned: merges never drop duplicates across partitions. Ids are bytes, stamps milliseconds.

-- One row per repository and commit, with its changes as arrays. The highest detail stands, but a row
-- that forks may read outranks all others, or a limited token could change another repository's answers.
CREATE TABLE IF NOT EXISTS commit_rows (
  repo_key         LowCardinality(String),
  id               String CODEC(LZ4),
  detail           UInt8,  -- 0 shallow boundary, 1 plain, 2 with line counts
  shareable        Bool,   -- whether forks may read it: not where it came with a token limited to some repositories
  sort_time        DateTime64(0, 'UTC') CODEC(Delta, ZSTD),  -- committer time, or 1900-01-01 if it has none
  parents          Array(String) CODEC(ZSTD),
  is_merge         Bool,
  author_name      LowCardinality(String) CODEC(ZSTD),
  author_email     LowCardinality(String) CODEC(ZSTD),
  author_time      Nullable(DateTime64(0, 'UTC')) CODEC(Delta, ZSTD),
  author_offset    Nullable(Int16) CODEC(ZSTD),
  committer_name   LowCardinality(String) CODEC(ZSTD),
  committer_email  LowCardinality(String) CODEC(ZSTD),
  committer_offset Nullable(Int16) CODEC(ZSTD),
  message          String CODEC(ZSTD(4)),
  paths            Array(String) CODEC(LZ4),
  statuses         Array(Enum8('A', 'M', 'D', 'T')) CODEC(LZ4),
  old_modes        Array(UInt32) CODEC(LZ4),
  new_modes        Array(UInt32) CODEC(LZ4),
  old_blobs        Array(String) CODEC(LZ4),
  new_blobs        Array(String) CODEC(LZ4),
  renamed_from     Array(Nullable(String)) CODEC(LZ4),
  lines_added      Array(Nullable(UInt32)) CODEC(LZ4),
  lines_deleted    Array(Nullable(UInt32)) CODEC(LZ4),
  precedence       UInt8 MATERIALIZED detail + 2 * shareable,
  -- These let `repo = ...` and `commit = ...` through the views. They must match the views' expressions.
  INDEX by_repo repo_key TYPE set(0),
  INDEX by_id lower(hex(id)) TYPE bloom_filter(0.001)
) ENGINE = ReplacingMergeTree(precedence) ORDER BY (repo_key, sort_time, id)
SETTINGS index_granularity = 2048, fsync_after_insert = 1, fsync_part_directory = 1;

-- One row per repository and commit that it holds. Each column only rises or only falls.
CREATE TABLE IF NOT EXISTS memberships (
  repo_key LowCardinality(String),
  id       String CODEC(LZ4),
  -- Whose row in commit_rows to read: the detail's digit, then that repository's key. Empty while there is none.
  home     SimpleAggregateFunction(max, LowCardinality(String)),
  -- When it was last seen on the default branch, or 0.
  stamp    SimpleAggregateFunction(max, Int64),
  -- The id of the first push that brought it, which starts with 6 bytes of time. Only those 6 if no push did.
  arrival  SimpleAggregateFunction(min, Nullable(String)),
  INDEX by_repo repo_key TYPE set(0),
  INDEX by_id lower(hex(id)) TYPE bloom_filter(0.001)
) ENGINE = AggregatingMergeTree ORDER BY (repo_key, id)
SETTINGS index_granularity = 2048, fsync_after_insert = 1, fsync_part_directory = 1;

CREATE TABLE IF NOT EXISTS ref_update_rows (
  repo_key  LowCardinality(String),
  time      DateTime64(3, 'UTC'),
  id        String,
  source    LowCardinality(String),
  push_id   Nullable(String),
  pusher    LowCardinality(Nullable(String)),
  namespace LowCardinality(Nullable(String)),
  ref       String,
  action    LowCardinality(String),
  rev_type  LowCardinality(Nullable(String)),
  old_rev   String,
  new_rev   String,
  paths     Array(String),
  blobs     Array(String),
  -- A retry after a prune may know less than the first try did. The fuller row stands.
  fullness  UInt64 MATERIALIZED length(paths) + (rev_type IS NOT NULL),
  INDEX by_repo repo_key TYPE set(0)
) ENGINE = ReplacingMergeTree(fullness) ORDER BY (repo_key, time, id)
SETTINGS index_granularity = 2048, fsync_after_insert = 1, fsync_part_directory = 1;

-- Where each ref stood when it was last read. `rev` is null for one that is gone.
CREATE TABLE IF NOT EXISTS ref_rows (
  repo_key LowCardinality(String),
  ref      String,
  stamp    Int64,
  rev      Nullable(String),
  peeled   Nullable(String),
  INDEX by_repo repo_key TYPE set(0)
) ENGINE = ReplacingMergeTree(stamp) ORDER BY (repo_key, ref)
SETTINGS index_granularity = 2048, fsync_after_insert = 1, fsync_part_directory = 1;

-- Small facts, of which the latest stands: `setting` events, and the kinds below that landing adds.
--   seen           the repository has rows
--   lends          another repository reads its commit rows
--   default_ref    what HEAD named when the refs were last read
--   branch_list    one part of a list of the whole default branch has landed (name: stamp/part, value: parts)
--   ref_list       the same, of a list of all refs
CREATE TABLE IF NOT EXISTS facts (
  repo_key String,  -- empty for the whole server
  kind     LowCardinality(String),
  name     String,
  value    Nullable(String) CODEC(ZSTD),
  time     Int64
) ENGINE = ReplacingMergeTree(time) ORDER BY (kind, repo_key, name)
SETTINGS index_granularity = 256, fsync_after_insert = 1, fsync_part_directory = 1;

CREATE TABLE IF NOT EXISTS custom_rows (
  app        LowCardinality(String),
  id         String,
  repo       String,  -- the `repo` dimension
  event_type LowCardinality(String),
  timestamp  DateTime64(3, 'UTC'),
  dimensions Map(String, String),
  measures   Map(String, Float64),
  received   DateTime64(6, 'UTC'),
  earliness  Int64 MATERIALIZED -toUnixTimestamp64Micro(received)
) ENGINE = ReplacingMergeTree(earliness) ORDER BY (app, id, repo)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1;

-- The parts of a huge event wait here, as Avro in base64, until all have come. No view knows of them.
CREATE TABLE IF NOT EXISTS event_parts (
  event   String,
  part    UInt32,
  encoded String CODEC(ZSTD)
) ENGINE = ReplacingMergeTree ORDER BY (event, part)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1;

-- A repository holds every commit that it has a row for.
CREATE MATERIALIZED VIEW IF NOT EXISTS own_commits TO memberships AS
SELECT repo_key, id, concat(toString(detail), repo_key) AS home FROM commit_rows;

CREATE MATERIALIZED VIEW IF NOT EXISTS repos_with_commits TO facts AS
SELECT DISTINCT repo_key, 'seen' AS kind FROM commit_rows;

CREATE MATERIALIZED VIEW IF NOT EXISTS repos_with_ref_updates TO facts AS
SELECT DISTINCT repo_key, 'seen' AS kind FROM ref_update_rows;
