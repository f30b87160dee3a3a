INSERT INTO ref_rows
SELECT repo_key, state.ref, stamp, state.rev, state.commit, fromUnixTimestamp64Milli(state.created, 'UTC')
FROM events ARRAY JOIN refs AS state;

-- Only now that its refs are in may a list's part count as landed.
INSERT INTO facts
SELECT repo_key, fact.1, fact.2, fact.3, stamp
FROM events
ARRAY JOIN [
  ('default_ref', '', default_ref),
  (if(list_part IS NULL, '', 'ref_list'), concat(stamp, '/', list_part), toString(list_parts))
] AS fact
WHERE fact.1 != '';
