// Finds the commit that each revert undoes.
//
// Git names that commit by its id, but a squash or a rebase gives it another, and a forge names only the pull request.
// So where no id is of an ancestor, the revert goes by the number or the subject, to the latest ancestor that has it.
//
// Example: `Revert "add cache (#11)"` cites a commit of the branch that was squashed into `add cache (#11)`, and is
// linked to the latter. `Reapply "add cache (#11)"` then undoes the revert, which was no fault: it `reapplies`.
import { hash } from 'node:crypto'
import { groupBy } from '../runtime/group.ts'
import { type Graph, parentOf } from './graph.ts'
import { rangesIn } from './ranges.ts'

interface Commit {
  number: number
  /** The committer's time. */
  time: number
  /** Only a commit whose message speaks of reverting need have it. */
  subject: string
}

export interface Candidate extends Commit {
  id: string
  /** As `titleHash` gives it. */
  title: string
  /** The number of the pull request that it merged or squashed, or ''. */
  request: string
}

export interface Revert extends Commit {
  /** The ids that it says it reverts, which may be abbreviated. */
  ids: string[]
  /** The pull requests that it says it reverts, as `#13`, `acme/shop#13` or `!13`. */
  requests: string[]
}

export interface Undone {
  /** The revert's number. */
  number: number
  /** The id of what it undoes. If that was not found, the digits that it cites, or ''. */
  digits: string
  /** What it undoes is a revert, so the change is back. */
  reapplies: boolean
}

/** The numbers that forges put after a squashed pull request's title. A backport has two. */
const requestSuffix = /(?: \([#!]\d+\))+$/

/** The column `title_hash` of a commit with this subject, in hex. */
const titleHash = (subject: string) => hash('md5', subject.replace(requestSuffix, '')).slice(0, 16)

/** How a revert's subject starts: `Revert "`, `revert(api): ` or `fix(api): revert `. It suits RE2 and JavaScript. */
export const revertStart = String.raw`^(?:\w+(?:\([^)]*\))?!?: +)??(?:[Rr]evert|[Rr]eapply)(?:\([^)]*\))?!?:? +`
const [start, afterStart] = [new RegExp(revertStart), new RegExp(`${revertStart}(.+)`)]

/** What follows that start, without quotes. For `Revert "add cache (#11)" (#14)` it is `add cache (#11)`. */
function revertedIn(subject: string): string | undefined {
  const rest = afterStart.exec(subject)?.[1]
  return /^["“](.+)["”]/.exec(rest ?? '')?.[1] ?? rest
}

/** How many reverts a subject is of, each of the one before. Git writes two as "Reapply". */
function nestingOf(subject: string): number {
  const word = start.exec(subject)?.[0]
  return word ? (/reapply/i.test(word) ? 2 : 1) + nestingOf(revertedIn(subject) ?? '') : 0
}

/** As in `Revert #12 and #13`. */
const listedRequests = /^(?:PR |pull request )?[#!]\d+(?:,? (?:and )?[#!]\d+)*/

const numberIn = (request: string) => /\d+$/.exec(request)![0]

/** What may find the commit that a revert undoes: `id ` and 7 digits, `#` and a request's number, or `title ` and a hash. */
export function keysOf({ ids, requests, subject }: Revert) {
  const reverted = revertedIn(subject) ?? ''
  const keysIn = (pattern: RegExp) =>
    (pattern.exec(reverted)?.[0].match(/\d+/g) ?? []).map((number) => `#${number}`)
  return {
    byId: ids.map((id) => `id ${id.slice(0, 7)}`),
    byRequest: [...requests.map((request) => `#${numberIn(request)}`), ...keysIn(listedRequests)],
    // In `revert: add cache (#11) (#14)`, the last number is the revert's own, which no ancestor has.
    bySubject: [...keysIn(requestSuffix).reverse(), ...(reverted ? [`title ${titleHash(reverted)}`] : [])],
  }
}

/** Drops the pull requests of other projects. Only a revert that names this one shows that a name is another's. */
function withOwnRequests(reverts: Revert[], repoName: string): Revert[] {
  const projectOf = (path: string) =>
    path
      .replace(/[#!]\d+$/, '')
      .split('/')
      .at(-1)!
      .toLowerCase()
  const own = projectOf(repoName)
  if (!reverts.some(({ requests }) => requests.some((request) => projectOf(request) === own))) return reverts
  return reverts.map((revert) => ({
    ...revert,
    requests: revert.requests.filter((request) => ['', own].includes(projectOf(request))),
  }))
}

/** `candidates` are the commits that have any of the reverts' keys. Each revert gives at least one row. */
export function linkReverts(
  graph: Graph,
  repoName: string,
  all: Revert[],
  candidates: Candidate[],
): Undone[] {
  const keyed = candidates
    .toSorted((a, b) => b.time - a.time || b.number - a.number)
    .flatMap((one) =>
      [`id ${one.id.slice(0, 7)}`, `#${one.request}`, `title ${one.title}`].map((key) => ({
        key,
        one,
      })),
    )
  const byKey = groupBy(keyed, ({ key }) => key)
  const withKey = (key: string) => byKey.get(key)?.map(({ one }) => one) ?? []
  let between: ReturnType<typeof rangesIn> | undefined
  const isAncestor = ({ number }: Candidate, revert: Revert) =>
    number !== revert.number && (between ??= rangesIn(graph))(number, [revert.number]).length === 0

  /** What a revert undoes: commits, or the digits that name none. */
  function targetsOf(revert: Revert): (Candidate | string)[] {
    const { byId, byRequest, bySubject } = keysOf(revert)
    const cited = revert.ids.map((digits, at) => {
      const named = withKey(byId[at]!).filter(
        ({ id, number }) => id.startsWith(digits) && number !== revert.number,
      )
      return named.length === 1 ? named[0]! : digits
    })
    if (cited.some((one) => typeof one !== 'string' && isAncestor(one, revert))) return cited
    const latest = (key: string) =>
      withKey(key).find((one) => one.time <= revert.time && isAncestor(one, revert)) ?? []
    const requested = byRequest.flatMap(latest)
    const found = requested.length > 0 ? requested : bySubject.flatMap(latest).slice(0, 1)
    return found.length > 0 ? found : cited.length > 0 ? cited : ['']
  }

  const reverts = new Map(
    withOwnRequests(all, repoName).map((revert) => [
      revert.number,
      { ...revert, targets: targetsOf(revert) },
    ]),
  )

  /** The length of the chain of reverts that ends in this commit. If it is odd, the commit takes a change out. */
  function chainOf({ number, subject }: Commit, left = 20): number {
    // A forge merges a revert from a branch that it names after it.
    const merged = /\brevert/i.test(subject) ? parentOf(graph, number, 2) : undefined
    const revert = reverts.get(merged ?? number)
    if (!revert || left === 0) return 0
    const [target] = revert.targets
    const bySubject = nestingOf(revert.subject)
    // A squashed branch may tell of a revert of one of its own commits, which makes the whole no revert.
    if (typeof target !== 'object') return bySubject
    const before = chainOf(target, left - 1)
    return before > 0 ? before + 1 : Math.max(bySubject, 1)
  }

  return [...reverts.values()].flatMap((revert) => {
    const digits = new Set(revert.targets.map((one) => (typeof one === 'string' ? one : one.id)))
    const chain = chainOf(revert)
    const reapplies = chain > 0 && chain % 2 === 0
    return [...digits].map((digits) => ({ number: revert.number, digits, reapplies }))
  })
}
