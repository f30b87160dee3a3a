-- These let the questions `blob` and `push` find their rows without reading every repository's.
ALTER TABLE commit_rows ADD INDEX IF NOT EXISTS by_blob new_blobs TYPE bloom_filter(0.0005);
ALTER TABLE commit_rows MATERIALIZE INDEX by_blob;

ALTER TABLE ref_update_rows ADD INDEX IF NOT EXISTS by_push push_id TYPE bloom_filter(0.001);
ALTER TABLE ref_update_rows MATERIALIZE INDEX by_push;
