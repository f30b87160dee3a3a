"""Answers a question with DuckDB from Parquet files in a folder, as JSON lines. Prints the seconds that took.

The question `export` sorts all commits into Parquet instead, with 1 GB of memory.

Usage: duck.py FOLDER QUESTION RULE REPO LIMIT
"""

import sys
import time

import duckdb

folder, question, rule, repo, limit = sys.argv[1:]
commits = f"SELECT * FROM '{folder}/commits.parquet' WHERE on_default_branch AND NOT is_merge"
if repo != "all":
    commits += f" AND repo = '{repo}'"

if rule == "depth":
    touched = f"""SELECT *, list_sort(list_distinct([split_part(p, '/', 1) FOR p IN paths IF contains(p, '/')])) AS components
                  FROM ({commits})"""
else:
    touched = f"""SELECT * FROM ({commits}) JOIN (
                    SELECT repo, commit, list_sort(list(DISTINCT component)) AS components
                    FROM (SELECT repo, commit, unnest(paths) AS path FROM ({commits}))
                    JOIN '{folder}/components.parquet' USING (repo, path) GROUP BY ALL) USING (repo, commit)"""

queries = {
    "cross-component": f"""
        SELECT repo, commit, author_email, committer_time, split_part(message, chr(10), 1) AS subject, components
        FROM ({touched}) WHERE len(components) > 1 ORDER BY committer_time DESC, repo, commit""",
    "coupling": f"""
        WITH sets AS (SELECT repo, components, count(*) AS times FROM ({touched}) GROUP BY ALL),
             pairs AS (SELECT repo, a, b, sum(times) AS shared
                       FROM (SELECT repo, times, a, unnest(components) AS b FROM (SELECT *, unnest(components) AS a FROM sets))
                       GROUP BY ALL)
        SELECT p.repo, p.a, p.b, p.shared::BIGINT AS shared, x.shared::BIGINT AS commits_a, y.shared::BIGINT AS commits_b
        FROM pairs p JOIN pairs x ON (x.repo, x.a, x.b) = (p.repo, p.a, p.a) JOIN pairs y ON (y.repo, y.a, y.b) = (p.repo, p.b, p.b)
        WHERE p.a < p.b ORDER BY p.shared DESC, p.repo, p.a, p.b""",
    "isolation": f"""
        SELECT date_trunc('month', committer_time) AS period, count(*) AS commits,
               count(*) FILTER (len(components) > 1) AS crossing
        FROM ({touched}) GROUP BY ALL ORDER BY period DESC""",
    "ownership": f"""
        WITH own AS (SELECT repo, component, author_email, count(*) AS own, max(committer_time) AS last_commit
                     FROM (SELECT *, unnest(components) AS component FROM ({touched})) GROUP BY ALL),
             ranked AS (SELECT *, sum(own) OVER (PARTITION BY repo, component) AS total,
                               sum(own) OVER (PARTITION BY repo, component ORDER BY own DESC, author_email) - own AS ahead
                        FROM own)
        SELECT repo, component, total::BIGINT AS commits, count(*) AS authors,
               count(*) FILTER (2 * ahead <= total) AS bus_factor, arg_min(author_email, ahead) AS author_email,
               arg_min(last_commit, ahead) AS last_commit
        FROM ranked GROUP BY repo, component, total ORDER BY commits DESC, repo, component""",
    "authors": f"""
        SELECT author_email, count(DISTINCT commit) AS commits, count(DISTINCT repo) AS repos,
               min(committer_time) AS first_commit, max(committer_time) AS last_commit
        FROM ({commits}) GROUP BY ALL ORDER BY commits DESC, author_email""",
    "hotspots": f"""
        SELECT repo, path, component, commits, authors, last_change
        FROM (SELECT repo, path, count(*) AS commits, count(DISTINCT author_email) AS authors, max(committer_time) AS last_change
              FROM (SELECT repo, author_email, committer_time, unnest(paths) AS path FROM ({commits})) GROUP BY ALL)
        JOIN '{folder}/components.parquet' USING (repo, path) ORDER BY commits DESC, repo, path""",
}
duckdb.sql("SET enable_progress_bar = false; SET TimeZone = 'UTC'")
if question == "export":
    duckdb.sql(f"SET memory_limit = '1GB'; SET temp_directory = '{folder}/spill'")
    query = f"SELECT * FROM '{folder}/unsorted.parquet' ORDER BY author_email, committer_time, commit"
    output = f"'{folder}/duck.parquet' (FORMAT parquet, COMPRESSION zstd)"
else:
    query = queries[question] + (f" LIMIT {limit}" if limit != "0" else "")
    output = f"'{folder}/duck.jsonl' (FORMAT json)"
started = time.perf_counter()
duckdb.sql(f"COPY ({query}) TO {output}")
print(time.perf_counter() - started)
