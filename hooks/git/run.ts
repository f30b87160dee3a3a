// Every git process starts here, in a fixed environment, so that no setting or caller changes what it prints.
import { spawn } from 'node:child_process'
import { buffer } from 'node:stream/consumers'

// A hook's variables would point git at another repository. Only those that locate config files pass.
const isInherited = ([name]: [string, unknown]) => !name.startsWith('GIT_') || name.startsWith('GIT_CONFIG_')

const fixedVariables = {
  GIT_NO_REPLACE_OBJECTS: '1',
  GIT_GRAFT_FILE: '',
  GIT_NO_LAZY_FETCH: '1',
  GIT_TERMINAL_PROMPT: '0',
  GIT_FLUSH: '0',
  LC_ALL: 'C',
}

const config = [
  'core.useReplaceRefs=false',
  'core.warnAmbiguousRefs=false', // or git looks for a ref named like each id that it is given
  'protocol.allow=never', // a blobless clone must not download, also where git predates GIT_NO_LAZY_FETCH
  'core.packedGitLimit=64m',
  'core.packedGitWindowSize=16m',
  'core.deltaBaseCacheLimit=32m',
].flatMap((setting) => ['-c', setting])

export class GitError extends Error {}

export interface GitCall {
  /** Lines for its stdin. */
  input?: string[]
  env?: Record<string, string>
}

/** Streams a git command's output, and throws if git fails. Leaving the loop early ends the process. */
export async function* gitOutput(args: string[], { input = [], env }: GitCall = {}): AsyncGenerator<Buffer> {
  const inherited = Object.fromEntries(Object.entries(process.env).filter(isInherited))
  const child = spawn('git', [...config, ...args], {
    cwd: '/',
    env: { ...inherited, ...fixedVariables, ...env },
  })
  let complaint = ''
  const failure = new Promise<Error | undefined>((resolve) => {
    child.on('error', (error) => resolve(new Error(`cannot run git: ${error.message}`)))
    child.on('close', (code, signal) => {
      resolve(code === 0 ? undefined : new GitError(complaint.trim() || `git ended with ${signal ?? code}`))
    })
  })
  child.stderr.on('data', (chunk: Buffer) => (complaint = (complaint + chunk.toString()).slice(-2000)))
  child.stdin.on('error', () => {}) // git stopped reading, and its exit code says why
  child.stdin.end(input.map((line) => `${line}\n`).join(''))
  try {
    yield* child.stdout as AsyncIterable<Buffer>
    const error = await failure
    if (error) throw error
  } finally {
    child.kill()
  }
}

/** Runs a git command whose output is small, and returns its lines, with one character for each byte. */
export async function gitLines(args: string[], call?: GitCall): Promise<string[]> {
  return (await buffer(gitOutput(args, call))).toString('latin1').split('\n').slice(0, -1)
}
