// A lifecycle rule can move an object to a storage class, such as Glacier, from which it must be restored to be read.

/** Completes a sentence about an object. */
export const coldDetail = 'is in cold storage, and cannot be read until it is restored in its bucket'

export class ColdObject extends Error {
  constructor(where: string) {
    super(`${where} ${coldDetail}`)
  }
}

/** Gives `'cold'` where `reading` meets a cold object, for a caller that can go on without it. */
export const unlessCold = <T>(reading: Promise<T>) =>
  reading.catch((error: unknown) => {
    if (error instanceof ColdObject) return 'cold' as const
    throw error
  })
