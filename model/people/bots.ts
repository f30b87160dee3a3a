// Tells bots from people by name and email.
import type { Identity } from './mailmap.ts'

/** Words that name a job for a machine, and are nobody's given name. */
const jobs =
  'ci|cd|build(er|s)?|releases?|deploy(ment)?|auto[a-z]*|merge|updater?|sync|translations?|docs?|tests?|server|agent|user|service|admin|git(hub|lab)?'

/**
 * Matches a bot's name, email or login, if case is ignored. SQL uses it too, so it keeps to the syntax that
 * RE2 and JavaScript share.
 */
export const botPattern = [
  '\\[bot\\]',
  '(^|[ ._+-])(ro)?bot($|@)',
  '^(dependabot|renovate|greenkeeper|semantic-release|pre-commit-ci)\\b',
  '(^|\\+)github[ _-]?actions?\\b|^actions?@github\\.com$|(^|\\+)actions-user($|@)',
  `^((${jobs})[ ._-])?jenkins([ ._-]?(${jobs}))*($|@)`,
  '^(hosted )?weblate($|@| \\()|^hosted@weblate\\.org$',
  '^(project|group)_?[0-9]+_bot', // GitLab's access tokens
].join('|')

const bot = new RegExp(botPattern, 'i')
const job = new RegExp(`\\b(${jobs})\\b`, 'i')

export function isBot({ name, email }: Identity): boolean {
  return (bot.test(name) || bot.test(email)) && !hasBotLikeSurname(name, email)
}

/** Anna Bot and Sam Jenkins are people, even at `anna.bot@` and `jenkins@`. Release Bot is not. */
function hasBotLikeSurname(name: string, email: string): boolean {
  const given = /^([\p{L}.' -]+) (?:Bot|BOT|Jenkins|JENKINS)$/u.exec(name)?.[1]
  if (!given || job.test(given) || bot.test(given)) return false
  const [user = '', domain = ''] = email.toLowerCase().split('@')
  const isNamedForDomain = given.split(' ').some((word) => domain.split('.').includes(word.toLowerCase()))
  return !isNamedForDomain && !bot.test(user.replace(/(^|[._])(bot|jenkins)$/, ''))
}
