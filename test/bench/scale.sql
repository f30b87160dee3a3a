-- 10 million commits with 30 million changes, in 1,000 repositories of 1,200 files in 12 folders. repo0 has 5,000
-- commits. One commit in five may leave its first folder, one in ten names a ticket, one in fifty has a `Fixes:`
-- trailer, and one in 200 is a revert. Every 500th commit has a tag, and a repository's last 200 commits each came with a push.
INSERT INTO commit_rows
WITH least(intDiv(number + 5005, 10005), 999) AS repo,
     number + 5005 - repo * 10005 AS nth,
     number = 0 OR nth = 0 AS is_root,
     n -> substring(SHA1(toString(n)), 1, 20) AS id_of,
     cityHash64(number) AS random,
     n -> concat('Change ', toString(n), ' of the ', hex(cityHash64(n) % 4096), ' part') AS title_of,
     number % 200 = 101 AND nth >= 7 AS is_revert,
     concat('dev', toString((repo * 7 + random % 40) % 5000)) AS person,
     toDateTime64(1500000000 + nth * 20000 + repo, 0, 'UTC') AS time,
     range(1 + number % 5) AS changes
SELECT concat('repo', toString(repo)), id_of(number), 1, true, time, if(is_root, [], [id_of(number - 1)]), false,
       person, concat(person, '@example.com'), time, 0, person, concat(person, '@example.com'), 0,
       concat(if(is_revert, concat('Revert "', title_of(toUInt64(number - 7)), '"'), title_of(number)), '\n\n', repeat('Some words on why. ', random % 8), '\n',
              if(is_revert, concat('This reverts commit ', lower(hex(id_of(number - 7))), '.\n'), ''),
              if(number % 10 = 0, concat('Ticket: SHOP-', toString(random % 500000), '\n'), ''),
              if(number % 50 = 0 AND nth > 0 AND number > 0, concat('Fixes: ', left(lower(hex(id_of(number - 1))), 12), '\n'), '')),
       arrayMap(k -> concat('part', toString((bitShiftRight(random, 8) + if(bitShiftRight(random, 16) % 5 = 0, cityHash64(random, k), 0) % 12) % 12),
                            '/dir', toString(bitShiftRight(random, 24) % 10), '/file', toString((bitShiftRight(random, 32) + k) % 10), '.ts'), changes),
       arrayMap(k -> 'M', changes), arrayMap(k -> 100644, changes), arrayMap(k -> 100644, changes),
       arrayMap(k -> id_of(random + k), changes), arrayMap(k -> id_of(random - k), changes),
       arrayMap(k -> NULL, changes), arrayMap(k -> NULL, changes), arrayMap(k -> NULL, changes), false, 'none'
FROM numbers({from:UInt64}, 250000);

-- The statement above runs for each 250,000 commits, and those below once.
INSERT INTO ref_rows (repo_key, ref, stamp, rev, peeled)
SELECT repo_key, 'refs/heads/main', 1, argMax(id, sort_time) AS tip, tip FROM commit_rows GROUP BY repo_key;

INSERT INTO facts SELECT repo_key, fact.1, fact.2, fact.3, 1 FROM ref_rows
ARRAY JOIN [('default_ref', '', 'refs/heads/main'), ('ref_list', '1/0', '1')] AS fact;

INSERT INTO ref_rows (repo_key, ref, stamp, rev, peeled, created)
WITH intDiv(toUnixTimestamp64Second(sort_time) - 1500000000, 20000) AS nth
SELECT repo_key, concat('refs/tags/v', toString(nth / 500)), 1, id, id, sort_time FROM commit_rows WHERE nth % 500 = 0;

INSERT INTO ref_update_rows (repo_key, time, id, source, push_id, pusher, namespace, ref, action, rev_type, old_rev, new_rev, paths, blobs)
SELECT repo_key, sort_time, MD5(id), 'hook', MD5(id), author_name, NULL, 'refs/heads/main', 'update', 'commit', parents[1], id, paths, new_blobs
FROM commit_rows WHERE sort_time >= toDateTime64(1500000000 + 9805 * 20000, 0, 'UTC');

INSERT INTO memberships (repo_key, id, arrival) SELECT repo_key, new_rev, push_id FROM ref_update_rows;

INSERT INTO model_landings (repo_key, landings, generation) SELECT DISTINCT repo_key, 1, 0 FROM ref_rows;
