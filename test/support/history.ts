import { execFileSync, spawn } from 'node:child_process'
import { createHash } from 'node:crypto'
import { once } from 'node:events'
import { pipeline } from 'node:stream/promises'

/**
 * Adds a linear history to `main` of the bare repository at `path`, which it makes unless `onto` names the
 * commit to go on from. The same seed gives the same commits. Each changes one to five of 2,000 files in 20
 * packages.
 */
export async function generateHistory(path, { commits, seed = '', onto = undefined }) {
  if (!onto) execFileSync('git', ['init', '-q', '--bare', '--template=', '--initial-branch=main', path])
  const start = onto
    ? Number(execFileSync('git', ['-C', path, 'log', '-1', '--format=%ct', onto])) + 1
    : 1.3e9
  function* stream() {
    for (let n = 0; n < commits; n++) {
      const random = createHash('sha512').update(`${seed} ${n}`).digest()
      const data = (text) => `data ${text.length}\n${text}\n`
      const person = `Author ${random[0] % 100} <author${random[0] % 100}@example.com> ${start + n * 300} +0000`
      const message = `Change ${n}\n\n${random.toString('base64', 0, random[1] % 64).replace(/[A-Z]/g, ' the change ')}\n`
      const files = Array.from({ length: 1 + (random[2] % 5) }, (_, k) => {
        const inPackage = random[k > 0 && random[3] < 64 ? 4 + k : 4] % 20
        const file = `packages/p${inPackage}/src/m${random[10 + k] % 10}/f${random[20 + k] % 10}.ts`
        return `M 100644 inline ${file}\n${data(`${seed} ${n} ${k}\n`)}`
      })
      const from = n === 0 && onto ? `from ${onto}\n` : ''
      yield `commit refs/heads/main\ncommitter ${person}\n${data(message)}${from}${files.join('')}`
    }
  }
  const importer = spawn(
    'git',
    ['--git-dir', path, '-c', 'fastimport.unpackLimit=1', 'fast-import', '--quiet'],
    { stdio: ['pipe', 'inherit', 'inherit'] },
  )
  const [, [code]] = await Promise.all([pipeline(stream, importer.stdin), once(importer, 'close')])
  if (code !== 0) throw new Error(`git fast-import ended with ${code}`)
}
