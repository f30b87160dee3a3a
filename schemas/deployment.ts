// The custom event that reports a deployment. docs/delivery.md gives the same shape.
import { type Event, InvalidEvent } from './events.ts'

export const deploymentKind = { app: 'revtap', event_type: 'deployment' }

export const defaultEnvironment = 'production'

/** The digits by which a deployment may name its commit. Any other text is a tag. */
export const commitIdPattern = '^[0-9a-fA-F]{7,64}$'

const longest = 1024

/** Refuses a deployment that could never be counted, while its sender can still be told. */
export function checkDeployment({ app, event_type, dimensions = {} }: Event<'custom'>): void {
  if (app !== deploymentKind.app || event_type !== deploymentKind.event_type) return
  const refuse = (name: string, fault: string) => new InvalidEvent(fault, ['dimensions', name])
  for (const name of ['repo', 'commit']) if (!(name in dimensions)) throw refuse(name, 'is missing')
  for (const name of ['repo', 'commit', 'environment', 'deployment']) {
    const value = dimensions[name]
    if (value !== undefined && (value === '' || value !== value.trim() || value.length > longest))
      throw refuse(name, `must have 1 to ${longest} characters, and no space at either end`)
  }
  if (!['succeeded', 'failed', undefined].includes(dimensions.result))
    throw refuse('result', 'must be "succeeded" or "failed"')
}
