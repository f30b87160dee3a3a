INSERT INTO memberships
SELECT repo_key, arrayJoin(commits),
       coalesce(concat(toString(indexOf(['shallow', 'plain', 'line_counts'], home_detail) - 1), home), ''),
       coalesce(stamp, 0),
       coalesce(push_id, substring(reverse(reinterpretAsFixedString(arrived)), 3))
FROM events;

-- Only now that its ids are in may a list's part count as landed.
INSERT INTO facts
SELECT fact.1, fact.2, fact.3, fact.4, fact.5
FROM events
ARRAY JOIN [
  (repo_key, if(list_part IS NULL OR stamp IS NULL, '', 'branch_list'), concat(stamp, '/', list_part), toString(list_parts), stamp),
  (repo_key, if(home IS NULL, '', 'seen'), '', NULL, 0),
  (home, if(home IS NULL, '', 'lends'), '', NULL, 0)
] AS fact
WHERE fact.2 != '';
