/** Gives up waiting for `work`, which runs on. */
export function withinDeadline<T>(work: Promise<T>, milliseconds: number): Promise<T> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => reject(new Error(`no answer in ${milliseconds / 1000} s`)), milliseconds)
    void work.then(resolve, reject).finally(() => clearTimeout(timer))
  })
}

/** Callers that overlap share one run of `work`, so that no number of them can pile up on what it asks. */
export function shared<T>(work: () => Promise<T>): () => Promise<T> {
  let running: Promise<T> | undefined
  return () => (running ??= work().finally(() => (running = undefined)))
}
