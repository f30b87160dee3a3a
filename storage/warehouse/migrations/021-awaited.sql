-- This lets each push find the commits that have no row yet, without reading all that its repository holds.
ALTER TABLE memberships ADD INDEX IF NOT EXISTS by_home home TYPE set(16);
ALTER TABLE memberships MATERIALIZE INDEX by_home;
