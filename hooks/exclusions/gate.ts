// The one place that decides what may leave the git server. Everything that sends asks here first: install, the worker
// as it reads a push and again as it sends a spooled file, backfill and verify.
//
// Invariant: what the repository's policy or its folder's excludes is not sent, and only an admin's `RuleChange` lifts
// an exclusion. A gate that may write copies the folder's rules into the repository, so they follow it wherever it
// goes. A clone also follows the rules of its origins on this machine.
//
// Example: /srv/git excludes the repositories `secret/*` and the refs `embargo/*`.
// - secret/vault.git matches, and its policy notes that. Moved to open.git, it is still excluded.
// - copy.git appears later with vault's 3 commits, which no public repository has. It is held back as a fork.
// - app.git has main at commit 10, and embargo/x and refs/merge-requests/1/head at 12. Commits 1 to 10 are sent, and
//   only main is listed. Once main reaches 12, commits 11 and 12 and the merge request's ref are sent too.
//
// `decide` reads only files. `admit` also hands out the repository through which to read git: each time that lists its
// refs, it leaves out the excluded ones, and throws `Excluded` if the repository has become a fork.
import { existsSync } from 'node:fs'
import { join } from 'node:path'
import type { Lookup } from '../../schemas/stored.ts'
import type { ApiClient } from '../client/api-client.ts'
import type { RefFilter, RefRev } from '../git/ref-filter.ts'
import { readRefs } from '../git/refs.ts'
import { remoteName } from '../git/remote.ts'
import type { Repository } from '../git/repository.ts'
import type { Range } from '../git/walk.ts'
import { hostOf } from '../hosts/hosts.ts'
import { nameFromPath, type Root } from '../hosts/roots.ts'
import { folderName } from '../hosts/sources.ts'
import { type Ledger, readLedger } from '../ledger/ledger.ts'
import { HookFolder, type HookSettings } from '../spool/hook-folder.ts'
import { type Decision, exclusionReason, filterByName, findExcludedCommits } from './decision.ts'
import { findRuleKeeper, spoolFlag } from './flag.ts'
import { FolderPolicies, readRepoFiles } from './folder-policy.ts'
import { findForkOrigin, rememberCommits } from './fork-check.ts'
import { namesOf, patternsMatching } from './names.ts'
import { Neighbours } from './neighbours.ts'
import { originsOf } from './origins.ts'
import { nextPolicy, type RuleChange } from './policy-change.ts'
import { mergeRules, type Policy, readPolicy, type Rules, union, updatePolicy } from './policy.ts'

/** The repository must not be sent. The message says why. */
export class Excluded extends Error {}

/** The stored repository has exclusions, and they cannot be read from here. */
export class RulesUnreadable extends Error {
  constructor(name: string, more = '') {
    super(
      `the hook of ${JSON.stringify(name)} has exclusions, which cannot be read from here: ` +
        `run this on its git server, with the repository's path${more}`,
    )
  }
}

/** What a caller knows the repository as, besides the names that are on disk. The first is the one to show. */
type OtherNames = (string | null | undefined)[]

export interface GateOptions {
  /** Writes no decision down. A command that may run as another user than the worker uses this. */
  readOnly?: boolean
  /** What a command leaves out for this one run, and the further refs that it reads commits from. */
  given?: Partial<Rules> & { commitRefs?: string[] }
  /** The settings of one more hook folder, whose rules hold too. */
  alsoSettings?: HookSettings
  /** What an admin is changing, with the rules from before that and the folders that are being installed on. */
  changing?: { change: RuleChange; before: Rules; roots: Root[] }
  /** Asked for a repository's current name, which `repo rename` may have changed. */
  server?: ApiClient
  /** Fails if the server does not answer. Otherwise only the names that are known here count. */
  needsServer?: boolean
}

export class Gate {
  private readonly folders
  private readonly neighbours

  constructor(
    readonly folder: HookFolder,
    private readonly options: GateOptions = {},
  ) {
    const { alsoSettings, readOnly, changing } = options
    this.folders = new FolderPolicies(folder, { cache: readOnly, newRoots: changing?.roots, alsoSettings })
    const decide = (gitDir: string, isOwn: boolean): Promise<Decision> =>
      (isOwn ? this : new Gate(folder, { readOnly: true })).decide(gitDir)
    this.neighbours = new Neighbours(decide, changing?.roots)
  }

