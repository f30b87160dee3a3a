// A repository's rows are stored under a key, and its name is a setting over that key. The key is the
// first name, plus a suffix where that name may have been used before, so no key is ever used twice.
const separator = '//'

export const suffixedKey = (name: string, suffix: string) => name + separator + suffix

/** The name that a key was made for. A token's `--repos` is matched against this. */
export const firstName = (key: string) => key.split(separator)[0]!

/** Says why a text cannot name a repository, or returns undefined if it can. */
export function nameFault(name: string): string | undefined {
  if (name.split('/').includes('')) return 'it must not be empty, start or end with "/", or hold "//"'
  if (/\p{Cc}/u.test(name)) return 'it must not hold control characters'
  if (Buffer.byteLength(name) > 512) return 'it must be at most 512 bytes long'
  return undefined
}
