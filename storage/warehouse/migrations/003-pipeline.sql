-- Events that can never be stored. The latest row stands, so a redelivery does not reopen a letter that
-- was resolved since it was received, while a new arrival of the same bytes does.
CREATE TABLE IF NOT EXISTS dead_letters (
  id       String,  -- from the type and the bytes
  changed  Int64,
  state    Enum8('open', 'replayed', 'dismissed'),
  type     LowCardinality(String),
  received DateTime64(3, 'UTC'),
  origin   String,
  events   UInt32,
  reason   String,
  header   String,
  bytes    String CODEC(ZSTD)  -- in base64
) ENGINE = ReplacingMergeTree(changed) ORDER BY id
SETTINGS index_granularity = 64, fsync_after_insert = 1, fsync_part_directory = 1;

-- The archive files that a replay has loaded, so that the next one goes on from there.
CREATE TABLE IF NOT EXISTS replayed_files (
  file String
) ENGINE = ReplacingMergeTree ORDER BY file
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1;
