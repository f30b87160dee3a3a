// `npm run test:quick` runs the test files that start no server. They are found by what their code uses, directly or
// through any helper, so a new test file needs no entry here.
import { readdirSync } from 'node:fs'
import { relative } from 'node:path'
import { build } from 'esbuild'
import config from '../vitest.config.js'

/** A test starts revtap through `Installation`, ClickHouse through `startEngine`, and Kafka or S3 through `javaServer`. */
const startsServer = /\bnew Installation\b|\bextends Installation\b|\bstartEngine\(|\bjavaServer\(/

const testFiles = readdirSync('test', { recursive: true })
  .filter((name) => name.endsWith('.test.ts'))
  .map((name) => `test/${name}`)

// Bundling drops the functions that a test does not use, so it may share a helper's file with tests that start servers.
const { outputFiles } = await build({
  entryPoints: testFiles,
  bundle: true,
  platform: 'node',
  format: 'esm',
  packages: 'external',
  external: ['*?raw'],
  outbase: '.',
  outdir: '.',
  write: false,
  logLevel: 'error',
})
const include = outputFiles
  .filter(({ text }) => !startsServer.test(text))
  .map(({ path }) => relative('.', path).replace(/js$/, 'ts'))

export default { test: { ...config.test, include } }
