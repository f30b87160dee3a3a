// npm run bench -- [LARGE_REPOSITORY...] [--small REPOSITORY] [--only GROUP,...] [--runs N]
// Each group is a file beside this one. They run under vitest, one at a time, to share the tests' set-up.
import { execFileSync, spawnSync } from 'node:child_process'
import { existsSync } from 'node:fs'
import { cpus, totalmem } from 'node:os'
import { resolve } from 'node:path'
import { parseArgs } from 'node:util'

const groups = [
  'backfill',
  'partial',
  'stored',
  'push',
  'answer',
  'commands',
  'page',
  'fleet',
  'follow',
  'growth',
  'wide',
  'causes',
  'delivery',
  'findings',
  'advice',
  'review',
  'collector',
  'small',
  'perceval',
  'scale',
  'watches',
  'cold',
  'syncs',
  'memory',
  'fairness',
  'http-client',
]
const text = { type: 'string' }
const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { small: text, only: text, runs: text },
})
const chosen = values.only?.split(',') ?? groups
if (chosen.some((group) => !groups.includes(group)))
  throw new Error(`--only takes some of ${groups.join(', ')}`)

if (
  chosen.some((group) => ['perceval', 'scale', 'small'].includes(group)) &&
  !existsSync('.cache/python/bin/perceval')
) {
  execFileSync('python3', ['-m', 'venv', '.cache/python'])
  execFileSync('.cache/python/bin/pip', ['install', '--quiet', 'duckdb==2.0.1', 'perceval==1.6.1'], {
    stdio: 'inherit',
  })
}

const absolute = (path) => path && resolve(process.env.INIT_CWD ?? '.', path)
const BENCH = JSON.stringify({
  large: positionals.map(absolute),
  small: absolute(values.small),
  runs: Number(values.runs ?? 3),
})
const git = execFileSync('git', ['--version'], { encoding: 'utf8' }).trim()
console.log(
  `${cpus().length} × ${cpus()[0].model}, ${Math.round(totalmem() / 2 ** 30)} GB, Node ${process.version}, ${git}`,
)
for (const group of chosen) {
  console.log(`\n${group}`)
  const args = ['run', '--config', 'test/bench/vitest.config.js', `test/bench/${group}.bench.ts`]
  const run = spawnSync('vitest', args, {
    env: { ...process.env, BENCH },
    stdio: ['ignore', 'ignore', 'inherit'],
  })
  if (run.status !== 0) process.exitCode = 1
}
