-- At equal detail, the row of a commit with more renames stands: a later backfill may find those with edits.
ALTER TABLE commit_rows MODIFY COLUMN precedence UInt32
  MATERIALIZED (detail + 2 * shareable) * 1000000 + least(arrayCount(path -> path IS NOT NULL, renamed_from), 999999)
SETTINGS mutations_sync = 2;

ALTER TABLE commit_rows MATERIALIZE COLUMN precedence SETTINGS mutations_sync = 2;

-- At equal detail, a fork's own row also stands over the one that it borrowed. So `home` now has the byte FF, which
-- sorts after every key, in place of a repository's own key.
ALTER TABLE memberships ADD COLUMN IF NOT EXISTS home_key String
  ALIAS if(substring(home, 2) = '\xFF', repo_key, substring(home, 2));

ALTER TABLE own_commits MODIFY QUERY SELECT repo_key, id, concat(toString(detail), '\xFF') AS home FROM commit_rows;

CREATE OR REPLACE VIEW named_memberships AS
WITH (SELECT * FROM repo_lookup) AS lookup
SELECT transform(repo_key, lookup.keys, lookup.names, '') AS repo,
       lower(hex(id)) AS commit,
       repo_key,
       home_key,
       toBool(stamp >= transform(repo_key, lookup.keys, lookup.branch_stamps, 1::Int64)) AS on_default_branch,
       if(length(arrival) = 16, lower(hex(arrival)), NULL) AS push_id
FROM memberships FINAL WHERE repo != ''
SETTINGS use_skip_indexes_if_final_exact_mode = 0;

-- The model: what model/ works out from the facts. Emptying all of these tables at once loses nothing.

-- How often facts of each repository have landed, and a backfill's completion mark among them. A model that was
-- built at other counts is out of date. The key is empty for settings of the whole server.
CREATE TABLE IF NOT EXISTS model_landings (
  repo_key  String,
  landings  UInt64,
  backfills UInt64
) ENGINE = SummingMergeTree ORDER BY repo_key
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1;

-- Which chunks of the tables below are a repository's model now. Rows of other chunks are never read.
-- model/store/state.ts describes the columns. The row with the empty key lists the chunks of model_people.
CREATE TABLE IF NOT EXISTS model_state (
  repo_key    String,
  clock       UInt64,
  inputs      String,
  chunks      Array(UInt64),
  digests     Array(String),
  hidden      Bool,
  commits     UInt32,
  paths       UInt32,
  tips        Array(UInt32),
  roots       Array(String),
  is_whole    Bool,
  awaited     UInt32,
  homes       Array(String),
  rule_set    String,
  fell_back   Bool,
  signatures  String
) ENGINE = ReplacingMergeTree(clock) ORDER BY repo_key
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1;

-- One row per repository and commit. Commits, paths and files are numbered from 0 in each repository.
CREATE TABLE IF NOT EXISTS model_commits (
  chunk             UInt64,
  repo_key          LowCardinality(String),
  number            UInt32 CODEC(Delta, LZ4),
  id                String,
  home              LowCardinality(String),  -- with sort_time and id, the key of its row in commit_rows
  sort_time         DateTime64(0, 'UTC') CODEC(Delta, LZ4),
  parents           Array(Int32) CODEC(Delta, LZ4),  -- -1 for one that is not stored
  is_merge          Bool DEFAULT length(parents) > 1,
  depth             UInt32 CODEC(Delta, LZ4),  -- the length of its first-parent line
  on_default_branch Bool,
  on_first_parent   Bool,  -- it is on the first-parent line of the default branch
  author            UInt64,  -- a signature
  co_authors        Array(UInt64),
  paths             Array(UInt32),  -- in the order of commit_rows.paths
  files             Array(UInt32),  -- each once
  components        Array(LowCardinality(String)),  -- by the repository's default rule, sorted
  merge_paths       Array(UInt32),  -- the paths that a merge changed itself
  has_lines         Bool,
  lines_added       Array(Nullable(UInt32)),  -- beside paths, or empty where lines were not counted
  lines_deleted     Array(Nullable(UInt32)),
  landed_by         LowCardinality(Nullable(String)),  -- whose push put it on the default branch
  landed_at         Nullable(DateTime64(3, 'UTC')),
  INDEX by_time sort_time TYPE minmax
) ENGINE = MergeTree ORDER BY (chunk, number)
SETTINGS index_granularity = 4096, fsync_after_insert = 1, fsync_part_directory = 1;

