// S3Proxy, a real S3 server, on loopback.
import { mkdirSync, readdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import getPort from 'get-port'
import { scratchFolder } from '../support/folders.ts'
import { fetchJars, javaServer } from './java.ts'

const artifact = 'org.gaul:s3proxy:4.1.0:jar:jar-with-dependencies'

/** A server that keeps its objects `inMemory` can have versions of them, and starts with no bucket. */
export async function startS3({ inMemory = false } = {}) {
  const jars = await fetchJars('s3proxy', ['dependency:copy', `-Dartifact=${artifact}`])
  const folder = scratchFolder()
  const bucketFolder = join(folder, 'buckets', 'revtap')
  mkdirSync(bucketFolder, { recursive: true })
  const port = await getPort({ host: '127.0.0.1' })
  const env = {
    REVTAP_ARCHIVE_URL: 's3://revtap/archive',
    REVTAP_S3_ENDPOINT: `http://127.0.0.1:${port}`,
    AWS_ACCESS_KEY_ID: 'key-for-tests',
    AWS_SECRET_ACCESS_KEY: 'secret-for-tests',
    AWS_REGION: 'us-east-1',
    AWS_EC2_METADATA_DISABLED: 'true',
  }
  const properties = join(folder, 's3proxy.properties')
  writeFileSync(
    properties,
    `s3proxy.endpoint=${env.REVTAP_S3_ENDPOINT}
s3proxy.authorization=aws-v4
s3proxy.identity=${env.AWS_ACCESS_KEY_ID}
s3proxy.credential=${env.AWS_SECRET_ACCESS_KEY}
jclouds.provider=${inMemory ? 'transient' : 'filesystem'}
jclouds.filesystem.basedir=${join(folder, 'buckets')}
`,
  )
  const server = javaServer(
    ['-jar', join(jars, readdirSync(jars)[0]), '--properties', properties],
    join(folder, 's3proxy.log'),
    () => fetch(env.REVTAP_S3_ENDPOINT).then((answer) => answer.arrayBuffer()),
  )
  await server.start()
  let prefixes = 0
  return {
    env,
    port,
    /** Where the bucket's objects are, as plain files. */
    bucketFolder,
    /** Like `env`, with an archive that nothing else uses. */
    another: () => ({ ...env, REVTAP_ARCHIVE_URL: `s3://revtap/other${++prefixes}` }),
    /** `start` brings it back after `stop`, with the same port and objects. */
    start: server.start,
    stop: server.kill,
    freeze: server.freeze,
    thaw: server.thaw,
  }
}
