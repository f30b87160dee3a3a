import pMap from 'p-map'
import type { Finding } from '../../hooks/install/check.ts'
import { errorMessage } from '../../runtime/errors.ts'
import type { Settings } from '../../runtime/settings.ts'
import type { Format } from '../options.ts'
import { counted, notice, printableLines, printRows } from '../output.ts'
import { findServed, loadHooks } from './targets.ts'

export async function checkHooks(settings: Settings, paths: string[], format: Format): Promise<void> {
  const hooks = await loadHooks()
  const { groups, unserved, ledgers, user } = await findServed(hooks, settings, paths)
  hooks.become(user)
  const toInstall = (subject: string, finding: string) => ({
    subject,
    finding,
    remedy: 'run `revtap hook install`',
  })
  const findings: Finding[] = unserved.map((gitDir) => toInstall(gitDir, 'it has no hook'))

  for (const { folder, roots, gitDirs } of groups) {
    const hookSettings = await folder.settingsFile.read()
    if (!hookSettings) {
      findings.push(toInstall(folder.path, "the hook's folder is gone"))
      continue
    }
    const check = async (gitDir: string): Promise<Finding[]> => {
      const name = ledgers.get(gitDir)?.name ?? (await hooks.nameOfNewRepo(roots, gitDir))
      if (name === undefined || hooks.excludesRepo(hookSettings, name)) return []
      const found = await hooks.checkRepository(folder, roots, await hooks.Repository.open(gitDir))
      if (found.length === 0 || ledgers.get(gitDir)) return found
      return [
        { subject: gitDir, finding: 'it is new, and has no hook yet', remedy: 'run `revtap hook sync`' },
      ]
    }
    const checked = (gitDir: string) =>
      check(gitDir).catch((error: unknown) => [
        { subject: gitDir, finding: errorMessage(error), remedy: 'mend the repository' },
      ])
    findings.push(
      ...(await pMap(gitDirs, checked, { concurrency: 4 })).flat(),
      ...(await hooks.checkFolder(folder, gitDirs)),
    )
  }

  if (format !== 'table') printRows(findings, format, ['subject', 'finding', 'remedy'])
  else
    for (const { subject, finding, remedy } of findings)
      process.stdout.write(printableLines(`${subject}: ${finding}\n  remedy: ${remedy}\n`))
  notice(
    `${findings.length === 0 ? 'no finding' : counted(findings.length, 'finding')} in ${counted(ledgers.size, 'repository')}`,
  )
  if (findings.length > 0) process.exitCode = 1
}
