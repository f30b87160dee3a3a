const count = (n: number) => Math.round(n).toLocaleString('en-US')

/** Shows how far one repository's backfill has come: a bar on a terminal, and else a line every ten seconds. */
export class Progress {
  private timer?: NodeJS.Timeout
  private current?: { name: string; started: number; done: number; total?: number }

  constructor(
    private readonly stream: NodeJS.WriteStream,
    private readonly printable: (text: string) => string,
  ) {}

  /** `total` costs a walk of its own, so it is asked for only if the bar is ever drawn. */
  begin(name: string, total: () => Promise<number>): void {
    const current: typeof this.current = (this.current = { name, started: performance.now(), done: 0 })
    let counting: Promise<unknown> | undefined
    const tick = () => {
      counting ??= total().then(
        (found) => (current.total = found),
        () => {},
      )
      this.draw()
    }
    this.timer = setInterval(tick, this.stream.isTTY ? 200 : 10_000)
  }

  advance(commits: number): void {
    this.current!.done += commits
  }

  end(): void {
    clearInterval(this.timer)
    if (this.stream.isTTY) this.stream.write('\r\x1b[K')
  }

  private draw(): void {
    const { name, started, done, total } = this.current!
    const rate = done / ((performance.now() - started) / 1000)
    let line = `${count(done)} commits, ${count(rate)}/s`
    if (total && rate > 0) {
      const filled = Math.round(20 * Math.min(1, done / total))
      const left = Math.max(0, total - done) / rate
      line = `[${'#'.repeat(filled).padEnd(20, '-')}] ${count(done)} of ${count(total)} commits, ${count(rate)}/s, ${count(left)} s left`
    }
    line += `  ${this.printable(name)}`
    this.stream.write(
      this.stream.isTTY ? `\r${line.slice(0, (this.stream.columns || 80) - 1)}\x1b[K` : `${line}\n`,
    )
  }
}
