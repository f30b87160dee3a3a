-- Memberships that name a home also say who lends to whom. fork-tips.ts takes up each tip.
INSERT INTO facts
SELECT fact.1, fact.2, fact.3, fact.4, fact.5
FROM events
ARRAY JOIN arrayConcat(
  [(repo_key, 'seen', '', NULL, 0), (home, 'lends', '', NULL, 0)],
  arrayMap(tip -> (repo_key, 'open_tip', concat(ifNull(home_detail, 'plain'), ' ', lower(hex(tip))),
                   toString(cityHash64(home)), toUnixTimestamp64Milli(now64(3))), tips)
) AS fact
WHERE home IS NOT NULL;
