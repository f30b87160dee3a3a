// A model as the rows of its tables. Paths are numbered in the order of their first changes, so that a push
// leaves earlier numbers, and with them earlier rows, as they are.
import { hash } from 'node:crypto'
import type { StoredCommit } from './history.ts'
import type { BranchPush } from './landed.ts'
import type { Model } from './model.ts'
import type { Identity } from './people/mailmap.ts'

/** The columns of each table after `chunk` and `repo_key`, in the order in which a row gives them. */
export const columns = {
  model_commits: `number, hex_id, home, seconds, parents, depth, on_default_branch, on_first_parent, author, co_authors,
                  paths, files, components, merge_paths, has_lines, lines_added, lines_deleted, landed_by, landed_ms, reached`,
  model_paths: 'number, path, file, file_path, living, component, rule_component, kind',
  model_signatures: 'signature, author_name, author_email, name, email, weight, first_seen',
  model_people: 'signature, person, name, email, bot, fleet_person, fleet_name, fleet_email',
}

export type Table = keyof typeof columns
export type Row = unknown[]

/** 64 bits that stand for some texts, as a decimal number. */
export const fingerprint = (...texts: string[]) =>
  hash('sha256', JSON.stringify(texts), 'buffer').readBigUInt64BE().toString()

interface Choices {
  /** The repository's key. */
  key: string
  mailmap: (identity: Identity) => Identity
  /** The push that put each commit on the default branch, where one did. */
  landed: Map<number, BranchPush>
  /** The component of each path, where the repository has a saved rule set as its default. */
  savedComponents?: Map<number, string>
}

/** One row of `model_paths`: a path, while one file had it. */
interface Place {
  number: number
  path: number
  file: number
  /** The number of the file's first place. */
  fileNumber: number
  component: string
}

interface Signature {
  id: string
  mapped: Identity
  commits: number
  firstSeen: number
}

/** Read `commits` to its end first: the paths and signatures are gathered on the way. */
export function rowsOf(model: Model, { key, mailmap, landed, savedComponents }: Choices) {
  const { history, pathOf, fileOf } = model
  const places: Place[] = []
  const placesAt = history.paths.map((): Place[] => [])
  const fileNumbers = new Map<number, number>()
  const signatures = new Map<Identity, Signature>()

  function placeOf(change: number): Place {
    const [path, file] = [pathOf[change]!, fileOf[change]!]
    for (const place of placesAt[path]!) if (place.file === file) return place
    const number = places.length
    if (!fileNumbers.has(file)) fileNumbers.set(file, number)
    const { component, kind } = model.placements.get(path)!
    const usual = savedComponents?.get(path) ?? (kind === 'code' ? component : '')
    const place = { number, path, file, fileNumber: fileNumbers.get(file)!, component: usual }
    places.push(place)
    placesAt[path]!.push(place)
    return place
  }

  function signatureOf(written: Identity, time: number): Signature {
    let signature = signatures.get(written)
    if (!signature) {
      const mapped = mailmap(written)
      const id = fingerprint(key, written.name, written.email, mapped.name, mapped.email)
      signatures.set(written, (signature = { id, mapped, commits: 0, firstSeen: time }))
    }
    return signature
  }

  function commitRow({ id, home, time, start, end, lines, ...people }: StoredCommit, number: number): Row {
    const paths: number[] = []
    const mergePaths: number[] = []
    const [files, components] = [new Set<number>(), new Set<string>()]
    for (let change = start; change < end; change++) {
      const place = placeOf(change)
      paths.push(place.number)
      files.add(place.fileNumber)
      if (place.component) components.add(place.component)
      if (model.mergeChanges.has(change)) mergePaths.push(place.number)
    }
    const author = signatureOf(people.author, time)
    author.commits++
    const [reached = null, , , pusher = null, isPush] = landed.get(number) ?? []
    return [
      number,
      id,
      home,
      time,
      model.graph[number],
      model.depths[number],
      model.onBranch[number],
      model.onLine[number],
      author.id,
      people.coAuthors.map((identity) => signatureOf(identity, time).id),
      paths,
      [...files],
      [...components].sort(),
      mergePaths,
      lines !== null,
      lines?.added ?? [],
      lines?.deleted ?? [],
      pusher,
      isPush ? reached : null,
      reached,
    ]
  }

  function* commits(): Generator<Row> {
    for (const [number, commit] of model.commits.entries()) yield commitRow(commit, number)
  }

  const paths = (): Row[] =>
    places.map(({ number, path, file, fileNumber, component }) => {
      const { component: byRule, kind } = model.placements.get(path)!
      return [
        number,
        history.paths[path],
        fileNumber,
        history.paths[file],
        model.living[file],
        component,
        byRule,
        kind,
      ]
    })

  // The weight grows by doubling, so that the usual push leaves these rows as they are.
  const signatureRows = (): Row[] =>
    [...signatures].map(([{ name, email }, { id, mapped, commits, firstSeen }]) => {
      return [id, name, email, mapped.name, mapped.email, 32 - Math.clz32(commits), firstSeen]
    })

  return { commits, paths, signatures: signatureRows }
}
