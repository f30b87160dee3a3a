import { hash } from 'node:crypto'
import type { Command } from 'commander'
import { parseTime } from '../queries/time.ts'
import { UsageError } from '../runtime/errors.ts'
import { call, connect } from '../runtime/http/client.ts'
import { commitIdPattern, defaultEnvironment, deploymentKind } from '../schemas/deployment.ts'
import { settingsOf } from './options.ts'
import { notice } from './output.ts'

interface Options {
  repo: string
  commit: string
  environment: string
  failed?: true
  at?: string
  id?: string
}

export function deployedCommand(program: Command): void {
  const command = program
    .command('deployed')
    .description('report a deployment, for `revtap query delivery`')
    .requiredOption('--repo <name>', "the repository's name in revtap")
    .requiredOption('--commit <id>', 'the commit, by at least 7 digits of its id, or by a tag')
    .option('--environment <name>', 'where it went', defaultEnvironment)
    .option('--failed', 'it failed, or had to be rolled back or mended at once')
    .option('--at <time>', 'when: 2026-01-31T09:30:00Z, or a span back such as 2h (default: now)')
    .option('--id <text>', "your pipeline's name for this deployment, which tells a retry from a redeploy")
    .action(async (options: Options) => {
      const event = eventOf(options)
      const collector = await connect(settingsOf(command), 'collector')
      const { retryTransient } = await import('../hooks/client/api-client.ts')
      await retryTransient(() => call(collector, 'POST', '/v1/events', { body: event, timeout: 30_000 }))
      const { repo, commit, environment } = event.dimensions
      const what = new RegExp(commitIdPattern).test(commit) ? commit : `the tag ${commit}`
      notice(`recorded a ${options.failed ? 'failed ' : ''}deployment of ${repo} to ${environment}: ${what}`)
    })
}

function eventOf({ repo, commit, environment, failed, at, id }: Options) {
  for (const [name, value] of Object.entries({ repo, commit, environment, at, id }))
    if (value?.trim() === '') throw new UsageError(`--${name} is empty: is its variable set?`)
  if (/^(HEAD|@)$|^refs\/heads\/|[~^:]/.test(commit.trim()))
    throw new UsageError(`--commit takes an id or a tag, and not "${commit}": \`git rev-parse\` gives the id`)

  const now = new Date()
  const time = at === undefined ? now : parseTime(at, now)
  if (typeof time === 'string') throw new UsageError(`--at "${at}" ${time}`)
  if (time.getTime() > now.getTime() + 300_000)
    throw new UsageError(`--at "${at}" is in the future: a time that names no zone is in UTC`)

  const dimensions = {
    repo: repo.trim(),
    commit: commit.trim(),
    environment: environment.trim(),
    result: failed ? 'failed' : 'succeeded',
    deployment: id?.trim(),
  }
  const timestamp = time.toISOString()
  const eventId = hash('sha256', JSON.stringify([dimensions, timestamp])).slice(0, 32)
  return { type: 'custom', ...deploymentKind, id: eventId, timestamp, dimensions }
}
