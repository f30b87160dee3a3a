/**
 * Makes one call serve many. While `run` is busy, further items gather, and go together in its next call,
 * as many as stay within `maxWeight`. `run` returns one result for each item, in order.
 */
export function coalesce<Item, Result>(
  run: (items: Item[]) => Promise<Result[]>,
  maxWeight = Infinity,
  weigh: (item: Item) => number = () => 1,
): (item: Item) => Promise<Result> {
  const waiting: { item: Item; resolve: (result: Result) => void; reject: (error: unknown) => void }[] = []
  let busy = false

  async function work() {
    while (waiting.length > 0) {
      let [count, weight] = [1, weigh(waiting[0]!.item)]
      while (count < waiting.length && (weight += weigh(waiting[count]!.item)) <= maxWeight) count++
      const group = waiting.splice(0, count)
      await run(group.map(({ item }) => item)).then(
        (results) => group.forEach(({ resolve }, index) => resolve(results[index]!)),
        (error: unknown) => group.forEach(({ reject }) => reject(error)),
      )
    }
    busy = false
  }

  return (item) =>
    new Promise((resolve, reject) => {
      waiting.push({ item, resolve, reject })
      if (!busy) setImmediate(() => void work())
      busy = true
    })
}