  /** `keeper` is a repository whose rules this one follows as if it had been cloned from there. */
  async decide(gitDir: string, otherNames: OtherNames = [], keeper = gitDir): Promise<Decision> {
    const { given, changing } = this.options
    const own = await readRepoFiles(gitDir)
    const others = union(originsOf(gitDir), [keeper]).filter((other) => other !== gitDir)
    const origins = await Promise.all(others.map(readRepoFiles))
    const folder = await this.folders.around(own, origins)
    const { ledger } = own
    const host = hostOf(gitDir, folder.root)
    const repo = {
      ...namesOf(gitDir, folder.paths, [ledger?.name, host.nameOf?.(gitDir), ...otherNames]),
      inherited: mergeRules([folder.rules, ...origins.map(({ policy }) => policy), changing?.before]),
      // A repository that is there when an admin makes the first exclusion is not new, even if it has no ledger yet.
      isNew: !ledger && changing?.before.excludeRepos.length !== 0,
    }
    const next = (stored: Policy): Policy => ({
      ...nextPolicy(stored, repo, changing?.change),
      backfill: stored.backfill ?? (folder.backfill ? undefined : false),
      uninstalled: stored.uninstalled ?? folder.uninstalled,
      hookFolder: changing ? this.folder.path : (ledger?.hookFolder ?? stored.hookFolder ?? this.folder.path),
    })
    if (ledger) repo.names.push(...(await this.nameOnServer(ledger, next(own.policy))))

    const policy = await this.save(gitDir, own.policy, next, ledger)
    const excludedBy = union(policy.excludedBy, patternsMatching(given?.excludeRepos ?? [], repo))
    return {
      ...repo,
      gitDir,
      name: otherNames[0] ?? ledger?.name ?? nameFromPath(gitDir, folder.root) ?? folderName(gitDir),
      host,
      ledger,
      policy,
      origins,
      hookFolders: folder.hookFolders,
      commitRefs: union(folder.commitRefs, given?.commitRefs),
      excluded: exclusionReason({ ...policy, excludedBy }),
      rules: mergeRules([policy, given]),
      uninstalled: policy.uninstalled ?? false,
    }
  }

  /** For a repository that is not on this machine: one given by URL, or one that was deleted. */
  async decideByName(
    name: string,
    url?: string,
  ): Promise<Pick<Decision, 'excluded' | 'rules' | 'commitRefs'>> {
    const { given } = this.options
    const folder = await this.folders.around()
    const rules = mergeRules([folder.rules, given])
    const names = url ? namesOf(`/${remoteName({ url })}`, [], [name]) : { names: [name], pathEndings: [] }
    return {
      excluded: exclusionReason({ excludedBy: patternsMatching(rules.excludeRepos, names) }),
      rules,
      commitRefs: union(folder.commitRefs, given?.commitRefs),
    }
  }

  /**
   * If a stored repository has exclusions, finds the git folder that keeps them: `gitDir`, one that it was cloned from,
   * or the one that the hook's folder serves. It throws `RulesUnreadable` if none does, or `Excluded`.
   */
  async keeperOf({ key, stored }: Lookup, gitDir?: string): Promise<string | undefined> {
    if (!stored?.hasExclusions) return undefined
    if (gitDir && (await readLedger(gitDir))) return gitDir
    const served = await this.folder.keys.get(key).catch(() => undefined) // The folder may be another user's.
    const keeper = await findRuleKeeper(
      key,
      union(gitDir ? [gitDir, ...originsOf(gitDir)] : [], served && [served.gitDir]),
    )
    if (!keeper) throw new RulesUnreadable(stored.name)
    const { excluded } = await this.decide(keeper)
    if (excluded) throw new Excluded(excluded)
    return keeper
  }

  /** Throws `Excluded`, or returns the repository as it may be read. `into` is what it is to be stored as. */
  async admit(
    repo: Repository,
    otherNames?: OtherNames,
    into?: Lookup,
  ): Promise<Decision & { repo: Repository }> {
    const decision = await this.decide(
      repo.gitDir,
      otherNames,
      into && (await this.keeperOf(into, repo.gitDir)),
    )
    if (decision.excluded) throw new Excluded(decision.excluded)
    const filter = filterByName(decision)
    const { appearedLater } = decision.policy
    const checkedTips = new Set(appearedLater ? Object.values(decision.ledger?.refs ?? {}) : [])

    const review: RefFilter['review'] = async (standing, passing) => {
      if (appearedLater) {
        const tips = [...standing, ...passing].flatMap(([ref, rev]) =>
          checkedTips.has(rev) || filter.excludes(ref) ? [] : rev,
        )
        if (tips.length > 0) await this.refuseFork(repo, decision, { tips, known: [...checkedTips] })
        for (const tip of tips) checkedTips.add(tip)
      }
      if (decision.rules.excludeRefs.length > 0) return this.excludedRevs(repo, decision, standing, passing)
    }
    return { ...decision, repo: repo.filtered({ ...filter, review }) }
  }

