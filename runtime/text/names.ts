// How to write a file or a person in an option, so that it stands for that one and no other.

/** The glob that matches only this path. As it is, `web/[id].js` would match `web/i.js` too. */
export const literalGlob = (path: string) => path.replace(/[*?[{\\]/g, '\\$&')

/** Several people can have one name, or share an email such as root@localhost, but not both. */
export const personName = (name: string, email: string) => `${name} <${email}>`.trimStart()

/** The two parts of `Name <email>`, or nothing for any other text. */
export function nameAndEmail(text: string): [name: string, email: string] | undefined {
  const start = text.lastIndexOf('<')
  return start >= 0 && text.endsWith('>')
    ? [text.slice(0, start).trim(), text.slice(start + 1, -1)]
    : undefined
}
