// The default rule, which finds the modules that a repository's maintainers would name. It sees only paths.
// docs/components.md gives its steps. A folder is written with its final "/", and the root as "".
import { classifier, folderOf, isSource, type Kind, manifest } from './kinds.ts'

export interface File {
  path: string
  /** It is there at the default branch's tip. */
  living: boolean
  /** It was ever on the default branch. Other files get a component, but have no say in the rule. */
  merged: boolean
  /** The paths that were renamed to it. */
  origins: string[]
}

export interface Assignment {
  /** Each file's component, or "" for none. */
  components: string[]
  /** Each file's kind. A caller blanks the components of the kinds that it leaves out. */
  kinds: Kind[]
  /** The rule found too little, so these are the top-level folders. */
  fellBack: boolean
}

const containers = new Set('src lib pkg internal cmd packages crates apps libs services'.split(' '))
/** With fewer living source files, shares of them mean nothing. */
const fewFiles = 20
/** With more file stems in a flat layout, those that start with the same word are one component. */
const manyStems = 100

/** `a/b/c.go` gives `''`, `a/` and `a/b/`. */
function foldersOf(path: string): string[] {
  const folders = ['']
  for (let end = path.indexOf('/'); end >= 0; end = path.indexOf('/', end + 1))
    folders.push(path.slice(0, end + 1))
  return folders
}

const lastName = (folder: string) => folder.slice(folderOf(folder.slice(0, -1)).length, -1)
const stemOf = (path: string) => path.slice(folderOf(path).length).split('.')[0]!
const firstWord = (stem: string) => stem.split(/(?<=.)[-_]/)[0]!

function tally<T>(items: Iterable<T>, weightOf: (item: T) => [string, number] = (item) => [String(item), 1]) {
  const counts = new Map<string, number>()
  for (const item of items) {
    const [name, weight] = weightOf(item)
    counts.set(name, (counts.get(name) ?? 0) + weight)
  }
  return counts
}

export function defaultRule(files: File[], include?: Kind[]): Assignment {
  const kindOf = classifier(shippedTestPackages(files))
  const kinds = files.map(({ path }) => kindOf(path))
  const source = files.filter(({ path }, index) => kinds[index] === 'code' && isSource(path))
  const place = placer(files, source, kindOf)

  // A component must have held source. One that a branch brings is as real as any.
  const real = new Set(source.map(({ path }) => place(path)))
  if (new Set(source.filter(({ merged }) => merged).map(({ path }) => place(path))).size < 2) {
    return {
      components: files.map(({ path }) => foldersOf(path)[1]?.slice(0, -1) ?? ''),
      kinds: files.map(() => 'code'),
      fellBack: true,
    }
  }
  const components = files.map(({ path }, index) => {
    if (kinds[index] !== 'code')
      return (include?.includes(kinds[index]!) ?? true) ? place(path) || folderName(folderOf(path)) : ''
    const component = place(path)
    return real.has(component) ? component : ''
  })
  return { components, kinds, fellBack: false }
}

const folderName = (folder: string) => folder.slice(0, -1) || '(root)'

/** Splits the files of one component: by its first folder that is no container, or else by file. */
export function partsOf(files: File[]): string[] {
  const kindOf = classifier()
  const common = foldersOf(files[0]!.path).findLast((folder) =>
    files.every(({ path }) => path.startsWith(folder)),
  )!
  const source = files.filter(({ path }) => isSource(path))
  const place = placer(files, source, kindOf, common)
  return files.map(({ path }) => place(path) || folderName(folderOf(path)))
}

