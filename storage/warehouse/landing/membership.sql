INSERT INTO memberships (repo_key, id, home, arrival, signed)
SELECT repo_key, arrayJoin(commits),
       coalesce(concat(toString(indexOf(['shallow', 'plain', 'line_counts'], home_detail) - 1), home), ''),
       coalesce(push_id, substring(reverse(reinterpretAsFixedString(arrived)), 3)),
       if(signature IS NULL, 0, indexOf(['none', 'gpg', 'ssh', 'x509'], assumeNotNull(signature)) + 8 * (sender = 'unlimited'))
FROM events;
