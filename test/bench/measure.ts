// Timing, and the inputs that the groups share. Processor time and memory are read from Linux's /proc.
import { execFileSync, spawn } from 'node:child_process'
import { once } from 'node:events'
import { readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs'
import { basename, join } from 'node:path'
import { pause } from '../../runtime/tasks/retry.ts'
import { scratchFolder } from '../support/folders.ts'
import { generateHistory } from '../support/history.ts'
import { TestRepo } from '../support/repo.ts'
import { program, startInstallation } from '../support/server.ts'

const given = JSON.parse(process.env.BENCH)
export const { runs } = given
export const python = (name) => join(import.meta.dirname, '../../.cache/python/bin', name)

export async function generated(commits, name = `generated-${commits}`) {
  const path = join(scratchFolder(), `${name}.git`)
  await generateHistory(path, { commits, seed: name })
  return { name, path }
}

/** A bare repository of the source's default branch, which borrows its objects. The source is never changed. */
export function defaultBranchOf(source, name = basename(source.replace(/\/?\.git$/, ''))) {
  const path = join(scratchFolder(), `${name}.git`)
  execFileSync('git', ['clone', '-q', '--bare', '--shared', '--single-branch', '--no-tags', source, path])
  const repo = new TestRepo(path)
  repo.git(['branch', '-M', 'main'])
  return { name, path }
}

export const largeRepos = async () =>
  given.large.length > 0 ? given.large.map((path) => defaultBranchOf(path)) : [await generated(80_000)]
export const smallRepo = async () => (given.small ? defaultBranchOf(given.small) : generated(5000))

/** A fork that has 1% more commits. */
export async function forkOf(path) {
  const [repo, fork] = [new TestRepo(path), defaultBranchOf(path, 'fork').path]
  const commits = Math.round(Number(repo.git('rev-list --count HEAD')) / 100)
  await generateHistory(fork, { commits, onto: repo.git('rev-parse HEAD') })
  return fork
}

/** Makes commits on top of a repository, and returns what gives the arguments that push the next. */
export async function pusherTo(path, commits) {
  const local = new TestRepo(defaultBranchOf(path, 'local').path)
  await generateHistory(local.path, { commits, seed: 'pushed', onto: local.git('rev-parse HEAD') })
  const ids = local.lines(`rev-list --max-count=${commits} HEAD`)
  return () => ['-C', local.path, 'push', '-q', path, `${ids.pop()}:refs/heads/main`]
}

/** The first large repository, with a tag on each of its newest 5,000 commits. */
export async function largeRepoWithRefs() {
  const [large] = await largeRepos()
  const [repo, file] = [new TestRepo(large.path), join(large.path, 'packed-refs')]
  const tags = repo.lines('rev-list --max-count=5000 HEAD').map((id, n) => `${id} refs/tags/t${n}\n`)
  writeFileSync(file, tags.join(''), { flag: 'a' })
  execFileSync('sed', ['-i', '/^#/d', file])
  repo.git('pack-refs --all')
  return large
}

/** Runs `work` on a new server that has answered once. */
export async function onServer(env, work) {
  const revtap = await startInstallation(env)
  await revtap.sql('SELECT count() FROM commits')
  return work(revtap).finally(() => revtap.stop())
}

/** Waits until the hook has sent all that it was given. */
export async function untilDelivered({ dataDir }) {
  while (['pushes', 'events'].some((name) => readdirSync(join(dataDir, 'hook/spool', name)).length > 0))
    await pause(2)
}

export const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1]

export async function seconds(work) {
  const started = performance.now()
  await work()
  return (performance.now() - started) / 1000
}

/** Runs the measurements in turn, so that a change in the machine's speed meets all alike, and gives the medians. */
export async function medians(measurements, times = runs) {
  const samples = {}
  for (let run = 0; run < times; run++) {
    for (const [name, measure] of Object.entries(measurements)) {
      const result = await measure(run)
      for (const [key, value] of Object.entries(typeof result === 'object' ? result : { [name]: result }))
        (samples[key] ??= []).push(value)
    }
  }
  return Object.fromEntries(Object.entries(samples).map(([name, values]) => [name, median(values)]))
}

/** Runs a program to its end, with its output thrown away. `watch` is called with its id all the while. */
export async function quietly(command, args, { watch, ...options } = {}) {
  const child = spawn(command, args, { stdio: ['ignore', 'ignore', 'pipe'], ...options })
  let said = ''
  child.stderr.on('data', (chunk) => (said = (said + chunk).slice(-2000)))
  const watching = watch && setInterval(() => watch(child.pid), 50)
  const [code] = await once(child, 'close').finally(() => clearInterval(watching))
  if (code !== 0) throw new Error(`${command} ${args.join(' ').slice(0, 200)} ended with ${code}: ${said}`)
}

export const command = (revtap, args, options) =>
  quietly(process.execPath, [program, ...args], { env: revtap.env, ...options })

export const gitLogArgs = 'log --raw -z --no-abbrev --no-renames --diff-merges=first-parent --format=raw'
export const gitLog = (path, args = gitLogArgs) =>
  seconds(() => quietly('git', ['-C', path, ...args.split(' ')]))

export const untilAnswered = (revtap, args, options) =>
  seconds(async () => {
    await command(revtap, args, options)
    await revtap.api('/v1/status/wait', { timeout: 3600 })
    await revtap.api('/v1/queries/cross-component')
  })

function proc(pid, file) {
  try {
    return readFileSync(`/proc/${pid}/${file}`, 'utf8')
  } catch {
    return undefined // it has just ended
  }
}

/** A process's own seconds, and those of the children that it has waited for. */
export function cpuOf(pid) {
  const [user, system, ...children] =
    proc(pid, 'stat')?.split(') ')[1].split(' ').slice(11, 15).map(Number) ?? []
  return { own: (user + system) / 100, children: (children[0] + children[1]) / 100 }
}

export const peakMegabytes = (pid) => Number(/VmHWM:\s+(\d+)/.exec(proc(pid, 'status'))?.[1] ?? 0) / 1024
export const enginePid = (server) => server.engines()[0]

export const megabytesIn = (folder) =>
  readdirSync(folder, { recursive: true })
    .map((name) => statSync(join(folder, name)))
    .reduce((sum, file) => sum + (file.isFile() ? file.size : 0), 0) / 1e6

/** Prints a figure, beside its baseline if it has one. */
export function report(what, value, unit, baseline, baselineName) {
  const figure = (number) => `${Number(number.toPrecision(3)).toLocaleString('en')} ${unit}`.padStart(12)
  const against =
    baseline === undefined
      ? ''
      : `${(value / baseline).toFixed(2).padStart(7)}× ${figure(baseline)}  ${baselineName}`
  process.stderr.write(`  ${what.padEnd(62)}${figure(value)}${against}\n`)
}

export function reportWaits(what, waits) {
  report(`${what}, median`, median(waits), 'ms')
  report('  95th percentile', waits.toSorted((a, b) => a - b)[Math.ceil(waits.length * 0.95) - 1], 'ms')
}
