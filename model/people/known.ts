// The people of a whole fleet, kept up as signatures come and go.
//
// Invariant: each signature has the people that `joinPeople` gives it among its own repository's signatures, and among
// all. A signature bears on another only through a chain of shared links, so a change joins only those again.
//
// Example: Ann Lee <ann@home> makes her first commit. Her name links her to Ann Lee <ann@work>, and that email to
// ann <ann@work>. These three are joined again, and the fleet's other half a million are not looked at.
import { setImmediate } from 'node:timers/promises'
import { groupBy } from '../../runtime/group.ts'
import {
  type Corrections,
  joinPeople,
  linksOf,
  linksOfCorrections,
  type Person,
  type Signature,
} from './join.ts'

export interface RepoSignature extends Signature {
  repo: string
  /** The same wherever the repository, `written` and `mapped` are. */
  id: string
}

export interface KnownSignature extends RepoSignature {
  inRepo: Person
  inFleet: Person
}

/** Other work gets a turn after each so many signatures. */
const slice = 5000

const isSame = (a: Person | undefined, b: Person) =>
  a?.key === b.key && a.name === b.name && a.email === b.email && a.bot === b.bot

export class KnownPeople {
  private corrections: Corrections = { aliases: new Map(), splits: new Set() }
  private readonly byRepo = new Map<string, KnownSignature[]>()
  private readonly byLink = new Map<string, KnownSignature[]>()
  /** The links and the repositories in which a signature has come, gone or changed since the last `join`. */
  private readonly touched = { links: new Set<string>(), repos: new Set<string>() }

  signaturesOf(repo: string): KnownSignature[] {
    return this.byRepo.get(repo) ?? []
  }

  /** Replaces all the signatures of these repositories. It takes over the objects. */
  set(repos: Map<string, RepoSignature[]>): void {
    const [gone, added]: [KnownSignature[], KnownSignature[]] = [[], []]
    for (const [repo, signatures] of repos) {
      const before = new Map(this.signaturesOf(repo).map((signature) => [signature.id, signature]))
      const after = signatures.map((signature) => {
        const known = before.get(signature.id)
        if (known?.weight !== signature.weight || known.firstSeen !== signature.firstSeen) {
          added.push(signature as KnownSignature)
          return signature as KnownSignature
        }
        before.delete(signature.id)
        return known
      })
      for (const signature of before.values()) gone.push(signature)
      if (after.length > 0) this.byRepo.set(repo, after)
      else this.byRepo.delete(repo)
    }
    this.unlink(gone)
    this.link(added)
  }

  correct(corrections: Corrections): void {
    const links = linksOfCorrections(this.corrections, corrections)
    const concerned = [...new Set(links.flatMap((link) => this.byLink.get(link) ?? []))]
    this.unlink(concerned)
    this.corrections = corrections
    this.link(concerned)
  }

  /** Joins again what the changes so far bear on. Returns the repositories in which any signature may have another person. */
  async join(): Promise<Set<string>> {
    const { links, repos } = this.touched
    const changed = new Set(repos)
    for (const signatures of this.linkedWith(links)) {
      const inFleet = joinPeople(signatures, this.corrections).people
      inFleet.forEach((person, at) => {
        const signature = signatures[at]!
        if (!isSame(signature.inFleet, person)) changed.add(signature.repo)
        signature.inFleet = person
      })
      for (const [repo, own] of groupBy(signatures, ({ repo }) => repo)) {
        if (!repos.has(repo)) continue
        const people = own.length === signatures.length ? inFleet : joinPeople(own, this.corrections).people
        people.forEach((person, at) => (own[at]!.inRepo = person))
      }
      await setImmediate()
    }
    links.clear()
    repos.clear()
    return changed
  }

  /** All that chains of links reach from these, in lists that no link crosses. */
  private *linkedWith(starts: Iterable<string>): Generator<KnownSignature[]> {
    const followed = new Set<string>()
    const follow = (link: string) => (followed.size < followed.add(link).size && this.byLink.get(link)) || []
    let reached = new Set<KnownSignature>()
    for (const start of starts) {
      for (let found = follow(start); found.length > 0;) {
        const fresh = found.filter((signature) => reached.size < reached.add(signature).size)
        found = linksOf(fresh, this.corrections).flat().flatMap(follow)
      }
      if (reached.size < slice) continue
      yield [...reached]
      reached = new Set()
    }
    yield [...reached]
  }

  private link(signatures: KnownSignature[]): void {
    this.touch(signatures).forEach((links, at) => {
      for (const link of links)
        if (!this.byLink.get(link)?.push(signatures[at]!)) this.byLink.set(link, [signatures[at]!])
    })
  }

  private unlink(signatures: KnownSignature[]): void {
    const gone = new Set(signatures)
    for (const link of new Set(this.touch(signatures).flat())) {
      const left = this.byLink.get(link)!.filter((signature) => !gone.has(signature))
      if (left.length > 0) this.byLink.set(link, left)
      else this.byLink.delete(link)
    }
  }

  /** Notes that these signatures change, and gives the links of each. */
  private touch(signatures: KnownSignature[]): string[][] {
    const all = linksOf(signatures, this.corrections)
    for (const { repo } of signatures) this.touched.repos.add(repo)
    for (const links of all) for (const link of links) this.touched.links.add(link)
    return all
  }
}
