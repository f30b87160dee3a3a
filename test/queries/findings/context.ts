// The context in which `findings` is answered, in this process, for reading a server's commits as that question does.
import { begin } from '../../../queries/answer.ts'
import { findingOptions, periodsOf } from '../../../queries/findings/finding.ts'
import { optionsSchema } from '../../../queries/values.ts'
import { Shares } from '../../../runtime/auth/shares.ts'

export async function contextOf(warehouse, settings, given) {
  const options = optionsSchema(findingOptions, 'json').parse({ ...given, 'exclude-bots': true })
  const { signal } = new AbortController()
  const caller = { id: 'bench', role: 'admin', repos: null, share: new Shares().admit('bench', signal) }
  const { context } = await begin(options, { warehouse, settings, caller, signal, isBrief: true })
  const periods = periodsOf(options)
  const [first, start, end] = [periods.before.since, periods.now.since, periods.now.until].map(
    (time) => +time / 1000,
  )
  return { context, periods, span: { first, start, end } }
}