/** A package such as `packages/test-utils` is no test if it has source, and tests of its own. */
function shippedTestPackages(files: File[]): string[] {
  const kindOf = classifier()
  const living = files.filter((file) => file.living).map(({ path }) => path)
  const named = living
    .filter((path) => manifest.test(path))
    .map(folderOf)
    .filter((folder) => kindOf(folder) === 'tests' && kindOf(folderOf(folder.slice(0, -1))) === 'code')
  return [...new Set(named)].filter((folder) => {
    const inside = living
      .filter((path) => path.startsWith(folder) && isSource(path))
      .map((path) => path.slice(folder.length))
    return (
      inside.some((path) => /^(src|lib)\//.test(path) && kindOf(path) === 'code') &&
      inside.some((path) => /^(tests?|__tests__)\//.test(path))
    )
  })
}

/** The folders that hold a manifest, if at least two living ones do. */
function modulesOf(files: File[], alive: Map<string, number>, kindOf: (path: string) => Kind): Set<string> {
  const manifests = files
    .filter(({ path, merged }) => merged && manifest.test(path) && kindOf(folderOf(path)) === 'code')
    .filter(({ path, living }) => living || !alive.has(folderOf(path)))
    .map(({ path }) => path)
  const holders = new Set(manifests.map(folderOf))
  const isNested = (path: string) =>
    /(package\.json|\.gemspec)$/.test(path) &&
    foldersOf(path)
      .slice(0, -1)
      .some((outer) => holders.has(outer) && outer !== '')
  const modules = new Set(manifests.filter((path) => !isNested(path)).map(folderOf))
  modules.delete('')
  return [...modules].filter((folder) => alive.has(folder)).length >= 2 ? modules : new Set()
}

/** What each file that is gone became: what it was renamed to, or else its one living namesake. */
function successorsOf(files: File[], livingSource: string[]): Map<string, string> {
  const spelling = (path: string) => path.slice(folderOf(path).length).toLowerCase().replace(/[-_]/g, '')
  const spelt = tally(livingSource.map(spelling))
  const namesakes = new Map(livingSource.map((path) => [spelling(path), path]))
  const successors = new Map<string, string>()
  for (const { path, living } of files) {
    if (!living && spelt.get(spelling(path)) === 1) successors.set(path, namesakes.get(spelling(path))!)
  }

  // Of several new names, a living one stands.
  const living = new Set(files.filter((file) => file.living).map(({ path }) => path))
  const targets = files
    .filter(({ merged, origins }) => merged && origins.length > 0)
    .sort((a, b) => Number(a.living) - Number(b.living) || (a.path < b.path ? -1 : 1))
  for (const { path, origins } of targets) {
    for (const origin of origins) if (!living.has(origin)) successors.set(origin, path)
  }
  return successors
}

/** Returns what gives a path's component, or "" for a loose file that is not source. */
function placer(files: File[], source: File[], kindOf: (path: string) => Kind, within?: string) {
  const living = source.filter((file) => file.living).map(({ path }) => path)
  const below = tally(living.flatMap(foldersOf)) // a folder is alive if it is here
  const loose = tally(living.map(folderOf))
  const total = living.length >= fewFiles || within !== undefined ? living.length : Infinity
  const modules = modulesOf(files, below, kindOf)
  const aboveModules = new Set([...modules].flatMap((folder) => foldersOf(folder).slice(0, -1)))
  const isContainer = (folder: string) =>
    containers.has(lastName(folder)) ||
    aboveModules.has(folder) ||
    within?.startsWith(folder) ||
    (below.get(folder) ?? 0) > total / 2
  const isFlat = (folder: string) => (loose.get(folder) ?? 0) > total / 3

  const stems = new Set(living.filter((path) => isFlat(folderOf(path))).map(stemOf))
  const families = stems.size > manyStems ? tally([...stems].map(firstWord)) : new Map<string, number>()

  const byName = tally(below, ([folder, count]) => [lastName(folder), count])
  const heirs = new Map(
    [...below]
      .filter(([folder, count]) => folder && count > 0.9 * byName.get(lastName(folder))!)
      .map(([folder]) => [lastName(folder), folder]),
  )
  const successors = successorsOf(files, living)

  /** The module or first folder that is no container, if there is one. */
  const owners = new Map<string, string | undefined>()
  function ownerOf(path: string): string | undefined {
    const folder = folderOf(path)
    if (!owners.has(folder)) {
      const chain = foldersOf(folder).slice(1)
      owners.set(folder, chain.findLast((f) => modules.has(f)) ?? chain.find((f) => !isContainer(f)))
    }
    return owners.get(folder)
  }

  return (original: string): string => {
    let path = original
    let owner = ownerOf(path)
    if (owner && !below.has(owner) && heirs.has(lastName(owner))) {
      path = heirs.get(lastName(owner)) + path.slice(owner.length) // the folder moved
      owner = ownerOf(path)
    }
    // A file that is a component of its own takes its history along when it is renamed.
    for (let step = 0; !owner && isFlat(folderOf(path)) && step < 20; step++) {
      const next = successors.get(step === 0 ? original : path)
      if (!next || kindOf(next) !== 'code') break
      path = next
      owner = ownerOf(path)
    }
    if (owner) return folderName(owner)
    if (!isSource(path)) return ''
    const [folder, stem] = [folderOf(path), stemOf(path)]
    if (below.has(`${folder}${stem}/`)) return folder + stem // query.ex beside query/
    if (!isFlat(folder)) return folderName(folder)
    return folder + ((families.get(firstWord(stem)) ?? 0) > 1 ? firstWord(stem) : stem)
  }
}
