// Keeps a screen about a large fleet quick. Some panels walk every history in their scope, which takes tens of seconds
// at 10 million commits. There they are about the busiest repositories, say so, and lead to the answer for all.
import type { ComponentChildren } from 'preact'
import { type Ask, useAnswer, useRows } from '../data/api.ts'
import { viewLink } from '../data/links.ts'
import { changed, only } from '../data/route.ts'
import { whole } from '../data/words.ts'
import { Loading } from '../parts/panel.tsx'
import { type ScreenProps, totals } from './common.tsx'

/** As many as a list shows at first. */
export const busiest = 10

/** Up to this many commits in all, the panels are about every repository. */
const fewCommits = 250_000

interface BusiestProps extends ScreenProps {
  /** A question with a row for each repository, the busiest first. */
  ranking: Ask
  /** The panels' questions for all the scope, by what to call them. */
  asks: Record<string, Ask>
  children(params: URLSearchParams): ComponentChildren
}

export function InBusiest({ params, ranking, asks, children }: BusiestProps) {
  const ranked = useRows(ranking)
  const rows = ranked.data?.rows ?? []
  const isMany = rows.length > busiest
  const size = useAnswer(isMany ? totals(only(params, ['repo'])).ask : undefined)
  if (!ranked.data && !ranked.error) return <Loading loaded={ranked}>{() => null}</Loading>
  if (isMany && !size.data) return <Loading loaded={size}>{() => null}</Loading>
  if (!isMany || Number(size.data!.rows[0]!.commits) <= fewCommits) return <>{children(params)}</>
  return (
    <>
      <p class="busiest">
        The panels just below are about the {busiest} busiest repositories only. For all {whole(rows.length)},
        which takes longer, open{' '}
        {Object.entries(asks).map(([text, ask], index) => (
          <span key={text}>
            {index > 0 && ', '}
            <a href={viewLink(ask)}>{text}</a>
          </span>
        ))}
        .
      </p>
      {children(changed(params, { repo: rows.slice(0, busiest).map(({ repo }) => repo as string) }))}
    </>
  )
}
