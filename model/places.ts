// The rows of `model_paths`. A place is a path, while one file had it, and commits hold the numbers of places.
//
// Invariant: places are numbered from 0 without a hole, and keep their numbers. So only a commit whose file now counts
// for another component, or has become one with another file, needs a new row.
//
// Example: a.ts has the place 7, and is renamed to b.ts in the same component. Place 7 now says that its file is b.ts,
// the path b.ts gets the next number, and the file's number stays 7. No older commit changes.
import { grown } from './columns.ts'
import type { Placement } from './components/default-rule.ts'
import type { Extension, Model } from './model.ts'

export interface Place {
  number: number
  path: number
  file: number
  /** The lowest number among the file's places. */
  fileNumber: number
  /** By the repository's default: its saved rule set, or the default rule. */
  component: string
  placement: Placement | undefined
  living: number
  successor: number | undefined
  /** The place of another file that had this path. */
  other: Place | undefined
}

export class Places {
  readonly all: Place[] = []
  /** For each change, the number of its place. */
  numberOf: Int32Array = new Int32Array(0)
  private readonly placeAt: (Place | undefined)[] = []

  /** `savedComponents` has the component of each path, where the repository has a saved rule set as its default. */
  constructor(
    private readonly model: Model,
    private readonly savedComponents?: Map<number, string>,
  ) {}

  /** Returns the older places whose rows differ, and adds such commits to `changed`. Gives nothing if a place would be left over. */
  update({ first, changed, slice, wasPlaced }: Extension): Set<number> | undefined {
    const { timeline, placements, pathOf } = this.model
    const [known, changedPlaces] = [this.all.length, new Set<number>()]
    const onChanged = (change: number) =>
      timeline.commitOf[change]! < first && changed.add(timeline.commitOf[change]!)
    while (this.placeAt.length < timeline.history.paths.length) this.placeAt.push(undefined)
    const placesOfSlice = () => slice.paths.flatMap((path) => this.at(path))

    const unused = new Set<Place | undefined>(placesOfSlice())
    if (unused.size > 0)
      for (const change of slice.changes) unused.delete(this.find(pathOf[change]!, placements.fileOf(change)))
    const numberOf = (this.numberOf = grown(this.numberOf, pathOf.length))
    for (const change of slice.changes) {
      const path = pathOf[change]!
      const file = placements.fileOf(change)
      let place = this.find(path, file)
      if (!place) {
        place = this.at(path).find((one) => unused.delete(one)) ?? this.add(path)
        place.file = file
        if (place.number < known) changedPlaces.add(place.number)
      }
      if (numberOf[change] !== place.number) onChanged(change)
      numberOf[change] = place.number
    }
    if (unused.size > 0) return undefined

    const [inSlice, fileNumbers] = [placesOfSlice(), new Map<number, number>()]
    for (const { file, number } of inSlice)
      fileNumbers.set(file, Math.min(fileNumbers.get(file) ?? number, number))
    for (const place of wasPlaced ? this.all : inSlice) {
      const { fileNumber, component } = place
      const differs = this.describe(place, fileNumbers.get(place.file) ?? fileNumber)
      if (!differs || place.number >= known) continue
      changedPlaces.add(place.number)
      if (place.fileNumber !== fileNumber || place.component !== component)
        this.model.slices.forEachAt(place.path, onChanged)
    }
    return changedPlaces
  }

  /** Copies what the model now says of a place, and tells whether that is new. */
  private describe(place: Place, fileNumber: number): boolean {
    const { placements, files } = this.model
    const [placement, before] = [placements.of(place.file), place.placement]
    const component =
      this.savedComponents?.get(place.path) ?? (placement.kind === 'code' ? placement.component : '')
    const [living, successor] = [files.living[place.file]!, placements.successorOf(place.file)]
    const isSame =
      before?.component === placement.component &&
      before.kind === placement.kind &&
      before.path === placement.path &&
      place.fileNumber === fileNumber &&
      place.living === living &&
      place.successor === successor
    place.placement = placement
    place.fileNumber = fileNumber
    place.component = component
    place.living = living
    place.successor = successor
    return !isSame
  }

  private at(path: number): Place[] {
    const places: Place[] = []
    for (let place = this.placeAt[path]; place; place = place.other) places.push(place)
    return places
  }

  private find(path: number, file: number): Place | undefined {
    let place = this.placeAt[path]
    while (place && place.file !== file) place = place.other
    return place
  }

  private add(path: number): Place {
    const [number, other] = [this.all.length, this.placeAt[path]]
    const place = {
      number,
      path,
      file: path,
      fileNumber: number,
      component: '',
      placement: undefined,
      living: 0,
      successor: undefined,
      other,
    }
    this.all.push(place)
    return (this.placeAt[path] = place)
  }
}
