import cliProgress from 'cli-progress'

/** One repository's share of the progress. */
export interface Task {
  /** `total` counts the commits. That takes an extra walk, so it is called only for a slow repository. */
  begin(total: () => Promise<number>): void
  advance(commits: number): void
  /** Blame is about to run on this many fixes, and has run on one more. */
  blame(fixes: number): void
  blamed(): void
  end(): void
}

interface RunningTask {
  commits: number
  began: number
  count?: () => Promise<number>
  total?: number
}

const formatCount = (n: number) => Math.round(n).toLocaleString('en-US')
const formatDuration = (seconds: number) =>
  seconds < 100
    ? `${formatCount(seconds)} s`
    : seconds < 6000
      ? `${formatCount(seconds / 60)} min`
      : `${(seconds / 3600).toFixed(1)} h`

const [tickMilliseconds, lineMilliseconds] = [200, 10_000]

/** Shows how far a backfill has come: a bar on a terminal, and otherwise a line every ten seconds. */
export class Progress {
  private readonly started = performance.now()
  private readonly running = new Set<RunningTask>()
  private readonly ended = new Set<string>()
  private readonly bar
  private readonly timer
  private commits = 0
  private readonly fixes = { total: 0, blamed: 0 }

  constructor(
    private readonly repositories: number,
    private readonly stream: NodeJS.WriteStream,
  ) {
    this.bar = new cliProgress.SingleBar({
      stream,
      format: '[{bar}] {figures}',
      barsize: 20,
      barCompleteChar: '#',
      fps: 1000 / tickMilliseconds,
      linewrap: true, // cuts a long line, and leaves the terminal's own setting alone
      clearOnComplete: true,
      noTTYOutput: true,
      notTTYSchedule: lineMilliseconds,
    })
    let ticks = 0
    this.timer = setInterval(() => {
      this.countLongTasks(stream.isTTY ? 1000 : 7000) // in time for the first line
      if (stream.isTTY || ++ticks * tickMilliseconds >= lineMilliseconds) this.update()
    }, tickMilliseconds).unref()
  }

  task(name: string): Task {
    const task: RunningTask = { commits: 0, began: 0 }
    return {
      begin: (count) => this.running.add(Object.assign(task, { count, began: performance.now() })),
      advance: (commits) => {
        task.commits += commits
        this.commits += commits
      },
      blame: (fixes) => void (this.fixes.total += fixes),
      blamed: () => void this.fixes.blamed++,
      end: () => {
        this.running.delete(task)
        this.ended.add(name)
      },
    }
  }

  /** Takes the bar off the terminal until the next tick, so that other text can be printed. */
  clear(): void {
    if (this.stream.isTTY) this.bar.stop()
  }

  stop(): void {
    clearInterval(this.timer)
    if (this.bar.isActive) this.update()
    this.bar.stop()
  }

  private countLongTasks(milliseconds: number): void {
    for (const task of this.running) {
      if (performance.now() - task.began < milliseconds) continue
      task.count?.().then(
        (total) => (task.total = total),
        () => {},
      )
      task.count = undefined
    }
  }

  private update(): void {
    let finished = this.ended.size
    for (const { commits, total } of this.running) if (total) finished += Math.min(1, commits / total)
    const { total, blamed } = this.fixes
    // Blame takes far longer than reading the commits does.
    const share = Math.min(1, finished / this.repositories, total > 0 ? blamed / total : 1)
    const seconds = (performance.now() - this.started) / 1000
    const figures = [
      `${formatCount(this.commits)} commits`,
      `${formatCount(this.commits / seconds)}/s`,
      ...(total > 0 ? [`${formatCount(blamed)} of ${formatCount(total)} fixes`] : []),
      ...(this.repositories > 1
        ? [`${formatCount(this.ended.size)} of ${formatCount(this.repositories)} repositories`]
        : []),
      ...(share > 0 ? [`${formatDuration(seconds / share - seconds)} left`] : []),
    ].join(', ')
    if (this.bar.isActive) this.bar.update(share, { figures })
    else this.bar.start(1, share, { figures })
  }
}
