// What a name or an email says about who someone is. Emails are given in lower case.

export const isNoreply = (email: string) => email.includes('noreply')

/** A mailing list that resends a patch signs it `NAME via LIST`, with the list's own email. */
export const withoutRelay = (name: string) => name.replace(/ via \S+$/, '')

/** Unicode does not take these letters apart into a plain letter and an accent. */
export const plainLetters: Record<string, string> = {
  ł: 'l',
  ø: 'o',
  đ: 'd',
  ı: 'i',
  ß: 'ss',
  æ: 'ae',
  œ: 'oe',
}

/** A name's words, with no case, accents or punctuation. */
export function wordsOf(name: string): string[] {
  if (!/[^ -~]/.test(name)) return name.toLowerCase().match(/[a-z0-9]+/g) ?? []
  const plain = name
    .normalize('NFKD')
    .toLowerCase()
    .replace(/[\u0300-\u036f]/g, '')
    .replace(/[łøđıßæœ]/g, (letter) => plainLetters[letter]!)
  return plain.match(/[\p{L}\p{M}\p{N}]+/gu) ?? []
}

const placeholderName = /^(your|first|full|user|my) ?name\b|^(first last|(\w+ )?user)$/

/** What to compare of a name of two or more words, or undefined for a weaker name. An initial is no word. */
export function fullNameOf(name: string): string | undefined {
  if (!/\S\s+\S/.test(name)) return undefined
  const words = wordsOf(name)
  const full = words.join(' ')
  const initials = words.filter((word) => word.length === 1 && word >= 'a' && word <= 'z')
  return words.length - initials.length < 2 || placeholderName.test(full) ? undefined : full
}

/** A name without its spaces, as people write it in a handle: `annlee` for Ann Lee, `AnnLee` or `ann.lee`. */
export const squashed = (name: string) => wordsOf(name).join('')

/** A shorter handle may as well be someone else's given name, as Lina is beside Li Na. */
export const shortestHandle = 6

/** The account in `ID+LOGIN@users.noreply.github.com`. Older addresses have no id. */
export function gitHubAccountOf(email: string): { id?: string; login?: string } {
  if (!email.endsWith('@users.noreply.github.com')) return {}
  const [, id, login] = /^(?:(\d+)\+)?([^@]+)@/.exec(email) ?? []
  return { id, login }
}
