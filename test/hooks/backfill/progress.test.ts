import { expect, onTestFinished, test, vi } from 'vitest'
import { Progress } from '../../../hooks/backfill/progress.ts'

test.each([true, false])('progress gives the rate and the time left (terminal: %s)', async (isTTY) => {
  vi.useFakeTimers()
  onTestFinished(() => vi.useRealTimers())
  const written = []
  const progress = new Progress(1, { isTTY, columns: 100, write: (text) => written.push(text) })
  const task = progress.task('shop')
  task.begin(async () => 4000)
  task.advance(1000)
  await vi.advanceTimersByTimeAsync(10_000)
  const lines = written.filter((text) => text.includes('commits'))
  expect(lines.at(-1)).toMatch(/^\[#####---------------\] 1,000 commits, 10\d\/s, (29|30) s left$/)
  if (isTTY) expect(lines.length).toBeGreaterThan(40)
  else expect(written).toEqual(['[#####---------------] 1,000 commits, 100/s, 30 s left', '\n'])
  progress.stop()
})
