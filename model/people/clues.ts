// What a name or an email says about who someone is. Emails are given in lower case.

const placeholderEmail = new RegExp(
  [
    '^[^@]*$|^@|@$',
    '^(root|admin|user|ubuntu|vagrant|ec2-user|pi|nobody|none|unknown|anonymous|devnull|(do-?)?not?[-_.]?reply)@',
    '^(you|your[._-]?(e-?mail|name)?|e-?mail|name|test|me)@(example|domain|email)\\.',
    '@(localhost(\\.localdomain)?|\\(none\\))$',
  ].join('|'),
)

/** Many people commit under such an email, so it does not say who someone is. */
export const isPlaceholder = (email: string) => placeholderEmail.test(email)

export const isNoreply = (email: string) => email.includes('noreply')

/** A name's words, with no case, accents or punctuation. */
export function wordsOf(name: string): string[] {
  const plain = /[^ -~]/.test(name) ? name.normalize('NFKD').replace(/\p{M}/gu, '') : name
  return plain.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? []
}

const placeholderName = /^(your|first|full|user|my) ?name\b|^(john doe|first last|(\w+ )?user)$/

/** What to compare of a name of two or more words, or undefined if the name is too weak to join on. */
export function fullNameOf(name: string): string | undefined {
  if (!/\S\s+\S/.test(name)) return undefined
  const words = wordsOf(name)
  const full = words.join(' ')
  return words.length < 2 || placeholderName.test(full) ? undefined : full
}

/** The account in `ID+LOGIN@users.noreply.github.com`. Older addresses have no id. */
export function gitHubAccountOf(email: string): { id?: string; login?: string } {
  const [, id, login] = /^(?:(\d+)\+)?([^@]+)@users\.noreply\.github\.com$/.exec(email) ?? []
  return { id, login }
}
