// The default rule, which finds the modules that a repository's maintainers would name. It sees only paths.
// docs/components.md gives its steps.
import { classifier, isSource, type Kind } from './kinds.ts'
import { foldersByName, renamesOf } from './moves.ts'
import { manifestsOf, packagesOf, shippedTestPackages } from './packages.ts'
import { type File, fileNameOf, folderOf, foldersOf, lastNameOf, parentOf, sizesOf, tally } from './paths.ts'

export type { File }

export interface Assignment {
  /** Each file's component, or "" for none. */
  components: string[]
  /** Each file's kind. A caller blanks the components of the kinds that it leaves out. */
  kinds: Kind[]
  /** The rule found fewer than two components, so these are the top-level folders. */
  fellBack: boolean
}

/** A container is a folder that holds components, and is not one itself. These are known by name. */
const containerName = /^(src|sources?|libs?|apps?|pkg|internal|cmd|packages|crates|services)$/i
/** A folder with fewer source files is split only if there is little else. */
const fewFiles = 10
/** With more file stems than this in a flat layout, those that start with the same word are one component. */
const manyStems = 100
/** Renames can go round in a circle, so only so many are followed. */
const maxRenames = 20

const stemOf = (path: string) => fileNameOf(path).split('.')[0]!
const firstWord = (stem: string) => stem.split(/(?<=.)[-_]/)[0]!
const folderName = (folder: string) => folder.slice(0, -1) || '(root)'

export function defaultRule(files: File[]): Assignment {
  const manifests = manifestsOf(files)
  const kindOf = classifier(shippedTestPackages(files, manifests))
  const kinds = files.map(({ path }) => kindOf(path))
  const componentOf = componentFinder(
    files,
    files.filter((_, index) => kinds[index] === 'code'),
    manifests,
    kindOf,
  )
  const found = files.map(({ path }) => componentOf(path))

  // A folder that never held source, such as one of templates, is a component only while it is living.
  const kept = new Set<string>()
  const withSource = new Set<string>()
  files.forEach(({ path, living, merged }, index) => {
    const component = found[index]!
    if (kinds[index] !== 'code' || !component) return
    if (living || isSource(path)) kept.add(component)
    if (merged && isSource(path)) withSource.add(component)
  })
  if (withSource.size < 2) {
    const components = files.map(({ path }) => foldersOf(path)[1]?.slice(0, -1) ?? '')
    return { components, kinds: files.map(() => 'code'), fellBack: true }
  }

  const components = found.map((component, index) => {
    if (kinds[index] === 'code') return kept.has(component) ? component : ''
    return component || folderName(folderOf(files[index]!.path))
  })
  return { components, kinds, fellBack: false }
}

/** Splits the files of one component: by their first folder that is no container, or else by file. */
export function partsOf(files: File[]): string[] {
  const common = foldersOf(files[0]!.path).findLast((folder) =>
    files.every(({ path }) => path.startsWith(folder)),
  )!
  const componentOf = componentFinder(files, files, manifestsOf(files), classifier(), common)
  return files.map(({ path }) => componentOf(path) || folderName(folderOf(path)))
}

/**
 * Returns a function that gives a path's component, or "" if it has none. The living source among `code`
 * decides which folders are split. The folder `within` is split whatever its size.
 */
function componentFinder(
  files: File[],
  code: File[],
  manifests: File[],
  kindOf: (path: string) => Kind,
  within?: string,
): (path: string) => string {
  const livingCode = code.filter(({ living }) => living).map(({ path }) => path)
  const source = livingCode.filter(isSource)
  const sizes = sizesOf(source)
  const { componentFolderOf, isFlat } = layoutOf(source, sizes, packagesOf(manifests, sizes, kindOf), within)

  const stems = new Set(source.filter((path) => isFlat(folderOf(path))).map(stemOf))
  const firstWords = tally(stems.size > manyStems ? [...stems].map(firstWord) : [])
  const livingFolders = sizesOf(livingCode)
  const movedFolders = foldersByName(sizes)
  const renames = renamesOf(files)

  /** Where a path would be today, if its component's folder has moved. */
  function afterMove(path: string): string {
    const folder = componentFolderOf(path)
    const movedTo = folder && !livingFolders.has(folder) && movedFolders.get(lastNameOf(folder))
    return movedTo ? movedTo + path.slice(folder.length) : path
  }

  /** A file that lies directly in a living container also takes its history along when it is renamed. */
  function latestPathOf(original: string, renamesLeft = maxRenames): string {
    const path = afterMove(original)
    const next = renames.get(original)
    if (!next || renamesLeft === 0 || kindOf(next) !== 'code') return path
    return componentFolderOf(path) || !sizes.has(folderOf(path)) ? path : latestPathOf(next, renamesLeft - 1)
  }

  return (original) => {
    const path = latestPathOf(original)
    const folder = componentFolderOf(path)
    if (folder) return folderName(folder)

    const [container, stem] = [folderOf(path), stemOf(path)]
    if (!isSource(path) || /^__\w+__$/.test(stem)) return '' // __init__.py is no module of its own
    if (sizes.has(`${container}${stem}/`)) return container + stem // query.ex beside query/
    if (!isFlat(container)) return folderName(container)
    return container + ((firstWords.get(firstWord(stem)) ?? 0) > 1 ? firstWord(stem) : stem)
  }
}

/** Decides from the living source which folders are components, and which are split into folders or files. */
function layoutOf(source: string[], sizes: Map<string, number>, packages: Set<string>, within?: string) {
  const total = source.length
  const directSizes = tally(source.map(folderOf))
  const size = (folder: string) => sizes.get(folder) ?? 0
  const directSize = (folder: string) => directSizes.get(folder) ?? 0
  // A small folder is split only if it has five times the source of all other folders together.
  const maySplit = (folder: string) =>
    within !== undefined ||
    size(folder) >= fewFiles ||
    size(folder) >= 5 * (total - directSize('') - size(folder))

  // A package with most of the source is split like a repository of one package.
  const isMainPackage = (folder: string) => size(folder) >= fewFiles && size(folder) > (2 * total) / 3
  const isWholePackage = (folder: string) => packages.has(folder) && !isMainPackage(folder)
  const abovePackages = new Set([...packages].flatMap((folder) => foldersOf(folder).slice(0, -1)))
  const isContainer = (folder: string) =>
    containerName.test(lastNameOf(folder)) ||
    abovePackages.has(folder) ||
    within?.startsWith(folder) ||
    (size(folder) > total / 2 && maySplit(folder))

  // In src/Log/{Handler,Formatter}, Handler is one of the library's modules, however many files it has.
  const isOneOfSeveral = (folder: string) =>
    parentOf(folder) !== '' && size(folder) < 0.75 * size(parentOf(folder))

  const known = new Map<string, string | undefined>()
  return {
    /** The file's package, or else its first folder that is no container. */
    componentFolderOf(this: void, path: string): string | undefined {
      const folder = folderOf(path)
      if (!known.has(folder)) {
        const chain = foldersOf(folder).slice(1)
        known.set(folder, chain.findLast(isWholePackage) ?? chain.find((outer) => !isContainer(outer)))
      }
      return known.get(folder)
    },
    /** Whether each file that lies directly in this container is a component. */
    isFlat: (folder: string) => directSize(folder) > total / 3 && maySplit(folder) && !isOneOfSeveral(folder),
  }
}
