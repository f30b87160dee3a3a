import { nameText } from './names.ts'
import type { Repository } from './repository.ts'

/** The refs of a repository at one moment. */
export interface Refs {
  /** Every ref that is not symbolic, with its id. */
  revs: Map<string, string>
  /** Every symbolic ref, with the ref that it stands for. */
  aliases: Map<string, string>
  /** The branch that HEAD names, if that exists. */
  head: string | null
}

export async function readRefs(repo: Repository): Promise<Refs> {
  const refs: Refs = { revs: new Map(), aliases: new Map(), head: null }
  for (const line of await repo.lines([
    'for-each-ref',
    '--format=%(objectname) %(refname) %(symref) %(HEAD)',
  ])) {
    const [rev, ref, target, head] = nameText(line).split(' ') as [string, string, string, string]
    if (repo.excludes(ref) || (target && repo.excludes(target))) continue
    if (target) refs.aliases.set(ref, target)
    else refs.revs.set(ref, rev)
    if (head === '*') refs.head = ref
  }
  return refs
}

/** The name under which git stores a ref that was pushed within GIT_NAMESPACE. */
export function storedName(namespace: string | null, ref: string): string {
  const levels = namespace?.split('/').filter(Boolean) ?? []
  return levels.map((level) => `refs/namespaces/${level}/`).join('') + ref
}

/** Undoes `storedName`. */
export function splitNamespace(stored: string): { namespace: string | null; ref: string } {
  const prefix = /^(refs\/namespaces\/[^/]+\/)*(?=refs\/)/.exec(stored)?.[0] ?? ''
  const namespace = prefix.replace(/refs\/namespaces\/([^/]+\/)/g, '$1').slice(0, -1)
  return { namespace: namespace || null, ref: stored.slice(prefix.length) }
}

/** Where commits are walked from: branches, tags, and refs that start with one of `prefixes`. */
export function tipsOf(revs: Iterable<[string, string]>, prefixes: string[]): string[] {
  const wanted = ['refs/heads/', 'refs/tags/', ...prefixes]
  const walked = [...revs].filter(([stored]) => {
    const { ref } = splitNamespace(stored)
    return wanted.some((prefix) => ref.startsWith(prefix))
  })
  return [...new Set(walked.map(([, rev]) => rev))]
}
