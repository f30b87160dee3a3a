-- Each reason to load the warehouse from the archive and the log. It is complete when there is a row, and all are done.
CREATE TABLE IF NOT EXISTS refills (
  id     String,
  reason String,
  done   Bool
) ENGINE = ReplacingMergeTree(done) ORDER BY id
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1;

-- How far each partition of the log has landed here. A warehouse that is behind the log's commits has lost events.
CREATE TABLE IF NOT EXISTS landed_offsets (
  log_id String,
  offset UInt64
) ENGINE = ReplacingMergeTree(offset) ORDER BY log_id
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1;

-- When the checksums of all parts were checked for the first time after a start of ClickHouse.
CREATE TABLE IF NOT EXISTS scrubs (
  time DateTime64(3, 'UTC')
) ENGINE = ReplacingMergeTree ORDER BY tuple();

-- The parts that the tables of facts last had. ClickHouse does not notice a part whose folder was removed.
CREATE TABLE IF NOT EXISTS part_lists (
  parts String  -- as JSON
) ENGINE = ReplacingMergeTree ORDER BY tuple()
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1;

-- An earlier release kept no offsets, so a warehouse that it filled is taken as complete.
INSERT INTO refills
SELECT 'adopted', 'an earlier release filled it', true
WHERE (SELECT count() FROM facts) + (SELECT count() FROM custom_rows) > 0;