  /**
   * Like `decide`, but it also reads the refs: to find out whether it is a fork, and to note where excluded refs stand.
   */
  async decideFully(repo: Repository, otherNames?: OtherNames): Promise<Decision> {
    const decision = await this.decide(repo.gitDir, otherNames)
    if (decision.excluded || (!decision.policy.appearedLater && decision.rules.excludeRefs.length === 0))
      return decision
    try {
      await readRefs((await this.admit(repo, otherNames)).repo)
      return decision
    } catch (error) {
      if (error instanceof Excluded) return { ...decision, excluded: error.message }
      throw error
    }
  }

  /** Notes some commits of an excluded repository, so that its forks are still found after it is deleted. */
  async remember(gitDir: string): Promise<void> {
    const record = !this.options.readOnly && (await this.folder.excluded.get(gitDir))
    if (record) await this.folder.excluded.set(gitDir, await rememberCommits(record))
  }

  /** Changes the repository's policy, and keeps the hook's list of excluded repositories and the server's flag in step. */
  private async save(gitDir: string, stored: Policy, change: (policy: Policy) => Policy, ledger?: Ledger) {
    if (this.options.readOnly || !existsSync(join(gitDir, 'HEAD'))) return change(stored)
    const policy = await updatePolicy(gitDir, change)
    const { excluded } = this.folder
    if (exclusionReason(policy)) {
      const { gone, ...record } = (await excluded.get(gitDir)) ?? { gitDir, roots: [], tips: [] }
      await excluded.set(gitDir, { ...record, ...(ledger && { key: ledger.key }) })
    } else if (exclusionReason(stored)) await excluded.delete(gitDir)
    if (ledger?.hookFolder === this.folder.path) await spoolFlag(this.folder, gitDir, ledger.key, policy)
    return policy
  }

  /** Asks only where the answer can matter, so that the name of an excluded repository does not leave. */
  private async nameOnServer({ name, key }: Ledger, policy: Policy): Promise<string[]> {
    const { server, needsServer, changing } = this.options
    if (!server || !policy.excludeRepos?.length) return []
    if (exclusionReason(policy) && !changing?.change.includeRepos.length) return []
    const lookup = await server.lookUp(name, key).catch((error: unknown) => {
      if (needsServer) throw error
    })
    return lookup?.stored ? [lookup.stored.name] : []
  }

  /** Finds the revs that lead to an excluded commit, and saves where the excluded refs have stood. */
  private async excludedRevs(repo: Repository, decision: Decision, standing: RefRev[], passing: RefRev[]) {
    const { gitDir, policy } = decision
    const remembered = (this.options.readOnly ? policy : await readPolicy(gitDir)).excludedTips ?? []
    const { privateRevs, excludedTips } = await findExcludedCommits(repo, decision, {
      remembered,
      standing,
      passing,
    })
    // Another process may have added a tip meanwhile, which must stay.
    const seen = new Set([...remembered, ...excludedTips].map(String))
    await this.save(gitDir, policy, (stored) => ({
      ...stored,
      excludedTips: [...excludedTips, ...(stored.excludedTips ?? []).filter((tip) => !seen.has(String(tip)))],
    }))
    return privateRevs
  }

  private async refuseFork(repo: Repository, decision: Decision, range: Range): Promise<void> {
    const search = await this.neighbours.of(decision)
    for (const record of this.options.readOnly ? [] : search.vanished)
      await this.folder.excluded.set(record.gitDir, { ...record, gone: true })
    const forkOf = search.excluded.length > 0 && (await findForkOrigin(repo, range, search))
    if (!forkOf) return
    await this.save(repo.gitDir, decision.policy, (stored) => ({ ...stored, forkOf }), decision.ledger)
    throw new Excluded(exclusionReason({ forkOf }))
  }
}
