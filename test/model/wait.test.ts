import { afterEach, expect, test, vi } from 'vitest'
import { hearPublications, notePublication } from '../../model/store/publications.ts'
import { emptyState, modelFormat } from '../../model/store/state.ts'
import { waitForModel } from '../../model/store/wait.ts'
import { pause } from '../../runtime/tasks/retry.ts'

afterEach(() => {
  hearPublications(false)
  vi.restoreAllMocks()
})

/** Starts a wait for a model that lacks one landing. The clock stands still until the test moves it. */
async function startWait() {
  const world = { now: 0, looks: 0, watermark: 1 }
  vi.spyOn(performance, 'now').mockImplementation(() => world.now)
  async function select({ text }) {
    if (text.includes('model_landings')) return [{ repo_key: 'shop', landings: 2, known: true }]
    world.looks++
    return [{ ...emptyState('shop'), format: modelFormat, watermarks: [world.watermark, 0] }]
  }
  const ended = waitForModel(select, AbortSignal.timeout(60_000), ['shop'])
  await pause(50)
  world.watermark = 2
  return { world, ended }
}

test('beside all the builders, a wait looks again only once one has published', async () => {
  hearPublications(true)
  const { world, ended } = await startWait()
  expect(world.looks).toBe(1)
  notePublication()
  expect((await ended).behind).toEqual([])
  expect(world.looks).toBe(2)
})

test('it still notices a change that no builder made', async () => {
  hearPublications(true)
  const { world, ended } = await startWait()
  world.now = 1000
  expect((await ended).behind).toEqual([])
})

test('where another process may build the model, it keeps looking', async () => {
  expect((await (await startWait()).ended).behind).toEqual([])
})
