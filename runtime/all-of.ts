/** Like `Promise.all`, but when one fails it still waits for the rest, so that none runs on unwatched. */
export async function allOf(tasks: unknown[]): Promise<void> {
  for (const result of await Promise.allSettled(tasks)) if (result.status === 'rejected') throw result.reason
}
