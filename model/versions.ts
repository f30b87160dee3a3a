// Reads tags as versions, to tell which of them are releases, and of which component.
//
// Example: v2.1.0-rc.1 is a pre-release, `nightly` is no version, and v2 only follows v2.1.0 while both are on one
// commit. So of these four, v2.1.0 is the release. api-v1.1.0 has the prefix `api`, which may name a component.
import { LRUCache } from 'lru-cache'
import { groupBy } from '../runtime/group.ts'

export interface Version {
  /** What stands before the numbers and a separator, in lower case, or ''. */
  prefix: string
  numbers: number[]
  /** What follows the numbers, without a build's `+metadata`. */
  suffix: string
}

/** As in 1.2.3, go1.21.0 or REL_16_1. */
const dotted = /^(?<before>|.*?[^\d.]|.*?\D\.)(?<digits>\d+(?:[._]\d+)+)(?<suffix>.*)$/
/** One number needs a word that makes it a version, as in v2 or r128: build-42 is none. */
const single =
  /^(?<before>(?:.*[-_/@.])?(?:v|r|(?:rel|release|version)[-_/]?))(?<digits>\d{1,4})(?<suffix>(?:[-+a-z].*)?)$/

const releaseWords = /(?:^|[-_/])(?:v|r|rel|releases?|version)\.?$/

/** One question asks about each tag several times. */
const parsed = new LRUCache<string, { version?: Version }>({
  max: 10_000,
  memoMethod: (tag) => ({ version: parse(tag) }),
})

export const versionOf = (tag: string): Readonly<Version> | undefined => parsed.memo(tag).version

function parse(tag: string): Version | undefined {
  const name = tag.toLowerCase()
  const { before, digits, suffix } = (dotted.exec(name) ?? single.exec(name))?.groups ?? {}
  if (before === undefined) return undefined
  // In go1.21.0 no separator ends the word, so it is part of the version.
  const prefix = /[-_/@]v?\.?$/.test(before)
    ? before.replace(/[-_/@]v?\.?$/, '').replace(releaseWords, '')
    : ''
  return {
    prefix: prefix.replace(/^releases?[-_/]/, ''),
    numbers: digits!.split(/[._]/).map(Number),
    suffix: suffix!.replace(/\+.*/, ''),
  }
}

/** Any other suffix makes a pre-release. One letter is a patch, as in 3.3a, but 3.12.0a1 is an alpha. */
const finalSuffix =
  /^(?:|[a-z]|[-._]?(?:final|release|ga|stable|lts|ce|ee|(?:post|p|pl|patch|hotfix|sp)[-._]?\d+))$/
const previewPrefix = /(?:^|[-_/])(?:alpha|beta|rc|pre|preview|nightly|canary|snapshot|dev|staging|backup)$/

const keyOf = ({ prefix, numbers }: Version) => `${prefix} ${numbers.join('.')}`

type Named = { name: string; id: string }

/** The tags that are releases where none are chosen. Without one final version among them, all are. */
export function defaultReleases<Tag extends Named>(tags: Tag[]): Tag[] {
  const releases = finalVersions(tags)
  return releases.length > 0 ? releases : tags
}

export function finalVersions<Tag extends Named>(tags: Tag[]): Tag[] {
  const versions = tags.flatMap((tag) => {
    const version = versionOf(tag.name)
    return version && !previewPrefix.test(version.prefix) ? { tag, ...version } : []
  })
  const plain = new Set(versions.filter(({ suffix }) => suffix === '').map(keyOf))
  // 7.1.1-15 is a release where there is no 7.1.1 for it to lead up to.
  const isFinal = (version: Version) =>
    finalSuffix.test(version.suffix) || (/^-\d+$/.test(version.suffix) && !plain.has(keyOf(version)))
  const onCommit = groupBy(versions, ({ tag }) => tag.id)
  const releases = versions.filter(
    (version) =>
      isFinal(version) &&
      !onCommit.get(version.tag.id)!.some((fuller) => keyOf(fuller).startsWith(`${keyOf(version)}.`)),
  )
  return releases.map(({ tag }) => tag)
}

const plainName = (name: string) => name.toLowerCase().replace(/^@|[-_]/g, '')

/**
 * Gives a function that finds what a tag's prefix names: a component, or a folder of components. `packages/web` is named
 * by that, by `web` and by `@acme/web`, and the match that is nearest to the root wins.
 */
export function namedIn(components: string[]): (prefix: string) => string | undefined {
  const byName = new Map<string, string>()
  const folders = components.flatMap((component) =>
    component.split('/').map((_, depth, parts) => parts.slice(0, depth + 1)),
  )
  for (const parts of folders.sort((a, b) => a.length - b.length)) {
    for (const [start] of parts.entries()) {
      const name = plainName(parts.slice(start).join('/'))
      if (name && !byName.has(name)) byName.set(name, parts.join('/'))
    }
  }
  return (prefix) => {
    const name = plainName(prefix)
    const names = prefix.startsWith('@') ? [name, name.replace('/', ''), name.replace(/.*\//, '')] : [name]
    return names.map((name) => byName.get(name)).find(Boolean)
  }
}
