// Who a commit's `author` and `co_authors` are. They are signatures, and the model says whose each one is.
import { textMatches } from '../../model/components/glob.ts'
import { peopleRows } from '../../model/store/people.ts'
import { inChunks, Progress } from '../../model/store/state.ts'
import { nameAndEmail } from '../../runtime/text/names.ts'
import { anyOf, inlineTable, type Sql, sql } from '../../storage/warehouse/sql.ts'
import type { QueryContext } from '../context.ts'
import { lookUp, type ModelledRepo, modelsIn } from './models.ts'
import { findRepos } from './repos.ts'

export class People {
  /** The columns of `persons` that an answer shows. */
  readonly shown = sql`author, author_email, bot`

  /** `rows` have `signature`, `person`, `name`, `email` and `bot`. */
  constructor(
    readonly rows: Sql,
    readonly repos: ModelledRepo[],
  ) {}

  /** One row for each `person`, with the columns that answers name people by. */
  get persons(): Sql {
    return sql`(
      SELECT person, any(name) AS author, any(email) AS author_email, min(p.bot) AS bot FROM ${this.rows} AS p GROUP BY person)`
  }

  /** A number that is the same for all of one person's signatures. */
  personOf(signature: Sql): Sql {
    return this.lookUp(signature, sql`person`, signature)
  }

  /** Adds that number to commits' rows, as `person`. Beside many signatures, this is far quicker to plan than `personOf`. */
  withPerson(commits: Sql): Sql {
    return sql`(
      SELECT c.*, if(p.person = 0, c.author, p.person) AS person
      FROM ${commits} AS c LEFT ANY JOIN ${this.rows} AS p ON c.author = p.signature)`
  }

  nameOf(signature: Sql): Sql {
    return this.lookUp(signature, sql`name`, sql`''`)
  }

  isBot(signature: Sql): Sql {
    return sql`${signature} IN (SELECT signature FROM ${this.rows} WHERE bot)`
  }

  /** How many people, and not bots, wrote a group of commits. */
  get countAuthors(): Sql {
    return sql`uniqExactIf(${this.personOf(sql`author`)}, NOT ${this.isBot(sql`author`)})`
  }

  /** For each `signature`, its `person` and `bot`, and as `texts` every name and email that it goes by. */
  get spellings(): Sql {
    return sql`(
      SELECT signature, p.person AS person, bot, [p.name, p.email, s.name, s.email, s.author_name, s.author_email] AS texts
      FROM ${this.rows} AS p JOIN (SELECT * FROM model_signatures WHERE ${inChunks(this.repos)}) AS s USING (signature))`
  }

  /** Whether a signature is that of someone who has ever had one of these names or emails, or both parts of a `Name <email>`. */
  isOneOf(signature: Sql, patterns: string[]): Sql {
    return sql`${signature} IN (
      SELECT arrayJoin(groupArray(signature)) FROM ${this.spellings} GROUP BY person HAVING ${goesBy(patterns)})`
  }

  /** Whether a signature is that of someone who has made a commit, on any branch, that meets this condition. */
  isActive(signature: Sql, isRecent: Sql): Sql {
    const recent = sql`SELECT DISTINCT author FROM model_commits WHERE ${inChunks(this.repos)} AND ${isRecent}`
    return sql`${signature} IN (
      SELECT arrayJoin(groupArray(signature)) FROM ${this.rows} GROUP BY person HAVING max(signature IN (${recent})))`
  }

  protected lookUp(signature: Sql, column: Sql, otherwise: Sql): Sql {
    return lookUp(signature, sql`SELECT signature AS key, ${column} AS value FROM ${this.rows}`, otherwise)
  }
}

/** On the rows of `spellings` grouped by `person`, the condition of `isOneOf`. */
export function goesBy(patterns: string[]): Sql {
  const has = (texts: Sql, some: string[], literal = false) =>
    sql`max(arrayExists(text -> ${textMatches(sql`text`, some, { literal })}, ${texts}))`
  const [names, emails] = [sql`[texts[1], texts[3], texts[5]]`, sql`[texts[2], texts[4], texts[6]]`]
  const both = patterns.flatMap((pattern) => {
    const [name, email] = nameAndEmail(pattern) ?? []
    return email === undefined
      ? []
      : sql`(${!name || has(names, [name], true)} AND ${has(emails, [email], true)})`
  })
  const others = patterns.filter((pattern) => !nameAndEmail(pattern))
  return anyOf(others.length > 0 ? [has(sql`texts`, others), ...both] : both)
}

const types = {
  ...{ signature: 'UInt64', person: 'UInt64', name: 'String', email: 'String', bot: 'Bool' },
  ...{ fleet_person: 'UInt64', fleet_name: 'String', fleet_email: 'String' },
}

function stored(repos: ModelledRepo[], progress: Progress): Sql {
  const joined = repos.filter(({ unjoined }) => !unjoined).map(({ key }) => progress.peopleOf(key))
  const rows = sql`model_people WHERE ${inChunks(joined)}`
  if (joined.length === repos.length) return rows
  const others = inlineTable(
    types,
    repos.flatMap(({ unjoined = [] }) => unjoined),
  )
  return sql`(SELECT * EXCEPT (chunk, repo_key) FROM ${rows} UNION ALL SELECT * FROM ${others})`
}

/** People as each repository knows them by itself. For rows that are about one repository. */
export const peopleOfEach = (repos: ModelledRepo[], progress: Progress) =>
  new People(sql`(SELECT signature, person, name, email, bot FROM ${stored(repos, progress)})`, repos)

/** People as joined from the signatures of exactly these repositories. For totals across repositories. */
export async function peopleOfAll(
  { select }: QueryContext,
  repos: ModelledRepo[],
  progress: Progress,
): Promise<People> {
  if (repos.length <= 1) return peopleOfEach(repos, progress)
  const [all] = await select<{ count: number }>(
    sql`SELECT count() AS count FROM model_people_state FINAL WHERE signatures != ''`,
  )
  const isWholeFleet =
    all!.count <= repos.filter(({ key }) => progress.peopleOf(key).chunks.length > 0).length
  const source = isWholeFleet
    ? stored(repos, progress)
    : inlineTable(types, [...(await peopleRows(select, repos)).values()].flat())
  return new People(
    sql`(SELECT signature, fleet_person AS person, fleet_name AS name, fleet_email AS email, bot FROM ${source})`,
    repos,
  )
}

/** People as all the repositories that the caller can see know them, whatever --repo says. `read` has the question's own models. */
export async function peopleOfServer(context: QueryContext, read?: Progress): Promise<People> {
  const isNarrowed = context.options.repo.length > 0 || context.only !== undefined
  const [repos, progress] = await Promise.all([
    context.options.repo.length > 0 ? findRepos(context.select, context.caller, []) : context.repos,
    read && !isNarrowed ? read : Progress.read(context.select),
  ])
  return peopleOfAll(context, modelsIn(repos, progress), progress)
}
