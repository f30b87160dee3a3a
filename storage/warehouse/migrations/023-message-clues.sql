-- What questions about a whole history need of each message, so that they need not read and search all of them.
-- ClickHouse works these out whenever a row is written, so a row that an erasure has rewritten keeps nothing of its old text.
--
-- No lambda here names `message`: ClickHouse would copy it for each item of the array.
ALTER TABLE commit_rows
  -- The ids after `Fixes:`, in the subject or in trailers. A trailer with no id gives an empty text.
  ADD COLUMN IF NOT EXISTS fixed_ids Array(String) MATERIALIZED arrayDistinct(arrayConcat(
    extractAll(substringIndex(message, '\n', 1), '^Fixes:[ \\t]*(?:commit )?([0-9a-f]{7,64})\\b'),
    extractAll(message, '\\nFixes:[ \\t]*(?:commit )?([0-9a-f]{7,64}\\b|)'))),

  -- The ids that it cites otherwise. Cherry-picks and the other parent of a reverted merge are named, but not fixed, and
  -- the digits of an erasure's pseudonym only look like an id. Changelogs and dependency bumps only list theirs.
  ADD COLUMN IF NOT EXISTS cited_ids Array(String) MATERIALIZED arrayDistinct(arrayFilter(
    text -> match(text, '^[0-9a-f]+$'),
    extractAll(
      replaceRegexpAll(if(match(message, '[0-9a-f]{7}'), message, ''), concat(
        '(?m-s)',
        -- an item of a list that starts with an id, or that has one in brackets or in a link
        '^[ \\t>]*(?:[-*+•]|\\d+[.)])[ \\t]+(?:[\\[(`]*[0-9a-f]{7,64}\\b|.*(?:[\\[(]`?[0-9a-f]{7,64}\\b`?[\\])]|/commit/[0-9a-f]{7,64}\\b)).*',
        -- lines of `git log --oneline`, or one such line under a heading
        '|^[ \\t>]*[0-9a-f]{7,64}\\b.*(?:\\n[ \\t>]*[0-9a-f]{7,64}\\b.*)+',
        '|(?:[Cc]ommits|[Cc]hanges|[Cc]hangelog|[Ll]og|\\(\\d+\\)):\\s*\\n[ \\t>]*[0-9a-f]{7,64}\\b.*',
        -- a range, and "Bump lib from ID to ID"
        '|\\b[0-9a-f]{7,64}\\.{2,3}[0-9a-f]{7,64}\\b',
        '|(?i:\\b(?:bump|updat|upgrad|roll)\\w*) .*\\bto `?[0-9a-f]{7,64}\\b'), ' '),
      '(?m)(?:[Rr]everts commit\\s+|^Fixes:[ \\t]*(?:commit )?|picked from commit\\s+|made to\\s+|erased-(?:[0-9a-f]{8}-)?)?\\b[0-9a-f]{7,64}\\b'))),

  -- Words like SHOP-12. The tail is matched so that it can be refused, as in GPL-2.0 or CVE-2021-44228.
  ADD COLUMN IF NOT EXISTS tickets Array(String) MATERIALIZED arrayDistinct(arrayFilter(
    text -> match(text, '^[A-Z0-9]+-[1-9][0-9]*$'), extractAll(message, '\\b[A-Z][A-Z0-9]+-\\d+\\b(?:[-.]\\d+\\b)*'))),

  -- The message, if it may be a revert's.
  ADD COLUMN IF NOT EXISTS revert_message String
    MATERIALIZED if(multiSearchAnyCaseInsensitive(message, ['revert', 'reapply']), message, '') CODEC(ZSTD),

  -- A revert may name a commit by its first line, without the numbers that forges add. model/reverts.ts hashes it alike.
  ADD COLUMN IF NOT EXISTS title_hash UInt64 MATERIALIZED halfMD5(replaceRegexpOne(
    trimRight(substringIndex(substringIndex(left(message, 1000), '\n', 1), '\r', 1)), '(?: \\([#!]\\d+\\))+$', '')),

  -- Or by the pull request that it merged or squashed: as GitHub, Gitea, Bitbucket and Azure DevOps give its number in a
  -- subject, as GitLab gives it below, or as a squash ends with it.
  ADD COLUMN IF NOT EXISTS request String MATERIALIZED arrayFirst(digits -> digits != '', [
    extract(message, '(?-s)^(?:Merge pull request (?:\'.*\' \\()?#|Merged PR |Merge.*?\\(pull request #)(\\d+)'),
    extract(message, '\\nSee merge request \\S*!(\\d+)'),
    extract(substringIndex(message, '\n', 1), '\\([#!](\\d+)\\) *\\r?$')]);

-- This runs in the background. Until it has reached a row, a read works the columns out.
ALTER TABLE commit_rows
  MATERIALIZE COLUMN fixed_ids, MATERIALIZE COLUMN cited_ids, MATERIALIZE COLUMN tickets,
  MATERIALIZE COLUMN revert_message, MATERIALIZE COLUMN title_hash, MATERIALIZE COLUMN request
SETTINGS mutations_sync = 0;
