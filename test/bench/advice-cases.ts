// The cases that advice is judged on, and the baselines. They are read from git alone, and share no code with revtap.
//
// A scorer may know the ancestors of one cut-off commit. It is asked about the commits that come next.

export const caseCount = 300

/** Changelogs and lock files flatter every scorer, so they are left out everywhere. */
export const isFlattering = (path) =>
  /(^|\/)((change(log|s)|news|history)(\.(md|rst|txt))?|[^/]*(\.lockb?|-lock\.(json|yaml))|go\.sum)$/i.test(
    path,
  )

const identityOf = (text) => ({
  name: text.split('<')[0].trim(),
  email: /<(.*)>/.exec(text)?.[1].toLowerCase(),
})

export const isSamePerson = (a, b) => a.email === b.email || a.name.toLowerCase() === b.name.toLowerCase()

/** The commits of a range, oldest first, without merges and without those of over 30 files. */
export function commitsIn(repo, ...range) {
  const format = '--format=%x01%H%x02%ct%x02%an <%ae>%x02%B%x02'
  const log = repo.git(['log', '--no-merges', '--no-renames', '--name-only', '-z', format, ...range])
  const commits = `\0${log}`
    .split('\0\x01')
    .slice(1)
    .map((text) => {
      const [id, time, signature, ...rest] = text.split('\x02')
      const paths = rest
        .pop()
        .replace(/^\0\n?/, '')
        .split('\0')
      const author = identityOf(signature)
      const trailers = [...rest.join().matchAll(/^(?:Reviewed|Acked)-by:(.*<.+@.+>)/gim)]
      return {
        id,
        time: Number(time),
        author,
        paths: paths.filter((path) => path && !isFlattering(path)),
        reviewers: trailers.map(([, text]) => identityOf(text)).filter((one) => !isSamePerson(one, author)),
      }
    })
  return commits.filter(({ paths }) => paths.length > 0 && paths.length <= 30).reverse()
}

/** Goes back along the first parents of `tip` until `casesOf` finds enough in the commits that follow. */
function withCutOff(repo, tip, casesOf) {
  const line = repo.lines(['rev-list', '--first-parent', tip])
  for (let back = 20; back < 0.75 * line.length; back = Math.ceil(back * 1.25)) {
    const cutOff = line[back]
    const living = new Set(repo.git(['ls-tree', '-rz', '--name-only', cutOff]).split('\0'))
    const cases = Object.entries(casesOf(commitsIn(repo, `${cutOff}..${tip}`), living))
    if (cases.every(([, all]) => all.length >= caseCount))
      return {
        cutOff,
        living,
        ...Object.fromEntries(cases.map(([name, all]) => [name, all.slice(0, caseCount)])),
      }
  }
}

/** `incomplete` commits have one file hidden, which is chosen by their id, and `complete` ones have none. */
export const fileCases = (repo, tip = 'HEAD') =>
  withCutOff(repo, tip, (commits, living) => {
    const complete = commits
      .map(({ id, paths }) => ({ id, given: paths.filter((path) => living.has(path)) }))
      .filter(({ given }) => given.length >= 1 && given.length <= 10)
    const incomplete = complete
      .filter(({ given }) => given.length >= 2)
      .map(({ id, given }) => {
        const hidden = given[parseInt(id.slice(0, 8), 16) % given.length]
        return { hidden, given: given.filter((path) => path !== hidden) }
      })
    return { complete, incomplete }
  })

/** Commits that someone other than their author reviewed. There are none unless enough of them lie within two years. */
export function reviewCases(repo, tip = 'HEAD') {
  const grep = ['-i', '--grep=^Reviewed-by:', '--grep=^Acked-by:']
  const newest = repo
    .lines(['rev-list', '--no-merges', '--timestamp', ...grep, tip])
    .map((line) => line.split(' '))
  const isDense = ([time], at) => time - newest[at + 1.5 * caseCount]?.[0] < 2 * 365 * 86400
  const last = newest.find(isDense)
  if (!last) return undefined
  return withCutOff(repo, last[1], (commits) => ({
    reviewed: commits.filter(({ reviewers }) => reviewers.length > 0),
  }))
}

/** The classic rule, from Zimmermann and others, ICSE 2004. It gives the files in order, each with its `warning`. */
export function rose(history, living) {
  const commitsOf = new Map()
  for (const { paths } of history)
    for (const path of paths) (commitsOf.get(path) ?? commitsOf.set(path, []).get(path)).push(paths)
  return (given) => {
    const rules = given.flatMap((one) => {
      const [commits, counts] = [commitsOf.get(one) ?? [], new Map()]
      for (const path of commits.flat()) counts.set(path, (counts.get(path) ?? 0) + 1)
      return [...counts]
        .filter(([path]) => living.has(path) && !given.includes(path))
        .map(([path, shared]) => ({ path, shared, score: shared / commits.length }))
    })
    rules.sort((a, b) => b.score - a.score || b.shared - a.shared)
    const best = new Map()
    for (const rule of rules) if (!best.has(rule.path)) best.set(rule.path, rule)
    return [...best.values()].map(({ path, score, shared }) => ({
      path,
      warning: score >= 0.9 && shared >= 3,
    }))
  }
}

/** The baseline for reviewers: whoever reviewed the most of late, with a half-life of 180 days, whatever the files. */
export function busiestReviewers(history) {
  const people = new Map()
  for (const { time, reviewers } of history)
    for (const one of reviewers) {
      const weight = 2 ** ((time - history.at(-1).time) / (180 * 86400))
      people.set(one.email, { ...one, score: weight + (people.get(one.email)?.score ?? 0) })
    }
  return [...people.values()].sort((a, b) => b.score - a.score)
}
