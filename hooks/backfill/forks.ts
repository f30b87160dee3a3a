// A commit is stored once. For one that another repository holds whole, a fork sends only where to find it.
import type { Detail, Event } from '../../schemas/events.ts'
import { eventId } from '../../schemas/ids.ts'
import type { Home } from '../../schemas/stored.ts'
import type { ApiClient } from '../client/api-client.ts'
import { parseMark } from '../client/mark.ts'

/** One repository's backfill, as the others of the same run see it. */
export interface Reader {
  /** Rises in the order in which they first asked. One waits only for an earlier one, so none waits for ever. */
  order?: number
  /** Resolves once its commits can be found in the warehouse, or it has failed. */
  landed: () => Promise<void>
}

/** A sample that every fork of a history picks alike, and the oldest commit, which forks are likeliest to share. */
const probesOf = (commits: string[]) => [
  ...commits.filter((id) => id.startsWith('00')).slice(-15),
  commits.at(-1)!,
]

/** Up to 16 of the commits, evenly apart. */
const spreadOf = (commits: string[]) =>
  commits.filter((_, index) => index % Math.ceil(commits.length / 16) === 0)

export class Forks {
  /** Who in this run is sending each sampled commit. The warehouse cannot know that yet. */
  private readonly senders = new Map<number, Reader>()
  private readers = 0

  constructor(private readonly stored: ApiClient) {}

  /** `sent` settles when the repository's commits and its mark are acknowledged. */
  begin(sent: Promise<unknown>): Reader {
    let landed: Promise<void> | undefined
    return {
      landed: () =>
        (landed ??= sent.then(
          () => this.stored.catchUp(),
          () => {},
        )),
    }
  }

  async findHomes(reader: Reader, detail: Detail, commits: string[], more: string[] = []): Promise<Home[]> {
    if (commits.length === 0) return []
    const order = (reader.order ??= this.readers++)
    const probes = probesOf(commits)
    const earlier = new Set<Reader>()
    for (const id of new Set([...commits.filter((id) => id.startsWith('00')), ...probes])) {
      const start = parseInt(id.slice(0, 13), 16) // as text, it would keep its whole block of ids in memory
      const sender = this.senders.get(start)
      if (sender && sender.order! < order) earlier.add(sender)
      else this.senders.set(start, reader)
    }
    await Promise.all([...earlier].map((sender) => sender.landed()))
    const sample = [...probes, ...more]
    const homesOf = (ids: string[]) => this.stored.homes({ detail, probes: sample, commits: ids })
    // Most repositories are no fork, and then need not send all their ids.
    const homes = (await homesOf(sample)).length > 0 ? await homesOf(commits) : []
    if (homes.length === 0) return []
    // A fork of a fork has a second home, which holds too few commits for the sample to meet one.
    const shared = new Set(homes.flatMap((home) => home.commits))
    const rest = commits.filter((id) => !shared.has(id))
    return [...homes, ...(await this.findHomes(reader, detail, rest, spreadOf(rest)))]
  }

  /** The commits whose rows in these homes may lack edited renames, going by each home's mark. */
  async withUnknownRenames(homes: Home[]): Promise<string[]> {
    const plainHomes = homes.filter(({ detail }) => detail === 'plain')
    const unknown = plainHomes.map(async ({ key, commits }) => {
      const renames = parseMark((await this.stored.lookUp(key, key)).stored?.mark)?.renames
      const pending = new Set(renames?.pending)
      return renames ? commits.filter((id) => pending.has(id)) : commits
    })
    return (await Promise.all(unknown)).flat()
  }
}

/** Says where the commits are stored. If one home has all that `stamps` lists, their ids are sent only once. */
export function membershipEvents(key: string, homes: Home[], stamps?: Event<'membership'>): Event[] {
  const events = homes.map(({ key: home, detail, commits }): Event<'membership'> => ({
    type: 'membership',
    repo_key: key,
    id: eventId('home', key, home, detail, commits.join()),
    commits,
    home,
    home_detail: detail,
  }))
  if (!stamps) return events
  return events[0]?.commits.length === stamps.commits.length
    ? [{ ...events[0], ...stamps }]
    : [stamps, ...events]
}
