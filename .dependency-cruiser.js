// Imports point one way. `npm run lint` checks these rules with dependency-cruiser.

/** Each folder may import only the folders listed for it. `cli` and `scripts` may import any. */
const mayImport = {
  schemas: [],
  runtime: [],
  storage: ['schemas', 'runtime'],
  hooks: ['schemas', 'runtime', 'model/components'],
  follow: ['schemas', 'runtime', 'hooks'],
  collector: ['schemas', 'runtime', 'storage'],
  model: ['schemas', 'runtime', 'storage'],
  consumers: ['schemas', 'runtime', 'storage', 'model'],
  queries: ['schemas', 'runtime', 'storage', 'model'],
  watches: ['schemas', 'runtime', 'storage', 'model', 'queries'],
  api: ['schemas', 'runtime', 'storage', 'model', 'queries', 'watches'],
  web: ['runtime', 'queries', 'watches', 'api'],
  server: [
    'schemas',
    'runtime',
    'storage',
    'model',
    'collector',
    'follow',
    'consumers',
    'queries',
    'watches',
    'api',
    'web',
  ],
}

/** The folders of hooks/, lowest first. Each may import only those before it. */
const hookLayers = [
  'git',
  'hosts',
  'client',
  'spool',
  'ledger',
  'exclusions',
  'record',
  'backfill',
  'worker',
  'install',
]

export default {
  forbidden: [
    { name: 'no-circle-of-files', severity: 'error', from: {}, to: { circular: true } },
    {
      name: 'no-circle-between-folders',
      severity: 'error',
      scope: 'folder',
      from: {},
      to: { circular: true },
    },
    ...Object.entries(mayImport).map(([folder, allowed]) => ({
      name: `imports-of-${folder}`,
      severity: 'error',
      from: { path: `^${folder}/` },
      to: { dependencyTypes: ['local'], pathNot: `^((${[folder, ...allowed].join('|')})/|package\\.json)` },
    })),
    ...hookLayers.map((layer, index) => ({
      name: `imports-of-hooks-${layer}`,
      severity: 'error',
      from: { path: `^hooks/${layer}/` },
      to: { path: '^hooks/', pathNot: `^hooks/(${hookLayers.slice(0, index + 1).join('|')})/` },
    })),
    {
      name: 'no-sql-in-the-page-or-at-the-start',
      comment: 'They know the questions from queries/catalog.ts, which the build turns into data.',
      severity: 'error',
      from: { path: '^(web/page/|cli/|watches/kinds\\.ts)' },
      to: {
        path: '^queries/',
        pathNot: '^queries/(catalog|columns|command|options|answer-text|csv|time)\\.ts$',
        dependencyTypesNot: ['type-only'],
      },
    },
    {
      name: 'no-server-code-in-the-hook',
      comment: 'The hook ships as one file beside the repositories, with no server and no storage client.',
      severity: 'error',
      from: { path: '^hooks/' },
      to: {
        path: 'node_modules/(fastify|kafkajs|lmdb|chdb|ffi-rs|@clickhouse|@aws-sdk)/|/http-server\\.ts$',
      },
    },
  ],
  options: { tsPreCompilationDeps: true, doNotFollow: { path: 'node_modules' } },
}
