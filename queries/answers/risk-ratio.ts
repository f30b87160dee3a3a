export interface Counts {
  crossing: number
  crossing_fixed: number
  single: number
  single_fixed: number
}

/** With fewer fixes among commits that can be compared, the interval's normal approximation does not hold. */
const fewestFixes = 10

/**
 * How many times as often crossing commits were fixed as others in the same band: the Mantel-Haenszel risk
 * ratio, with the 95% interval of Greenland and Robins.
 */
export function riskRatio(bands: Counts[]) {
  const comparable = bands.filter(({ crossing, single }) => crossing > 0 && single > 0)
  const total = (term: (band: Counts) => number) => comparable.reduce((sum, band) => sum + term(band), 0)
  const [fixedCrossing, fixedSingle] = [
    total((band) => band.crossing_fixed),
    total((band) => band.single_fixed),
  ]
  if (fixedCrossing + fixedSingle < fewestFixes) {
    return { ratio: null, low: null, high: null, verdict: 'cannot tell: too few fixes' }
  }

  // Half a commit in each cell keeps the ratio finite where one side has no fix.
  const half = fixedCrossing === 0 || fixedSingle === 0 ? 0.5 : 0
  let [r, s, p] = [0, 0, 0]
  for (const band of comparable) {
    const share = half && half / comparable.length
    const [a, b] = [band.crossing_fixed + share, band.single_fixed + share]
    const [n1, n0] = [band.crossing + 2 * share, band.single + 2 * share]
    const n = n1 + n0
    r += (a * n0) / n
    s += (b * n1) / n
    p += ((a + b) * n1 * n0 - a * b * n) / n ** 2
  }
  const spread = Math.exp(1.96 * Math.sqrt(p / (r * s)))
  const [ratio, low, high] = [r / s, r / s / spread, (r / s) * spread]
  const verdict =
    low > 1 ? 'associated with more fixes' : high < 1 ? 'associated with fewer fixes' : 'no clear association'
  const rounded = (value: number) => Number(value.toFixed(2))
  return { ratio: rounded(ratio), low: rounded(low), high: rounded(high), verdict }
}
