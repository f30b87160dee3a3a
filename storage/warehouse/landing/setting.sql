INSERT INTO facts SELECT coalesce(repo_key, ''), kind, name, value, time FROM events;
