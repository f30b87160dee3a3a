// Reads the `setting` events that bear on questions.
import type { SettingKind } from '../../schemas/settings.ts'
import type { QueryContext } from '../context.ts'
import { sql } from '../../storage/warehouse/sql.ts'
import { inRepos } from './repos.ts'

export interface Saved {
  kind: SettingKind
  /** Empty for the whole server. */
  repo_key: string
  name: string
  value: string
}

/** Those of the whole server, and of the repositories asked about. */
export const readSaved = ({ select, repos }: Pick<QueryContext, 'select' | 'repos'>) =>
  select<Saved>(sql`
    SELECT kind, repo_key, name, value FROM facts FINAL
    WHERE (kind IN ('rules', 'alias', 'split') AND repo_key = '' OR kind = 'default_rules' AND ${inRepos(repos)})
      AND value IS NOT NULL
    ORDER BY kind, repo_key, name`)

export const ofKind = (saved: Saved[], kind: SettingKind) => saved.filter((setting) => setting.kind === kind)

/** A rule set names folders, so a token for some repositories sees only the sets that are their defaults. */
export function visibleRuleSets(caller: QueryContext['caller'], saved: Saved[]): Saved[] {
  const inUse = new Set(ofKind(saved, 'default_rules').map(({ value }) => value))
  return ofKind(saved, 'rules').filter(({ name }) => caller.repos === null || inUse.has(name))
}
