// Reads a .mailmap file and applies it as git does (see gitmailmap(5)).

export interface Identity {
  name: string
  email: string
}

/** Puts ASCII letters in lower case and leaves the rest, as git and ClickHouse's lower() do. */
export const folded = (text: string) =>
  /[^ -~]/.test(text) ? text.replace(/[A-Z]+/g, (letters) => letters.toLowerCase()) : text.toLowerCase()

/** Returns a function that gives the proper identity for the one that a commit has. */
export function mailmapOf(text: string): (identity: Identity) => Identity {
  const entries = parseMailmap(text)
  return (identity) => {
    const email = folded(identity.email)
    const entry = entries.get(`${email}<${folded(identity.name)}`) ?? entries.get(email)
    return entry ? { name: entry.name || identity.name, email: entry.email || identity.email } : identity
  }
}

/** The proper identities, under `EMAIL` or `EMAIL<NAME`. An empty part is left as the commit has it. */
function parseMailmap(text: string): Map<string, Identity> {
  const entries = new Map<string, Identity>()
  for (const line of text.split('\n')) {
    const [, name, email, oldName = '', oldEmail] =
      /^(?!#)([^<]*)<([^>]+)>(?:([^<]*)<([^>]*)>)?/.exec(line) ?? []
    if (name === undefined || email === undefined) continue
    const from = folded((oldEmail ?? email) + (oldName.trim() && `<${oldName.trim()}`))
    const earlier = oldName.trim() ? undefined : entries.get(from)
    entries.set(from, {
      name: name.trim() || (earlier?.name ?? ''),
      email: oldEmail === undefined ? (earlier?.email ?? '') : email,
    })
  }
  return entries
}