-- One row per repository, path, and file that had that path.
CREATE TABLE IF NOT EXISTS model_paths (
  chunk          UInt64,
  repo_key       LowCardinality(String),
  number         UInt32,
  path           String,
  file           UInt32,  -- the number of the file's first path
  file_path      String,  -- the file's latest path
  living         Bool,    -- the default branch has the file
  component      LowCardinality(String),  -- by the repository's default: its saved rule set, or the default rule
  rule_component LowCardinality(String),  -- by the default rule, with every kind included
  kind           LowCardinality(String)
) ENGINE = MergeTree ORDER BY (chunk, number)
SETTINGS index_granularity = 4096, fsync_after_insert = 1, fsync_part_directory = 1;

-- A signature is a name and an email as a repository's commits spell them.
CREATE TABLE IF NOT EXISTS model_signatures (
  chunk        UInt64,
  repo_key     LowCardinality(String),
  signature    UInt64,
  author_name  String,
  author_email String,
  name         String,  -- after the repository's .mailmap
  email        String,
  weight       UInt8,
  first_seen   Int64
) ENGINE = MergeTree ORDER BY (chunk, signature)
SETTINGS index_granularity = 4096, fsync_after_insert = 1, fsync_part_directory = 1;

-- Who each signature is: by its own repository's signatures alone, and by those of all visible repositories.
CREATE TABLE IF NOT EXISTS model_people (
  chunk        UInt64,
  repo_key     LowCardinality(String),  -- always empty
  signature    UInt64,
  person       UInt64,
  name         String,
  email        String,
  bot          Bool,
  fleet_person UInt64,
  fleet_name   String,
  fleet_email  String
) ENGINE = MergeTree ORDER BY (chunk, signature)
SETTINGS index_granularity = 4096, fsync_after_insert = 1, fsync_part_directory = 1;

CREATE VIEW IF NOT EXISTS model_chunks AS SELECT arrayJoin(chunks) AS chunk FROM model_state FINAL;

-- The three views that users read.

CREATE VIEW IF NOT EXISTS commit_components AS
WITH (SELECT * FROM repo_lookup) AS lookup
SELECT transform(repo_key, lookup.keys, lookup.names, '') AS repo, lower(hex(id)) AS commit,
       CAST(name AS String) AS component, on_default_branch, is_merge
FROM model_commits ARRAY JOIN components AS name
WHERE chunk IN model_chunks AND repo != '';

CREATE VIEW IF NOT EXISTS files AS
WITH (SELECT * FROM repo_lookup) AS lookup
SELECT transform(repo_key, lookup.keys, lookup.names, '') AS repo, path, file_path AS file, living,
       nullIf(CAST(p.component AS String), '') AS component, CAST(p.kind AS String) AS kind
FROM model_paths AS p
WHERE chunk IN model_chunks AND repo != '';

CREATE VIEW IF NOT EXISTS people AS
WITH (SELECT * FROM repo_lookup) AS lookup
SELECT transform(s.repo_key, lookup.keys, lookup.names, '') AS repo, author_name, author_email,
       lower(hex(p.person)) AS person, p.name AS name, p.email AS email, bot,
       lower(hex(p.fleet_person)) AS fleet_person, fleet_name, fleet_email
FROM (SELECT * FROM model_signatures WHERE chunk IN model_chunks) AS s
JOIN (SELECT * FROM model_people WHERE chunk IN model_chunks) AS p ON p.signature = s.signature
WHERE repo != '';
