/** One repository's share of the progress. */
export interface Task {
  /** `total` counts its commits. That costs a walk of its own, so it is asked only of one that takes long. */
  begin(total: () => Promise<number>): void
  advance(commits: number): void
  end(): void
}

interface Running {
  commits: number
  began: number
  count?: () => Promise<number>
  total?: number
}

const whole = (n: number) => Math.round(n).toLocaleString('en-US')
const span = (seconds: number) =>
  seconds < 100
    ? `${whole(seconds)} s`
    : seconds < 6000
      ? `${whole(seconds / 60)} min`
      : `${(seconds / 3600).toFixed(1)} h`

/** Shows how far a backfill has come: a bar on a terminal, and else a line every ten seconds. */
export class Progress {
  private readonly started = performance.now()
  private readonly running = new Set<Running>()
  private readonly ended = new Set<string>()
  private readonly timer
  private commits = 0

  constructor(
    private readonly repositories: number,
    private readonly stream: Pick<NodeJS.WriteStream, 'write' | 'isTTY' | 'columns'>,
  ) {
    let ticks = 0
    this.timer = setInterval(() => {
      this.countLongTasks(stream.isTTY ? 1000 : 7000) // in time for the first line
      if (stream.isTTY || ++ticks % 50 === 0) this.draw()
    }, 200).unref()
  }

  task(name: string): Task {
    const task: Running = { commits: 0, began: 0 }
    return {
      begin: (count) => this.running.add(Object.assign(task, { count, began: performance.now() })),
      advance: (commits) => {
        task.commits += commits
        this.commits += commits
      },
      end: () => {
        this.running.delete(task)
        this.ended.add(name)
      },
    }
  }

  /** Makes room for a line of other text. */
  clear(): void {
    if (this.stream.isTTY) this.stream.write('\r\x1b[K')
  }

  stop(): void {
    clearInterval(this.timer)
    this.clear()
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

  private draw(): void {
    let finished = this.ended.size
    for (const { commits, total } of this.running) if (total) finished += Math.min(1, commits / total)
    const share = Math.min(1, finished / this.repositories)
    const seconds = (performance.now() - this.started) / 1000
    const line = [
      `[${'#'.repeat(Math.round(20 * share)).padEnd(20, '-')}] ${whole(this.commits)} commits`,
      `${whole(this.commits / seconds)}/s`,
      ...(this.repositories > 1
        ? [`${whole(this.ended.size)} of ${whole(this.repositories)} repositories`]
        : []),
      ...(share > 0 ? [`${span(seconds / share - seconds)} left`] : []),
    ].join(', ')
    this.stream.write(
      this.stream.isTTY ? `\r${line.slice(0, (this.stream.columns || 80) - 1)}\x1b[K` : `${line}\n`,
    )
  }
}
