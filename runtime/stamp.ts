/** The time now, but later than all these, even if the clock has been set back since. */
export const nextStamp = (...earlier: number[]) => Math.max(Date.now(), ...earlier.map((stamp) => stamp + 1))
