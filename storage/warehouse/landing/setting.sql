-- A deployment names its repository as it was called then, so each name is also kept as a fact of the kind `named`.
INSERT INTO facts
SELECT coalesce(repo_key, ''), fact.1, fact.2, value, time
FROM events ARRAY JOIN if(kind = 'name', [(kind, name), ('named', toString(time))], [(kind, name)]) AS fact;
