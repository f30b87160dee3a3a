// Valid events with everything filled in, for tests that care about a few fields.
import { createHash } from 'node:crypto'
import { eventId } from '../../schemas/ids.ts'

export const oid = (seed) => createHash('sha1').update(String(seed)).digest('hex')
export const zero = '0'.repeat(40)

export const change = (path, fields = {}) => ({
  path,
  status: 'A',
  old_mode: 0,
  new_mode: 100644,
  old_blob: zero,
  new_blob: oid(path),
  ...fields,
})

export const commitEvent = (seed, fields = {}) => ({
  type: 'commit',
  repo_key: 'shop',
  id: oid(seed),
  detail: 'plain',
  parents: [],
  author_name: 'Author',
  author_email: 'author@example.com',
  author_time: 1_700_000_000_000,
  author_offset: 60,
  committer_name: 'Committer',
  committer_email: 'committer@example.com',
  committer_time: 1_700_000_100_000,
  committer_offset: 0,
  message: `commit ${seed}\n`,
  changes: [change(`src/${seed}.ts`)],
  ...fields,
})

export const refUpdateEvent = (seed, fields = {}) => ({
  type: 'ref_update',
  repo_key: 'shop',
  id: eventId(seed),
  time: 1_700_000_200_000,
  source: 'hook',
  push_id: eventId('push', seed),
  pusher: 'pusher',
  ref: 'refs/heads/main',
  action: 'create',
  rev_type: 'commit',
  old_rev: zero,
  new_rev: oid(seed),
  changes: [{ path: 'a.txt', blob: oid('a') }],
  ...fields,
})

export const membershipEvent = (fields) => ({
  type: 'membership',
  repo_key: 'shop',
  id: eventId(JSON.stringify(fields)),
  ...fields,
})

export const refStateEvent = (fields) => ({
  type: 'ref_state',
  repo_key: 'shop',
  id: eventId(JSON.stringify(fields)),
  default_ref: 'refs/heads/main',
  refs: [],
  ...fields,
})

export const customEvent = (id, fields = {}) => ({
  type: 'custom',
  id,
  app: 'ci',
  event_type: 'build',
  timestamp: 1_700_000_300_000,
  dimensions: { repo: 'shop' },
  measures: { seconds: 312 },
  received: 1_700_000_400_000_000,
  ...fields,
})
