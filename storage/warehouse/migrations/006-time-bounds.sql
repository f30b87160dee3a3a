-- A time that was ahead of the collector's clock, and the time that stands for it. The first row for each stands.
CREATE TABLE IF NOT EXISTS time_bounds (
  type      LowCardinality(String),
  claimed   Int64,
  repo_key  String,
  bound     Int64,
  earliness Int64 MATERIALIZED -toUnixTimestamp64Micro(now64(6))
) ENGINE = ReplacingMergeTree(earliness) ORDER BY (type, claimed, repo_key)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1;

-- An earlier release stored such times as they were, and no later event could replace those rows. They move to just
-- before now, in the same order.
INSERT INTO time_bounds
SELECT arrayJoin(['membership', 'ref_state', 'setting']), claimed, repo_key, bound
FROM (
  SELECT claimed, repo_key,
         toUnixTimestamp64Milli(now64(3)) - toInt64(row_number() OVER (PARTITION BY repo_key ORDER BY claimed DESC)) AS bound
  FROM (
    SELECT toString(repo_key) AS repo_key, toInt64(stamp) AS claimed FROM memberships
    WHERE stamp > toUnixTimestamp64Milli(now64(3)) + 2000
    UNION DISTINCT SELECT toString(repo_key), stamp FROM ref_rows WHERE stamp > toUnixTimestamp64Milli(now64(3)) + 2000
    UNION DISTINCT SELECT repo_key, time FROM facts WHERE time > toUnixTimestamp64Milli(now64(3)) + 2000
  )
);

SELECT count() AS result FROM time_bounds;

-- A mutation cannot change a table's version column, and a merge would drop a lower copy beside the old row. So each
-- table's rows are copied aside with their bounds, deleted, and put back.
CREATE TABLE IF NOT EXISTS bounded_memberships AS memberships;
INSERT INTO bounded_memberships
SELECT t.* REPLACE (b.bound AS stamp)
FROM memberships AS t JOIN (SELECT * FROM time_bounds FINAL WHERE type = 'membership') AS b
  ON t.repo_key = b.repo_key AND t.stamp = b.claimed;
ALTER TABLE memberships DELETE WHERE (repo_key, toInt64(stamp)) IN (SELECT repo_key, claimed FROM time_bounds WHERE type = 'membership')
SETTINGS mutations_sync = 2, allow_nondeterministic_mutations = 1;
INSERT INTO memberships SELECT * FROM bounded_memberships;
DROP TABLE IF EXISTS bounded_memberships SYNC;

CREATE TABLE IF NOT EXISTS bounded_ref_rows AS ref_rows;
INSERT INTO bounded_ref_rows
SELECT t.* REPLACE (b.bound AS stamp)
FROM ref_rows AS t JOIN (SELECT * FROM time_bounds FINAL WHERE type = 'ref_state') AS b
  ON t.repo_key = b.repo_key AND t.stamp = b.claimed;
ALTER TABLE ref_rows DELETE WHERE (repo_key, toInt64(stamp)) IN (SELECT repo_key, claimed FROM time_bounds WHERE type = 'ref_state')
SETTINGS mutations_sync = 2, allow_nondeterministic_mutations = 1;
INSERT INTO ref_rows SELECT * FROM bounded_ref_rows;
DROP TABLE IF EXISTS bounded_ref_rows SYNC;

CREATE TABLE IF NOT EXISTS bounded_facts AS facts;
INSERT INTO bounded_facts
SELECT t.* REPLACE (b.bound AS time, if(kind IN ('branch_list', 'ref_list'), concat(bound, '/', splitByChar('/', t.name)[2]), t.name) AS name)
FROM facts AS t JOIN (SELECT * FROM time_bounds FINAL WHERE type = 'setting') AS b
  ON t.repo_key = b.repo_key AND t.time = b.claimed;
ALTER TABLE facts DELETE WHERE (repo_key, toInt64(time)) IN (SELECT repo_key, claimed FROM time_bounds WHERE type = 'setting')
SETTINGS mutations_sync = 2, allow_nondeterministic_mutations = 1;
INSERT INTO facts SELECT * FROM bounded_facts;
DROP TABLE IF EXISTS bounded_facts SYNC;
